package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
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

// quality sets speed beside what it costs in fidelity.
func (r Result) quality() doc.Block {
	type choice = findings.Choice
	choices := findings.Choices(r.Outcome, r.Runs)
	if len(choices) == 0 {
		return nil
	}
	cell := func(text func(choice) string) func(choice) doc.Text {
		return func(c choice) doc.Text { return said(text(c)) }
	}
	speed := r.HeadlineFigure(r.Arms[0].Name)
	table := tabulate(choices,
		textColumn("Arm", cell(choiceName)),
		numberColumn(figureTitle(speed), speed.Unit, func(c choice) doc.Text { return number(c.Speed) }),
		numberColumn("KLD, at least", "", cell(func(c choice) string { return meanDivergence(c.Fidelity) })),
		numberColumn("p99", "", cell(func(c choice) string { return divergence(c.Fidelity.KLDP99) })),
		numberColumn("Same top", "", cell(func(c choice) string { return sameTop(c.Fidelity) })),
		numberColumn("File", "", cell(func(c choice) string { return bytesOrUnknown(c.FileBytes) })),
		numberColumn("Memory", "", cell(func(c choice) string { return bytesOrUnknown(c.PeakMemoryBytes) })),
		numberColumn("Canaries", "", cell(func(c choice) string { return marks(c.Canaries) })),
		numberColumn("Right answers", "", cell(func(c choice) string { return marks(c.Answers) })))

	scores := analysis.FidelityOf(r.Runs)
	scored := lo.MaxBy(choices, func(a, b choice) bool { return a.Fidelity.Tokens > b.Fidelity.Tokens }).Fidelity
	about := fmt.Sprintf("KLD is the mean KL divergence from %s over %s of development text%s, with its 95%% interval: "+
		"0 is the same model. Same top is how often both predict the same token. Memory is the peak. %s: %s, by these figures as they stand.",
		scored.Reference, format.Count(scored.Tokens, "position"), scored.Where(), unbeatenMark, unbeaten)
	return doc.Group{
		doc.Titled("Speed and fidelity", "", table, paragraph(muted(about)), unscored(scores)),
		fidelityByDepth(scores), doc.Charts{r.qualityFigure(choices, scored)}, doc.Detail{fidelityByWorkload(scores)},
	}
}

// unscored says why arms have no score. The limits of a score are among the result's.
func unscored(scores []analysis.Fidelity) doc.List {
	var texts []string
	for _, score := range scores {
		for _, limit := range score.Limits {
			if score.KLDMean == nil {
				texts = append(texts, score.Arm+": "+limit.Text)
			}
		}
	}
	return lo.Map(lo.Uniq(texts), func(text string, _ int) doc.Paragraph { return paragraph(doc.Words(text)) })
}

func choiceName(c findings.Choice) string {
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

func marks(m findings.Marks) string {
	if m.Asked == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d", m.Right, m.Asked)
}

func (r Result) qualityFigure(choices []findings.Choice, scored analysis.Fidelity) chart.Figure {
	var series []chart.Series
	rings := chart.Series{Name: "unbeaten on all counts", Color: chart.ArmColor(0), Shape: chart.Rings}
	arms := r.arms()
	for i, c := range choices {
		if c.Speed == nil || c.Fidelity.KLDMean == nil {
			continue
		}
		point := chart.Point{X: *c.Speed, Y: c.Fidelity.KLDMean, Low: c.Fidelity.KLDMeanLow, High: c.Fidelity.KLDMeanHigh}
		name := fmt.Sprintf("%s: file %s, memory %s", c.Arm, bytesOrUnknown(c.FileBytes), bytesOrUnknown(c.PeakMemoryBytes))
		series = append(series, chart.Series{Name: name, Color: arms[i].color(), Shape: chart.Scatter,
			Points: []chart.Point{point}})
		if c.Unbeaten {
			rings.Points = append(rings.Points, chart.Point{X: point.X, Y: point.Y, Name: c.Arm})
		}
	}
	speed := r.HeadlineFigure(r.Arms[0].Name)
	frame := chart.Frame{
		Name: "speed-and-fidelity", Title: "Speed and fidelity", Notes: Notes(OutcomeLimits(r.Outcome)),
		Subtitle: "Lower is closer to " + scored.Reference + scored.Where() + ". A ring: " + unbeaten + ".",
	}
	x, y := chart.Axis{Label: figureTitle(speed) + ", " + speed.Unit}, chart.Axis{Label: "mean KL divergence, at least"}
	return chart.Lines(frame, x, y, append(series, rings))
}

// fidelityByDepth shows whether an error builds up over a long context.
func fidelityByDepth(scores []analysis.Fidelity) doc.Block {
	wholes := lo.Filter(scores, func(f analysis.Fidelity, _ int) bool {
		return f.KLDMean != nil && f.Workload == nil && f.Scope == analysis.Development
	})
	if len(lo.UniqBy(wholes, func(f analysis.Fidelity) int { return f.Depth })) < 2 {
		return nil
	}
	slices.SortStableFunc(wholes, func(a, b analysis.Fidelity) int { return cmp.Compare(a.Depth, b.Depth) })
	depth := func(f analysis.Fidelity) string { return fmt.Sprint(f.Depth) }
	return doc.Titled("Fidelity by depth", "The mean KL divergence of the same text, after so many tokens.",
		divergences("Depth", wholes, depth))
}

func fidelityByWorkload(scores []analysis.Fidelity) doc.Section {
	label := func(f analysis.Fidelity) string {
		if f.Workload == nil {
			return "All " + string(f.Scope) + " text" + f.Where()
		}
		return workloadName(*f.Workload, f.Scope == analysis.HeldOut) + f.Where()
	}
	return doc.Titled("Fidelity by workload",
		"The mean KL divergence from the reference, with its 95% interval.",
		divergences("KLD by text, at least", scores, label))
}

// divergences has a row for each label, and a column for each of the first arms.
func divergences(title string, scores []analysis.Fidelity, label func(analysis.Fidelity) string) doc.Table {
	const mostColumns = 6
	rows := lo.Filter(scores, func(f analysis.Fidelity, _ int) bool {
		return f.KLDMean != nil && f.Arm != f.Reference
	})
	arms := lo.Slice(lo.Uniq(lo.Map(rows, func(f analysis.Fidelity, _ int) string { return f.Arm })), 0, mostColumns)
	table := doc.NewTable(title, "#Positions")
	for _, arm := range arms {
		table.Columns = append(table.Columns, doc.Column{Title: arm, Numeric: true})
	}
	for _, alike := range lo.PartitionBy(rows, label) {
		cells := []doc.Text{doc.Words(label(alike[0])), words("%d", alike[0].Tokens)}
		for _, arm := range arms {
			own, _ := lo.Find(alike, func(f analysis.Fidelity) bool { return f.Arm == arm })
			cells = append(cells, doc.Words(meanDivergence(own)))
		}
		table.Rows = append(table.Rows, row(label(alike[0]), cells...))
	}
	return table
}
