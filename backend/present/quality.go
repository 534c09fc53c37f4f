package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

const (
	unbeatenMark = "★"
	unbeaten     = "no other is as good in speed, divergence, file size and memory at once"
	// noDivergence is below what an engine's rounding lets one see.
	noDivergence = 0.00005
)

// qualitySection sets speed beside what it costs in fidelity.
func qualitySection(o analysis.Outcome, runs []analysis.Summary) Section {
	choices := analysis.Choices(o, runs)
	if len(choices) == 0 {
		return Section{}
	}
	speed := o.Headline.Spec()
	all := []struct {
		title string
		cell  func(analysis.Choice) string
	}{
		{"Arm", choiceName},
		{"#" + speed.Label + ", " + speed.Unit, func(c analysis.Choice) string { return format.Number(c.Speed) }},
		{"#KLD, at least", func(c analysis.Choice) string { return meanDivergence(c.Fidelity) }},
		{"#p99", func(c analysis.Choice) string { return divergence(c.Fidelity.KLDP99) }},
		{"#Same top", func(c analysis.Choice) string { return sameTop(c.Fidelity) }},
		{"#File", func(c analysis.Choice) string { return bytesOrUnknown(c.FileBytes) }},
		{"#Memory", func(c analysis.Choice) string { return bytesOrUnknown(c.PeakMemoryBytes) }},
		{"#Canaries", func(c analysis.Choice) string { return marks(c.Canaries) }},
		{"#Right answers", func(c analysis.Choice) string { return marks(c.Answers) }},
	}
	table := doc.Table{Rows: lo.Map(choices, func(c analysis.Choice, _ int) doc.Row { return row(c.Arm) })}
	for _, column := range all {
		if !slices.ContainsFunc(choices, func(c analysis.Choice) bool { return column.cell(c) != "" }) {
			continue
		}
		table.Columns = append(table.Columns, columns(column.title)...)
		for i, choice := range choices {
			table.Rows[i].Cells = append(table.Rows[i].Cells, doc.Words(column.cell(choice)))
		}
	}
	scored := lo.MaxBy(analysis.FidelityOf(runs), func(a, b analysis.Fidelity) bool {
		return a.Scope == analysis.Development && a.Tokens > b.Tokens
	})
	return Section{
		Title: "Speed and fidelity", Table: table, Figures: []chart.Figure{qualityFigure(o, choices, scored.Reference)},
		About: fmt.Sprintf("KLD is the mean KL divergence from %s over %s of development text, with its 95%% interval: "+
			"0 is the same model. Same top is how often both predict the same token. Memory is the peak. %s: %s, by these figures as they stand.",
			scored.Reference, format.Count(scored.Tokens, "position"), unbeatenMark, unbeaten),
	}
}

func choiceName(c analysis.Choice) string {
	name := c.Arm
	if c.IsReference {
		name += " (reference)"
	}
	if c.Unbeaten {
		name += " " + unbeatenMark
	}
	return name
}

// divergence has two or three significant figures.
func divergence(kld *float64) string {
	switch {
	case kld == nil:
		return format.Unknown
	case *kld < noDivergence:
		return "0"
	case *kld < 0.01:
		return fmt.Sprintf("%.4f", *kld)
	case *kld < 1:
		return fmt.Sprintf("%.3f", *kld)
	}
	return fmt.Sprintf("%.2f", *kld)
}

func meanDivergence(f analysis.Fidelity) string {
	if f.KLDMeanLow == nil || f.KLDMeanHigh == nil || *f.KLDMeanHigh < noDivergence {
		return divergence(f.KLDMean)
	}
	return fmt.Sprintf("%s (%s–%s)", divergence(f.KLDMean), divergence(f.KLDMeanLow), divergence(f.KLDMeanHigh))
}

func sameTop(f analysis.Fidelity) string {
	switch {
	case f.SameTopPct == nil:
		return format.Unknown
	case f.SameTopLowPct == nil:
		return fmt.Sprintf("%.1f%%", *f.SameTopPct)
	}
	return fmt.Sprintf("%.1f%% (%.0f–%.0f)", *f.SameTopPct, math.Floor(*f.SameTopLowPct), math.Ceil(*f.SameTopHighPct))
}

func bytesOrUnknown(bytes *float64) string {
	if bytes == nil {
		return format.Unknown
	}
	return format.Bytes(*bytes)
}

func marks(m analysis.Marks) string {
	if m.Asked == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d", m.Right, m.Asked)
}

