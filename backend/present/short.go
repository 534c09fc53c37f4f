package present

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/internal/doc"
	"assay/internal/fault"
	"assay/internal/format"
)

// shortRows is what 15 lines of Markdown leave for the table and the line on the answers.
const shortRows = 6

// Short tells one experiment, comparison or run in at most 15 lines of
// Markdown, for a pull request or a forum. Its figures pass the post check.
func Short(set findings.Set, results findings.Results) (doc.Document, error) {
	w := newWriter(set, results)
	o, source, err := w.subject()
	if err != nil {
		return doc.Document{}, err
	}
	result := w.result(o)
	runs := result.Runs
	about := doc.List{paragraph(doc.Words(dotted(each(runs, machine), Setup(runs...)))), paragraph(result.commands())}
	rows := shortRows
	if answers := result.shortAnswers(); answers != "" {
		about, rows = append(about, paragraph(doc.Words(answers))), rows-1
	}
	table, leftOut := result.shortTable(rows)
	if marks := weaknesses(runs); len(marks) > 0 {
		table = beside(table, -1, "Runs", bad(true, strings.Join(marks, ", ")))
	}
	var admitted doc.Text
	if marks := admissions(o, runs); len(marks) > 0 {
		admitted = words(" (%s)", strings.Join(marks, ", "))
	}
	// A reader of the post has no legend, so each limit is given in full.
	limits := []string{"Limits: " + dotted(Facts(runs...), launchesOfEach(o)) + "."}
	for _, limit := range Special(OutcomeLimits(o)) {
		limits = append(limits, limit.Text)
	}
	citation := "Assay"
	if o.ID != "" {
		citation += " " + source
	}
	// One sentence, so that an admission at its end covers all of it.
	sentence := strings.NewReplacer(". Its ", "; its ", ". ", "; ").Replace(strings.TrimSuffix(o.Sentence, "."))
	return doc.Document{Blocks: []doc.Block{
		paragraph(bold(sentence), admitted, doc.Words(" ("), doc.Text{{Text: citation, Link: source}}, doc.Words(").")),
		about, table,
		paragraph(doc.Words(strings.Join(limits, " ")), leftOut),
	}}, nil
}

// subject is the one outcome that the runs come to, and its anchor.
func (w *writer) subject() (findings.Outcome, string, error) {
	switch {
	case len(w.outcomes) == 1 && len(w.foreign) == 0:
		return w.outcomes[0], anchorOf(w.outcomes[0]), nil
	case len(w.own) == 1 && len(w.foreign) == 0:
		return alone(w.own[0]), w.own[0].ID, nil
	case len(w.own) == 0:
		return findings.Outcome{}, "", &fault.Input{Problem: "a short post is of runs that Assay measured",
			Fix: "leave out --short for a full report"}
	}
	return findings.Outcome{}, "", &fault.Input{
		Problem: "a short post tells of one result, and these runs make several",
		Fix:     "name one whole experiment, one run, or one arm from each of two experiments",
	}
}

// shortTable keeps the rows that matter most, and says what it left out.
func (r Result) shortTable(most int) (doc.Table, doc.Text) {
	var table doc.Table
	var left doc.Text
	switch {
	case len(r.Comparisons) == 0:
		table = r.figureTable()
		if sections := RunSections(r.Runs[0]); len(r.Runs) == 1 && len(sections) > 0 && len(sections[0].Table.Rows) > 0 {
			table = sections[0].Table
		}
		if extra := len(table.Rows) - most; extra > 0 { // the last row is the deepest level, or held-out work
			table.Rows, left = append(table.Rows[:most-1], table.Rows[len(table.Rows)-1]), omitted(extra, nil)
		}
	case len(r.Arms) > 2:
		arms := r.candidates()
		dropped := func(arm Arm) bool { return r.Decision(arm.Name).Action == findings.Drop }
		kept, rest := keepFirst(arms, most-1, func(arm Arm) bool { return arm.Name == arms[0].Name }, dropped)
		losers := lo.FilterMap(rest, func(arm Arm, _ int) (doc.Text, bool) { return code(arm.Name), dropped(arm) })
		table, left = r.rankingTable(kept), omitted(len(rest), losers)
	default:
		arm := r.candidates()[0]
		all := r.comparisonsOf(arm.Name)
		rate := importanceAmong(all)
		kept, rest := keepFirst(lo.Filter(all, func(c comparison, _ int) bool { return rate(c) == essential }), most,
			func(c comparison) bool {
				return c.Role != "" && c.Workload == nil
			}, hasVerdict(findings.Worse), hasVerdict(findings.Better))
		losses := lo.FilterMap(rest, func(c comparison, _ int) (doc.Text, bool) {
			return words("%s on %s", c.Metric.Spec().Noun, work(c)), c.Verdict == findings.Worse
		})
		table, left = r.comparisonTable(arm, kept, false), omitted(len(rest), losses)
	}
	// The links of limits need a full report.
	return table.Brief().Keep(func(_ int, c doc.Column) bool { return c.Title != ownLimitsTitle }), left
}

