package format

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// JSON writes a value as encoding/json does, with the indent given, but without holding the whole text.
// It also escapes what a terminal would obey, such as U+009B.
func JSON(w io.Writer, value any, indent string) error {
	options := []json.Options{jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false)}
	if indent != "" {
		options = append(options, jsontext.WithIndent(indent))
	}
	return json.MarshalEncode(jsontext.NewEncoder(harmless{w}, options...), value)
}

// harmless escapes control characters. The encoder writes whole tokens, so none is cut in two.
type harmless struct{ io.Writer }

func (h harmless) Write(p []byte) (int, error) {
	steers := func(r rune) bool { return r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	text := bytes.NewBuffer(p)
	for at := bytes.IndexFunc(text.Bytes(), steers); at >= 0; at = bytes.IndexFunc(text.Bytes(), steers) {
		before := text.Next(at)
		r, _, _ := text.ReadRune() // IndexFunc has just found it
		if _, err := fmt.Fprintf(h.Writer, `%s\u%04x`, before, r); err != nil {
			return 0, err
		}
	}
	_, err := h.Writer.Write(text.Bytes())
	return len(p), err
}

// Lazy is a list that JSON fetches an item at a time.
type Lazy[T any] iter.Seq2[T, error]

// MarshalJSONTo writes the list.
func (l Lazy[T]) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for item, err := range l {
		if err == nil {
			err = json.MarshalEncode(out, item)
		}
		if err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndArray)
}
