package present

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

type trial = analysis.Trial

// TrialTable lays tests out as llama-bench does, one row each. It takes them
// one by one, so that a row can be shown as soon as it is measured.
type TrialTable struct {
	several  bool // arms
	changes  bool // with one launch of each arm, the ratio of two rates is their comparison
	armWidth int
	tests    int // the width of the longest test's name

	earlier []trial
}

// NewTrialTable returns the table of a plan, without rows.
func NewTrialTable(plan record.Plan) *TrialTable {
	t := &TrialTable{several: len(plan.Arms) > 1, changes: len(plan.Arms) > 1 && plan.Waves == 1}
	for _, arm := range plan.Arms {
		t.armWidth = max(t.armWidth, utf8.RuneCountInString(doc.Cell(doc.Words(arm.Name))))
	}
	w := plan.Workload
	longest := record.Level{Depth: lo.Max(w.Depths), NewTokens: lo.Max(w.NewTokens), AnswerTokens: lo.Max(w.AnswerTokens)}
	t.tests = max(len(longest.TestName(record.PrefillTest)), len(longest.TestName(record.DecodeTest)))
	for _, pair := range w.Together {
		longest.NewTokens, longest.AnswerTokens = pair[0], pair[1]
		t.tests = max(t.tests, len(longest.TestName(record.BothTest)))
	}
	return t
}

// trialColumn is a column with the width that it keeps, whatever rows come later.
type trialColumn struct {
	doc.Column
	width int
	cell  func(trial) string
}

// columns shows power only where the first row's run has it.
func (t *TrialTable) columns() []trialColumn {
	arm := "model"
	if t.several {
		arm = "setting"
	}
	all := []trialColumn{
		{doc.Column{Title: arm}, t.armWidth, func(row trial) string { return row.Arm }},
		{doc.Column{Title: "test"}, t.tests, trial.Name},
		{doc.Column{Title: "tok/s", Numeric: true}, len("12345 ± 123.4") - 1, rateWithSpread},
	}
	if t.changes {
		all = append(all, trialColumn{doc.Column{Title: "change", Numeric: true}, len("+100.0%"), t.change})
	}
	if first := t.earlier[0]; first.PowerW != nil || slices.ContainsFunc(first.Runs, hasPower) {
		watts := func(row trial) string { return format.Number(row.PowerW) }
		all = append(all, trialColumn{doc.Column{Title: "watts", Numeric: true}, len(format.Unknown), watts})
	}
	return all
}

// hasPower also trusts a card's meter before its first readings are stored.
func hasPower(r run) bool {
	unmetered := func(d record.Device) bool { return d.Kind == record.CPU || d.PowerScope == "" }
	devices := r.Identity.Devices
	return lo.FromPtr(r.Telemetry).MeanPowerW != nil || len(devices) > 0 && !slices.ContainsFunc(devices, unmetered)
}

func rateWithSpread(row trial) string {
	rate := format.Number(row.Value)
	if row.StdDev == nil {
		return rate
	}
	_, decimals, _ := strings.Cut(rate, ".")
	return fmt.Sprintf("%s ± %.*f", rate, len(decimals), *row.StdDev)
}

// change sets a row against the first that has the same test.
func (t *TrialTable) change(row trial) string {
	first, _ := lo.Find(t.earlier, func(other trial) bool { return other.Name() == row.Name() })
	if first.Arm == row.Arm || first.Value == nil || row.Value == nil {
		return ""
	}
	return format.Change(new(100 * (*row.Value / *first.Value - 1)))
}

// Add returns lines of Markdown for the trials that the table does not have yet, after its head if they are its first.
func (t *TrialTable) Add(trials []analysis.Trial) []string {
	var lines []string
	for _, row := range trials {
		if slices.ContainsFunc(t.earlier, func(other trial) bool {
			return other.Arm == row.Arm && other.Name() == row.Name()
		}) {
			continue
		}
		if t.earlier = append(t.earlier, row); len(t.earlier) == 1 {
			lines = append(lines, t.line(func(c trialColumn) string { return c.Title }), t.line(rule))
		}
		lines = append(lines, t.line(func(c trialColumn) string { return doc.Cell(doc.Words(c.cell(row))) }))
	}
	return lines
}

func rule(c trialColumn) string {
	dashes := strings.Repeat("-", max(c.width, len(c.Title)))
	if c.Numeric {
		return dashes[1:] + ":"
	}
	return dashes
}

