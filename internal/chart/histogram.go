package chart

import (
	"fmt"
	"slices"
)

// Histogram counts values that are zero or more in bins of equal width. The
// last bin also holds the rare values beyond it, and says so, so that one
// stall does not squeeze all else into the first.
func Histogram(frame Frame, x, y Axis, color string, values []float64) Figure {
	sorted := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !finite(v) || v < 0 })
	if len(sorted) == 0 {
		return Figure{}
	}
	slices.Sort(sorted)
	largest := sorted[len(sorted)-1]
	across := FromZero(min(largest, 1.5*sorted[(len(sorted)-1)*99/100]))

	const bins = 50
	counts := make([]float64, bins)
	beyond := 0
	for _, v := range sorted {
		counts[min(int(across.share(v)*bins), bins-1)]++
		if v > across.max {
			beyond++
		}
	}
	var c Canvas
	p := newPlane(across, FromZero(append(slices.Clone(counts), 5)...), 0)
	p.drawAxes(&c, x, y)
	width := (p.right - p.left) / bins
	for i, count := range counts {
		if count > 0 {
			height := max(p.bottom-p.py(count), 1.5)
			c.printf(`<rect x="%s" y="%s" width="%s" height="%s" fill="%s"><title>%.4g to %.4g: %.0f</title></rect>`,
				num(p.left+float64(i)*width+0.5), num(p.bottom-height), num(width-1), num(height), escape(color),
				across.max*float64(i)/bins, across.max*float64(i+1)/bins, count)
		}
	}
	if beyond > 0 {
		c.Text(p.right, p.top-12, fmt.Sprintf("The last bar includes %d beyond the axis, up to %.4g", beyond, largest), Font{Size: 11, Tone: Muted, Anchor: End})
	}
	said := fmt.Sprintf("%d values of %s, from %.4g to %.4g, half of them at most %.4g.", len(sorted), x.Label, sorted[0], largest, sorted[(len(sorted)-1)/2])
	return c.Figure(frame, said, plotWidth, p.bottom+axisDepth)
}
