package present

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/analysis"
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
	armWidth int
	tests    int // the width of the longest test's name

	earlier []trial
}

// NewTrialTable returns the table of a plan, without rows.
func NewTrialTable(plan record.Plan) *TrialTable {
	t := &TrialTable{several: len(plan.Arms) > 1}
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
	if t.several {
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
	rate := format.Number(row.Median)
	if row.StdDev == nil {
		return rate
	}
	_, decimals, _ := strings.Cut(rate, ".")
	return fmt.Sprintf("%s ± %.*f", rate, len(decimals), *row.StdDev)
}

// change sets a row against the first that has the same test.
func (t *TrialTable) change(row trial) string {
	first, _ := lo.Find(t.earlier, func(other trial) bool { return other.Name() == row.Name() })
	if first.Arm == row.Arm || first.Median == nil || row.Median == nil {
		return ""
	}
	return format.Change(new(100 * (*row.Median / *first.Median - 1)))
}

// Add returns lines of Markdown for the trials that the table does not have yet, after its head if they are its first.
func (t *TrialTable) Add(trials []analysis.Trial) []string {
	var lines []string
	for _, row := range trials {
		if slices.ContainsFunc(t.earlier, func(other trial) bool { return other.Arm == row.Arm && other.Name() == row.Name() }) {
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

// Whole returns all the rows added so far.
func (t *TrialTable) Whole() doc.Table {
	var table doc.Table
	if len(t.earlier) == 0 {
		return table
	}
	columns := t.columns()
	table.Columns = lo.Map(columns, func(c trialColumn, _ int) doc.Column { return c.Column })
	for _, one := range t.earlier {
		cells := lo.Map(columns, func(c trialColumn, _ int) doc.Text { return doc.Words(c.cell(one)) })
		table.Rows = append(table.Rows, row(one.Arm+" "+one.Name(), cells...))
	}
	return table
}

// TrialNotes is what goes under a table of trials: what the numbers belong to,
// each arm's memory, power and output, and the limits that are not routine.
func TrialNotes(runs []analysis.Summary, verbose bool) []doc.Block {
	answered := lo.Filter(runs, func(r run, _ int) bool { return r.Answered > 0 })
	if len(answered) == 0 {
		return failures(runs)
	}
	arms := lo.PartitionBy(answered, func(r run) string { return r.Arm })
	spread := "of " + format.Count(answered[0].Workload.RequestsPerLevel, "repetition") + " in one launch, not a confidence interval"
	if len(arms[0]) > 1 {
		spread = "over launches"
	}
	blocks := []doc.Block{
		paragraph(muted(dotted(Setup(answered...), each(answered, deviceFact), "real text, fixed lengths", each(answered, sampling)))),
		paragraph(muted("Median ± standard deviation " + spread + ". pp holds the first token; tg leaves it out.")),
	}
	var costs doc.Facts
	for _, launches := range arms {
		costs = append(costs, doc.Fact{Label: doc.Words(launches[0].Arm), Text: costAndOutput(launches)})
	}
	if len(costs) == 1 {
		blocks = append(blocks, paragraph(costs[0].Text))
	} else {
		blocks = append(blocks, costs)
	}
	limits := limitsOf(runs)
	if !verbose { // the lines above say as much
		limits = slices.DeleteFunc(limits, func(l analysis.Limit) bool {
			return l.Code == "synthetic" || l.Code == uncheckedOutput || l.Code == "short-output" && answered[0].Workload.MaxTokens < decodeWindow
		})
	}
	return slices.Concat(blocks, failures(runs), limitBlocks(limits, verbose))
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
	if slices.ContainsFunc(launches[0].Limits, func(l analysis.Limit) bool { return l.Code == "partial-offload" }) {
		drawn = "power unknown (it takes a reading of both the card and the CPU)"
	}
	if len(memory) > 0 {
		held = "peak memory " + format.Bytes(slices.Max(memory))
	}
	if len(power) > 0 {
		drawn = "mean power " + format.Number(median(power)) + " W"
	}
	return append(doc.Words(dotted(held, drawn)+" · "), output...)
}

// Highlight is one large figure.
type Highlight struct{ Label, Value, Unit, Note string }

// TrialHighlights picks the first arm's rates at its least and greatest depth, and what they cost.
func TrialHighlights(trials []analysis.Trial) []Highlight {
	var picked []Highlight
	for _, kind := range []struct{ test, label string }{{record.DecodeTest, "Writes"}, {record.PrefillTest, "Reads"}} {
		own := lo.Filter(trials, func(one trial, _ int) bool { return one.Arm == trials[0].Arm && one.Test == kind.test })
		if len(own) == 0 {
			continue
		}
		first := own[0]
		note := first.Name()
		deepest, _, _ := lo.FindLastIndexOf(own, func(one trial) bool {
			return one.Level.NewTokens == first.Level.NewTokens && one.Level.AnswerTokens == first.Level.AnswerTokens
		})
		if deepest.Level != first.Level {
			note += fmt.Sprintf("; %s with %d tokens in the context", format.Number(deepest.Median), deepest.Level.Depth)
		}
		picked = append(picked, Highlight{kind.label, format.Number(first.Median), "tok/s", note})
	}
	telemetry := lo.FromPtr(trials[0].Runs[0].Telemetry)
	memory := Highlight{"Memory", format.Unknown, "", "The devices gave no reading."}
	if held := telemetry.PeakMemoryBytes; held != nil {
		size, unit, _ := strings.Cut(format.Bytes(*held), " ")
		memory = Highlight{"Memory", size, unit, "At its peak."}
	}
	power := Highlight{"Power", format.Number(telemetry.MeanPowerW), "W", "The devices gave no reading."}
	if telemetry.MeanPowerW != nil {
		power.Note = "The mean, of " + telemetry.PowerScope + "."
	}
	return append(picked, memory, power)
}

// TrialLimits gives each limit of the runs once.
func TrialLimits(runs []analysis.Summary) []analysis.Limit { return limitsOf(runs) }

// TrialFigures draws the rates of writing and of reading against depth, over the whole of the plan's depths.
func TrialFigures(plan record.Plan, trials []analysis.Trial) []chart.Figure {
	var limits []analysis.Limit
	for _, one := range trials {
		limits = append(limits, limitsOf(one.Runs)...)
	}
	notes := Notes(lo.UniqBy(limits, func(limit analysis.Limit) string { return limit.Code }))
	var figures []chart.Figure
	for _, kind := range []struct{ test, title string }{
		{record.DecodeTest, "Writing, by depth"}, {record.PrefillTest, "Reading, by depth"}, {record.BothTest, "Reading and writing, by depth"},
	} {
		frame := chart.Frame{Name: kind.test + "-by-depth", Title: kind.title, Subtitle: "Medians, with one standard deviation to each side", Notes: notes}
		own := lo.Filter(trials, func(one trial, _ int) bool { return one.Test == kind.test })
		figures = append(figures, chart.Lines(frame, chart.Axis{Label: "tokens already in the context"}, chart.Axis{Label: "tok/s"}, trialSeries(plan, own)))
	}
	return drawn(figures)
}

func trialSeries(plan record.Plan, trials []trial) []chart.Series {
	name := func(one trial) string {
		one.Level.Depth = 0
		if len(plan.Arms) == 1 {
			return one.Name()
		}
		return one.Arm + ", " + one.Name()
	}
	var all []chart.Series
	for i, line := range lo.PartitionBy(trials, name) {
		series := chart.Series{Name: name(line[0]), Color: chart.ArmColor(i + 1)} // the first colour is a control's grey
		for _, depth := range plan.Workload.Depths {
			point := chart.Point{X: float64(depth)}
			one, _ := lo.Find(line, func(one trial) bool { return one.Level.Depth == depth })
			if point.Y = one.Median; one.Median != nil && one.StdDev != nil {
				point.Low, point.High = new(max(*one.Median-*one.StdDev, 0)), new(*one.Median+*one.StdDev)
			}
			series.Points = append(series.Points, point)
		}
		all = append(all, series)
	}
	return all
}
