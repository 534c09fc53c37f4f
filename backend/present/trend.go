package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// TrendAbout says what a trend's table holds, and what it does not establish.
const TrendAbout = "A row is a stretch of launches with one identity, with 95% intervals. Rows were measured at " +
	"different times, so heat and other load are in each change: only a paired comparison tells the builds apart."

// TrendSetting says what a trend's numbers belong to.
func TrendSetting(t analysis.Trend) string {
	latest := t.Points[len(t.Points)-1].Summaries
	return dotted(modelName(latest[0].Identity.Model), Facts(latest...))
}

// TrendLimits gives each kind of limit once, in the words of the latest point that has it.
func TrendLimits(t analysis.Trend) []analysis.Limit {
	var limits []analysis.Limit
	for _, point := range slices.Backward(t.Points) {
		limits = append(limits, pointLimits(point)...)
	}
	return lo.UniqBy(limits, func(limit analysis.Limit) string { return limit.Code })
}

func pointLimits(point analysis.TrendPoint) []analysis.Limit {
	if lo.EveryBy(point.Summaries, falseAlarm) {
		return checked(point.Limits)
	}
	return point.Limits
}

// StepChanges words what changed at a step. A rebuild changes every library, so those are counted.
func StepChanges(step analysis.TrendStep) []string {
	libraries, others := lo.FilterReject(step.Differences, func(d analysis.Difference, _ int) bool {
		return strings.HasPrefix(d.Field, "library ")
	})
	if len(libraries) <= 2 {
		others, libraries = step.Differences, nil
	}
	changes := lo.Map(others, func(d analysis.Difference, _ int) string { return d.Field + ": " + changed(d) })
	if len(libraries) > 0 {
		changes = append(changes, format.Count(len(libraries), "library"))
	}
	return changes
}

// StepTitle names the step to the point at that index.
func StepTitle(t analysis.Trend, i int) string {
	return fmt.Sprintf("%d → %d, on %s", i, i+1, t.Points[i].Since.Local().Format(minute))
}

// TrendSection lays out a trend's table and chart.
func TrendSection(t analysis.Trend) Section {
	spec := t.Metric.Spec()
	at := func(cell func(analysis.TrendPoint) doc.Text) func(int) doc.Text {
		return func(i int) doc.Text { return cell(t.Points[i]) }
	}
	table := tabulate(lo.Range(len(t.Points)),
		textColumn("No.", func(i int) doc.Text { return doc.Words(strconv.Itoa(i + 1)) }),
		textColumn("Since", at(func(p analysis.TrendPoint) doc.Text {
			return doc.Text{{Text: p.Since.Local().Format(minute), Link: p.Runs[0]}}
		})),
		textColumn("Build", at(func(p analysis.TrendPoint) doc.Text { return clipped(p.Build, 28) })),
		numberColumn("Launches", "", at(func(p analysis.TrendPoint) doc.Text { return doc.Words(strconv.Itoa(p.Launches)) })),
		numberColumn(spec.Label, spec.Unit, at(pointValue)),
		textColumn("Change", at(stepChange)),
		textColumn("Limits", at(func(p analysis.TrendPoint) doc.Text {
			return chips(lo.Reject(pointLimits(p), func(l analysis.Limit, _ int) bool { return l.Code == "not-interleaved" }))
		})))
	return Section{Title: "Over time", About: TrendAbout, Table: table, Figures: drawn([]chart.Figure{trendFigure(t)})}
}

func pointValue(p analysis.TrendPoint) doc.Text {
	if p.CILow == nil {
		return number(p.Value)
	}
	return slices.Concat(number(p.Value), muted(fmt.Sprintf(" (%s to %s)", format.Number(p.CILow), format.Number(p.CIHigh))))
}

