package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// laneMetrics lists the metrics that a lane's tables show, its own first.
func laneMetrics(lane record.Lane) []analysis.Metric { return analysis.LaneOf(lane).Compared() }

// RunMetrics lists every metric that a run has or must have, its lane's own first.
func RunMetrics(r analysis.Summary) []analysis.Metric {
	has := analysis.MetricsWhere(func(m analysis.MetricSpec) bool { return m.Always || r.Metrics[m.Name].Median != nil })
	return lo.Uniq(lo.Compact(append([]analysis.Metric{r.Headline}, has...)))
}

// WorkloadSection is a run's medians by workload. It is empty for a run of one.
func WorkloadSection(r analysis.Summary) Section {
	if len(r.Workloads) < 2 {
		return Section{}
	}
	arm := asArm(&r)
	arm.Levels = nil
	return Section{Title: "Workloads", Table: workTable(arm, r.Lane, true),
		About: "Medians. Overlap is the share of the output that repeats the input. Held-out work never picks a winner; it only checks one."}
}

const ownLimits = "Limits of its own"

// workTable gives an arm's medians for each scope and, in parts, for its levels or else its workloads.
func workTable(arm analysis.ArmOutcome, lane record.Lane, inParts bool) doc.Table {
	type part = analysis.WorkloadSummary
	var parts []part
	for _, whole := range []part{{Name: "all development", Metrics: arm.Metrics}, {Name: "all held-out", HeldOut: true, Metrics: arm.HeldOut}} {
		if whole.HeldOut && len(arm.HeldOut) == 0 {
			continue
		}
		own := lo.Filter(arm.Workloads, func(w part, _ int) bool { return w.HeldOut == whole.HeldOut })
		switch {
		case inParts && len(arm.Levels) > 1 && !whole.HeldOut:
			parts = append(parts, arm.Levels...) // a figure over unlike levels would describe none of them
			continue
		case inParts && len(own) > 1:
			parts = append(parts, part{Name: whole.Name, Metrics: whole.Metrics})
			parts = append(parts, own...)
		case inParts && len(own) == 1 && own[0].Metrics[analysis.HeadlineOf(lane)].Median != nil:
			parts = append(parts, own...)
		default:
			parts = append(parts, part{Name: whole.Name, Metrics: whole.Metrics})
		}
	}
	return tabulate(parts, slices.Concat(
		[]column[part]{textColumn("Work", func(w part) doc.Text { return doc.Words(workloadName(cmp.Or(w.Name, "unnamed"), w.HeldOut)) })},
		metricColumns(laneMetrics(lane), func(w part) analysis.Metrics { return w.Metrics }),
		[]column[part]{
			numberColumn("Overlap", "", func(w part) doc.Text { return share(w.Overlap) }),
			numberColumn("Drafts accepted", "", func(w part) doc.Text { return share(w.Acceptance) }),
			textColumn(ownLimits, func(w part) doc.Text { return chips(w.Limits) }),
		})...)
}

