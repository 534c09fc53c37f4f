package present

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// laneMetrics lists the metrics that a lane's tables show, its own first.
func laneMetrics(lane record.Lane) []analysis.Metric { return analysis.LaneOf(lane).Compared() }

// runMetrics lists every metric that a run has or must have, its lane's own first.
func runMetrics(r analysis.Summary) []analysis.Metric {
	has := analysis.MetricsWhere(func(m analysis.MetricSpec) bool { return m.Always || r.Metrics[m.Name].Median != nil })
	return lo.Uniq(lo.Compact(append([]analysis.Metric{r.Headline}, has...)))
}

func levelSection(r analysis.Summary) Section {
	type level = analysis.LevelSummary
	section := Section{Title: "By depth", About: "Geometric means at each depth, in prompt tokens. Facts recalled counts the answers that gave the planted facts back."}
	axis, metrics := "Depth", laneMetrics(r.Lane)
	more := []column[level]{numberColumn("Prompt tokens", "", func(l level) doc.Text { return optional(l.PromptTokens) })}
	if lo.FirstOrEmpty(r.Levels).Sized() {
		section.About, axis, more = "Geometric means. pp reads that many tokens, and tg writes them, on top of the d in the context.", "Tests", nil
	}
	if !byDepth(r.Lane, lo.FirstOrEmpty(r.Levels).Level) {
		section = Section{Title: "By load",
			About: "Decode is one user's rate. Reached is the most requests that were generating at once. " +
				"Goodput counts only the tokens of requests that met the latency targets."}
		axis, metrics = "Load", lo.Uniq(append(metrics, analysis.Aggregate))
		more = []column[level]{
			numberColumn("TTFT p99", "ms", func(l level) doc.Text { return optional(l.TTFT.P99) }),
			numberColumn("Between tokens p99", "ms", func(l level) doc.Text { return optional(l.InterToken.P99) }),
			numberColumn("Goodput", "tok/s", func(l level) doc.Text { return optional(l.GoodputTokS) }),
			numberColumn("Met targets", "", func(l level) doc.Text { return share(l.GoodShare) }),
			numberColumn("Reached", "", func(l level) doc.Text { return bad(l.Reached < l.Concurrency, fmt.Sprint(l.Reached)) }),
		}
	}
	more = append(more,
		numberColumn("Facts recalled", "", func(l level) doc.Text {
			if l.Correct == nil {
				return nil
			}
			return bad(*l.Correct < l.Requests, fmt.Sprintf("%d of %d", *l.Correct, l.Requests))
		}),
		numberColumn("Failed", "", func(l level) doc.Text {
			if r.FailedRequests == 0 {
				return nil
			}
			return bad(l.Failed > 0, fmt.Sprintf("%d of %d", l.Failed, l.Requests))
		}))
	section.Table = tabulate(r.Levels, slices.Concat(
		[]column[level]{textColumn(axis, func(l level) doc.Text { return doc.Words(analysis.LevelLabel(l.Level)) })},
		metricColumns(metrics, func(l level) analysis.Metrics { return l.Metrics }), more)...)
	return section
}

func byDepth(lane record.Lane, level record.Level) bool {
	return analysis.LaneOf(lane).Axis == analysis.ByDepth || level.Depth > 0
}

func soakSection(r analysis.Summary) Section {
	if r.Soak == nil {
		return Section{}
	}
	return Section{Title: "Soak",
		About: "A fault is a request that failed or gave nonsense. Drift and growth set the end against the start.",
		Table: tabulate([]analysis.SoakSummary{*r.Soak}, slices.Concat([]column[analysis.SoakSummary]{
			textColumn("Ran for", func(analysis.SoakSummary) doc.Text { return doc.Words(format.Seconds(r.ElapsedS)) }),
			numberColumn("Answers", "", func(analysis.SoakSummary) doc.Text { return words("%d", r.Answered) }),
		}, soakColumns)...)}
}

var soakColumns = []column[analysis.SoakSummary]{
	numberColumn("Faults", "", func(s analysis.SoakSummary) doc.Text {
		return bad(s.Faults > 0, format.Count(s.Faults, "fault"))
	}),
	numberColumn("Drift", "", func(s analysis.SoakSummary) doc.Text { return doc.Words(format.Change(s.DriftPct)) }),
	numberColumn("Memory growth", "", func(s analysis.SoakSummary) doc.Text {
		if s.MemoryGrowthBytes == nil {
			return number(nil)
		}
		return bad(s.Leaks(), format.Bytes(*s.MemoryGrowthBytes))
	}),
}

