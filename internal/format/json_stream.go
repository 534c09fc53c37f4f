package format

import (
	"bytes"
	"fmt"
	"io"
	"iter"
)

// Streamed is a JSON object whose long lists are written an item at a time.
type Streamed struct {
	// Object holds each of the lists as an empty one. One that it leaves out comes last, if it has items.
	Object any
	Lists  []List // in the object's order
}

// List is a member of a Streamed object. An item may be Streamed itself.
type List struct {
	Key   string
	Items iter.Seq2[any, error]
}

// ListOf streams a slice, each item as another value.
func ListOf[T any](key string, items []T, as func(*T) any) List {
	return List{key, func(yield func(any, error) bool) {
		for i := range items {
			if !yield(as(&items[i]), nil) {
				return
			}
		}
	}}
}

// StreamJSON writes the bytes that JSON would write of the whole, with an indent of two spaces.
func StreamJSON(w io.Writer, object Streamed) error {
	out := &jsonStream{w: w}
	out.value(object, "")
	out.print("\n")
	return out.err
}

type jsonStream struct {
	w   io.Writer
	err error
}

func (s *jsonStream) print(parts ...any) {
	for _, part := range parts {
		if s.err == nil {
			_, s.err = fmt.Fprintf(s.w, "%s", part)
		}
	}
}

func (s *jsonStream) value(value any, margin string) {
	object, streamed := value.(Streamed)
	if streamed {
		value = object.Object
	}
	var text bytes.Buffer
	if s.err == nil {
		s.err = indentedJSON(&text, value, margin, "  ")
	}
	rest := bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	for _, list := range object.Lists {
		// No string holds a line break, so the margin tells a member from those of nested objects.
		member := fmt.Sprintf("\n%s  %q: [", margin, list.Key)
		if at := bytes.Index(rest, []byte(member+"]")); at >= 0 {
			s.print(rest[:at+len(member)])
			rest = rest[at+len(member):]
			s.items(list, "", margin+"  ")
			continue
		}
		end := max(len(rest)-len("\n"+margin+"}"), 0)
		s.print(rest[:end])
		if rest = rest[end:]; s.items(list, ","+member, margin+"  ") {
			s.print("]")
		}
	}
	s.print(rest)
}

// items writes all up to the closing bracket, and says whether there was anything.
func (s *jsonStream) items(list List, opening, margin string) (wrote bool) {
	for item, err := range list.Items {
		if s.err == nil {
			s.err = err
		}
		if s.err != nil {
			break
		}
		s.print(opening, "\n", margin, "  ")
		s.value(item, margin+"  ")
		opening, wrote = ",", true
	}
	if wrote {
		s.print("\n", margin)
	}
	return wrote
}
