package doc

import "strings"

// Style is how a Span is set.
type Style string

// The styles. Gain and Loss have the same weight.
const (
	Plain Style = ""
	Bold  Style = "bold"
	Muted Style = "muted"
	Code  Style = "code"
	Gain  Style = "gain"
	Loss  Style = "loss"
	// Chip is a short tag, and Badge a status or a verdict.
	Chip  Style = "chip"
	Badge Style = "badge"
	// Aside is small print on a line of its own. Only HTML shows it.
	Aside Style = "aside"
	// Graphic is trusted SVG markup. Only HTML shows it.
	Graphic Style = "graphic"
)

// Tone colours a chip, a badge or a notice. A word always goes with it.
type Tone string

// The tones.
const (
	Info Tone = "info"
	Good Tone = "good"
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

// Span is a stretch of text.
type Span struct {
	Text  string
	Style Style
	Tone  Tone
	// Link is the ID of a result: its page in the app, and its anchor in a file. One that begins with
	// "#" is a place in the document, "/" a page of the app, and "./" a file beside the document.
	Link string
	// Label is what HTML shows in place of a code, and Hint what it shows under the pointer.
	Label, Hint string
}

// Text is a line of spans.
type Text []Span

// Words is plain text.
func Words(text string) Text { return Text{{Text: text}} }

// Said is Words, or nil without any.
func Said(text string) Text { return Styled(Plain, text) }

// Styled is text in one style, or nil without any.
func Styled(style Style, text string) Text {
	if text == "" {
		return nil
	}
	return Text{{Text: text, Style: style}}
}

// Join puts a separator between the texts that are not empty.
func Join(separator string, texts ...Text) Text {
	var all Text
	for _, text := range texts {
		if len(all) > 0 && len(text) > 0 {
			all = append(all, Span{Text: separator})
		}
		all = append(all, text...)
	}
	return all
}

// String is the text as a terminal shows it, without styles.
func (t Text) String() string {
	var out strings.Builder
	for _, span := range t {
		if span.inText() {
			out.WriteString(span.Text)
		}
	}
	return out.String()
}

func (s Span) inText() bool { return s.Style != Graphic && s.Style != Aside }

// inFile is where the span links to in a file; empty if nowhere.
func (s Span) inFile() string {
	switch {
	case s.Link == "" || s.Link[0] == '/':
		return ""
	case s.Link[0] == '#' || strings.HasPrefix(s.Link, "./"):
		return s.Link
	}
	return "#" + s.Link
}
