package userfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	const want = "café “5 €”\nsecond line\n"
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			raw, err := saved.NewEncoder().String(strings.ReplaceAll(want, "\n", lineEnd))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode([]byte(raw)); got != want {
				t.Errorf("%v with %q: got %q, %v", saved, lineEnd, got, err)
			}
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for content, want := range map[string]string{
		"PK\x03\x04\x00":           "workbook",
		"a\x00b\x00":               "save it as UTF-8",               // UTF-16 without a mark
		"prompt\n\xc4\xe3\xba\xc3": "f:2: this is not text in UTF-8", // GBK
		"\x82\xb1\x82\xf1":         "save it as UTF-8",               // Shift-JIS
		"\xcf\xf0\xe8\xe2\xe5\xf2": "save it as UTF-8",               // Windows-1251
		"\uFEFFéé\nand \xe9":       "f:2: this is not text in UTF-8",
		strings.Repeat("a", 65):    "limit of 64 B",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadText(path, 64); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestRows(t *testing.T) {
	for text, want := range map[string][]Row{
		"a,b\n\n,\n1,\"x\n\"\"y\"\"\"\n2,z":       {{1, []string{"a", "b"}}, {4, []string{"1", "x\n\"y\""}}, {6, []string{"2", "z"}}},
		"\n\"Hi\" he said, \"b, c\" ,5\" disk\nd": {{2, []string{`"Hi" he said`, "b, c", `5" disk`}}, {3, []string{"d"}}},
		"\"two\nlines\" ,\"a\" or \"b\"":          {{1, []string{"two\nlines", `"a" or "b"`}}},
	} {
		got, err := Rows(text, ',')
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
	for _, text := range []string{"a,b\n1,\"open\n2,\"next\"", "a,b\n1,\"open\n2,x", "a,b\n1,\"open\n2,5\" disk"} {
		if _, err := Rows(text, ','); !strings.Contains(fmt.Sprint(err), "line 2: a quoted cell is never closed") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzDecodeAndSplit(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00;\x00\"\x00"))
	f.Add([]byte("sep=;\r\n\"a\"\"\";b"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := Decode(raw)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Fatalf("decoded to %q", text)
		}
		rows, _ := Rows(text, ';')
		for _, row := range rows {
			if row.Line < 1 || row.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("a row is on line %d", row.Line)
			}
		}
	})
}
