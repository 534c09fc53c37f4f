package chart

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Counts is how often each value occurs. Once it holds very many, it rounds new ones to four digits.
type Counts map[float64]int

// Add counts a value, if it is zero or more.
func (c Counts) Add(value float64) {
	const exact = 20_000
	if !finite(value) || value < 0 {
		return
	}
	if len(c) >= exact && value > 1e-9 {
		scale := math.Pow10(3 - int(math.Floor(math.Log10(value))))
		value = math.Round(value*scale) / scale
	}
	c[value]++
}

// Histogram draws the counted values, of zero or more, in bins of equal width. The
// last bin also holds the rare values beyond it, and says so, so that one
// stall does not squeeze all else into the first.
func (c Counts) Histogram(frame Frame, x, y Axis, color string) Figure {
	sorted, total := slices.Sorted(maps.Keys(c)), 0
	if len(sorted) == 0 {
		return Figure{}
	}
	for _, times := range c {
		total += times
	}
	ranked := func(rank int) float64 {
		return sorted[slices.IndexFunc(sorted, func(v float64) bool { rank -= c[v]; return rank < 0 })]
	}
	largest := sorted[len(sorted)-1]
	across := FromZero(min(largest, 1.5*ranked((total-1)*99/100)))

	const bins = 50
	counts := make([]float64, bins)
	beyond := 0
	for _, v := range sorted {
		counts[min(int(across.share(v)*bins), bins-1)] += float64(c[v])
		if v > across.max {
			beyond += c[v]
		}
	}
	var canvas Canvas
	p := newPlane(across, FromZero(append(slices.Clone(counts), 5)...), 0)
	p.drawAxes(&canvas, x, y)
	width := (p.right - p.left) / bins
	for i, count := range counts {
		if count > 0 {
			height := max(p.bottom-p.py(count), 1.5)
			canvas.printf(`<rect x="%s" y="%s" width="%s" height="%s" fill="%s"><title>%.4g to %.4g: %.0f</title></rect>`,
				num(p.left+float64(i)*width+0.5), num(p.bottom-height), num(width-1), num(height), escape(color),
				across.max*float64(i)/bins, across.max*float64(i+1)/bins, count)
		}
	}
	if beyond > 0 {
		canvas.Text(p.right, p.top-12, fmt.Sprintf("The last bar includes %d beyond the axis, up to %.4g", beyond, largest), Font{Size: 11, Tone: Muted, Anchor: End})
	}
	said := fmt.Sprintf("%d values of %s, from %.4g to %.4g, half of them at most %.4g.", total, x.Label, sorted[0], largest, ranked((total-1)/2))
	return canvas.Figure(frame, said, plotWidth, p.bottom+axisDepth)
}