func qualityFigure(o analysis.Outcome, choices []analysis.Choice, reference string) chart.Figure {
	var series []chart.Series
	rings := chart.Series{Name: "unbeaten on all counts", Color: chart.ArmColor(0), Shape: chart.Rings}
	for i, c := range choices {
		if c.Speed == nil || c.Fidelity.KLDMean == nil {
			continue
		}
		point := chart.Point{X: *c.Speed, Y: c.Fidelity.KLDMean, Low: c.Fidelity.KLDMeanLow, High: c.Fidelity.KLDMeanHigh}
		name := fmt.Sprintf("%s: %s, %s held", c.Arm, bytesOrUnknown(c.FileBytes), bytesOrUnknown(c.PeakMemoryBytes))
		series = append(series, chart.Series{Name: name, Color: chart.ArmColor(i), Shape: chart.Scatter, Points: []chart.Point{point}})
		if c.Unbeaten {
			rings.Points = append(rings.Points, chart.Point{X: point.X, Y: point.Y, Name: c.Arm})
		}
	}
	speed := o.Headline.Spec()
	frame := chart.Frame{
		Name: "speed-and-fidelity", Title: "Speed and fidelity", Notes: Notes(OutcomeLimits(o)),
		Subtitle: "Lower is closer to " + reference + ". A ring: " + unbeaten + ".",
	}
	x, y := chart.Axis{Label: speed.Label + ", " + speed.Unit}, chart.Axis{Label: "mean KL divergence, at least"}
	return chart.Lines(frame, x, y, append(series, rings))
}

// fidelityByWorkload has a row for each workload, and a column for each of the first arms.
func fidelityByWorkload(_ analysis.Outcome, runs []analysis.Summary) Section {
	const mostArms = 6
	rows := lo.Filter(analysis.FidelityOf(runs), func(f analysis.Fidelity, _ int) bool {
		return f.KLDMean != nil && f.Arm != f.Reference
	})
	arms := lo.Slice(lo.Uniq(lo.Map(rows, func(f analysis.Fidelity, _ int) string { return f.Arm })), 0, mostArms)
	table := doc.Table{Columns: columns("KLD by text, at least", "#Positions")}
	for _, arm := range arms {
		table.Columns = append(table.Columns, doc.Column{Title: arm, Numeric: true})
	}
	label := func(f analysis.Fidelity) string {
		if f.Workload == nil {
			return "All " + string(f.Scope) + " text"
		}
		return workloadName(*f.Workload, f.Scope == analysis.HeldOut)
	}
	for _, alike := range lo.PartitionBy(rows, label) {
		cells := []doc.Text{doc.Words(label(alike[0])), words("%d", alike[0].Tokens)}
		for _, arm := range arms {
			own, _ := lo.Find(alike, func(f analysis.Fidelity) bool { return f.Arm == arm })
			cells = append(cells, doc.Words(meanDivergence(own)))
		}
		table.Rows = append(table.Rows, row(label(alike[0]), cells...))
	}
	return Section{
		Title: "Fidelity by workload", Table: table,
		About: "The mean KL divergence from the reference, with its 95% interval. Held-out text has no say in a choice.",
	}
}

// Quality is what a quick measurement prints of fidelity: one table, its chart in characters, and its limits.
func Quality(o analysis.Outcome, runs []analysis.Summary) []doc.Block {
	section := qualitySection(o, runs)
	if section.empty() {
		return nil
	}
	blocks := []doc.Block{section.Table, qualityBars(o, analysis.Choices(o, runs)), paragraph(muted(section.About))}
	for _, text := range lo.Uniq(lo.FlatMap(analysis.FidelityOf(runs), func(f analysis.Fidelity, _ int) []string {
		return lo.Map(f.Limits, func(limit analysis.Limit, _ int) string {
			if f.KLDMean == nil {
				return f.Arm + ": " + limit.Text
			}
			return limit.Text
		})
	})) {
		blocks = append(blocks, paragraph(doc.Words(text)))
	}
	return blocks
}

// qualityBars draws each count from zero to its largest value.
func qualityBars(o analysis.Outcome, choices []analysis.Choice) doc.Table {
	const cells = 12
	counts := []func(analysis.Choice) *float64{
		func(c analysis.Choice) *float64 { return c.Speed },
		func(c analysis.Choice) *float64 { return c.Fidelity.KLDMean },
		func(c analysis.Choice) *float64 { return c.FileBytes },
		func(c analysis.Choice) *float64 { return c.PeakMemoryBytes },
	}
	table := doc.Table{Columns: columns("", o.Headline.Spec().Label, "KLD", "File", "Memory")}
	for _, choice := range choices {
		bars := []doc.Text{doc.Words(choiceName(choice))}
		for _, of := range counts {
			most := lo.Max(lo.Map(choices, func(c analysis.Choice, _ int) float64 { return lo.FromPtr(of(c)) }))
			if value := of(choice); value != nil {
				bars = append(bars, doc.Words("▏"+strings.Repeat("█", int(math.Round(cells**value/max(most, noDivergence))))))
			} else {
				bars = append(bars, known(""))
			}
		}
		table.Rows = append(table.Rows, row(choice.Arm, bars...))
	}
	return table
}
