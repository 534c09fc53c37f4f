package chart

import "fmt"

// MarkHeight is the height that one bar or one interval takes.
const MarkHeight = 22.0

// Track is a horizontal axis in its place on a canvas.
type Track struct {
	Scale Scale
	X     float64
	Width float64
	// fluid measures in percent, so that a cell stretches without bending its dots and text.
	fluid bool
}

func (t Track) length(share float64) string {
	if t.fluid {
		return num(share*t.Width) + "%"
	}
	return num(share * t.Width)
}

func (t Track) at(v float64) string { return t.length(t.X/t.Width + t.Scale.share(v)) }

// Bar is a value drawn from zero.
type Bar struct {
	Value *float64
	Dots  []float64 // the measurements behind it
	// Reference is marked across the bar: the control's value.
	Reference *float64
	Color     string
}

// Interval is a change with its uncertainty.
type Interval struct {
	Value, Low, High *float64
	Dots             []float64
	Color            string
	// Settled fills the marker; an inconclusive change is hollow.
	Settled bool
}

// Bar draws one bar, centred on y.
func (c *Canvas) Bar(t Track, y float64, bar Bar) {
	if known(bar.Value) {
		c.printf(`<rect x="%s" y="%s" width="%s" height="14" rx="2" fill="%s"/>`,
			t.at(0), num(y-7), t.length(t.Scale.share(*bar.Value)), escape(bar.Color))
	}
	if known(bar.Reference) {
		x := t.at(*bar.Reference)
		c.printf(`<line x1="%s" y1="%s" x2="%[1]s" y2="%[3]s" stroke="currentColor" stroke-dasharray="2 2"/>`, x, num(y-11), num(y+11))
	}
	c.rule(t.at(0), y-10, t.at(0), y+10, Muted)
	c.dots(t, y, 4, bar.Dots, `r="2.3" fill="#fff" stroke="`+ink+`" stroke-width=".9"`)
}

// Interval draws one row of a forest plot, centred on y. An end beyond the axis becomes an arrow.
func (c *Canvas) Interval(t Track, y float64, interval Interval) {
	color := escape(interval.Color)
	c.dots(t, y+7, 1, interval.Dots, `r="1.8" fill="currentColor" fill-opacity=".45"`)
	if known(interval.Low) && known(interval.High) {
		c.printf(`<line x1="%s" y1="%s" x2="%s" y2="%[2]s" stroke="%[4]s" stroke-width="2.5"/>`,
			t.at(*interval.Low), num(y), t.at(*interval.High), color)
		c.intervalEnd(t, y, *interval.Low, color)
		c.intervalEnd(t, y, *interval.High, color)
	}
	if known(interval.Value) {
		fill := `class="chart-hollow" fill="#fff"`
		if interval.Settled {
			fill = `fill="` + color + `"`
		}
		c.printf(`<circle cx="%s" cy="%s" r="4.2" %s stroke="%s" stroke-width="2"/>`, t.at(*interval.Value), num(y), fill, color)
	}
}

func (c *Canvas) intervalEnd(t Track, y, v float64, color string) {
	path := "M0-4v8"
	switch {
	case v < t.Scale.min:
		path = "M5-4L0 0l5 4"
	case v > t.Scale.max:
		path = "M-5-4L0 0l-5 4"
	}
	// A path cannot be placed in percent, but a nested svg can.
	c.printf(`<svg x="%s" y="%s" overflow="visible"><path d="%s" fill="none" stroke="%s" stroke-width="2"/></svg>`, t.at(v), num(y), path, color)
}

// dots staggers its dots on three lines, so that equal values stay visible.
func (c *Canvas) dots(t Track, y, spread float64, values []float64, look string) {
	const most = 64
	for i, v := range thin(values, most) {
		if t.Scale.holds(v) {
			c.printf(`<circle cx="%s" cy="%s" %s/>`, t.at(v), num(y+spread*float64((i+1)%3-1)), look)
		}
	}
}

// ChangeGrid draws a forest plot's guide lines, and its line at zero, from top to bottom.
func (c *Canvas) ChangeGrid(t Track, top, bottom float64) { c.changeGrid(t, num(top), num(bottom)) }

func (c *Canvas) changeGrid(t Track, top, bottom string) {
	for _, tick := range t.Scale.ticks {
		tone := Faint
		if tick == 0 {
			tone = Plain
		}
		c.printf(`<line x1="%s" y1="%s" x2="%[1]s" y2="%[3]s" %[4]s/>`, t.at(tick), top, bottom, tone.stroke())
	}
}

// ChangeAxis labels a forest plot's guide lines, on a baseline.
func (c *Canvas) ChangeAxis(t Track, baseline float64) {
	for _, tick := range t.Scale.ticks {
		c.text(t.at(tick), baseline, changeLabel(tick), Font{Size: 11, Tone: Muted, Anchor: Middle})
	}
}

// BarCell is one bar as wide as the table cell that holds it. Like the other
// cells it is hidden from screen readers: the table gives its numbers as text.
func BarCell(scale Scale, bar Bar) string {
	var c Canvas
	c.Bar(fluidTrack(scale), MarkHeight/2, bar)
	return cell(MarkHeight, c.String())
}

// SwatchCell is the small square that ties a name to its colour.
func SwatchCell(color string) string {
	var c Canvas
	c.Swatch(0, 9.5, color)
	return `<svg class="swatch" width="10" height="10" aria-hidden="true">` + c.String() + "</svg>"
}

// IntervalCell is one interval, over guide lines that reach beyond it, to the edges of the table's cell.
func IntervalCell(scale Scale, interval Interval) string {
	var c Canvas
	c.changeGrid(fluidTrack(scale), "-60", "80")
	c.Interval(fluidTrack(scale), MarkHeight/2, interval)
	return cell(MarkHeight, c.String())
}

// AxisCell labels the IntervalCells below it.
func AxisCell(scale Scale) string {
	var c Canvas
	c.ChangeAxis(fluidTrack(scale), 12)
	return cell(16, c.String())
}

func fluidTrack(scale Scale) Track { return Track{Scale: scale, X: 1, Width: 98, fluid: true} }

func cell(height float64, body string) string {
	return fmt.Sprintf(`<svg class="chart-cell" width="100%%" height="%s" overflow="visible" aria-hidden="true">%s</svg>`, num(height), body)
}

// thin keeps at most n items, evenly spaced, the first and the last among them.
func thin[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[i*(len(items)-1)/(n-1)]
	}
	return kept
}
