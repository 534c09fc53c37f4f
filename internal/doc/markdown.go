package doc

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"assay/internal/format"
)

type markdownWriter struct{ strings.Builder }

// Markdown writes the document in GitHub's dialect.
func (d Document) Markdown() string {
	var w markdownWriter
	if d.Title != "" {
		Heading{Level: 1, Text: d.Title}.markdown(&w)
	}
	for _, block := range d.Blocks {
		block.markdown(&w)
	}
	return strings.TrimRight(w.String(), "\n") + "\n"
}

func (h Heading) markdown(w *markdownWriter) {
	if h.Anchor != "" {
		w.WriteString(anchor(h.Anchor) + "\n\n")
	}
	fmt.Fprintf(w, "%s %s\n\n", strings.Repeat("#", h.Level), escapeMarkdown(h.Text))
}

func (p Paragraph) markdown(w *markdownWriter) { w.WriteString(p.line() + "\n\n") }

var blockStart = regexp.MustCompile(`^\s*(\d*)([-+=.)])`)

func (p Paragraph) line() string {
	return anchor(p.Anchor) + blockStart.ReplaceAllString(p.Text.markdown(false), `$1\$2`)
}

func (l List) markdown(w *markdownWriter) {
	for _, item := range l {
		w.WriteString("- " + item.line() + "\n")
	}
	w.WriteString("\n")
}

func (t Table) markdown(w *markdownWriter) {
	if len(t.Rows) == 0 {
		return
	}
	row := func(cells []string) { w.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	var titles, alignments []string
	for _, column := range t.Columns {
		alignment := "---"
		if column.Numeric {
			alignment = "--:"
		}
		titles, alignments = append(titles, escapeMarkdown(column.Head())), append(alignments, alignment)
	}
	row(titles)
	row(alignments)
	for _, r := range t.Rows {
		cells := lo.Map(r.Cells, func(cell Text, _ int) string { return cell.markdown(true) })
		cells[0] = anchor(r.Anchor) + cells[0]
		row(cells)
	}
	w.WriteString("\n")
}

func (m Marks) markdown(w *markdownWriter) {
	if len(m) > 0 {
		Paragraph{Text: Text{{Text: strings.Join(m, ", "), Style: Mark}}}.markdown(w)
	}
}

func (f Facts) markdown(w *markdownWriter) { f.list().markdown(w) }

func (v Verbatim) markdown(w *markdownWriter) {
	for line := range strings.Lines(format.Plain(string(v))) {
		w.WriteString("    " + strings.TrimRight(line, "\n") + "\n")
	}
	w.WriteString("\n")
}

func (Chart) markdown(*markdownWriter) {}

func (f Folded) markdown(w *markdownWriter) {
	var inner markdownWriter
	for _, block := range f.Blocks {
		block.markdown(&inner)
	}
	if inner.Len() > 0 {
		fmt.Fprintf(w, "<details><summary>%s</summary>\n\n%s</details>\n\n", html.EscapeString(oneLine(f.Summary)), inner.String())
	}
}

func anchor(name string) string {
	if name == "" {
		return ""
	}
	return `<a id="` + html.EscapeString(name) + `"></a>`
}

// Cell writes a text as one cell of a Markdown table.
func Cell(t Text) string { return t.markdown(true) }

func (t Text) markdown(inTable bool) string {
	var out strings.Builder
	for _, span := range t {
		text := escapeMarkdown(span.Text)
		switch span.Style {
		case Bold, Gain, Loss:
			text = "**" + strings.TrimSpace(text) + "**"
		case Code, Chip:
			text = codeSpan(span.Text, inTable)
		case Mark:
			text = "<!-- assay: " + text + " -->"
		case Plain, Muted:
		}
		if span.Link != "" {
			text = "[" + text + "](" + span.href() + ")"
		}
		out.WriteString(text)
	}
	return out.String()
}

func (s Span) href() string {
	if strings.HasPrefix(s.Link, "./") {
		return s.Link
	}
	return "#" + s.Link
}

var (
	lineBreaks = regexp.MustCompile(`\s*[\r\n\t]\s*`)
	// An underscore inside a word, as in Q4_K_M, is no markup.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~#!$]|\\b_+|_+\\b")
)

func oneLine(text string) string { return format.Plain(lineBreaks.ReplaceAllString(text, " ")) }

func escapeMarkdown(text string) string {
	return markup.ReplaceAllStringFunc(oneLine(text), func(marks string) string { return strings.Repeat(`\`+marks[:1], len(marks)) })
}

func codeSpan(text string, inTable bool) string {
	text = oneLine(text)
	if text == "" {
		return ""
	}
	if inTable {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