func (t *TrialTable) line(cell func(trialColumn) string) string {
	var line strings.Builder
	for _, c := range t.columns() {
		width := -max(c.width, len(c.Title))
		if c.Numeric {
			width = -width
		}
		fmt.Fprintf(&line, "| %*s ", width, cell(c))
	}
	return line.String() + "|"
}

func (r Result) trials() []trial { return analysis.Trials(r.Runs...) }

// tests lays out llama-bench's tests, where the runs made any.
func (r Result) tests() doc.Block {
	trials := r.trials()
	if len(trials) == 0 {
		return nil
	}
	spread := "of " + format.Count(trials[0].Runs[0].Workload.RequestsPerLevel, "repetition") + " in one launch"
	if len(trials[0].Runs) > 1 {
		spread = "over launches"
	}
	lengths := "Real text at fixed lengths."
	if analysis.HasLimit(limitsOf(r.Runs), "ended-early") {
		lengths = "Real text, but some answers ended short of their test's length."
	}
	about := paragraph(muted(lengths + " Geometric mean ± standard deviation " + spread + ", not a confidence interval. " +
		"Prompt speed (pp) includes the time to the first token, and generation speed (tg) starts after it. " +
		"d is the tokens already in the context."))
	var costs doc.Facts
	for _, arm := range r.arms() {
		if answered := lo.Filter(r.runsOf(arm), func(one run, _ int) bool { return one.Answered > 0 }); len(answered) > 0 {
			costs = append(costs, doc.Fact{Label: arm.label(), Text: costAndOutput(answered)})
		}
	}
	if r.TestsShown {
		return doc.Group{about, costs}
	}
	table := tabulate(trials,
		textColumn("Test", func(one trial) doc.Text { return doc.Words(one.Name()) }),
		textColumn("Setting", func(one trial) doc.Text { return said(lo.Ternary(len(r.Arms) > 1, one.Arm, "")) }),
		numberColumn("Rate", "tok/s", func(one trial) doc.Text { return number(one.Value) }),
		numberColumn("±", "", func(one trial) doc.Text { return optional(one.StdDev) }),
		numberColumn("Power", "W", func(one trial) doc.Text { return optional(one.PowerW) }))
	var highlights doc.Block
	if len(r.Arms) == 1 {
		highlights = r.pageOnly(card(trialHighlights(trials)))
	}
	return doc.Group{highlights, r.trialCharts(trials), doc.Titled("Every test", "", table, about, costs)}
}

// SoFar lays out the tests of a quick measurement that is still going.
func SoFar(experiment record.Experiment, runs []analysis.Summary) doc.Block {
	result := Result{Runs: runs, Experiment: &experiment, Page: &url.URL{}}
	for _, own := range lo.PartitionBy(runs, func(r run) string { return r.Arm }) {
		ids := lo.Map(own, func(r run, _ int) string { return r.ID })
		result.Arms = append(result.Arms, findings.ArmOutcome{Name: own[0].Arm, Runs: ids})
	}
	return result.tests()
}

func costAndOutput(launches []run) doc.Text {
	var memory, power []float64
	output := doc.Words("output not empty or looping (no known answer was asked)")
	for _, r := range launches {
		telemetry := lo.FromPtr(r.Telemetry)
		if telemetry.PeakMemoryBytes != nil {
			memory = append(memory, float64(*telemetry.PeakMemoryBytes))
		}
		power = append(power, chart.Values(telemetry.MeanPowerW)...)
		sane, _ := lo.Find(r.Gates, func(g analysis.Gate) bool { return g.Name == "sane" })
		if sane.Result == analysis.GateFailed || sane.Result == analysis.GateUnchecked {
			output = bad(true, sane.Reason)
		}
	}
	if !slices.ContainsFunc(launches[0].Levels, func(l analysis.LevelSummary) bool { return l.AnswerTokens > 0 }) {
		output = doc.Words("no output to check")
	}
	held, drawn := "memory unknown (no reading)", "power unknown (no reading)"
	if analysis.HasLimit(launches[0].Limits, "partial-offload") {
		drawn = "power unknown (it takes a reading of both the card and the CPU)"
	}
	if len(memory) > 0 {
		held = "peak memory " + format.Bytes(slices.Max(memory))
	}
	if len(power) > 0 {
		drawn = "mean power " + format.Number(typical(power)) + " W"
	}
	return append(doc.Words(dotted(held, drawn)+" · "), output...)
}

