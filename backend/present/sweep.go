package present

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/format"
)

// SweepFigures draws a sweep as a line chart, or with two axes or more as a
// heat map, and ranks the arms where a board has no room for them all.
func SweepFigures(outcome analysis.Outcome, metric analysis.Metric) []chart.Figure {
	s := newSource(outcome, metric, nil)
	arms := s.arms()
	if len(arms) < 2 {
		return nil
	}
	row := s.row(arms, allDevelopment, "")
	label, unit, _ := analysis.Explain(metric)
	frame := chart.Frame{Name: "sweep", Title: label + " across the sweep", Notes: boardNotes(Board{Arms: arms, Blocks: []Block{{Rows: []Row{row}}}})}

	var figures []chart.Figure
	switch axes := sweptAxes(arms); {
	case !measured(row):
	case len(axes) == 1:
		frame.Subtitle = "Development work; each band spans an arm's launches"
		figures = append(figures, sweepLine(frame, row, axes[0], unit))
	case len(axes) > 1:
		frame.Subtitle = "Development work, in " + unit + ". Blue is a gain on " + arms[0].Name + ", orange a loss; an outline is a settled verdict"
		figures = append(figures, s.sweepMap(frame, row, axes))
	}
	if len(arms) > MaxArms && len(s.comparisons) > 0 {
		frame.Name, frame.Title = "ranking", label+": every arm against "+arms[0].Name
		frame.Subtitle = "Development work. The best of many is partly lucky: confirm it on fresh launches and held-out work"
		figures = append(figures, s.ranking(frame, row))
	}
	return drawn(figures)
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

func sweepLine(frame chart.Frame, row Row, axis sweptAxis, unit string) chart.Figure {
	control := row.Cells[0]
	reference := chart.Series{Name: control.Arm.Name, Color: control.Arm.Color(), Dash: chart.Dashed, Shape: chart.Trace,
		Points: []chart.Point{{X: -1, Y: control.Value}, {X: float64(len(axis.values)), Y: control.Value}}}
	line := chart.Series{Color: chart.ArmColor(chart.NoArm), Shape: chart.Trace}
	var marks []chart.Series
	for i, value := range axis.values {
		cell, _ := lo.Find(row.Cells, func(c Cell) bool { v, ok := c.Arm.Swept[axis.name]; return ok && v == value })
		point := chart.Point{X: float64(i), Y: cell.Value}
		if len(cell.Launches) > 1 {
			point.Low, point.High = new(slices.Min(cell.Launches)), new(slices.Max(cell.Launches))
		}
		line.Points = append(line.Points, point)
		marks = append(marks, chart.Series{Color: cell.Arm.Color(), Shape: chart.Scatter, Points: []chart.Point{point}})
	}
	series := append([]chart.Series{reference, line}, marks...)
	return chart.Lines(frame, chart.Axis{Label: axis.name, Names: shortNames(axis.values)}, chart.Axis{Label: unit}, series)
}

// sweepMap puts the longest axis across, and each combination of the others on a row.
func (s source) sweepMap(frame chart.Frame, row Row, axes []sweptAxis) chart.Figure {
	across, others := axes[0], axes[1:]
	down := chart.Axis{Label: strings.Join(lo.Map(others, func(a sweptAxis, _ int) string { return a.name }), ", ")}
	var tiles [][]chart.Tile
	for _, cell := range row.Cells {
		value, swept := cell.Arm.Swept[across.name]
		if !swept {
			continue
		}
		name := strings.Join(lo.Map(others, func(a sweptAxis, _ int) string {
			return shortNames(a.values)[max(slices.Index(a.values, cell.Arm.Swept[a.name]), 0)]
		}), ", ")
		if !slices.Contains(down.Names, name) {
			down.Names, tiles = append(down.Names, name), append(tiles, make([]chart.Tile, len(across.values)))
		}
		tile := chart.Tile{Gain: s.gain(cell.Arm), Text: format.Number(cell.Value), Marked: cell.tone() != chart.Muted}
		if cell.Comparison != nil {
			tile.Detail = cell.sign() + " " + cell.Change()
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

func (s source) ranking(frame chart.Frame, row Row) chart.Figure {
	return chart.Forest(frame, lo.Map(s.ranked(s.arms()[1:]), func(arm Arm, _ int) chart.ForestRow {
		cell := row.Cells[arm.Index]
		text := "not compared"
		if cell.Comparison != nil {
			text = cell.sign() + " " + cell.Change() + " " + string(cell.Verdict()) + " (" + cell.Range() + ")"
		}
		return chart.ForestRow{Label: arm.Name, Text: text, Tone: cell.tone(), Interval: cell.Interval()}
	}))
}

func drawn(figures []chart.Figure) []chart.Figure {
	return slices.DeleteFunc(figures, chart.Figure.Empty)
}
