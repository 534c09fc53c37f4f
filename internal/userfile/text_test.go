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
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	const want = "café “5 €”\nsecond line\n"
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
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
		"PK\x03\x04":            "workbook",
		"\x01\x00\x00\x00\x02":  "binary data",
		"éé\nand \xe9":          "f:2: the file is UTF-8 but",
		strings.Repeat("a", 65): "limit of 64 B",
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
		"a,b\n\n,\n1,\"x\n\"\"y\"\"\"\n2,z": {{1, []string{"a", "b"}}, {4, []string{"1", "x\n\"y\""}}, {6, []string{"2", "z"}}},
		"Title, 2026\na;b\n1,5;2,5":         {{1, []string{"Title, 2026"}}, {2, []string{"a", "b"}}, {3, []string{"1,5", "2,5"}}},
		"sep=|\na,b|c":                      {{2, []string{"a,b", "c"}}},
		"\"Hi\" he said\t \"b\" \t5\" disk": {{1, []string{`"Hi" he said`, "b", `5" disk`}}},
	} {
		got, err := Rows(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
	if _, err := Rows("a,b\n1,\"open\n2,\"next\""); !strings.Contains(fmt.Sprint(err), "line 2: a quoted cell is never closed") {
		t.Errorf("an unclosed quote gave %v", err)
	}
}

func FuzzDecodeAndSplit(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00;\x00\"\x00"))
	f.Add([]byte("sep=;\r\n\"a\"\"\";b\xe9"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		text, err := Decode(raw)
		if err != nil {
			return
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Fatalf("decoded to %q", text)
		}
		rows, _ := Rows(text)
		for _, row := range rows {
			if row.Line < 1 || row.Line > 1+strings.Count(text, "\n") {
				t.Fatalf("a row is on line %d", row.Line)
			}
		}
	})
}
