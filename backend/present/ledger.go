package present

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/series"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// RecordFigure draws a ledger entry's record over time, among its repeats and
// controls. Dates are in the zone given. It is empty without a record.
func RecordFigure(entry series.LedgerEntry, zone *time.Location) chart.Figure {
	if entry.Record == nil {
		return chart.Figure{}
	}
	points := func(runs ...series.LedgerRun) []chart.Point {
		return lo.Map(runs, func(run series.LedgerRun, _ int) chart.Point {
			return chart.Point{X: float64(run.Started.Unix()), Y: run.Value}
		})
	}
	series := lo.Filter([]chart.Series{
		{Name: "controls", Color: chart.ArmColor(0), Shape: chart.Scatter, Points: points(entry.Controls...)},
		{Name: "repeats of the record", Color: chart.ArmColor(2), Shape: chart.Scatter, Points: points(entry.Support...)},
		{Name: "record", Color: chart.ArmColor(1), Shape: chart.Steps, Points: append(points(entry.Superseded...), points(*entry.Record)...)},
	}, func(s chart.Series, _ int) bool { return len(s.Points) > 0 })

	label, unit, _ := analysis.Explain(entry.Metric)
	frame := chart.Frame{Name: "record", Title: label + ": the record over time", Subtitle: entry.Title, Notes: Notes(entry.Record.Limits)}
	when := chart.Axis{Label: "start of the run", Fitted: true, Format: func(seconds float64) string {
		return time.Unix(int64(seconds), 0).In(zone).Format("2 Jan 2006, 15:04")
	}}
	return chart.Lines(frame, when, chart.Axis{Label: unit}, series)
}

// SplitTrials parts a ledger into the entries worth a look and the trials:
// those without a record or bad news, and single launches that were not the last thing run.
func SplitTrials(entries []series.LedgerEntry) (kept, trials []series.LedgerEntry) {
	return lo.FilterReject(entries, func(entry series.LedgerEntry, i int) bool {
		return i == 0 || len(entry.Negative)+len(entry.Retracted) > 0 || entry.Record != nil && entry.Runs > 1
	})
}

// LedgerFacts says in a line what an entry's runs share.
func LedgerFacts(entry series.LedgerEntry) string {
	facts := dotted("by "+entry.Follows, string(entry.Lane), "suite "+entry.Suite, entry.Settings, format.Count(entry.Runs, "run"))
	if entry.Latest != nil {
		facts = dotted(facts, "last on "+entry.Latest.Started.Local().Format(time.DateOnly))
	}
	return facts
}

// LedgerLimits are a run's limits as people should read them.
func LedgerLimits(r series.LedgerRun) []analysis.Limit {
	if r.Run != nil && falseAlarm(*r.Run) {
		return checked(r.Limits)
	}
	return r.Limits
}

// LedgerStanding gives an entry's record, or why it has none.
func LedgerStanding(entry series.LedgerEntry) string {
	if entry.Record == nil {
		return "No record. " + entry.NoRecord
	}
	text := "Record: " + withUnit(entry.Record.Value, entry.Metric.Spec().Unit) + ". "
	leftOut := strings.TrimRight(" "+series.LeftOutText(entry.LeftOut), " ")
	if spread := lo.FromPtr(entry.Repeats); spread.N > 1 {
		return text + fmt.Sprintf("The best of many is a lucky one: the %d runs of this configuration have a median of %s, from %s to %s.",
			spread.N, format.Number(&spread.Median), format.Number(&spread.Min), format.Number(&spread.Max)) + leftOut
	}
	return text + "It has not been repeated." + leftOut
}

// LedgerAnswer lays out entries of the ledger, and folds its trials away below them.
func LedgerAnswer(entries, trials []series.LedgerEntry) []doc.Block {
	blocks := lo.Map(entries, func(entry series.LedgerEntry, _ int) doc.Block { return ledgerEntry(entry) })
	if len(trials) == 0 {
		return blocks
	}
	folded := doc.Folded{Summary: format.Count(len(trials), "trial")}
	for _, entry := range lo.Slice(trials, 0, ledgerListed) {
		trial := doc.Titled(entry.Title, "", paragraph(muted(LedgerFacts(entry))), paragraph(doc.Words(LedgerStanding(entry))))
		if best := entry.Record; best != nil {
			trial.Blocks = append(trial.Blocks, recordLimits(*best))
		}
		if latest := entry.Latest; latest != nil {
			trial.Blocks = append(trial.Blocks, paragraph(doc.Words("Its latest run: "), link(latest.ID)))
		}
		folded.Blocks = append(folded.Blocks, trial)
	}
	text := fmt.Sprintf("And %s that ran once or set no record. Search to see them in full.", folded.Summary)
	return append(blocks, paragraph(muted(text)), folded)
}

