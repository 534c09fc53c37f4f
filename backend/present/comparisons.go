package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

type comparison = findings.Comparison

// mostPlotted bounds a page's size: each candidate's bars take some tens of kilobytes.
const mostPlotted = 6

func ofWorkload(c comparison) bool { return c.Workload != nil && c.Level == nil }

func hasVerdict(verdict findings.Verdict) func(comparison) bool {
	return func(c comparison) bool { return c.Verdict == verdict }
}

// style colours a loss wherever it is, and a gain only of a candidate that the decision keeps.
func (r Result) style(c comparison) doc.Style {
	switch {
	case c.Verdict == findings.Worse:
		return doc.Loss
	case c.Verdict != findings.Better:
		return doc.Plain
	case lo.FromPtr(r.Decision(c.Candidate)).Action == findings.Keep:
		return doc.Gain
	}
	return doc.Bold
}

func (r Result) change(c comparison) doc.Text {
	return doc.Styled(r.style(c), format.Change(c.ChangePct))
}

func (r Result) verdict(c comparison) doc.Text {
	badge := Badge(c.Verdict)
	if r.style(c) == doc.Bold {
		badge[0].Tone, badge[0].Hint = "", "It is better here, but the decision does not keep it."
	}
	return badge
}

func interval(c comparison) doc.Text {
	if c.CILowPct == nil || c.CIHighPct == nil {
		return muted("none")
	}
	text := words("%s to %s", format.Change(c.CILowPct), format.Change(c.CIHighPct))
	text[0].Hint = fmt.Sprintf("%.4g%% interval", 100*c.Confidence)
	return text
}

// workLabel names the part of the work that a figure or a comparison covers.
func workLabel(scope analysis.Scope, workload *string, at record.Level) string {
	switch {
	case workload != nil:
		return workloadName(cmp.Or(*workload, "unnamed"), scope == analysis.HeldOut)
	case at.Sized() || at.Depth > 0 || at.ArrivalRate > 0 || at.Concurrency > 1:
		return workloadName(analysis.LevelLabel(at), scope == analysis.HeldOut)
	}
	return "all " + string(scope)
}

func work(c comparison) string {
	if c.At.Sized() && analysis.TestOf(c.At, c.Metric) != "" {
		return analysis.TestOf(c.At, c.Metric)
	}
	return workLabel(c.Scope, c.Workload, c.At)
}

// comparisonsOf lists a candidate's comparisons that have a value, metric by metric.
// That of a scope of several levels is left out, since it repeats one level's.
func (r Result) comparisonsOf(candidate string) []comparison {
	own := lo.Filter(r.Comparisons, func(c comparison, _ int) bool {
		return c.Candidate == candidate && c.DecidedAt == nil && (c.ControlValue != nil || c.CandidateValue != nil)
	})
	return slices.Concat(lo.PartitionBy(own, func(c comparison) analysis.Metric { return c.Metric })...)
}

// importance says how soon a reader needs a comparison.
type importance int

const (
	essential  importance = iota // even a terminal or a short post has it
	supporting                   // it belongs to a metric that decides
	incidental                   // it is folded away
)

// importanceAmong rates a candidate's comparisons, and demotes what another row already tells.
func importanceAmong(all []comparison) func(comparison) importance {
	type part struct {
		metric analysis.Metric
		scope  analysis.Scope
	}
	decides, wholes, workloads := map[analysis.Metric]bool{}, map[part]findings.Verdict{}, map[part]int{}
	for _, c := range all {
		decides[c.Metric] = decides[c.Metric] || c.Role != ""
		if c.Workload == nil {
			wholes[part{c.Metric, c.Scope}] = c.Verdict
		} else if ofWorkload(c) {
			workloads[part{c.Metric, c.Scope}]++
		}
	}
	return func(c comparison) importance {
		at, twin := part{c.Metric, c.Scope}, c.Metric.Spec().Twin
		newLoss := c.Verdict == findings.Worse && (c.Workload == nil || wholes[at] != findings.Worse)
		wholeGain := c.Verdict == findings.Better && c.Workload == nil && c.Scope == analysis.Development
		switch {
		case decides[c.Metric] && (newLoss || !ofWorkload(c) || workloads[at] > 1):
			return essential
		case decides[c.Metric]:
			return supporting
		case c.Metric == analysis.Wall || twin != "" && (decides[twin] || !c.Metric.LowerIsBetter()):
			return incidental // it follows from the others
		case newLoss || wholeGain:
			return essential
		}
		return incidental
	}
}

