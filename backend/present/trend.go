package present

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// TrendAbout says what a trend's table holds, and what it does not establish.
const TrendAbout = "A row is a stretch of launches with one identity, with 95% intervals. Rows were measured at " +
	"different times, so heat and other load are in each change: only a paired comparison tells the builds apart."

// TrendSetting says what a trend's numbers belong to.
func TrendSetting(t series.Trend) string {
	latest := t.Points[len(t.Points)-1].Summaries
	return dotted(modelName(latest[0].Identity.Model), Facts(latest...), series.LeftOutText(t.LeftOut))
}

// TrendLimits gives each kind of limit once, in the words of the latest point that has it.
func TrendLimits(t series.Trend) []analysis.Limit {
	var limits []analysis.Limit
	for _, point := range slices.Backward(t.Points) {
		limits = append(limits, pointLimits(point)...)
	}
	return lo.UniqBy(limits, func(limit analysis.Limit) string { return limit.Code })
}

func pointLimits(point series.TrendPoint) []analysis.Limit {
	if lo.EveryBy(point.Summaries, falseAlarm) {
		return checked(point.Limits)
	}
	return point.Limits
}

// StepChanges words what changed at a step.
func StepChanges(step series.TrendStep) []string { return changes(step.Differences) }

// changes words some differences. A rebuild changes every library, so those are counted.
func changes(all []findings.Difference) []string {
	libraries, others := lo.FilterReject(all, func(d findings.Difference, _ int) bool {
		return strings.HasPrefix(d.Field, "library ")
	})
	if len(libraries) <= 2 {
		others, libraries = all, nil
	}
	said := lo.Map(others, func(d findings.Difference, _ int) string { return d.Field + ": " + changed(d) })
	if len(libraries) > 0 {
		said = append(said, format.Count(len(libraries), "library"))
	}
	return said
}

// StepTitle names the step to the point at that index.
func StepTitle(t series.Trend, i int) string {
	return fmt.Sprintf("%d → %d, on %s", i, i+1, t.Points[i].Since.Local().Format(minute))
}

// TrendSection lays out a trend's table and chart.
func TrendSection(t series.Trend) Section {
	spec := t.Metric.Spec()
	at := func(cell func(series.TrendPoint) doc.Text) func(int) doc.Text {
		return func(i int) doc.Text { return cell(t.Points[i]) }
	}
	table := tabulate(lo.Range(len(t.Points)),
		textColumn("No.", func(i int) doc.Text { return doc.Words(strconv.Itoa(i + 1)) }),
		textColumn("Since", at(func(p series.TrendPoint) doc.Text {
			return doc.Text{{Text: p.Since.Local().Format(minute), Link: p.Runs[0]}}
		})),
		textColumn("Build", at(func(p series.TrendPoint) doc.Text { return clipped(p.Build, 28) })),
		numberColumn("Launches", "", at(func(p series.TrendPoint) doc.Text { return doc.Words(strconv.Itoa(p.Launches)) })),
		numberColumn(followed(t), spec.Unit, at(pointValue)),
		textColumn("Change", at(stepChange)),
		textColumn(ownLimitsTitle, at(limitsApart(t.Points, func(p series.TrendPoint) []analysis.Limit {
			return lo.Reject(pointLimits(p), func(l analysis.Limit, _ int) bool { return l.Code == "not-interleaved" })
		}))))
	return Section{Title: "Over time", About: TrendAbout, Table: table, Figures: drawn([]chart.Figure{trendFigure(t)})}
}

func pointValue(p series.TrendPoint) doc.Text {
	if p.CILow == nil {
		return number(p.Value)
	}
	return slices.Concat(number(p.Value), muted(fmt.Sprintf(" (%s to %s)", format.Number(p.CILow), format.Number(p.CIHigh))))
}

