package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Canvas collects the shapes of one plot. Its zero value is ready to use.
type Canvas struct{ svg strings.Builder }

// Anchor is the part of a text that stands at its x.
type Anchor string

// The anchors; the zero value is the start.
const (
	Middle Anchor = "middle"
	End    Anchor = "end"
)

// Font is how a text is set.
type Font struct {
	Size   float64
	Bold   bool
	Tone   Tone
	Anchor Anchor
	// MaxWidth shortens a longer text with an ellipsis; 0 sets no bound.
	MaxWidth float64
}

func (c *Canvas) String() string { return c.svg.String() }

func (c *Canvas) printf(format string, args ...any) { fmt.Fprintf(&c.svg, format, args...) }

// Figure frames what was drawn. The description stands in for it to a screen reader.
func (c *Canvas) Figure(frame Frame, description string, width, height float64) Figure {
	return Figure{Frame: frame, description: description, width: width, height: height, plot: c.String()}
}

// Text sets one line with its baseline at y.
func (c *Canvas) Text(x, y float64, text string, font Font) { c.text(num(x), y, text, font) }

func (c *Canvas) text(x string, y float64, text string, font Font) {
	if text == "" {
		return
	}
	c.printf(`<text x="%s" y="%s" font-size="%s" %s`, x, num(y), num(font.Size), font.Tone.fill())
	if font.Bold {
		c.printf(` font-weight="600"`)
	}
	if font.Anchor != "" {
		c.printf(` text-anchor="%s"`, font.Anchor)
	}
	shown := font.shorten(text)
	if shown != text {
		c.printf(`><title>%s</title`, escape(text))
	}
	c.printf(`>%s</text>`, escape(shown))
}

// Paragraph sets text in lines no wider than width, from top down, and returns where it ends.
func (c *Canvas) Paragraph(x, top, width float64, text string, font Font) (bottom float64) {
	for _, line := range font.wrap(text, width) {
		c.Text(x, top+font.Size, line, font)
		top += math.Round(font.Size * 1.4)
	}
	return top
}

// Rule draws a thin line.
func (c *Canvas) Rule(x1, y1, x2, y2 float64, tone Tone) { c.rule(num(x1), y1, num(x2), y2, tone) }

func (c *Canvas) rule(x1 string, y1 float64, x2 string, y2 float64, tone Tone) {
	c.printf(`<line x1="%s" y1="%s" x2="%s" y2="%s" %s/>`, x1, num(y1), x2, num(y2), tone.stroke())
}

// Shade lays a faint band behind what is drawn next.
func (c *Canvas) Shade(x, y, width, height float64) {
	c.printf(`<rect x="%s" y="%s" width="%s" height="%s" rx="4" %s/>`, num(x), num(y), num(width), num(height), Faint.fill())
}

// Swatch draws the small square that ties a name to its colour, on a text's baseline.
func (c *Canvas) Swatch(x, baseline float64, color string) {
	c.printf(`<rect x="%s" y="%s" width="10" height="10" rx="2" fill="%s"/>`, num(x), num(baseline-9.5), escape(color))
}

// num prints a coordinate to a tenth of a pixel.
func num(v float64) string {
	return strconv.FormatFloat(math.Round(v*10)/10, 'f', -1, 64)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func known(v *float64) bool { return v != nil && finite(*v) }