// trialHighlights picks one arm's rates at its least and greatest depth, and what they cost.
func trialHighlights(trials []trial) doc.Stats {
	var picked doc.Stats
	for _, kind := range []struct{ test, label string }{{record.DecodeTest, "Writes"}, {record.PrefillTest, "Reads"}} {
		own := lo.Filter(trials, func(one trial, _ int) bool { return one.Test == kind.test })
		if len(own) == 0 {
			continue
		}
		first := own[0]
		note := first.Name()
		deepest, _, _ := lo.FindLastIndexOf(own, func(one trial) bool {
			return one.Level.NewTokens == first.Level.NewTokens && one.Level.AnswerTokens == first.Level.AnswerTokens
		})
		if deepest.Level != first.Level {
			note += fmt.Sprintf("; %s with %d tokens in the context", format.Number(deepest.Value), deepest.Level.Depth)
		}
		picked = append(picked, figureStat(kind.label, first.Value, "tok/s", note))
	}
	telemetry := lo.FromPtr(trials[0].Runs[0].Telemetry)
	memory := figureStat("Memory", nil, "", "The devices gave no reading.")
	if held := telemetry.PeakMemoryBytes; held != nil {
		size, unit, _ := strings.Cut(format.Bytes(*held), " ")
		memory = doc.Stat{Label: "Memory", Value: doc.Words(size), Unit: unit, Note: "At its peak."}
	}
	power := figureStat("Power", telemetry.MeanPowerW, "W", "The devices gave no reading.")
	if telemetry.MeanPowerW != nil {
		power.Note = "The mean, of " + telemetry.PowerScope + "."
	}
	return append(picked, memory, power)
}

// trialCharts draws the rates of writing and of reading against depth, over the whole of the plan's depths.
func (r Result) trialCharts(trials []trial) doc.Charts {
	depths := trials[0].Runs[0].Workload.Depths
	if len(depths) < 2 {
		return nil
	}
	notes := Notes(limitsOf(r.Runs))
	var figures []chart.Figure
	for _, kind := range []struct{ test, title string }{
		{record.DecodeTest, "Writing, by depth"}, {record.PrefillTest, "Reading, by depth"},
		{record.BothTest, "Reading and writing, by depth"},
	} {
		frame := chart.Frame{Name: kind.test + "-by-depth", Title: kind.title,
			Subtitle: "Means, with one standard deviation to each side", Notes: notes}
		own := lo.Filter(trials, func(one trial, _ int) bool { return one.Test == kind.test })
		figures = append(figures, chart.Lines(frame, chart.Axis{Label: "tokens already in the context"},
			chart.Axis{Label: "tok/s"}, trialSeries(depths, r.arms(), own)))
	}
	return drawn(figures)
}

// trialSeries has a line for each arm and test. Arms keep their colours, so their tests differ by dashes.
func trialSeries(depths []int, arms []Arm, trials []trial) []chart.Series {
	test := func(one trial) string {
		one.Level.Depth = 0
		return one.Name()
	}
	tests := lo.UniqMap(trials, func(one trial, _ int) string { return test(one) })
	dashes := []chart.Dash{"", chart.Dashed, chart.Dotted}
	var all []chart.Series
	for _, line := range lo.PartitionBy(trials, func(one trial) [2]string { return [2]string{one.Arm, test(one)} }) {
		nth := slices.Index(tests, test(line[0]))
		series := chart.Series{Name: tests[nth], Color: chart.ArmColor(nth + 1)} // the first colour is a control's grey
		if arm, _ := lo.Find(arms, func(arm Arm) bool { return arm.Name == line[0].Arm }); len(arms) > 1 {
			series = chart.Series{Name: arm.Name + ", " + tests[nth], Color: arm.color(), Dash: dashes[nth%len(dashes)]}
		}
		for _, depth := range depths {
			point := chart.Point{X: float64(depth)}
			one, _ := lo.Find(line, func(one trial) bool { return one.Level.Depth == depth })
			if point.Y = one.Value; one.Value != nil && one.StdDev != nil {
				point.Low, point.High = new(max(*one.Value-*one.StdDev, 0)), new(*one.Value+*one.StdDev)
			}
			series.Points = append(series.Points, point)
		}
		all = append(all, series)
	}
	return all
}