func stepChange(p series.TrendPoint) doc.Text {
	step := p.Step
	if step == nil {
		return nil
	}
	if step.CILowPct == nil {
		return slices.Concat(doc.Words(format.Change(step.ChangePct)), muted(" (no interval)"))
	}
	style := map[findings.Action]doc.Style{findings.Keep: doc.Gain, findings.Drop: doc.Loss}[step.Decision.Action]
	return slices.Concat(doc.Text{{Text: format.Change(step.ChangePct) + " " + string(step.Verdict), Style: style}},
		muted(fmt.Sprintf(" (%s to %s)%s", format.Change(step.CILowPct), format.Change(step.CIHighPct), step.Basis.Where())))
}

// followed heads the column of the figure that a trend follows.
func followed(t series.Trend) string {
	return strings.Replace(t.Follows, t.Metric.Spec().Noun, t.Metric.Spec().Label, 1)
}

func trendFigure(t series.Trend) chart.Figure {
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
		switch lo.FromPtr(p.Step).Decision.Action {
		case findings.Drop:
			worse.Points = append(worse.Points, point)
		case findings.Keep:
			better.Points = append(better.Points, point)
		default:
		}
	}
	frame := chart.Frame{
		Name: "trend", Title: followed(t) + " over time", Subtitle: dotted(t.Name, t.Arm, "bars are 95% intervals"),
		Notes: Notes(TrendLimits(t)),
	}
	series := lo.Filter([]chart.Series{line, worse, better}, func(s chart.Series, _ int) bool { return len(s.Points) > 0 })
	return chart.Lines(frame, chart.Axis{Label: "row of the table", Names: names}, chart.Axis{Label: spec.Unit}, series)
}

// Pairing is the paired comparison that would settle a step between two builds.
type Pairing struct {
	Before, After string
	// Obstacle says why the two builds cannot be launched again; empty if they can.
	Obstacle string
}

// TrendAnswer lays a trend out. pairing may offer a comparison for the step to the point at an index.
func TrendAnswer(t series.Trend, pairing func(int) *Pairing) []doc.Block {
	steps := doc.Titled("What changed", "The latest step first.")
	for i, point := range slices.Backward(t.Points) {
		if step := point.Step; step != nil {
			steps.Blocks = append(steps.Blocks, card(
				paragraph(bold(StepTitle(t, i)+" "), Badge(step.Verdict)),
				paragraph(doc.Words(strings.Join(StepChanges(*step), "; "))), pairingOffer(pairing(i))))
		}
	}
	section := TrendSection(t)
	return []doc.Block{
		doc.Titled(t.Name+": "+t.Arm, "", paragraph(doc.Words(t.Sentence)), spelledLimitLine(TrendSetting(t), TrendLimits(t))),
		doc.Charts(section.Figures), doc.Titled(section.Title, section.About, section.Table), steps, LimitSection(TrendLimits(t)),
	}
}

func pairingOffer(pair *Pairing) doc.Block {
	switch {
	case pair == nil:
		return nil
	case pair.Obstacle != "":
		return paragraph(muted("No paired comparison: " + pair.Obstacle + "."))
	}
	return doc.Actions{{
		Label: "Compare the two builds", Icon: "play", Command: "assay trend --pair " + pair.Before + "," + pair.After,
		Post: "/trend/pair", Fields: map[string]string{"before": pair.Before, "after": pair.After},
	}}
}

// TrendList lays out the latest point of each trend.
func TrendList(trends []series.Trend) doc.Table {
	last := func(t series.Trend) series.TrendPoint { return t.Points[len(t.Points)-1] }
	return tabulate(trends,
		textColumn("Recipe", func(t series.Trend) doc.Text {
			return linked(clipped(t.Name, 40).String(), "/trend?name="+url.QueryEscape(t.Name))
		}),
		textColumn("Arm", func(t series.Trend) doc.Text { return clipped(t.Arm, 24) }),
		numberColumn("Steps", "", func(t series.Trend) doc.Text { return doc.Words(strconv.Itoa(len(t.Points) - 1)) }),
		textColumn("Latest", func(t series.Trend) doc.Text { return doc.Words(figureOf(t.Metric, last(t).Value)) }),
		textColumn("Last step", func(t series.Trend) doc.Text { return stepChange(last(t)) }),
		textColumn("Holds for", func(t series.Trend) doc.Text {
			return slices.Concat(muted(TrendSetting(t)+" "), chips(pointLimits(last(t))))
		}))
}
