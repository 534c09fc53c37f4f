package doc

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"assay/internal/format"
)

// Terminal writes blocks as plain text. Nothing in them can steer the terminal.
type Terminal struct {
	// Width wraps running text. Zero leaves each paragraph on one line, so that a pipe can search for it.
	Width int
	Color bool
	// Verbose adds what is detail.
	Verbose bool
}

type terminalWriter struct {
	Terminal
	strings.Builder
}

// Document is Render under the document's title.
func (t Terminal) Document(d Document) string {
	title := strings.TrimSpace(d.Title + "  " + d.ID)
	return t.Render(Section{Title: title, About: d.About, Blocks: d.Blocks})
}

// Render parts the blocks by empty lines, but for a heading and what it heads, and paragraphs in a row.
func (t Terminal) Render(blocks ...Block) string {
	w := &terminalWriter{Terminal: t}
	var previous Block
	for _, block := range Filled(blocks...) {
		part := &terminalWriter{Terminal: t}
		if block.terminal(part); part.Len() == 0 {
			continue
		}
		_, headed := previous.(Heading)
		if previous != nil && !headed && (!isLine(previous) || !isLine(block)) {
			w.WriteString("\n")
		}
		w.WriteString(part.String())
		previous = block
	}
	return w.String()
}

func isLine(block Block) bool {
	switch block.(type) {
	case Paragraph, Limits:
		return true
	}
	return false
}

func (w *terminalWriter) write(blocks ...Block) { w.WriteString(w.Render(blocks...)) }

var (
	styleColors = map[Style]string{Bold: "1", Gain: "32", Loss: "31", Muted: "2"}
	toneColors  = map[Tone]string{Good: "32", Warn: "33", Bad: "31"}
)

func (t Terminal) paint(text string, span Span) string {
	if code := cmp.Or(toneColors[span.Tone], styleColors[span.Style]); t.Color && code != "" && text != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

// line is a text on one line, with the number of columns that it takes.
func (t Terminal) line(text Text) (line string, width int) {
	for _, span := range text {
		if span.inText() {
			shown := oneLine(span.Text)
			line, width = line+t.paint(shown, span), width+utf8.RuneCountInString(shown)
		}
	}
	return line, width
}

// wrap writes text after a lead-in of that many columns, and indents later lines as far.
func (w *terminalWriter) wrap(indent int, text Text) {
	column, gap := indent, ""
	for _, span := range text {
		if !span.inText() {
			continue
		}
		for i, word := range strings.Split(oneLine(span.Text), " ") {
			if i > 0 {
				gap += " "
			}
			if word == "" {
				continue
			}
			size := utf8.RuneCountInString(word)
			if w.Width > 0 && gap != "" && column > indent && column+len(gap)+size > w.Width {
				w.WriteString("\n" + strings.Repeat(" ", indent))
				column, gap = indent, ""
			}
			w.WriteString(gap + w.paint(word, span))
			column, gap = column+len(gap)+size, ""
		}
	}
	w.WriteString("\n")
}

func (h Heading) terminal(w *terminalWriter) { w.wrap(0, Text{{Text: h.Text, Style: Bold}}) }

func (p Paragraph) terminal(w *terminalWriter) {
	lead := oneLine(p.Lead)
	w.WriteString(lead)
	w.wrap(utf8.RuneCountInString(lead), p.Text)
}

func (l List) terminal(w *terminalWriter) {
	for _, item := range l {
		Paragraph{Text: item.Text, Lead: "- "}.terminal(w)
	}
}

func (f Facts) terminal(w *terminalWriter) {
	widest := 0
	for _, fact := range f {
		_, width := w.line(fact.Label)
		widest = max(widest, width)
	}
	for _, fact := range f {
		label, width := w.line(fact.Label)
		w.WriteString("  " + label + strings.Repeat(" ", widest-width+2))
		w.wrap(widest+4, fact.Text)
	}
}

func (v Verbatim) terminal(w *terminalWriter) {
	for line := range strings.Lines(format.Plain(string(v))) {
		w.WriteString("  " + strings.TrimRight(line, "\n") + "\n")
	}
}

func (t Table) terminal(w *terminalWriter) {
	if !w.Verbose {
		t = t.Brief()
	}
	if len(t.Rows) == 0 {
		return
	}
	t = t.asText()
	var heads []Text
	for _, column := range t.Columns {
		heads = append(heads, Text{{Text: column.Head(), Style: Muted}})
	}
	rows := append([]Row{{Cells: heads}}, t.Rows...)
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row.Cells {
			_, width := w.line(cell)
			widths[i] = max(widths[i], width)
		}
	}
	for _, row := range rows {
		var cells []string
		for i, cell := range row.Cells {
			text, width := w.line(cell)
			if padding := strings.Repeat(" ", widths[i]-width); t.Columns[i].Numeric {
				cells = append(cells, padding+text)
			} else {
				cells = append(cells, text+padding)
			}
		}
		w.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
}

func (s Section) terminal(w *terminalWriter) {
	content := w.Render(s.Blocks...)
	if content == "" {
		return
	}
	if s.Title != "" {
		w.write(Heading{Text: s.Title})
	}
	w.write(Detail{Paragraph{Text: Styled(Muted, s.About)}})
	w.WriteString(content)
}

func (d Detail) terminal(w *terminalWriter) {
	if w.Verbose {
		w.write(d...)
	}
}

func (f Folded) terminal(w *terminalWriter) {
	w.write(Detail{Section{Title: f.Summary, Blocks: f.Blocks}})
}

func (a Actions) terminal(w *terminalWriter) {
	for _, action := range a {
		if action.Command != "" {
			w.write(Verbatim(action.Label + ": " + action.Command))
		}
	}
}

func (l Limits) terminal(w *terminalWriter) {
	if l.Spelled {
		l.Chips = nil
	}
	w.write(Paragraph{Text: l.Line()})
}

func (s Snippet) terminal(w *terminalWriter) {
	w.write(Section{Title: s.Title, Blocks: []Block{Verbatim(s.Text)}})
}

func (s Stats) terminal(w *terminalWriter)  { w.write(s.facts(w.Verbose)) }
func (n Notice) terminal(w *terminalWriter) { w.write(n.Blocks...) }
func (g Group) terminal(w *terminalWriter)  { w.write(g...) }
func (g Grid) terminal(w *terminalWriter)   { w.write(g...) }
func (Charts) terminal(*terminalWriter)     {}
func (Slot) terminal(*terminalWriter)       {}
