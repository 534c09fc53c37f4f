package present

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
)

// levelReading is one figure of a depth or a concurrency level.
type levelReading struct {
	name string // in a legend, where a chart has several
	dash chart.Dash
	read func(analysis.LevelSummary) *float64
}

// levelChart is one of a lane's charts against its levels.
type levelChart struct {
	name, title, unit string
	readings          []levelReading
}

func levelMedian(metric analysis.Metric) []levelReading {
	return []levelReading{{read: func(l analysis.LevelSummary) *float64 { return l.Metrics[metric].Median }}}
}

func levelPercentiles(of func(analysis.LevelSummary) analysis.Percentiles) []levelReading {
	return []levelReading{
		{"p50", "", func(l analysis.LevelSummary) *float64 { return of(l).P50 }},
		{"p90", chart.Dashed, func(l analysis.LevelSummary) *float64 { return of(l).P90 }},
		{"p99", chart.Dotted, func(l analysis.LevelSummary) *float64 { return of(l).P99 }},
	}
}

func levelCharts(lane record.Lane) []levelChart {
	if lane == record.LongContext {
		return []levelChart{
			{"prefill", "Prefill rate (approximate)", "tok/s", levelMedian(analysis.Prefill)},
			{"ttft", "Time to first token", "ms", levelMedian(analysis.TTFT)},
			{"decode", "Decode rate", "tok/s", levelMedian(analysis.Decode)},
		}
	}
	return []levelChart{
		{"aggregate", "Aggregate rate", "tok/s", []levelReading{
			{"", "", func(l analysis.LevelSummary) *float64 { return l.AggregateTokS }},
			{"goodput", chart.Dashed, func(l analysis.LevelSummary) *float64 { return l.GoodputTokS }},
		}},
		{"per-user", "Decode rate of one user", "tok/s", levelMedian(analysis.Decode)},
		{"ttft", "Time to first token", "ms", levelPercentiles(func(l analysis.LevelSummary) analysis.Percentiles { return l.TTFT })},
		{"inter-token", "Time between tokens", "ms", levelPercentiles(func(l analysis.LevelSummary) analysis.Percentiles { return l.InterToken })},
	}
}

// levelAxis names the axis that a level lies on, and gives its place there.
func levelAxis(level record.Level) (axis string, at float64) {
	switch {
	case level.Depth > 0:
		return "depth, in prompt tokens", float64(level.Depth)
	case level.ArrivalRate > 0:
		return "arrivals a second", level.ArrivalRate
	default:
		return "concurrency", float64(level.Concurrency)
	}
}

// launches is one arm's runs.
type launches struct {
	name  string
	color string
	runs  []analysis.Summary
}

func launchesOf(arms []Arm, runs []analysis.Summary) []launches {
	return lo.Map(arms, func(arm Arm, _ int) launches {
		return launches{arm.Name, arm.Color(), lo.Filter(runs, func(run analysis.Summary, _ int) bool {
			return finished(run) && slices.Contains(arm.Runs, run.ID)
		})}
	})
}

func (l launches) levels() []record.Level {
	var levels []record.Level
	for _, run := range l.runs {
		levels = append(levels, lo.Map(run.Levels, func(s analysis.LevelSummary, _ int) record.Level { return s.Level })...)
	}
	levels = lo.Uniq(levels)
	slices.SortFunc(levels, analysis.CompareLevels)
	return levels
}

// at is the median of the launches' readings at one level, with their range.
func (l launches) at(level record.Level, reading levelReading) chart.Point {
	var values []float64
	for _, run := range l.runs {
		if summary, ok := lo.Find(run.Levels, func(s analysis.LevelSummary) bool { return s.Level == level }); ok {
			values = append(values, chart.Values(reading.read(summary))...)
		}
	}
	var point chart.Point
	_, point.X = levelAxis(level)
	point.Y = median(values)
	if len(values) > 1 {
		point.Low, point.High = new(slices.Min(values)), new(slices.Max(values))
	}
	return point
}

// LevelFigures draws the arms of an outcome against depth, concurrency or, for a soak, time.
func LevelFigures(outcome analysis.Outcome, view View) []chart.Figure {
	arms, runs := BuildView(outcome, view).Arms, view.Runs
	frame := chart.Frame{Subtitle: "The median of each arm's launches; a band spans them, and is not a confidence interval", Notes: armNotes(arms)}
	if outcome.Lane == record.Soak {
		frame.Subtitle = "One line for each launch"
		return append(soakFigures(frame, launchesOf(arms, runs)), cycleFigures(frame, arms)...)
	}
	return levelFigures(frame, outcome.Lane, launchesOf(arms, runs))
}

func levelFigures(frame chart.Frame, lane record.Lane, arms []launches) []chart.Figure {
	levels := lo.Uniq(lo.FlatMap(arms, func(arm launches, _ int) []record.Level { return arm.levels() }))
	if len(levels) < 2 && lane != record.LongContext && lane != record.Concurrency {
		return nil
	}
	slices.SortFunc(levels, analysis.CompareLevels)
	var figures []chart.Figure
	// Fixed numbers of users and arrival rates cannot share an axis.
	for part, onAxis := range lo.PartitionBy(levels, sharedAxis) {
		axis := sharedAxis(onAxis[0])
		for _, spec := range levelCharts(lane) {
			frame.Name, frame.Title = fmt.Sprintf("%s-%d", spec.name, part+1), spec.title+" against "+axis
			series := lo.FlatMap(arms, func(arm launches, _ int) []chart.Series { return arm.series(spec, onAxis) })
			figures = append(figures, chart.Lines(frame, chart.Axis{Label: axis, Doubling: true}, chart.Axis{Label: spec.unit}, series))
		}
	}
	return drawn(figures)
}

func sharedAxis(level record.Level) string {
	axis, _ := levelAxis(level)
	if level.Depth > 0 && level.Concurrency > 1 {
		return fmt.Sprintf("%s, %d at once", axis, level.Concurrency)
	}
	return axis
}

func (l launches) series(spec levelChart, levels []record.Level) []chart.Series {
	var all []chart.Series
	for _, reading := range spec.readings {
		points := lo.Map(levels, func(level record.Level, _ int) chart.Point { return l.at(level, reading) })
		if slices.ContainsFunc(points, func(p chart.Point) bool { return p.Y != nil }) {
			all = append(all, chart.Series{Name: joinWords(l.name, reading.name), Color: l.color, Dash: reading.dash, Points: points})
		}
	}
	return all
}

func joinWords(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}