// shortAnswers says what was measured of the answers: how far each arm diverges, and the verdict on its text.
func (r Result) shortAnswers() string {
	const most = 4
	var parts []string
	scores := lo.KeyBy(findings.Choices(r.Outcome, r.Runs), func(c findings.Choice) string { return c.Arm })
	for _, arm := range slices.Concat(r.candidates(), r.arms()[:1]) {
		var found []string
		if choice := scores[arm.Name]; choice.Fidelity.KLDMean != nil && !choice.IsReference {
			found = append(found, "a mean KLD of "+meanDivergence(choice.Fidelity)+" from "+choice.Fidelity.Reference)
		}
		found = append(found, shortParity(arm.Parity)...)
		if len(found) > 0 {
			parts = append(parts, arm.Name+" has "+strings.Join(found, ", and "))
		}
	}
	switch {
	case len(parts) > most:
		parts = append(parts[:most], fmt.Sprintf("likewise %d more", len(parts)-most))
	case len(parts) == 0:
		return ""
	}
	return "Answers: " + strings.Join(parts, "; ")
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
	return slices.Concat(words(" Left out: %s, with losses in ", format.Count(rows, "row")), doc.Join(", ", losses...),
		doc.Words("."))
}

func machine(r run) string {
	names := []string{deviceNames(r)}
	if !r.Identity.Engine.Remote {
		names = append(names, r.Identity.Host.CPU, r.Identity.Host.OS)
	}
	return strings.Join(lo.Uniq(lo.Compact(names)), ", ")
}

// commands gives the control's command, which holds the shared flags, and then what sets the other arms apart.
func (r Result) commands() doc.Text {
	control := r.arms()[0]
	command := commandOf(lo.FirstOr(r.runsOf(control), r.Runs[0]))
	if len(r.Arms) == 1 {
		return append(doc.Words("Command: "), command...)
	}
	return slices.Concat(words("Command of %s: ", control.Name), command, doc.Words(". "), differingSettings(r.Outcome))
}

// commandOf leaves out the port and the paths of program and model, which are this machine's.
func commandOf(r run) doc.Text {
	engine := r.Identity.Engine
	arguments := engine.Args
	if engine.Binary.Path != "" {
		arguments = append([]string{filepath.Base(engine.Binary.Path)}, arguments...)
	}
	if line := format.CommandLine(engine.Env, arguments); line != "" {
		return code(line)
	}
	return doc.Words("not recorded")
}

func differingSettings(o findings.Outcome) doc.Text {
	all := lo.FlatMap(o.Arms, func(arm findings.ArmOutcome, _ int) []findings.Difference { return arm.Differences })
	var merged []findings.Difference
	for _, alike := range lo.PartitionBy(all, func(d findings.Difference) string { return d.Field }) {
		one := alike[0]
		one.Candidate = strings.Join(lo.Uniq(lo.Map(alike, func(d findings.Difference, _ int) string {
			return lo.CoalesceOrEmpty(d.Candidate, "(none)")
		})), ", ")
		merged = append(merged, one)
	}
	parts := lo.Map(changes(merged), func(change string, _ int) doc.Text { return code(change) })
	if len(parts) == 0 {
		return doc.Words("The arms differ in nothing that was recorded")
	}
	return append(doc.Words("The arms differ in "), doc.Join(", ", parts...)...)
}

func changed(d findings.Difference) string {
	return cmp.Or(d.Control, "(none)") + " → " + cmp.Or(d.Candidate, "(none)")
}
