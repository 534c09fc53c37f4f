package present

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/doc"
	"assay/internal/fault"
	"assay/internal/format"
)

// shortRows is what 15 lines of Markdown leave for the table.
const shortRows = 6

// Short tells one experiment, comparison or run in at most 15 lines of
// Markdown, for a pull request or a forum. Its figures pass the post check.
func Short(set analysis.Set, results analysis.Results) (doc.Document, error) {
	w := newWriter(set, results)
	o, source, err := w.subject()
	if err != nil {
		return doc.Document{}, err
	}
	runs := w.runsOf(o)
	table, leftOut := shortTable(o, w.own)
	if marks := weaknesses(runs); len(marks) > 0 {
		table = beside(table, -1, "Runs", bad(true, strings.Join(marks, ", ")))
	}
	var admitted doc.Text
	if marks := admissions(o, runs); len(marks) > 0 {
		admitted = words(" (%s)", strings.Join(marks, ", "))
	}
	limits := dotted(Facts(runs...), launchesOfEach(o), strings.Join(lo.Map(codesOf(Special(OutcomeLimits(o))), func(code string, _ int) string {
		return LimitLabel(code)
	}), ", "))
	citation := "Assay"
	if o.ID != "" {
		citation += " " + source
	}
	// One sentence, so that an admission at its end covers all of it.
	sentence := strings.ReplaceAll(strings.TrimSuffix(o.Sentence, "."), ". ", "; ")
	return doc.Document{Blocks: []doc.Block{
		paragraph(bold(sentence), admitted, doc.Words(" ("), doc.Text{{Text: citation, Link: source}}, doc.Words(").")),
		doc.List{paragraph(doc.Words(dotted(each(runs, machine), Setup(runs...)))), paragraph(flagsOf(o, runs))},
		table,
		paragraph(doc.Words("Limits: "+limits+"."), leftOut),
	}}, nil
}

// subject is the one outcome that the runs come to, and its anchor.
func (w *writer) subject() (analysis.Outcome, string, error) {
	switch {
	case len(w.outcomes) == 1 && len(w.foreign) == 0:
		return w.outcomes[0], anchorOf(w.outcomes[0]), nil
	case len(w.own) == 1 && len(w.foreign) == 0:
		return alone(w.own[0]), w.own[0].ID, nil
	case len(w.own) == 0:
		return analysis.Outcome{}, "", &fault.Input{Problem: "a short post is of runs that Assay measured", Fix: "leave out --short for a full report"}
	}
	return analysis.Outcome{}, "", &fault.Input{
		Problem: "a short post tells of one result, and these runs make several",
		Fix:     "name one whole experiment, one run, or one arm from each of two experiments",
	}
}

// shortTable keeps the rows that matter most, and says what it left out.
func shortTable(o analysis.Outcome, runs []run) (doc.Table, doc.Text) {
	var table doc.Table
	switch {
	case len(o.Comparisons) == 0:
		table = armTable(o, nil)
		if sections := RunSections(runs[0]); len(runs) == 1 && len(sections) > 0 && len(sections[0].Table.Rows) > 0 {
			table = sections[0].Table
		}
		table = withoutLimits(table)
		left := max(len(table.Rows)-shortRows, 0)
		if left > 0 { // the last row is the deepest level, or held-out work
			table.Rows = append(table.Rows[:shortRows-1], table.Rows[len(table.Rows)-1])
		}
		return table, omitted(left, nil)
	case len(o.Arms) > 2:
		lost := func(arm Arm) bool { return lostOrFailed(o, arm.ArmOutcome) }
		arms := rankedArms(o)
		kept, left := keepFirst(arms, shortRows-1, func(arm Arm) bool { return arm.Name == arms[0].Name }, lost)
		losers := lo.Map(lo.Filter(left, func(arm Arm, _ int) bool { return lost(arm) }), func(arm Arm, _ int) doc.Text { return code(arm.Name) })
		return rankingTable(o, kept), omitted(len(left), losers)
	}
	lost := func(c comparison) bool { return c.Verdict == analysis.Worse }
	kept, left := keepFirst(keyRows(o, o.Arms[1].Name), shortRows,
		func(c comparison) bool { return c.Metric == o.Headline && c.Workload == nil }, lost,
		func(c comparison) bool { return c.Verdict == analysis.Better })
	losses := lo.Map(lo.Filter(left, func(c comparison, _ int) bool { return lost(c) }), func(c comparison, _ int) doc.Text {
		return words("%s on %s", c.Metric.Spec().Noun, work(c))
	})
	return comparisonTable(kept, o.Arms[0].Name, o.Arms[1].Name), omitted(len(left), losses)
}

