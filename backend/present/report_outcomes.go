package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

func (w *writer) results() {
	if len(w.outcomes) == 0 {
		return
	}
	heading := doc.Heading{Level: 2, Text: "Results"}
	if slices.ContainsFunc(w.outcomes, func(o analysis.Outcome) bool { return len(o.Comparisons) > 0 }) {
		heading.Text = "Before and after"
	}
	alone := len(w.outcomes) == 1
	if alone {
		heading.Anchor = anchorOf(w.outcomes[0])
	}
	w.add(heading)
	for _, outcome := range w.outcomes {
		if !alone {
			w.add(doc.Heading{Level: 3, Text: outcome.Name, Anchor: anchorOf(outcome)})
		}
		w.outcome(outcome)
	}
}

// anchorOf is the anchor of an outcome. Runs chosen from history are cited by all their IDs.
func anchorOf(o analysis.Outcome) string {
	if o.ID != "" {
		return o.ID
	}
	sides := lo.Map(o.Arms, func(arm analysis.ArmOutcome, i int) string {
		return []string{"a=", "b="}[min(i, 1)] + strings.Join(arm.Runs, ",")
	})
	return "compare?" + strings.Join(sides, "&")
}

func (w *writer) outcome(o analysis.Outcome) {
	runs, name := w.runsOf(o), cmp.Or(o.ID, "chosen runs")
	if question := w.experiment(o.ID).Plan.Question; question != "" {
		w.say(question)
	}
	for _, arm := range o.Arms {
		for _, d := range lo.Filter(arm.Differences, func(d analysis.Difference, _ int) bool { return d.Major }) {
			w.add(doc.Paragraph{Claim: name + ", " + arm.Name + ", " + d.Field, Text: doc.Text{
				{Text: fmt.Sprintf("The %s differs:", d.Field), Style: doc.Loss},
				{Text: fmt.Sprintf(" %s in the control, %s in %s.", d.Control, d.Candidate, arm.Name)},
			}})
		}
	}
	origin := doc.Text{{Text: name, Link: anchorOf(o)}}
	w.add(admissions(o, runs), doc.Paragraph{Claim: name + ", outcome", Text: slices.Concat(
		doc.Text{{Text: strings.TrimSuffix(o.Sentence, "."), Style: doc.Bold}}, words(" ("), origin, words(": %s).", tally(runs, standing)))})
	if o.Withheld != "" && !strings.Contains(o.Sentence, o.Withheld) {
		w.add(doc.Paragraph{Claim: name + ", withheld", Text: doc.Words(o.Withheld)})
	}
	w.add(doc.Paragraph{Claim: name + ", facts", Text: doc.Words(Facts(runs...))})
	w.add(charts(Figures(o, runs))...)
	if len(o.Comparisons) == 0 {
		w.add(armTable(o, func(arm analysis.ArmOutcome, table doc.Table) doc.Table {
			return w.vouched(cited(table, name+", "+arm.Name, anchorOf(o)), w.named(arm.Runs), arm.Limits)
		}))
	}
	for _, section := range OutcomeSections(o, runs) {
		w.add(doc.Paragraph{Text: slices.Concat(bold(section.Title+"."), doc.Words(" "+section.About))}, weaknesses(runs))
		w.add(cited(section.Table, name+", "+section.Title, anchorOf(o)))
		w.add(charts(section.Figures)...)
	}
	for _, arm := range lo.Drop(o.Arms, 1) {
		w.candidate(o, arm, name+", "+arm.Name)
	}
}

// vouched ends each row with the standing of its runs, and with their special limits.
func (w *writer) vouched(table doc.Table, runs []run, limits []analysis.Limit) doc.Table {
	table = beside(table, -1, "Status", status(runs...))
	if special := chips(limits); special != nil {
		table = beside(table, -1, "Limits", special)
	}
	return table
}

func (w *writer) candidate(o analysis.Outcome, arm analysis.ArmOutcome, claim string) {
	rows := fullRows(o, arm.Name)
	if len(rows) == 0 {
		return
	}
	common := lo.Filter(rows[0].Limits, func(limit analysis.Limit, _ int) bool {
		return lo.EveryBy(rows, func(c comparison) bool { return hasCode(c.Limits, limit.Code) })
	})
	text := append(bold(arm.Name),
		words(" (after) against %s (before): %s. %s", o.Arms[0].Name, design(rows[0], o.Arms[0], arm), lo.FromPtr(arm.Outputs).Text)...)
	if shared := chips(common); shared != nil {
		text = slices.Concat(text, doc.Words(" Limits of every row: "), shared)
	}
	table := comparisonTable(rows, "Before", "After", confidenceColumn,
		textColumn("Runs", func(c comparison) doc.Text { return status(w.named(c.Runs)...) }),
		textColumn("More limits", func(c comparison) doc.Text {
			return chips(lo.Reject(c.Limits, func(limit analysis.Limit, _ int) bool { return hasCode(common, limit.Code) }))
		}))
	w.add(doc.Paragraph{Claim: claim + ", design", Text: text}, cited(table, claim, anchorOf(o)))
}

func charts(figures []chart.Figure) []doc.Block {
	return lo.FilterMap(figures, func(f chart.Figure, _ int) (doc.Block, bool) { return doc.Chart(f.Inline()), !f.Empty() })
}

func design(c analysis.Comparison, control, candidate analysis.ArmOutcome) string {
	if c.Paired {
		return format.Count(c.Pairs, "pair") + " of launches, interleaved"
	}
	return fmt.Sprintf("%s against %d, not interleaved", format.Count(candidate.Launches, "launch"), control.Launches)
}
