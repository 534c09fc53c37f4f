package present

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// laneTable has the rows of each run of a lane, between its name and its status and limits.
func (w *writer) laneTable(lane record.Lane, titles []string, rows func(run) []doc.Row) doc.Table {
	table := doc.Table{Columns: columns(slices.Concat([]string{"Run"}, titles, []string{"Status", "Limits"})...)}
	for _, r := range slices.Concat(w.arms...) {
		if r.Lane != lane {
			continue
		}
		for i, made := range rows(r) {
			name := doc.Text{{Text: w.armName(r), Link: r.ID}}
			name = append(name, words(", wave %d", r.Wave)...)
			limits := doc.Words("the same")
			if i == 0 {
				limits = chips(r.Limits)
			}
			table.Rows = append(table.Rows, row(r.ID+", "+made.Claim, slices.Concat([]doc.Text{name}, made.Cells, []doc.Text{status(r), limits})...))
		}
	}
	return table
}

func (w *writer) ladders() {
	titles := []string{"#Depth", "#Prefill (approx.)", "#TTFT", "#Decode", "#Facts recalled"}
	w.section("Long context", "Medians at each depth, in prompt tokens.", w.laneTable(record.LongContext, titles, func(r run) []doc.Row {
		return lo.Map(r.Levels, func(l analysis.LevelSummary, _ int) doc.Row {
			recalled := known("")
			if l.Correct != nil {
				recalled = words("%d of %d", *l.Correct, l.Requests)
			}
			return row(analysis.LevelLabel(l.Level), words("%d", l.Depth), figure(l.Metrics[analysis.Prefill].Median, "tok/s", r.ID),
				figure(l.Metrics[analysis.TTFT].Median, "ms", r.ID), figure(l.Metrics[analysis.Decode].Median, "tok/s", r.ID), recalled)
		})
	}))
}

func (w *writer) concurrency() {
	titles := []string{"Load", "#Reached", "#Aggregate", "#Each user", "#TTFT p50", "#TTFT p99", "#Failed", "#Power cap"}
	about := "Reached is the most requests that were generating at once. The power cap is the one that the run's devices had."
	w.section("Concurrency", about, w.laneTable(record.Concurrency, titles, func(r run) []doc.Row {
		return lo.Map(r.Levels, func(l analysis.LevelSummary, _ int) doc.Row {
			return row(analysis.LevelLabel(l.Level), doc.Words(analysis.LevelLabel(l.Level)), words("%d", l.Reached),
				figure(l.AggregateTokS, "tok/s", r.ID), figure(l.Metrics[analysis.Decode].Median, "tok/s", r.ID),
				figure(l.TTFT.P50, "ms", r.ID), figure(l.TTFT.P99, "ms", r.ID), words("%d of %d", l.Failed, l.Requests), powerCap(workers(r)...))
		})
	}))
}

func (w *writer) soaks() {
	titles := []string{"#Hours", "#Answers", "#Faults", "#Drift", "#Memory growth"}
	w.section("Soak", "Drift is the decode rate at the end against the start.", w.laneTable(record.Soak, titles, func(r run) []doc.Row {
		return []doc.Row{row("soak", append([]doc.Text{figure(new(r.ElapsedS/3600), "", r.ID), words("%d", r.Answered)}, soakCells(lo.FromPtr(r.Soak), r.ID)...)...)}
	}))
	cycles := doc.Table{Columns: columns("Arm", "#Loads", "#Faults", "#Drift", "#Memory growth", "Runs", "Limits")}
	for _, o := range w.outcomes {
		for _, arm := range lo.Filter(o.Arms, func(arm analysis.ArmOutcome, _ int) bool { return arm.Soak != nil && len(arm.Runs) > 1 }) {
			cycles.Rows = append(cycles.Rows, row(o.ID+", "+arm.Name+", load cycles", slices.Concat(
				[]doc.Text{doc.Words(arm.Name), words("%d", len(arm.Runs))}, soakCells(*arm.Soak, anchorOf(o)), []doc.Text{w.statusOf(arm.Runs), chips(arm.Limits)})...))
		}
	}
	w.section("Load cycles", "Drift is the decode rate of the last launches against the first.", cycles)
}

func soakCells(soak analysis.SoakSummary, source string) []doc.Text {
	growth := known("")
	if soak.MemoryGrowthBytes != nil {
		growth = doc.Text{{Text: format.Bytes(*soak.MemoryGrowthBytes), Link: source}}
	}
	faults := bad(soak.Faults > 0, format.Count(soak.Faults, "fault"))
	faults[0].Link = source
	return []doc.Text{faults, change(soak.DriftPct, source), growth}
}

func (w *writer) otherTools() {
	table := doc.Table{Columns: columns("Run", "Tool and test", "Model", "Figure", "#Value", "Status", "Limits")}
	var definitions []string
	for _, r := range w.foreign {
		headline := lo.FirstOrEmpty(r.Imported.Figures)
		value := figure(headline.Value, headline.Unit, r.ID)
		if headline.StdDev != nil {
			value = append(value, words(" ± %s", format.Number(headline.StdDev))...)
		}
		made := row(r.ID, link(r.ID), words("%s %s", r.Imported.Tool, r.Imported.Test), known(r.Identity.Model.Name), doc.Words(headline.Name), value, status(r), chips(r.Limits))
		made.Anchor = r.ID
		table.Rows = append(table.Rows, made)
		if headline.Definition != "" {
			definitions = append(definitions, r.Imported.Tool+", "+headline.Name+": "+headline.Definition)
		}
	}
	w.section("Results from other tools", "Each is under its own tool's definition, and cannot be ranked with Assay's.", table)
	w.list(lo.Uniq(definitions))
}

func (w *writer) list(items []string) {
	if len(items) > 0 {
		w.add(doc.List(lo.Map(items, func(item string, _ int) doc.Paragraph { return doc.Paragraph{Text: doc.Words(item)} })))
	}
}