func levelSection(r analysis.Summary) Section {
	type level = analysis.LevelSummary
	section := Section{Title: "By depth", About: "Medians at each depth, in prompt tokens. Facts recalled counts the answers that gave the planted facts back."}
	axis, metrics := "Depth", laneMetrics(r.Lane)
	more := []column[level]{numberColumn("Prompt tokens", "", func(l level) doc.Text { return optional(l.PromptTokens) })}
	if lo.FirstOrEmpty(r.Levels).Sized() {
		section.About, axis, more = "Medians. pp reads that many tokens, and tg writes them, on top of the d in the context.", "Tests", nil
	}
	if !byDepth(r.Lane, lo.FirstOrEmpty(r.Levels).Level) {
		section = Section{Title: "By load", About: "Decode is one user's rate. Reached is the most requests that were generating at once. " +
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
	return Section{Title: "Soak", About: "A fault is a request that failed or gave nonsense. Drift and growth set the end against the start.",
		Table: tabulate([]analysis.SoakSummary{*r.Soak}, slices.Concat([]column[analysis.SoakSummary]{
			textColumn("Ran for", func(analysis.SoakSummary) doc.Text { return doc.Words(format.Seconds(r.ElapsedS)) }),
			numberColumn("Answers", "", func(analysis.SoakSummary) doc.Text { return words("%d", r.Answered) }),
		}, soakColumns)...)}
}

var soakColumns = []column[analysis.SoakSummary]{
	numberColumn("Faults", "", func(s analysis.SoakSummary) doc.Text { return bad(s.Faults > 0, format.Count(s.Faults, "fault")) }),
	numberColumn("Drift", "", func(s analysis.SoakSummary) doc.Text { return doc.Words(format.Change(s.DriftPct)) }),
	numberColumn("Memory growth", "", func(s analysis.SoakSummary) doc.Text {
		if s.MemoryGrowthBytes == nil {
			return number(nil)
		}
		return bad(s.Leaks(), format.Bytes(*s.MemoryGrowthBytes))
	}),
}

func statTable(r run) doc.Table {
	stat := func(title string, of func(analysis.Metric) *float64) column[analysis.Metric] {
		return numberColumn(title, "", func(m analysis.Metric) doc.Text { return number(of(m)) })
	}
	columns := []column[analysis.Metric]{
		textColumn("Development work", func(m analysis.Metric) doc.Text { return words("%s, %s", m.Spec().Label, m.Spec().Unit) }),
		stat("Median", func(m analysis.Metric) *float64 { return r.Metrics[m].Median }),
		stat("p10", func(m analysis.Metric) *float64 { return r.Metrics[m].P10 }),
		stat("Mean", func(m analysis.Metric) *float64 { return r.Metrics[m].Mean }),
		stat("Balanced", func(m analysis.Metric) *float64 { return r.Metrics[m].Balanced }),
	}
	if len(r.HeldOut) > 0 {
		columns = append(columns, stat("Held-out median", func(m analysis.Metric) *float64 { return r.HeldOut[m].Median }))
	}
	return tabulate(RunMetrics(r), columns...)
}

// FigureTable lists another tool's figures, each with its definition.
func FigureTable(figures []record.Figure) doc.Table {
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

// requestTable shows the first requests, and failed ones in preference.
func requestTable(r run, most int) doc.Table {
	type request = analysis.RequestResult
	requests := r.Requests
	if len(requests) > most {
		failed, answered := lo.FilterReject(requests, func(one request, _ int) bool { return one.Error != nil })
		requests = append(failed, answered...)[:most]
	}
	columns := []column[request]{
		textColumn("Request", func(one request) doc.Text { return doc.Words(one.ID) }),
		numberColumn("Tokens in", "", func(one request) doc.Text { return doc.Words(count(one.PromptTokens)) }),
		numberColumn("Cached", "", func(one request) doc.Text { return doc.Words(count(one.CachedTokens)) }),
		numberColumn("Re-read", "", func(one request) doc.Text {
			if one.TurnResult == nil {
				return nil
			}
			return bad(one.Reread(), count(one.RereadTokens))
		}),
		numberColumn("Out", "", func(one request) doc.Text { return doc.Words(count(one.OutputTokens)) }),
	}
	for _, metric := range laneMetrics(r.Lane) {
		if spec := metric.Spec(); spec.TotalBy == nil {
			columns = append(columns, numberColumn(spec.Label, spec.Unit, func(one request) doc.Text { return optional(one.Value(metric)) }))
		}
	}
	return tabulate(requests, append(columns, textColumn("Ended", func(one request) doc.Text {
		return bad(one.Error != nil, lo.Ellipsis(lo.FromPtrOr(one.Error, one.Finish), 160))
	}))...)
}

// launchTable gives each launch's medians on a row.
func launchTable(runs []run) doc.Table {
	var metrics []analysis.Metric
	for _, r := range runs {
		metrics = append(metrics, laneMetrics(r.Lane)...)
	}
	figures := metricColumns(lo.Uniq(metrics), func(r run) analysis.Metrics { return r.Metrics })
	if len(figures) > 0 {
		heldOut := numberColumn("Held out", figures[0].Unit, func(r run) doc.Text { return optional(r.HeldOut[metrics[0]].Median) })
		figures = slices.Insert(figures, 1, heldOut)
	}
	return tabulate(runs, slices.Concat([]column[run]{
		textColumn("Run", func(r run) doc.Text { return code(r.ID) }),
		textColumn("Arm", func(r run) doc.Text { return doc.Words(r.Arm) }),
		numberColumn("Wave", "", func(r run) doc.Text { return words("%d", r.Wave) }),
		textColumn("Status", func(r run) doc.Text { return status(r) }),
	}, figures, []column[run]{
		numberColumn("Mean power", "W", func(r run) doc.Text { return optional(lo.FromPtr(r.Telemetry).MeanPowerW) }),
		textColumn("Limits", func(r run) doc.Text { return chips(r.Limits) }),
	})...)
}

// ForeignSection lists the results that other tools measured.
func ForeignSection(runs []analysis.Summary) Section {
	first := func(r run) record.Figure { return lo.FirstOrEmpty(r.Imported.Figures) }
	return Section{Title: "Results from other tools", About: "Each is under its own tool's definition, and is never ranked with Assay's.",
		Table: tabulate(lo.Filter(runs, func(r run, _ int) bool { return r.Imported != nil }),
			textColumn("Run", func(r run) doc.Text { return link(r.ID) }),
			textColumn("Tool and test", func(r run) doc.Text { return words("%s %s", r.Imported.Tool, r.Arm) }),
			textColumn("Model", func(r run) doc.Text { return known(r.Identity.Model.Name) }),
			textColumn("Figure", func(r run) doc.Text { return doc.Words(first(r).Name) }),
			numberColumn("Value", "", func(r run) doc.Text { return foreignValue(first(r)) }),
			textColumn("Status", func(r run) doc.Text { return status(r) }),
			textColumn("Limits", func(r run) doc.Text { return chips(r.Limits) }))}
}
