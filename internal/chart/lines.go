package chart

import (
	"cmp"
	"fmt"
	"strings"
)

// Point is one point of a series. A nil Y leaves a gap in the line.
type Point struct {
	X float64
	Y *float64
	// Low and High draw a range through the point.
	Low, High *float64
	// Name says what the point is, to a pointer that rests on it.
	Name string
}

// Dash is the pattern of a line, which tells series of one colour apart.
type Dash string

// The patterns; the zero value is solid.
const (
	Dashed Dash = "7 4"
	Dotted Dash = "2 3"
)

// Shape is how a series is drawn.
type Shape int

// The shapes.
const (
	Marked  Shape = iota // a line with a dot on each point
	Trace                // a thin line, for many at once
	Steps                // holds each value until the next
	Scatter              // dots alone
	Crosses              // events on the horizontal axis, which have no Y
	Rings                // marks round the points of another series
)

// Series is one line. Series that share a name share a key in the legend; one without has none.
type Series struct {
	Name   string
	Color  string
	Dash   Dash
	Shape  Shape
	Points []Point
}

// Lines draws series against two axes; the vertical one starts at zero.
func Lines(frame Frame, x, y Axis, series []Series) Figure {
	var xs, ys []float64
	for _, s := range series {
		for _, point := range s.Points {
			xs = append(xs, point.X)
			ys = append(ys, Values(point.Y, point.Low, point.High)...)
		}
	}
	if len(ys) == 0 {
		return Figure{}
	}
	var c Canvas
	p := newPlane(x.scale(xs), y.scale(ys), drawLegend(&c, series))
	p.drawAxes(&c, x, y)
	for _, s := range series {
		if s.Shape == Crosses {
			p.drawCrosses(&c, s, x)
			continue
		}
		if s.Shape == Rings {
			p.drawRings(&c, s)
			continue
		}
		p.drawLine(&c, s)
		p.drawPoints(&c, s, x, y)
	}
	return c.Figure(frame, describeLines(x, y, series), plotWidth, p.bottom+axisDepth)
}

func (s Series) stroke() string {
	look := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2" stroke-linejoin="round"`, escape(s.Color))
	if s.Shape == Trace {
		look = fmt.Sprintf(`fill="none" stroke="%s" stroke-width="1.3" stroke-opacity=".75"`, escape(s.Color))
	}
	if s.Dash != "" {
		look += fmt.Sprintf(` stroke-dasharray="%s"`, s.Dash)
	}
	return look
}

func (p plane) drawLine(c *Canvas, s Series) {
	if s.Shape == Scatter {
		return
	}
	const mostPoints = 200
	var path strings.Builder
	joined := false
	for _, point := range thin(s.Points, mostPoints) {
		switch {
		case !known(point.Y):
		case !joined:
			fmt.Fprintf(&path, "M%s %s", num(p.px(point.X)), num(p.py(*point.Y)))
		case s.Shape == Steps:
			fmt.Fprintf(&path, "H%sV%s", num(p.px(point.X)), num(p.py(*point.Y)))
		default:
			fmt.Fprintf(&path, "L%s %s", num(p.px(point.X)), num(p.py(*point.Y)))
		}
		joined = known(point.Y)
	}
	if s.Shape == Steps && joined {
		fmt.Fprintf(&path, "H%s", num(p.right))
	}
	if path.Len() > 0 {
		c.printf(`<path d="%s" %s/>`, path.String(), s.stroke())
	}
}

func (p plane) drawPoints(c *Canvas, s Series, x, y Axis) {
	const mostDots, crowd = 400, 40
	if s.Shape == Trace {
		return
	}
	radius := 3.2
	if len(s.Points) > crowd {
		radius = 1.8
	}
	for _, point := range thin(s.Points, mostDots) {
		at := num(p.px(point.X))
		if known(point.Low) && known(point.High) {
			c.printf(`<path d="M%s %sV%s" stroke="%s" stroke-width="5" stroke-opacity=".35" stroke-linecap="round"/>`,
				at, num(p.py(*point.Low)), num(p.py(*point.High)), escape(s.Color))
		}
		if known(point.Y) {
			c.printf(`<circle cx="%s" cy="%s" r="%s" fill="%s"><title>%s</title></circle>`,
				at, num(p.py(*point.Y)), num(radius), escape(s.Color), escape(strings.TrimSpace(strings.TrimSpace(s.Name+" "+point.Name)+" "+describePoint(point, x)+" "+y.Label)))
		}
	}
}