func stepChange(p analysis.TrendPoint) doc.Text {
	step := p.Step
	if step == nil {
		return nil
	}
	if step.CILowPct == nil {
		return slices.Concat(doc.Words(format.Change(step.ChangePct)), muted(" (no interval)"))
	}
	style := map[analysis.Verdict]doc.Style{analysis.Better: doc.Gain, analysis.Worse: doc.Loss}[step.Verdict]
	return slices.Concat(doc.Text{{Text: format.Change(step.ChangePct) + " " + string(step.Verdict), Style: style}},
		muted(fmt.Sprintf(" (%s to %s)", format.Change(step.CILowPct), format.Change(step.CIHighPct))))
}

func trendFigure(t analysis.Trend) chart.Figure {
	const most = 24 // whose numbers fit below the axis
	if len(t.Points) < 2 {
		return chart.Figure{}
	}
	spec, first := t.Metric.Spec(), max(len(t.Points)-most, 0)
	line := chart.Series{Name: "mean of the launches", Color: chart.ArmColor(0)}
	worse := chart.Series{Name: "a step for the worse", Color: faultColor, Shape: chart.Rings}
	better := chart.Series{Name: "a step for the better", Color: chart.ArmColor(2), Shape: chart.Rings}
	var names []string
	for i, p := range t.Points[first:] {
		point := chart.Point{X: float64(i), Y: p.Value, Low: p.CILow, High: p.CIHigh, Name: p.Build}
		if p.Step != nil {
			point.Name = cmp.Or(strings.Join(StepChanges(*p.Step), "; "), p.Build)
		}
		names, line.Points = append(names, strconv.Itoa(first+i+1)), append(line.Points, point)
		switch verdict := lo.FromPtr(p.Step).Verdict; verdict {
		case analysis.Worse:
			worse.Points = append(worse.Points, point)
		case analysis.Better:
			better.Points = append(better.Points, point)
		default:
		}
	}
	frame := chart.Frame{
		Name: "trend", Title: spec.Label + " over time", Subtitle: dotted(t.Name, t.Arm, "bars are 95% intervals"),
		Notes: Notes(TrendLimits(t)),
	}
	series := lo.Filter([]chart.Series{line, worse, better}, func(s chart.Series, _ int) bool { return len(s.Points) > 0 })
	return chart.Lines(frame, chart.Axis{Label: "row of the table", Names: names}, chart.Axis{Label: spec.Unit}, series)
}

// TrendAnswer lays a trend out for the terminal. offer may add a line to the step to the point at an index.
func TrendAnswer(t analysis.Trend, verbose bool, offer func(int) string) []doc.Block {
	blocks := []doc.Block{
		doc.Heading{Text: t.Name + ": " + t.Arm}, paragraph(doc.Words(t.Sentence)), paragraph(muted(TrendSetting(t))),
		TrendSection(t).Table,
	}
	for i, point := range t.Points {
		if point.Step != nil {
			blocks = append(blocks, doc.Folded{Blocks: []doc.Block{
				paragraph(bold(StepTitle(t, i)+": "), doc.Words(strings.Join(StepChanges(*point.Step), "; "))),
				paragraph(muted(offer(i))),
			}})
		}
	}
	return append(blocks, limitBlocks(TrendLimits(t), verbose)...)
}

// TrendList lays out the latest point of each trend, for the terminal.
func TrendList(trends []analysis.Trend) doc.Table {
	last := func(t analysis.Trend) analysis.TrendPoint { return t.Points[len(t.Points)-1] }
	return tabulate(trends,
		textColumn("Recipe", func(t analysis.Trend) doc.Text { return clipped(t.Name, 40) }),
		textColumn("Arm", func(t analysis.Trend) doc.Text { return clipped(t.Arm, 24) }),
		numberColumn("Steps", "", func(t analysis.Trend) doc.Text { return doc.Words(strconv.Itoa(len(t.Points) - 1)) }),
		textColumn("Latest", func(t analysis.Trend) doc.Text { return doc.Words(figureOf(t.Metric, last(t).Value)) }),
		textColumn("Last step", func(t analysis.Trend) doc.Text { return stepChange(last(t)) }),
		textColumn("Holds for", func(t analysis.Trend) doc.Text {
			return slices.Concat(muted(TrendSetting(t)+" "), chips(pointLimits(last(t))))
		}))
}
