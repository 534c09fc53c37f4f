package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
)

// JSON writes a value as it reads, with the indent given. It also escapes what
// encoding/json lets through and a terminal would obey, such as U+009B.
func JSON(w io.Writer, value any, indent string) error { return indentedJSON(w, value, "", indent) }

func indentedJSON(w io.Writer, value any, margin, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	steers := func(r rune) bool { return r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	for at := bytes.IndexFunc(text.Bytes(), steers); at >= 0; at = bytes.IndexFunc(text.Bytes(), steers) {
		before := text.Next(at)
		r, _, _ := text.ReadRune() // IndexFunc has just found it
		if _, err := fmt.Fprintf(w, `%s\u%04x`, before, r); err != nil {
			return err
		}
	}
	_, err := text.WriteTo(w)
	return err
}