// ledgerListed bounds each list; history has all the runs.
const ledgerListed = 40

func ledgerEntry(entry series.LedgerEntry) doc.Section {
	blocks := []doc.Block{paragraph(muted(LedgerFacts(entry))), paragraph(doc.Words(LedgerStanding(entry)))}
	if best := entry.Record; best != nil {
		id := url.PathEscape(best.ID)
		blocks = append(blocks, paragraph(words("Set by %s of %s, in ", best.Arm, best.Name), link(best.ID), doc.Words(".")))
		blocks = append(blocks, doc.Grid{
			card(doc.Detail{recordStats(entry), recordFacts(*best)}, recordLimits(*best), doc.Actions{
				{Label: "Open, note or retract", Link: "/runs/" + id},
				{Label: "Open as recipe", Icon: "recipe", Link: "/recipes/from/" + id},
				{Label: "Copy", Icon: "copy", Copy: "/report/short?id=" + id},
			}),
			doc.Charts{RecordFigure(entry, time.Local)},
		})
	}
	list := func(title string, runs []series.LedgerRun) (string, []doc.Block) {
		latest := lo.Subset(runs, -ledgerListed, ledgerListed)
		return fmt.Sprintf("%s (%d)", title, len(runs)), []doc.Block{ledgerTable(entry.Metric, latest)}
	}
	folded := func(title string, blocks []doc.Block) doc.Block { return doc.Folded{Summary: title, Blocks: blocks} }
	shown := func(title string, blocks []doc.Block) doc.Block { return doc.Titled(title, "", blocks...) }
	return doc.Titled(entry.Title, "", append(blocks,
		folded(list("Supporting runs", entry.Support)), folded(list("Superseded", entry.Superseded)),
		folded(list("Controls", entry.Controls)),
		shown(list("Closed as negative", entry.Negative)), shown(list("Retracted", entry.Retracted)))...)
}

func recordStats(entry series.LedgerEntry) doc.Stats {
	spec := entry.Metric.Spec()
	repeated := figureStat("Median of its repeats", nil, "", "It has not been repeated.")
	if repeats := lo.FromPtr(entry.Repeats); repeats.N > 1 {
		repeated = figureStat(repeated.Label, &repeats.Median, spec.Unit, fmt.Sprintf("%s to %s over %d runs. A range is not a confidence interval.",
			format.Number(&repeats.Min), format.Number(&repeats.Max), repeats.N))
	}
	return doc.Stats{figureStat("Record: "+spec.Label, entry.Record.Value, spec.Unit, "One launch, on development work."), repeated}
}

func recordFacts(best series.LedgerRun) doc.Facts {
	return facts("Measured", when(best.Started), "Note", ledgerRemark(best))
}

func recordLimits(best series.LedgerRun) doc.Limits {
	if best.Run == nil {
		return LimitLine("", LedgerLimits(best))
	}
	return LimitLine(Facts(*best.Run), LedgerLimits(best))
}

func ledgerRemark(r series.LedgerRun) string {
	notes := []string{r.Curation.Retracted, r.Curation.Negative, r.Curation.Note}
	if r.Origin != nil {
		notes = append(notes, "from "+r.Origin.File)
	}
	return strings.Join(lo.Compact(notes), "; ")
}

func ledgerTable(metric analysis.Metric, runs []series.LedgerRun) doc.Table {
	type listed = series.LedgerRun
	return tabulate(runs,
		textColumn("Run", func(r listed) doc.Text { return link(r.ID) }),
		numberColumn("Date", "", func(r listed) doc.Text { return doc.Words(r.Started.Local().Format(time.DateOnly)) }),
		textColumn("Recipe", func(r listed) doc.Text { return clipped(r.Name, 30) }),
		textColumn("Arm", func(r listed) doc.Text { return clipped(r.Arm, 30) }),
		numberColumn(metric.Spec().Label, metric.Spec().Unit, func(r listed) doc.Text { return number(r.Value) }),
		textColumn("Status", func(r listed) doc.Text {
			return Badge(lo.Ternary(r.Curation.Retracted != "", "retracted", r.Status))
		}),
		textColumn("Limits", func(r listed) doc.Text { return chips(LedgerLimits(r)) }),
		textColumn("Note", func(r listed) doc.Text { return said(ledgerRemark(r)) }))
}
