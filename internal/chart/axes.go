package chart

// Axis describes one axis of a line chart.
type Axis struct {
	Label string
	// Doubling spaces values by their ratio, with a tick at each.
	Doubling bool
	// Names puts these names at 0, 1, 2... in place of numbers.
	Names []string
	// Fitted covers only the values, not zero; for dates.
	Fitted bool
	// Format writes a tick; nil writes the number.
	Format func(float64) string
}

func (a Axis) scale(values []float64) Scale {
	switch {
	case len(a.Names) > 0:
		last := float64(len(a.Names) - 1)
		scale := Scale{min: -0.4, max: last + 0.4}
		for i := range a.Names {
			scale.ticks = append(scale.ticks, float64(i))
		}
		return scale
	case a.Doubling:
		return doubling(values)
	case a.Fitted:
		low, high := extent(values)
		pad := max((high-low)*0.06, 1)
		return Scale{min: low - pad, max: high + pad, ticks: []float64{low, (low + high) / 2, high}}
	}
	return FromZero(values...)
}

func (a Axis) label(tick float64) string {
	switch {
	case len(a.Names) > 0:
		return a.Names[min(max(int(tick), 0), len(a.Names)-1)]
	case a.Format != nil:
		return a.Format(tick)
	}
	return tickLabel(tick)
}

// plane is the area between two axes.
type plane struct {
	x, y                     Scale
	left, right, top, bottom float64
}

const (
	planeHeight = 210.0
	// axisDepth is the room below a plane for its ticks and its label.
	axisDepth = 42.0
)

func newPlane(x, y Scale, top float64) plane {
	const labelRoom = 24
	return plane{x: x, y: y, left: Margin + 42, right: plotWidth - Margin - 8, top: top + labelRoom, bottom: top + labelRoom + planeHeight}
}

func (p plane) px(v float64) float64 { return p.left + p.x.share(v)*(p.right-p.left) }
func (p plane) py(v float64) float64 { return p.bottom - p.y.share(v)*(p.bottom-p.top) }

func (p plane) drawAxes(c *Canvas, x, y Axis) {
	small := Font{Size: 11, Tone: Muted}
	c.Text(Margin, p.top-12, y.Label, small)
	small.Anchor = End
	for _, tick := range p.y.ticks {
		c.Rule(p.left, p.py(tick), p.right, p.py(tick), Faint)
		c.Text(p.left-8, p.py(tick)+4, y.label(tick), small)
	}
	c.Rule(p.left, p.bottom, p.right, p.bottom, Muted)

	small.Anchor = Middle
	c.Text((p.left+p.right)/2, p.bottom+35, x.Label, small)
	if len(x.Names) > 0 {
		small.MaxWidth = max((p.right-p.left)/float64(len(x.Names))-10, 30)
	}
	free := 0.0 // where the last label ended; one that would touch it is left out
	for _, tick := range p.x.ticks {
		at, label := p.px(tick), x.label(tick)
		c.Rule(at, p.bottom, at, p.bottom+4, Muted)
		half := small.Width(small.shorten(label)) / 2
		if at-half >= free {
			c.Text(min(at, plotWidth-half-2), p.bottom+17, label, small)
			free = at + half + 6
		}
	}
}
