package chart

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
)

// Layer is one of the parts that every stack has.
type Layer struct{ Name, Color string }

// Stack is one column: a value for each layer, from the bottom up. Name is shown on pointing at it.
type Stack struct {
	Label, Name string
	Values      []float64
}

// Stacks draws columns side by side.
func Stacks(frame Frame, x, y Axis, layers []Layer, stacks []Stack) Figure {
	if len(stacks) == 0 {
		return Figure{}
	}
	var c Canvas
	left, legend := Margin, Font{Size: 12}
	for _, layer := range layers {
		c.Swatch(left, 12, layer.Color)
		c.Text(left+16, 12, layer.Name, legend)
		left += legend.Width(layer.Name) + 36
	}
	x.Names = lo.Map(stacks, func(s Stack, _ int) string { return s.Label })
	across := x.scale(nil)
	across.min, across.max = -0.5, float64(len(stacks))-0.5
	p := newPlane(across, FromZero(lo.Map(stacks, func(s Stack, _ int) float64 { return lo.Sum(s.Values) })...), 20)
	p.drawAxes(&c, x, y)
	width := min(0.8*(p.right-p.left)/float64(len(stacks)), 48)
	totals := make([]float64, len(layers))
	for i, stack := range stacks {
		c.printf(`<g><title>%s</title>`, escape(stack.Name))
		base := 0.0
		for j, value := range stack.Values {
			if value > 0 {
				c.printf(`<rect x="%s" y="%s" width="%s" height="%s" fill="%s"/>`, num(p.px(float64(i))-width/2),
					num(p.py(base+value)), num(width), num(p.py(base)-p.py(base+value)), escape(layers[j].Color))
				base, totals[j] = base+value, totals[j]+value
			}
		}
		c.printf(`</g>`)
	}
	said := lo.Map(layers, func(layer Layer, j int) string { return fmt.Sprintf("%s: %.0f", layer.Name, totals[j]) })
	return c.Figure(frame, "In all, "+strings.Join(said, "; "), plotWidth, p.bottom+axisDepth)
}
