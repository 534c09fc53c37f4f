// Package fault holds the errors that are the user's to mend. The command
// line maps them to exit status 2, and pages to a 4xx status.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Input is bad input: where it is, what is wrong and how to mend it.
type Input struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Key     string `json:"key,omitempty"` // such as "engine.model", for a form's field
	Problem string `json:"problem"`
	Fix     string `json:"fix,omitempty"`
	// NotFound marks an ID that names nothing.
	NotFound bool `json:"-"`
}

func (e *Input) Error() string {
	var text strings.Builder
	switch {
	case e.File != "" && e.Line > 0:
		fmt.Fprintf(&text, "%s:%d: ", e.File, e.Line)
	case e.File != "":
		fmt.Fprintf(&text, "%s: ", e.File)
	case e.Line > 0:
		fmt.Fprintf(&text, "line %d: ", e.Line)
	}
	text.WriteString(e.Problem)
	if e.Fix != "" {
		text.WriteString("\n  fix: " + e.Fix)
	}
	return text.String()
}

// Inputs returns every Input in err, which may be wrapped or joined.
func Inputs(err error) []*Input {
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		var all []*Input
		for _, part := range joined.Unwrap() {
			all = append(all, Inputs(part)...)
		}
		return all
	}
	var input *Input
	if errors.As(err, &input) {
		return []*Input{input}
	}
	return nil
}
