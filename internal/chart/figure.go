// Package chart draws charts as SVG. Its functions are pure: the same input
// gives the same bytes, and all text is escaped.
//
// The SVG has no style attribute and no script, so it works inline under a
// strict content security policy. On its own it is dark ink on white paper;
// with package doc's styles it takes that page's colours.
package chart

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	fontFamily = "Inter, system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"
	ink        = "#1b2028"
	// Margin is the blank space around a figure's content.
	Margin = 20.0
)

// Note is a limit of the numbers in a figure.
type Note struct {
	Code string
	// Label is the code in the words of a page.
	Label string
	Text  string
	// Routine marks one that the page around the chart already states.
	Routine bool
}

// Frame is the words around a plot.
type Frame struct {
	Name     string // a stem for the saved file's name
	Title    string
	Subtitle string
	Notes    []Note
}

// Figure is a finished plot in its frame. The zero Figure is empty.
type Figure struct {
	Frame
	description   string
	width, height float64
	plot          string
}

// Empty reports whether there was nothing to draw.
func (f Figure) Empty() bool { return f.plot == "" }

// SVG is the figure as a file of its own, with its limits printed in full.
func (f Figure) SVG() string { return f.render(false) }

// Inline is the figure for a page that prints the limits nearby: it shows only
// their codes. The full text is there but hidden, so that the page can save it.
func (f Figure) Inline() string { return f.render(true) }

func (f Figure) render(brief bool) string {
	if f.Empty() {
		return ""
	}
	var body Canvas
	inner := f.width - 2*Margin
	y := body.Paragraph(Margin, Margin-4, inner, f.Title, Font{Size: 16, Bold: true})
	y = body.Paragraph(Margin, y, inner, f.Subtitle, Font{Size: 12, Tone: Muted}) + 8
	body.printf(`<g transform="translate(0 %s)">%s</g>`, num(y), f.plot)
	y += f.height

	var notes Canvas
	full := f.drawNotes(&notes, y) + Margin
	height := full
	if brief {
		body.printf(`<g class="chart-notes" display="none">%s</g><g class="chart-codes">`, notes.String())
		height = body.Paragraph(Margin, y+4, inner, f.codes(), Font{Size: 11, Tone: Muted}) + Margin/2
		body.printf(`</g>`)
	} else {
		body.printf(`<g class="chart-notes">%s</g>`, notes.String())
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="%[1]s" `+
		`width="%[2]s" height="%[3]s" viewBox="0 0 %[2]s %[3]s" data-full-height="%[4]s" color="%[5]s" font-family="%[6]s">`+
		`<desc>%[7]s</desc><rect class="chart-paper" width="100%%" height="100%%" fill="#fff"/>%[8]s</svg>`,
		escape(f.Title), num(f.width), num(height), num(full), ink, fontFamily, escape(f.description), body.String())
}

func (f Figure) drawNotes(c *Canvas, y float64) float64 {
	if len(f.Notes) == 0 {
		return y
	}
	const codeWidth = 150
	y += 10
	c.Rule(Margin, y, f.width-Margin, y, Faint)
	y = c.Paragraph(Margin, y+8, f.width-2*Margin, "What these numbers do not establish", Font{Size: 12, Bold: true}) + 2
	for _, note := range f.Notes {
		c.Text(Margin, y+12, note.Code, Font{Size: 11, Bold: true, Tone: Muted, MaxWidth: codeWidth - 6})
		y = c.Paragraph(Margin+codeWidth, y+1, f.width-2*Margin-codeWidth, note.Text, Font{Size: 11, Tone: Muted}) + 2
	}
	return y
}

func (f Figure) codes() string {
	var codes []string
	seen := map[string]bool{}
	for _, note := range f.Notes {
		if !seen[note.Code] && !note.Routine {
			seen[note.Code] = true
			codes = append(codes, cmp.Or(note.Label, note.Code))
		}
	}
	if len(codes) == 0 {
		return ""
	}
	return "Limits: " + strings.Join(codes, ", ")
}