func (p plane) drawCrosses(c *Canvas, s Series, x Axis) {
	const mostCrosses = 400
	for _, point := range thin(s.Points, mostCrosses) {
		c.cross(p.px(point.X), p.bottom-8, s.Color, s.Name+" at "+x.label(point.X))
	}
}

func (p plane) drawRings(c *Canvas, s Series) {
	for _, point := range s.Points {
		if known(point.Y) {
			c.ring(p.px(point.X), p.py(*point.Y), s, strings.TrimSuffix(s.Name+": "+point.Name, ": "))
		}
	}
}

func (c *Canvas) ring(x, y float64, s Series, title string) {
	c.printf(`<circle cx="%s" cy="%s" r="7" fill="none" stroke="%s" stroke-width="2" stroke-dasharray="%s"><title>%s</title></circle>`,
		num(x), num(y), escape(s.Color), cmp.Or(s.Dash, "none"), escape(title))
}

func (c *Canvas) cross(x, y float64, color, title string) {
	c.printf(`<path d="M%s %sl9 9m0-9l-9 9" stroke="%s" stroke-width="2.4"><title>%s</title></path>`,
		num(x-4.5), num(y-4.5), escape(color), escape(title))
}

// drawLegend returns the height that it took.
func drawLegend(c *Canvas, series []Series) float64 {
	const lineHeight, keyWidth = 18, 26
	font := Font{Size: 12}
	x, height := float64(Margin), 0.0
	seen := map[string]bool{"": true}
	for _, s := range series {
		if seen[s.Name] {
			continue
		}
		seen[s.Name] = true
		width := keyWidth + font.Width(s.Name) + 16
		if height == 0 || x+width > plotWidth {
			x, height = Margin, height+lineHeight
		}
		switch s.Shape {
		case Crosses:
			c.cross(x+14, height-10, s.Color, s.Name)
		case Rings:
			c.ring(x+14, height-10, s, s.Name)
		case Scatter:
			c.printf(`<circle cx="%s" cy="%s" r="3.2" fill="%s"/>`, num(x+14), num(height-10), escape(s.Color))
		default:
			c.printf(`<path d="M%s %sh20" %s/>`, num(x), num(height-10), s.stroke())
		}
		// Long names differ at their ends, as model files do, so none is cut.
		for i, line := range font.wrap(s.Name, plotWidth-Margin-keyWidth) {
			if i > 0 {
				height += lineHeight
			}
			c.Text(x+keyWidth, height-6, line, font)
		}
		x += width
	}
	return height
}

func describePoint(point Point, x Axis) string {
	if !known(point.Y) {
		return "at " + x.label(point.X) + ": unknown"
	}
	if *point.Y >= 1000 {
		return fmt.Sprintf("at %s: %.0f", x.label(point.X), *point.Y)
	}
	return fmt.Sprintf("at %s: %.4g", x.label(point.X), *point.Y)
}

func describeLines(x, y Axis, series []Series) string {
	const most = 8
	said := y.Label + " against " + x.Label + "."
	for _, s := range thin(series, most) {
		points := thin(s.Points, most)
		if s.Shape == Trace {
			points = thin(points, 2)
		}
		parts := make([]string, len(points))
		for i, point := range points {
			if parts[i] = describePoint(point, x); s.Shape == Crosses {
				parts[i] = "at " + x.label(point.X)
			}
		}
		said += " " + s.Name + " " + strings.Join(parts, ", ") + "."
	}
	return said
}
