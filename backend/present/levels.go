package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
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

func levelValue(metric analysis.Metric) []levelReading {
	return []levelReading{{read: func(l analysis.LevelSummary) *float64 { return l.Metrics[metric].Value }}}
}

func levelPercentiles(of func(analysis.LevelSummary) analysis.Percentiles) []levelReading {
	return []levelReading{
		{"p50", "", func(l analysis.LevelSummary) *float64 { return of(l).P50 }},
		{"p90", chart.Dashed, func(l analysis.LevelSummary) *float64 { return of(l).P90 }},
		{"p99", chart.Dotted, func(l analysis.LevelSummary) *float64 { return of(l).P99 }},
	}
}

// levelCharts draws each of a ladder's metrics, and of a load its throughput and latencies.
func levelCharts(lane record.Lane, level record.Level) []levelChart {
	if byDepth(lane, level) {
		return metricCharts(laneMetrics(lane))
	}
	own := lo.Without(laneMetrics(lane), analysis.Aggregate, analysis.Decode, analysis.TTFT, analysis.Prefill)
	return append(slices.Clone(loadCharts), metricCharts(own)...)
}

func metricCharts(metrics []analysis.Metric) []levelChart {
	return lo.Map(metrics, func(metric analysis.Metric, _ int) levelChart {
		spec := metric.Spec()
		return levelChart{strings.SplitN(string(metric), "_", 2)[0], spec.Label, spec.Unit, levelValue(metric)}
	})
}

var loadCharts = []levelChart{
	{"aggregate", "Aggregate rate", "tok/s", []levelReading{
		{"", "", func(l analysis.LevelSummary) *float64 { return l.AggregateTokS }},
		{"goodput", chart.Dashed, func(l analysis.LevelSummary) *float64 { return l.GoodputTokS }},
	}},
	{"per-user", "Decode rate of one user", "tok/s", levelValue(analysis.Decode)},
	{"ttft", "Time to first token", "ms",
		levelPercentiles(func(l analysis.LevelSummary) analysis.Percentiles { return l.TTFT })},
	{"inter-token", "Time between tokens", "ms",
		levelPercentiles(func(l analysis.LevelSummary) analysis.Percentiles { return l.InterToken })},
}

// levelAxis names the axis that a level lies on, and gives its place there.
func levelAxis(lane record.Lane, level record.Level) (axis string, at float64) {
	switch {
	case byDepth(lane, level):
		return "depth, in prompt tokens", float64(level.Depth)
	case level.ArrivalRate > 0:
		return "arrivals a second", level.ArrivalRate
	default:
		return "concurrency", float64(level.Concurrency)
	}
}

// launches is one arm's runs, however they ended: a fault is marked, and hides nothing.
type launches struct {
	name  string
	color string
	runs  []analysis.Summary
}

func (r Result) launchesOf(arms []Arm) []launches {
	return lo.Map(arms, func(arm Arm, _ int) launches { return launches{arm.Name, arm.color(), r.runsOf(arm)} })
}

// at is the geometric mean of the launches' readings at one level, with their range.
func (l launches) at(level record.Level, reading levelReading) chart.Point {
	var values []float64
	for _, run := range l.runs {
		if summary, ok := lo.Find(run.Levels, func(s analysis.LevelSummary) bool { return s.Level == level }); ok {
			values = append(values, chart.Values(reading.read(summary))...)
		}
	}
	var point chart.Point
	_, point.X = levelAxis(l.runs[0].Lane, level)
	point.Y = typical(values)
	if len(values) > 1 {
		point.Low, point.High = new(slices.Min(values)), new(slices.Max(values))
	}
	return point
}

// levelCharts draws the arms against depth, concurrency or, for a soak, time.
func (r Result) levelCharts() doc.Block {
	if len(r.trials()) > 0 { // its tests have their own
		return nil
	}
	arms := r.Leading()
	frame := chart.Frame{Notes: armNotes(arms)}
	if analysis.LaneOf(r.Lane).Axis == analysis.ByTime {
		frame.Subtitle = "One line for each launch"
		return doc.Charts(append(soakFigures(frame, r.launchesOf(arms)), cycleFigures(frame, arms)...))
	}
	frame.Subtitle = "The geometric mean of each arm's launches; a band spans them, and is not a confidence interval"
	return doc.Charts(levelFigures(frame, r.Lane, r.launchesOf(arms)))
}

func levelFigures(frame chart.Frame, lane record.Lane, arms []launches) []chart.Figure {
	levels := analysis.LevelsOf(lo.FlatMap(arms, func(arm launches, _ int) []run { return arm.runs })...)
	if len(levels) < 2 && analysis.LaneOf(lane).Axis == analysis.NoAxis {
		return nil
	}
	var figures []chart.Figure
	// Fixed numbers of users and arrival rates cannot share an axis.
	for part, onAxis := range lo.PartitionBy(levels, func(level record.Level) string { return sharedAxis(lane, level) }) {
		axis := sharedAxis(lane, onAxis[0])
		for _, spec := range levelCharts(lane, onAxis[0]) {
			frame.Name, frame.Title = fmt.Sprintf("%s-%d", spec.name, part+1), spec.title+" against "+axis
			series := lo.FlatMap(arms, func(arm launches, _ int) []chart.Series { return arm.series(spec, onAxis) })
			for _, arm := range arms {
				series = append(series, arm.faults(arm.failedLevels(onAxis))...)
			}
			figures = append(figures,
				chart.Lines(frame, chart.Axis{Label: axis, Doubling: true}, chart.Axis{Label: spec.unit}, series))
		}
	}
	return drawn(figures)
}

func sharedAxis(lane record.Lane, level record.Level) string {
	axis, _ := levelAxis(lane, level)
	if level.Sized() { // each pair of lengths has charts of its own
		level.Depth = 0
		return fmt.Sprintf("depth, for %s", analysis.LevelLabel(level))
	}
	if level.Depth > 0 && level.Concurrency > 1 {
		return fmt.Sprintf("%s, %d at once", axis, level.Concurrency)
	}
	return axis
}

func (l launches) series(spec levelChart, levels []record.Level) []chart.Series {
	if len(l.runs) == 0 {
		return nil
	}
	var all []chart.Series
	for _, reading := range spec.readings {
		points := lo.Map(levels, func(level record.Level, _ int) chart.Point { return l.at(level, reading) })
		if slices.ContainsFunc(points, func(p chart.Point) bool { return p.Y != nil }) {
			all = append(all, chart.Series{Name: joinWords(l.name, reading.name), Color: l.color, Dash: reading.dash,
				Points: points})
		}
	}
	return all
}

// failedLevels places the levels at which a request of the arm failed.
func (l launches) failedLevels(levels []record.Level) []chart.Point {
	var points []chart.Point
	for _, run := range l.runs {
		for _, level := range run.Levels {
			if level.Failed > 0 && slices.Contains(levels, level.Level) {
				_, at := levelAxis(run.Lane, level.Level)
				points = append(points, chart.Point{X: at})
			}
		}
	}
	return lo.Uniq(points)
}

func (l launches) faults(points []chart.Point) []chart.Series {
	if len(points) == 0 {
		return nil
	}
	return []chart.Series{{Name: joinWords(l.name, "faults"), Color: faultColor, Shape: chart.Crosses, Points: points}}
}

func joinWords(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}
