package present

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// sweepCharts draws a sweep as a line chart, or with two axes or more as a heat map.
func (r Result) sweepCharts() doc.Block {
	if len(r.Arms) < 2 {
		return nil
	}
	arms := r.standings(r.arms())
	if !lo.SomeBy(arms, func(arm standingArm) bool { return arm.figure.Value != nil }) {
		return nil
	}
	title, unit := figureTitle(arms[0].figure), arms[0].figure.Unit
	frame := chart.Frame{Name: "sweep", Title: title + " across the sweep", Notes: armNotes(r.arms())}
	var sweep chart.Figure
	switch axes := sweptAxes(r.arms()); {
	case len(axes) == 1:
		frame.Subtitle = "Development work; each band spans an arm's launches"
		sweep = sweepLine(frame, arms, axes[0], unit)
	case len(axes) > 1:
		frame.Subtitle = "Development work, in " + unit + ". Blue is a gain on " + arms[0].Name +
			", orange a loss; an outline is a decision to keep or to drop"
		sweep = r.sweepMap(frame, arms, axes)
	}
	return doc.Charts{sweep}
}

type sweptAxis struct {
	name   string
	values []string
}

// sweptAxes lists the axes that vary, the longest first.
func sweptAxes(arms []Arm) []sweptAxis {
	values := map[string][]string{}
	for _, arm := range arms {
		for name, value := range arm.Swept {
			values[name] = append(values[name], value)
		}
	}
	var axes []sweptAxis
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if distinct := lo.Uniq(values[name]); len(distinct) > 1 {
			axes = append(axes, sweptAxis{name, inOrder(distinct)})
		}
	}
	slices.SortStableFunc(axes, func(a, b sweptAxis) int { return cmp.Compare(len(b.values), len(a.values)) })
	return axes
}

// inOrder sorts numbers by size, and leaves other values as the recipe lists them.
func inOrder(values []string) []string {
	numbers := map[string]float64{}
	for _, value := range values {
		number, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return values
		}
		numbers[value] = number
	}
	slices.SortStableFunc(values, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	return values
}

func sweepLine(frame chart.Frame, arms []standingArm, axis sweptAxis, unit string) chart.Figure {
	control := arms[0]
	reference := chart.Series{Name: control.Name, Color: control.color(), Dash: chart.Dashed, Shape: chart.Trace,
		Points: []chart.Point{{X: -1, Y: control.figure.Value}, {X: float64(len(axis.values)), Y: control.figure.Value}}}
	line := chart.Series{Color: chart.ArmColor(chart.NoArm), Shape: chart.Trace}
	var marks []chart.Series
	for i, value := range axis.values {
		arm, _ := lo.Find(arms, func(arm standingArm) bool {
			own, swept := arm.Swept[axis.name]
			return swept && own == value
		})
		point := chart.Point{X: float64(i), Y: arm.figure.Value}
		if len(arm.launches) > 1 {
			point.Low, point.High = new(slices.Min(arm.launches)), new(slices.Max(arm.launches))
		}
		line.Points = append(line.Points, point)
		marks = append(marks, chart.Series{Color: arm.color(), Shape: chart.Scatter, Points: []chart.Point{point}})
	}
	series := append([]chart.Series{reference, line}, marks...)
	return chart.Lines(frame, chart.Axis{Label: axis.name, Names: shortNames(axis.values)}, chart.Axis{Label: unit},
		series)
}

// sweepMap puts the longest axis across, and each combination of the others on a row.
func (r Result) sweepMap(frame chart.Frame, arms []standingArm, axes []sweptAxis) chart.Figure {
	across, others := axes[0], axes[1:]
	down := chart.Axis{Label: strings.Join(lo.Map(others, func(a sweptAxis, _ int) string { return a.name }), ", ")}
	var tiles [][]chart.Tile
	for _, arm := range arms {
		value, swept := arm.Swept[across.name]
		if !swept {
			continue
		}
		name := strings.Join(lo.Map(others, func(a sweptAxis, _ int) string {
			return shortNames(a.values)[max(slices.Index(a.values, arm.Swept[a.name]), 0)]
		}), ", ")
		if !slices.Contains(down.Names, name) {
			down.Names, tiles = append(down.Names, name), append(tiles, make([]chart.Tile, len(across.values)))
		}
		tile := chart.Tile{Text: format.Number(arm.figure.Value)}
		if c := arm.comparison; c != nil {
			// A dropped arm takes the colour of the loss that dropped it, and none if a gate did.
			decision := r.Decision(arm.Name)
			tile.Gain, tile.Marked = decision.GainPct, actionStyles[decision.Action] != doc.Plain
			if decision.Action == findings.Drop && lo.FromPtr(tile.Gain) > 0 {
				tile.Gain = nil
			}
			tile.Detail = format.Change(c.ChangePct) + " " + string(decision.Action)
		}
		tiles[slices.Index(down.Names, name)][slices.Index(across.values, value)] = tile
	}
	return chart.HeatMap(frame, chart.Axis{Label: across.name, Names: shortNames(across.values)}, down, tiles)
}

// shortNames drops the folders that all the values share, as swept model files do.
func shortNames(values []string) []string {
	shared := values[0]
	for _, value := range values {
		for shared != "" && (!strings.HasSuffix(shared, "/") || !strings.HasPrefix(value, shared)) {
			shared = shared[:len(shared)-1]
		}
	}
	return lo.Map(values, func(value string, _ int) string { return cmp.Or(value[len(shared):], "(empty)") })
}

func drawn(figures []chart.Figure) []chart.Figure {
	return slices.DeleteFunc(figures, chart.Figure.Empty)
}
