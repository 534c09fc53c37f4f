package present

import (
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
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