// comparisons sets each candidate beside the control. Of several, each is folded away below their ranking.
func (r Result) comparisons() doc.Block {
	var blocks doc.Group
	for i, arm := range r.candidates() {
		section := r.against(arm, i < mostPlotted)
		if len(r.Arms) == 2 {
			blocks = append(blocks, section)
			continue
		}
		blocks = append(blocks, doc.Folded{Summary: section.Title, Blocks: section.Blocks, Open: i == 0})
	}
	if r.TestsShown && !lo.SomeBy(r.Decisions, func(d findings.Decision) bool { return d.Judged }) {
		return doc.Detail(blocks) // the table of tests has the changes, and there is no interval to add
	}
	return blocks
}

// Against sets one candidate beside the control.
func (r Result) Against(candidate string) doc.Block {
	arm, found := lo.Find(r.candidates(), func(arm Arm) bool { return arm.Name == candidate })
	if !found {
		return nil
	}
	return r.against(arm, true)
}

func (r Result) against(arm Arm, plotted bool) doc.Section {
	all := r.comparisonsOf(arm.Name)
	if len(all) == 0 {
		return doc.Section{}
	}
	rate := importanceAmong(all)
	other, main := lo.FilterReject(all, func(c comparison, _ int) bool { return rate(c) == incidental })
	table := r.comparisonTable(arm, main, plotted)
	for i, c := range main {
		table.Rows[i].Detail = rate(c) != essential
	}
	about := "Values are geometric means over prompts and launches. Intervals are 95%, widened for the number of verdicts."
	if r.Page != nil {
		about += " A dot is one launch, the dashed line is the control, and a hollow marker is inconclusive. " +
			"A row's name leads to its requests and outputs."
	}
	blocks := []doc.Block{table, folded("The other metrics", r.comparisonTable(arm, other, false))}
	if plotted {
		blocks = append(blocks, r.pageOnly(folded("As a picture to save", r.picture(arm, main))))
	}
	return doc.Titled(arm.Name+" against "+r.Arms[0].Name, about, blocks...)
}

// comparisonTable has a row for each of a candidate's comparisons, grouped by metric.
func (r Result) comparisonTable(arm Arm, rows []comparison, plotted bool) doc.Table {
	const widest = 24
	control := r.arms()[0]
	before, after := lo.Ellipsis(control.Name, widest), lo.Ellipsis(arm.Name, widest)
	if before == after {
		before, after = "Before", "After"
	}
	values := map[analysis.Metric][]float64{}
	for _, c := range rows {
		values[c.Metric] = slices.Concat(values[c.Metric], c.ControlLaunches, c.CandidateLaunches,
			chart.Values(c.ControlValue, c.CandidateValue))
	}
	scales := lo.MapValues(values, func(all []float64, _ analysis.Metric) chart.Scale { return chart.Filled(all...) })
	side := func(title string, of Arm, bar func(comparison) chart.Bar) column[comparison] {
		head := doc.Column{Title: title, Numeric: true, Plot: plotted, Graphic: chart.SwatchCell(of.color())}
		return column[comparison]{head, func(c comparison) doc.Text {
			text := doc.Words(withUnit(bar(c).Value, c.Metric.Spec().Unit))
			if plotted {
				text = append(text, graphic(chart.BarCell(scales[c.Metric], bar(c)))...)
			}
			return text
		}}
	}
	ownLimits := limitsApart(lo.Filter(rows, func(c comparison, _ int) bool { return ofWorkload(c) }),
		func(c comparison) []analysis.Limit { return lo.Ternary(ofWorkload(c), c.Limits, nil) })

	columns := []column[comparison]{
		textColumn("Work", func(c comparison) doc.Text { return r.rowName(arm, c, ownLimits(c)) }),
		side(before, control, func(c comparison) chart.Bar {
			return chart.Bar{Value: c.ControlValue, Dots: c.ControlLaunches, Color: control.color()}
		}),
		side(after, arm, func(c comparison) chart.Bar {
			return chart.Bar{Value: c.CandidateValue, Dots: c.CandidateLaunches, Reference: c.ControlValue, Color: arm.color()}
		}),
	}
	if plotted {
		columns = append(columns, forestColumn(rows, func(c comparison) chart.Interval { return intervalMark(c, arm) }))
	}
	columns = append(columns, numberColumn("Change", "", r.change), numberColumn("Interval", "", interval),
		textColumn("Verdict", r.verdict), numberColumn("Drafts accepted", "", draftsAccepted))
	if r.Page == nil { // a page has these beside the row's name, and under the pointer
		columns = append(columns, detail(numberColumn("Confidence", "", confidence)),
			detail(textColumn(ownLimitsTitle, ownLimits)))
	}
	table := tabulate(rows, columns...)
	table.Groups = "Metric"
	for i, c := range rows {
		spec := c.Metric.Spec()
		direction := lo.Ternary(spec.LowerIsBetter, "Lower", "Higher") + " is better. "
		_, _, meaning := analysis.Explain(c.Metric)
		table.Rows[i].Group = append(doc.Words(spec.Label), aside(direction+meaning)...)
		table.Rows[i].Name = fmt.Sprintf("%s, %s, %s", arm.Name, c.Metric, work(c))
		table.Rows[i].Strong = c.Role != "" && c.Workload == nil
	}
	return table
}

