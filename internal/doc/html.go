package doc

import (
	_ "embed"
	"fmt"
	"html"
	"strings"

	"assay/internal/chart"
	"assay/internal/format"
)

//go:embed style.css
var style string

const claimAttribute = "data-claim"

type htmlWriter struct{ strings.Builder }

// HTML writes the document as one file that has no script and loads nothing.
func (d Document) HTML() string {
	var w htmlWriter
	title := html.EscapeString(d.Title)
	fmt.Fprintf(&w, `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>%s</title>
<style>
%s%s
</style>
</head>
<body>
<main>
<h1>%s</h1>
`, title, style, chart.CSS, title)
	for _, block := range d.Blocks {
		block.html(&w)
	}
	return w.String() + "</main>\n</body>\n</html>\n"
}

func attribute(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + `="` + html.EscapeString(value) + `"`
}

func (h Heading) html(w *htmlWriter) {
	fmt.Fprintf(w, "<h%d%s>%s</h%[1]d>\n", h.Level, attribute("id", h.Anchor), html.EscapeString(h.Text))
}

func (p Paragraph) html(w *htmlWriter) { p.element(w, "p") }

func (p Paragraph) element(w *htmlWriter, tag string) {
	fmt.Fprintf(w, "<%s%s%s>%s</%[1]s>\n", tag, attribute("id", p.Anchor), attribute(claimAttribute, p.Claim), p.Text.html())
}

func (l List) html(w *htmlWriter) {
	w.WriteString("<ul>\n")
	for _, item := range l {
		item.element(w, "li")
	}
	w.WriteString("</ul>\n")
}

func (t Table) html(w *htmlWriter) {
	if len(t.Rows) == 0 {
		return
	}
	class := func(c Column) string {
		if c.Numeric {
			return ` class="number"`
		}
		return ""
	}
	w.WriteString(`<div class="table"><table>` + "\n<thead><tr>")
	for _, column := range t.Columns {
		fmt.Fprintf(w, `<th scope="col"%s>%s</th>`, class(column), html.EscapeString(column.Head()))
	}
	w.WriteString("</tr></thead>\n<tbody>\n")
	for _, row := range t.Rows {
		fmt.Fprintf(w, "<tr%s>\n", attribute("id", row.Anchor))
		for i, cell := range row.Cells {
			claim := row.Claim
			if claim != "" {
				claim += ", " + t.Columns[i].Title
			}
			fmt.Fprintf(w, "<td%s%s>%s</td>\n", class(t.Columns[i]), attribute(claimAttribute, claim), cell.html())
		}
		w.WriteString("</tr>\n")
	}
	w.WriteString("</tbody>\n</table></div>\n")
}

func (f Facts) html(w *htmlWriter) { f.list().html(w) }

func (v Verbatim) html(w *htmlWriter) {
	w.WriteString("<pre>" + html.EscapeString(format.Plain(string(v))) + "</pre>\n")
}

func (Marks) html(*htmlWriter) {}

func (c Chart) html(w *htmlWriter) {
	w.WriteString(`<figure tabindex="0">` + string(c) + "</figure>\n")
}

func (f Folded) html(w *htmlWriter) {
	tag := "<details>"
	if f.Open {
		tag = "<details open>"
	}
	w.WriteString(tag + "<summary>" + html.EscapeString(f.Summary) + "</summary>\n")
	for _, block := range f.Blocks {
		block.html(w)
	}
	w.WriteString("</details>\n")
}

func (t Text) html() string {
	var out strings.Builder
	for _, span := range t {
		text := html.EscapeString(span.Text)
		switch span.Style {
		case Bold, Gain, Loss:
			text = "<strong" + attribute("class", string(span.Style)) + ">" + text + "</strong>"
		case Code:
			text = "<code>" + text + "</code>"
		case Chip:
			text = `<span class="chip">` + text + "</span>"
		case Mark:
			text = ""
		case Plain, Muted:
		}
		if span.Link != "" {
			text = "<a" + attribute("href", span.href()) + ">" + text + "</a>"
		}
		out.WriteString(text)
	}
	return out.String()
}
