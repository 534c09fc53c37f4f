package present

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// foreignCharts has a chart for each figure of each tool, since only those share a definition.
func foreignCharts(runs []run) doc.Charts {
	const mostCharts, mostBars = 6, 40
	headline := func(r run) record.Figure { return lo.FirstOrEmpty(r.Imported.Figures) }
	kind := func(r run) [3]string { return [3]string{r.Imported.Tool, headline(r).Name, headline(r).Unit} }
	valued := lo.Filter(runs, func(r run, _ int) bool { return headline(r).Value != nil })
	var charts doc.Charts
	for i, alike := range lo.Slice(lo.PartitionBy(valued, kind), 0, mostCharts) {
		if len(alike) < 2 {
			continue
		}
		shown, first := lo.Slice(alike, 0, mostBars), headline(alike[0])
		bars := lo.Map(shown, func(r run, _ int) chart.BarRow {
			figure := headline(r)
			return chart.BarRow{
				Group: r.Identity.Model.Name, Label: r.Arm, Text: format.Number(figure.Value),
				Bar: chart.Bar{Value: figure.Value, Dots: figure.Samples, Color: chart.ArmColor(0)},
			}
		})
		frame := chart.Frame{
			Name: fmt.Sprint("imported-", i+1), Title: first.Name + ", " + first.Unit,
			Subtitle: "As " + alike[0].Imported.Tool + " defines it.",
		}
		if len(shown) < len(alike) {
			frame.Subtitle += fmt.Sprintf(" The first %d of %d results.", len(shown), len(alike))
		}
		charts = append(charts, chart.Bars(frame, bars))
	}
	return charts
}