// draftsAccepted stands beside a rate of writing. It has the control's share first, if that drafts too.
func draftsAccepted(c comparison) doc.Text {
	switch {
	case c.Metric == analysis.Prefill || c.Metric == analysis.TTFT || c.Acceptance == nil && c.ControlAcceptance == nil:
		return nil
	case c.ControlAcceptance == nil:
		return share(c.Acceptance)
	case c.Acceptance == nil:
		return words("%s to none", share(c.ControlAcceptance))
	}
	return words("%s to %s", share(c.ControlAcceptance), share(c.Acceptance))
}

func confidence(c comparison) doc.Text {
	if c.CILowPct == nil {
		return nil
	}
	return words("%.4g%%", 100*c.Confidence)
}

// rowName leads to a row's outputs, and says on a page how much its work flatters speculation.
func (r Result) rowName(arm Arm, c comparison, limits doc.Text) doc.Text {
	filter := lo.Ternary(c.Level != nil, "level", "workload")
	name := linked(work(c), r.OutputsPage("scope", string(c.Scope), filter, lo.FromPtr(c.Workload),
		"show", arm.Name, "metric", string(c.Metric)))
	if !ofWorkload(c) || r.Page == nil {
		return name
	}
	workload := workloadOf(arm.ArmOutcome, c.Scope, *c.Workload)
	var notes []string
	if workload.Overlap != nil {
		notes = append(notes, "overlap "+share(workload.Overlap).String())
	}
	return slices.Concat(doc.Join(" ", name, limits), aside(dotted(notes...)))
}

func workloadOf(arm findings.ArmOutcome, scope analysis.Scope, name string) analysis.WorkloadSummary {
	found, _ := lo.Find(arm.Workloads, func(w analysis.WorkloadSummary) bool {
		return w.Name == name && w.HeldOut == (scope == analysis.HeldOut)
	})
	return found
}

func intervalMark(c comparison, arm Arm) chart.Interval {
	return chart.Interval{
		Value: c.ChangePct, Low: c.CILowPct, High: c.CIHighPct, Dots: c.PairChangesPct,
		Color: arm.color(), Settled: c.Verdict != findings.Inconclusive,
	}
}

// forestColumn draws each item's change on one scale.
func forestColumn[T any](items []T, mark func(T) chart.Interval) column[T] {
	scale := chart.ChangeScale(lo.Map(items, func(item T, _ int) chart.Interval { return mark(item) }))
	head := doc.Column{Title: "Against the control", Plot: true, Graphic: chart.AxisCell(scale)}
	return column[T]{head, func(item T) doc.Text { return graphic(chart.IntervalCell(scale, mark(item))) }}
}

var (
	// verdictSigns mark a verdict for those who cannot tell its colour.
	verdictSigns = map[findings.Verdict]string{
		findings.Better: "▲", findings.Worse: "▼", findings.Equivalent: "=", findings.Inconclusive: "?",
	}
	styleTones = map[doc.Style]chart.Tone{doc.Gain: chart.Good, doc.Loss: chart.Bad, doc.Plain: chart.Muted}
)

func (r Result) forestRow(label string, c comparison, arm Arm) chart.ForestRow {
	text := fmt.Sprintf("%s %s %s (%s)", verdictSigns[c.Verdict], format.Change(c.ChangePct), c.Verdict, interval(c))
	return chart.ForestRow{Label: label, Text: text, Tone: styleTones[r.style(c)], Interval: intervalMark(c, arm)}
}

// picture is a candidate's comparisons as a chart that stands on its own.
func (r Result) picture(arm Arm, rows []comparison) doc.Charts {
	frame := chart.Frame{
		Name: "comparison", Title: r.Decision(arm.Name).Sentence, Subtitle: dotted(r.Name, Setup(r.Runs...)),
		Notes: armNotes([]Arm{r.arms()[0], arm}),
	}
	return doc.Charts{chart.Forest(frame, lo.Map(rows, func(c comparison, _ int) chart.ForestRow {
		return r.forestRow(c.Metric.Spec().Label+", "+work(c), c, arm)
	}))}
}