func lostOrFailed(o analysis.Outcome, arm analysis.ArmOutcome) bool {
	return arm.FailedLaunches > 0 || slices.ContainsFunc(o.Comparisons, func(c comparison) bool {
		return c.Candidate == arm.Name && c.Verdict == analysis.Worse
	})
}

// withoutLimits drops the column whose links need a full report.
func withoutLimits(table doc.Table) doc.Table {
	if at := slices.Index(table.Columns, doc.Column{Title: ownLimits}); at >= 0 {
		table.Columns = slices.Delete(table.Columns, at, at+1)
		for i := range table.Rows {
			table.Rows[i].Cells = slices.Delete(table.Rows[i].Cells, at, at+1)
		}
	}
	return table
}

// keepFirst keeps so many items in their order, choosing by each preference in turn.
func keepFirst[T any](items []T, most int, preferences ...func(T) bool) (kept, left []T) {
	chosen := map[int]bool{}
	for _, prefer := range append(preferences, func(T) bool { return true }) {
		for i, item := range items {
			if len(chosen) < most && prefer(item) {
				chosen[i] = true
			}
		}
	}
	return lo.FilterReject(items, func(_ T, i int) bool { return chosen[i] })
}

func omitted(rows int, losses []doc.Text) doc.Text {
	switch {
	case rows == 0:
		return nil
	case len(losses) == 0:
		return words(" Left out: %s.", format.Count(rows, "row"))
	}
	return slices.Concat(words(" Left out: %s, with losses in ", format.Count(rows, "row")), joined(", ", losses...), doc.Words("."))
}

func launchesOfEach(o analysis.Outcome) string {
	if len(o.Comparisons) > 0 && len(o.Arms) > 1 {
		return design(o.Comparisons[0], o.Arms[0], o.Arms[1])
	}
	if launches := o.Arms[0].Launches; launches > 1 {
		return format.Count(launches, "launch")
	}
	return ""
}

func machine(r run) string {
	names := []string{deviceNames(r)}
	if !r.Identity.Engine.Remote {
		names = append(names, r.Identity.Host.CPU, r.Identity.Host.OS)
	}
	return strings.Join(lo.Uniq(lo.Compact(names)), ", ")
}

// flagsOf gives what sets the arms apart or, of one arm, all its flags.
func flagsOf(o analysis.Outcome, runs []run) doc.Text {
	if len(o.Arms) == 1 {
		engine := runs[0].Identity.Engine
		if flags := format.CommandLine(engine.Env, engine.Args); flags != "" {
			return append(doc.Words("Flags: "), code(flags)...)
		}
		return doc.Words("Flags: none recorded")
	}
	all := lo.FlatMap(o.Arms, func(arm analysis.ArmOutcome, _ int) []analysis.Difference { return arm.Differences })
	var parts []doc.Text
	for _, alike := range lo.PartitionBy(all, func(d analysis.Difference) string { return d.Field }) {
		one := alike[0]
		one.Candidate = strings.Join(lo.Uniq(lo.Map(alike, func(d analysis.Difference, _ int) string { return lo.CoalesceOrEmpty(d.Candidate, "(none)") })), ", ")
		parts = append(parts, code(one.Field+": "+changed(one)))
	}
	if len(parts) == 0 {
		return doc.Words("Differs in nothing that was recorded")
	}
	return append(doc.Words("Differs in "), joined(", ", parts...)...)
}
