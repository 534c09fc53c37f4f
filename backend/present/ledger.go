package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// RecordFigure draws a ledger entry's record over time, among its repeats and
// controls. Dates are in the zone given. It is empty without a record.
func RecordFigure(entry analysis.LedgerEntry, zone *time.Location) chart.Figure {
	if entry.Record == nil {
		return chart.Figure{}
	}
	points := func(runs ...analysis.LedgerRun) []chart.Point {
		return lo.Map(runs, func(run analysis.LedgerRun, _ int) chart.Point {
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
func SplitTrials(entries []analysis.LedgerEntry) (kept, trials []analysis.LedgerEntry) {
	return lo.FilterReject(entries, func(entry analysis.LedgerEntry, i int) bool {
		return i == 0 || len(entry.Negative)+len(entry.Retracted) > 0 || entry.Record != nil && entry.Runs > 1
	})
}

// LedgerFacts says in a line what an entry's runs share.
func LedgerFacts(entry analysis.LedgerEntry) string {
	facts := dotted(string(entry.Lane), "suite "+entry.Suite, entry.Settings, format.Count(entry.Runs, "run"))
	if entry.Latest != nil {
		facts = dotted(facts, "last on "+entry.Latest.Started.Local().Format(time.DateOnly))
	}
	return facts
}

// LedgerLimits are a run's limits as people should read them.
func LedgerLimits(r analysis.LedgerRun) []analysis.Limit {
	if r.Run != nil && falseAlarm(*r.Run) {
		return checked(r.Limits)
	}
	return r.Limits
}

// LedgerStanding gives an entry's record, or why it has none.
func LedgerStanding(entry analysis.LedgerEntry) string {
	if entry.Record == nil {
		return "No record. " + entry.NoRecord
	}
	text := "Record: " + withUnit(entry.Record.Value, entry.Metric.Spec().Unit) + ". "
	if spread := lo.FromPtr(entry.Repeats); spread.N > 1 {
		return text + fmt.Sprintf("The best of many is a lucky one: the %d runs of this configuration have a median of %s, from %s to %s.",
			spread.N, format.Number(&spread.Median), format.Number(&spread.Min), format.Number(&spread.Max))
	}
	return text + "It has not been repeated."
}

// LedgerAnswer lays the ledger out for the terminal. Verbose lists the trials in full, and each record's other runs.
func LedgerAnswer(entries []analysis.LedgerEntry, verbose bool) []doc.Block {
	var trials []analysis.LedgerEntry
	if !verbose {
		entries, trials = SplitTrials(entries)
	}
	var blocks []doc.Block
	for _, entry := range entries {
		blocks = append(blocks, doc.Heading{Text: entry.Title}, paragraph(muted(LedgerFacts(entry))),
			paragraph(doc.Words(LedgerStanding(entry))), ledgerTable(entry, verbose))
		if best := entry.Record; best != nil && verbose {
			blocks = append(blocks, LimitList(LedgerLimits(*best)))
		} else if best != nil {
			blocks = append(blocks, LimitList(Special(LedgerLimits(*best))))
		}
	}
	if len(trials) > 0 {
		blocks = append(blocks, paragraph(muted(fmt.Sprintf("And %s: tried once, or without a record. --verbose lists them.", format.Count(len(trials), "trial")))))
	}
	return blocks
}

func ledgerTable(entry analysis.LedgerEntry, verbose bool) doc.Table {
	type listed struct {
		role string
		analysis.LedgerRun
	}
	var rows []listed
	add := func(role string, runs ...analysis.LedgerRun) {
		for _, r := range runs {
			rows = append(rows, listed{role, r})
		}
	}
	if entry.Record != nil {
		add("record", *entry.Record)
	}
	if verbose {
		add("supports", entry.Support...)
		add("superseded", entry.Superseded...)
		add("control", entry.Controls...)
	}
	add("negative", entry.Negative...)
	add("retracted", entry.Retracted...)
	return tabulate(rows,
		textColumn("Role", func(r listed) doc.Text { return doc.Words(r.role) }),
		textColumn("Run", func(r listed) doc.Text { return doc.Words(r.ID) }),
		textColumn("Date", func(r listed) doc.Text { return doc.Words(r.Started.Local().Format(time.DateOnly)) }),
		textColumn("Recipe", func(r listed) doc.Text { return clipped(r.Name, 30) }),
		textColumn("Arm", func(r listed) doc.Text { return clipped(r.Arm, 30) }),
		numberColumn(entry.Metric.Spec().Label, entry.Metric.Spec().Unit, func(r listed) doc.Text { return number(r.Value) }),
		textColumn("Status", func(r listed) doc.Text { return doc.Words(string(r.Status)) }),
		textColumn("Limits", func(r listed) doc.Text { return chips(LedgerLimits(r.LedgerRun)) }),
		textColumn("Note", func(r listed) doc.Text {
			notes := []string{r.Curation.Retracted, r.Curation.Negative, r.Curation.Note}
			if r.Origin != nil {
				notes = append(notes, "from "+r.Origin.File)
			}
			return said(strings.Join(lo.Compact(notes), "; "))
		}))
}
