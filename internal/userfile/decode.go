package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"assay/internal/fault"
)

const (
	byteOrderMark = "\uFEFF"
	saveAsUTF8    = "save it as plain text in UTF-8"
)

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// ReadText decodes the file at path, reading no more than maxBytes of it.
// Every error is a *fault.Input.
func ReadText(path string, maxBytes int64) (string, error) {
	raw, problem := readAtMost(path, maxBytes)
	if problem == nil {
		var text string
		if text, problem = decode(raw); problem == nil {
			return text, nil
		}
	}
	problem.File = path
	return "", problem
}

func readAtMost(path string, maxBytes int64) ([]byte, *fault.Input) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer file.Close()
	tooLarge := &fault.Input{
		Problem: "the file is larger than the limit of " + humanize.IBytes(uint64(maxBytes)),
		Fix:     "check that it is the right file, or split it",
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, &fault.Input{Problem: "this is a folder, not a file", Fix: "name a file in it"}
	} else if err == nil && info.Size() > maxBytes {
		return nil, tooLarge
	}
	// A pipe has no size, so the read is bounded too.
	raw, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if int64(len(raw)) > maxBytes {
		return nil, tooLarge
	}
	return raw, nil
}

func unreadable(err error) *fault.Input {
	if errors.Is(err, fs.ErrNotExist) {
		return &fault.Input{Problem: "no such file", Fix: "check the path", NotFound: true}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &fault.Input{Problem: fmt.Sprintf("cannot read the file: %v", err), Fix: "check the path and its permissions"}
}

// Decode turns UTF-8, UTF-16, UTF-32 or Windows-1252 into UTF-8 without a
// byte-order mark, and every line end into a line feed. It refuses binary data
// with a *fault.Input that has no File.
func Decode(raw []byte) (string, error) {
	text, problem := decode(raw)
	if problem != nil {
		return "", problem
	}
	return text, nil
}

// DecodeString is Decode without a copy, for text that needs no change.
func DecodeString(raw string) (string, error) {
	const longestMagic = 8
	if utf8.ValidString(raw) && !strings.ContainsAny(raw, "\r\x00\x1a") && !strings.Contains(raw, byteOrderMark) &&
		knownBinary([]byte(raw[:min(len(raw), longestMagic)])) == nil {
		return raw, nil
	}
	return Decode([]byte(raw))
}

func decode(raw []byte) (string, *fault.Input) {
	if problem := knownBinary(raw); problem != nil {
		return "", problem
	}
	from := wideEncoding(raw)
	if from == nil && !utf8.Valid(raw) {
		if problem := brokenUTF8(raw); problem != nil {
			return "", problem
		}
		from = charmap.Windows1252
	}
	if from != nil {
		var err error
		if raw, err = from.NewDecoder().Bytes(raw); err != nil {
			return "", &fault.Input{Problem: "cannot decode the text: " + err.Error(), Fix: saveAsUTF8}
		}
	}
	// DOS tools end a file with Ctrl-Z, and joined files carry a mark each.
	text := lineEnds.Replace(strings.TrimRight(strings.TrimLeft(string(raw), byteOrderMark), "\x1a"))
	if strings.ContainsRune(text, 0) {
		return "", notText()
	}
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n"), nil
}

func notText() *fault.Input {
	return &fault.Input{Problem: "this is binary data, not text", Fix: "check that it is the right file, and " + saveAsUTF8}
}

func knownBinary(raw []byte) *fault.Input {
	for _, format := range []struct{ magic, what, fix string }{
		{"PK\x03\x04", "a workbook or zip archive", "save the sheet as CSV, or unpack the archive"},
		{"\xd0\xcf\x11\xe0", "an Office document", "save it as CSV or plain text"},
		{"\x1f\x8b", "compressed with gzip", "unpack it first"},
		{"GGUF\x03", "a GGUF model", "check that it is the right file"},
		{`{\rtf`, "rich text (RTF)", saveAsUTF8},
	} {
		if bytes.HasPrefix(raw, []byte(format.magic)) {
			return &fault.Input{Problem: "this is " + format.what + ", not plain text", Fix: format.fix}
		}
	}
	return nil
}

// wideEncoding recognises UTF-16 and UTF-32 by their mark, and unmarked UTF-16
// by the zero that is one half of every Latin character.
func wideEncoding(raw []byte) encoding.Encoding {
	var zeros [2]int
	head := raw[:min(len(raw), 4096)]
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	lopsided := func(side int) bool {
		return len(raw)%2 == 0 && zeros[side] > len(head)/8 && zeros[side] > 8*zeros[1-side]
	}
	switch {
	case bytes.HasPrefix(raw, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(raw, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case bytes.HasPrefix(raw, []byte("\xff\xfe")), bytes.HasPrefix(raw, []byte("\xfe\xff")), lopsided(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case lopsided(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// brokenUTF8 reports text that is mostly UTF-8, which reading as Windows-1252
// would garble in silence.
func brokenUTF8(raw []byte) *fault.Input {
	if bytes.IndexByte(raw, 0) >= 0 {
		return notText()
	}
	valid, invalid, first := 0, 0, 0
	for at := 0; at < len(raw); {
		_, size := utf8.DecodeRune(raw[at:])
		switch {
		case size > 1:
			valid++
		case raw[at] >= utf8.RuneSelf:
			if invalid++; invalid == 1 {
				first = at
			}
		}
		at += size
	}
	if valid < invalid && !bytes.HasPrefix(raw, []byte(byteOrderMark)) {
		return nil
	}
	return &fault.Input{
		Line:    1 + bytes.Count(raw[:first], []byte("\n")),
		Problem: "the file is UTF-8 but for some bytes on this line",
		Fix:     "retype the damaged characters, and " + saveAsUTF8,
	}
}
