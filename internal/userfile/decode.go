package userfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"assay/internal/fault"
)

// A file that was written twice on Windows has CR CR LF.
var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// LineFeeds turns every line end into a line feed.
func LineFeeds(text string) string { return lineEnds.Replace(text) }

// Decode reads UTF-8, or the UTF-16 that a byte-order mark announces, with line feeds for line ends.
// It refuses anything else with a *fault.Input that has no File.
func Decode(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", notText(0)
	}
	number := 0
	for line := range bytes.Lines(decoded) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", notText(number)
		}
	}
	// DOS tools end a file with Ctrl-Z, and joined files carry a mark each.
	text := strings.Trim(LineFeeds(string(decoded)), "\uFEFF\x1a")
	return strings.ReplaceAll(text, "\n\uFEFF", "\n"), nil
}

func notText(line int) error {
	return &fault.Input{
		Line: line, Problem: "this is not text in UTF-8",
		Fix: "save it as UTF-8: a workbook as CSV UTF-8, and an archive unpacked",
	}
}