// figureTable lists another tool's figures, each with its definition.
func figureTable(figures []record.Figure) doc.Table {
	return tabulate(figures,
		textColumn("Figure", func(f record.Figure) doc.Text { return doc.Words(f.Name) }),
		numberColumn("Value", "", foreignValue),
		textColumn("Definition", func(f record.Figure) doc.Text { return muted(f.Definition) }))
}

func foreignValue(f record.Figure) doc.Text {
	value := doc.Words(withUnit(f.Value, f.Unit))
	if f.StdDev != nil {
		value = append(value, words(" ± %s", format.Number(f.StdDev))...)
	}
	return value
}

// launchTable gives each launch's figures on a row. labels may name its arm, by its ID.
func launchTable(runs []run, labels map[string]doc.Text) doc.Table {
	var metrics []analysis.Metric
	for _, r := range runs {
		metrics = append(metrics, laneMetrics(r.Lane)...)
	}
	figures := metricColumns(lo.Uniq(metrics), func(r run) analysis.Metrics { return r.Metrics })
	if len(figures) > 0 {
		heldOut := numberColumn("Held out", figures[0].Unit, func(r run) doc.Text {
			return optional(r.HeldOut[metrics[0]].Value)
		})
		figures = slices.Insert(figures, 1, heldOut)
	}
	return tabulate(runs, slices.Concat([]column[run]{
		textColumn("Run", func(r run) doc.Text { return link(r.ID) }),
		textColumn("Arm", func(r run) doc.Text { return lo.ValueOr(labels, r.ID, doc.Words(r.Arm)) }),
		numberColumn("Wave", "", func(r run) doc.Text { return words("%d", r.Wave) }),
		textColumn("Status", func(r run) doc.Text { return status(r) }),
		textColumn("At", func(r run) doc.Text { return said(QuotedLevel(r)) }),
	}, figures, []column[run]{
		numberColumn("Mean power", "W", func(r run) doc.Text { return optional(lo.FromPtr(r.Telemetry).MeanPowerW) }),
		textColumn(ownLimitsTitle, limitsApart(runs, runLimits)),
	})...)
}

const (
	foreignTitle = "Results from other tools"
	foreignAbout = "Each is under its own tool's definition, and is never ranked with Assay's."
)

// foreignSection lists those of the runs that other tools measured.
func foreignSection(runs []run) doc.Section {
	const most = 200 // one file can give thousands
	foreign := lo.Filter(runs, func(r run, _ int) bool { return r.Imported != nil })
	section := doc.Titled(foreignTitle, foreignAbout, foreignTable(lo.Slice(foreign, 0, most)), foreignCharts(foreign))
	if len(foreign) > most {
		all := "/history?by=launch&experiment=" + url.QueryEscape(foreign[0].Experiment)
		section.Blocks = append(section.Blocks,
			paragraph(words("These are the first %d of %d. ", most, len(foreign)), linked("History lists them all.", all)))
	}
	return section
}

func foreignTable(runs []run) doc.Table {
	first := func(r run) record.Figure { return lo.FirstOrEmpty(r.Imported.Figures) }
	return tabulate(runs,
		textColumn("Run", func(r run) doc.Text { return link(r.ID) }),
		textColumn("Tool and test", func(r run) doc.Text { return words("%s %s", r.Imported.Tool, r.Arm) }),
		textColumn("Model", func(r run) doc.Text { return known(r.Identity.Model.Name) }),
		textColumn("Figure", func(r run) doc.Text { return append(doc.Words(first(r).Name), aside(first(r).Definition)...) }),
		numberColumn("Value", "", func(r run) doc.Text { return foreignValue(first(r)) }),
		textColumn("Status", func(r run) doc.Text { return status(r) }),
		textColumn(ownLimitsTitle, limitsApart(runs, runLimits)))
}

// QuotedLevel names the level that a run's own figures are of; empty unless it has several.
func QuotedLevel(r analysis.Summary) string {
	if r.QuotedAt == nil || len(r.Levels) < 2 {
		return ""
	}
	return analysis.LevelLabel(*r.QuotedAt)
}
