package doc

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/samber/lo"

	"assay/internal/format"
)

type markdownWriter struct {
	strings.Builder
	level int // of the heading that sections stand under
}

// Markdown writes the document in GitHub's dialect.
func (d Document) Markdown() string {
	w := markdownWriter{level: 1}
	if d.Title != "" {
		Heading{Level: 1, Text: d.Title}.markdown(&w)
	}
	w.write(Filled(append([]Block{Paragraph{Text: Said(d.About)}}, d.Blocks...)...))
	return strings.TrimRight(w.String(), "\n") + "\n"
}

func (w *markdownWriter) write(blocks []Block) {
	for _, block := range blocks {
		block.markdown(w)
	}
}

func (h Heading) markdown(w *markdownWriter) {
	w.level = h.Level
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
	t = t.asText()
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

func (f Facts) markdown(w *markdownWriter) { f.list().markdown(w) }

func (v Verbatim) markdown(w *markdownWriter) {
	for line := range strings.Lines(format.Plain(string(v))) {
		w.WriteString("    " + strings.TrimRight(line, "\n") + "\n")
	}
	w.WriteString("\n")
}

func (s Stats) markdown(w *markdownWriter)  { s.facts(false).markdown(w) }
func (l Limits) markdown(w *markdownWriter) { w.write(Filled(Paragraph{Text: l.Line()})) }
func (n Notice) markdown(w *markdownWriter) { w.write(n.Blocks) }
func (g Group) markdown(w *markdownWriter)  { w.write(g) }
func (g Grid) markdown(w *markdownWriter)   { w.write(g) }
func (d Detail) markdown(w *markdownWriter) { w.write(d) }
func (Charts) markdown(*markdownWriter)     {}
func (Actions) markdown(*markdownWriter)    {}
func (Slot) markdown(*markdownWriter)       {}

func (s Snippet) markdown(w *markdownWriter) {
	w.write(Filled(Paragraph{Text: Styled(Bold, s.Title)}, Verbatim(s.Text)))
}

// inner writes blocks apart, so that their frame can be left out where Markdown shows none of them.
func inner(level int, blocks []Block) string {
	w := markdownWriter{level: level}
	w.write(blocks)
	return w.String()
}

func (s Section) markdown(w *markdownWriter) {
	level := w.level
	content := inner(level+1, s.Blocks)
	switch {
	case content == "":
	case s.Title != "":
		w.write(Filled(Heading{Level: level + 1, Text: s.Title, Anchor: s.Anchor}, Paragraph{Text: Said(s.About)}))
	case s.Anchor != "":
		w.WriteString(anchor(s.Anchor) + "\n\n")
	}
	w.WriteString(content)
	w.level = level
}

func (f Folded) markdown(w *markdownWriter) {
	if content := inner(w.level, f.Blocks); content != "" {
		summary := html.EscapeString(oneLine(f.Summary))
		fmt.Fprintf(w, "<details><summary>%s</summary>\n\n%s</details>\n\n", summary, content)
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
		case Graphic, Aside:
			continue
		case Plain, Muted, Badge:
		}
		if href := span.inFile(); href != "" {
			text = "[" + text + "](" + href + ")"
		}
		out.WriteString(text)
	}
	return out.String()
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
