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
	cited := doc.Text{{Text: name, Link: anchorOf(o)}}
	w.add(weaknesses(runs), doc.Paragraph{Claim: name + ", outcome", Text: slices.Concat(
		doc.Text{{Text: strings.TrimSuffix(o.Sentence, "."), Style: doc.Bold}}, words(" ("), cited, words(": %s).", tally(runs, standing)))})
	if o.Withheld != "" && !strings.Contains(o.Sentence, o.Withheld) {
		w.add(doc.Paragraph{Claim: name + ", withheld", Text: doc.Words(o.Withheld)})
	}
	w.add(charts(Figures(o, runs))...)
	if len(o.Comparisons) == 0 {
		w.add(w.armTable(o, name))
	}
	comparisons := lo.GroupBy(o.Comparisons, func(c analysis.Comparison) string { return c.Candidate })
	for _, arm := range lo.Drop(o.Arms, 1) {
		w.candidate(o, arm, comparisons[arm.Name], name)
	}
}

func charts(figures []chart.Figure) []doc.Block {
	return lo.FilterMap(figures, func(f chart.Figure, _ int) (doc.Block, bool) { return doc.Chart(f.Inline()), !f.Empty() })
}

func (w *writer) statusOf(ids []string) doc.Text { return status(w.named(ids)...) }

// armTable gives the figures of arms that have no comparison, by workload.
func (w *writer) armTable(o analysis.Outcome, name string) doc.Table {
	table := doc.Table{Columns: columns("Arm", "Work", "#Decode", "#TTFT", "#Prefill (approx.)", "Runs", "Limits")}
	for _, arm := range o.Arms {
		add := func(work string, m analysis.Metrics, limits []analysis.Limit) {
			table.Rows = append(table.Rows, row(name+", "+arm.Name+", "+work, doc.Words(arm.Name), doc.Words(work),
				figure(m[analysis.Decode].Median, "tok/s", anchorOf(o)), figure(m[analysis.TTFT].Median, "ms", anchorOf(o)),
				figure(m[analysis.Prefill].Median, "tok/s", anchorOf(o)), w.statusOf(arm.Runs), chips(limits)))
		}
		add("all development", arm.Metrics, arm.Limits)
		if len(arm.HeldOut) > 0 {
			add("all held-out", arm.HeldOut, arm.Limits)
		}
		if len(arm.Workloads) > 1 && len(o.Arms) <= MaxArms {
			for _, workload := range arm.Workloads {
				add(workloadName(workload.Name, workload.HeldOut), workload.Metrics, workload.Limits)
			}
		}
	}
	return table
}

// candidate tables the lane's metric in full, the others by scope, and every loss wherever it is.
func (w *writer) candidate(o analysis.Outcome, arm analysis.ArmOutcome, all []analysis.Comparison, name string) {
	shown := lo.Filter(all, func(c analysis.Comparison, _ int) bool {
		return (c.Verdict == analysis.Worse || c.Metric == o.Headline || c.Workload == nil) &&
			(c.ControlValue != nil || c.CandidateValue != nil)
	})
	if len(shown) == 0 {
		return
	}
	name += ", " + arm.Name
	shown = slices.Concat(lo.PartitionBy(shown, func(c analysis.Comparison) analysis.Metric { return c.Metric })...)
	common := lo.Filter(shown[0].Limits, func(limit analysis.Limit, _ int) bool {
		return lo.EveryBy(shown, func(c analysis.Comparison) bool { return hasCode(c.Limits, limit.Code) })
	})
	var shared doc.Text
	if len(common) > 0 {
		shared = append(words(" Limits of every row: "), chips(common)...)
	}
	w.add(doc.Paragraph{Claim: name + ", design", Text: slices.Concat(
		doc.Text{{Text: arm.Name, Style: doc.Bold}},
		words(" (after) against %s (before): %s. %s", o.Arms[0].Name, design(shown[0], o.Arms[0], arm), lo.FromPtr(arm.Outputs).Text),
		shared)})

	table := doc.Table{Columns: columns("Metric", "Work", "#Before", "#After", "#Change", "#Interval", "Verdict", "Runs", "More limits")}
	for _, c := range shown {
		label, unit, _ := analysis.Explain(c.Metric)
		own := lo.Reject(c.Limits, func(limit analysis.Limit, _ int) bool { return hasCode(common, limit.Code) })
		table.Rows = append(table.Rows, row(fmt.Sprintf("%s, %s, %s", name, c.Metric, work(c)), doc.Words(label), doc.Words(work(c)),
			figure(c.ControlValue, unit, anchorOf(o)), figure(c.CandidateValue, unit, anchorOf(o)), change(c.ChangePct, anchorOf(o)),
			interval(c, anchorOf(o)), verdict(c.Verdict), w.statusOf(c.Runs), chips(own)))
	}
	w.add(table)
}

func hasCode(limits []analysis.Limit, code string) bool {
	return slices.ContainsFunc(limits, func(limit analysis.Limit) bool { return limit.Code == code })
}

func design(c analysis.Comparison, control, candidate analysis.ArmOutcome) string {
	if c.Paired {
		return format.Count(c.Pairs, "pair") + " of launches, interleaved"
	}
	return fmt.Sprintf("%s against %d, not interleaved", format.Count(candidate.Launches, "launch"), control.Launches)
}

func work(c analysis.Comparison) string {
	if c.Workload == nil {
		return "all " + string(c.Scope)
	}
	return workloadName(*c.Workload, c.Scope == analysis.HeldOut)
}

func interval(c analysis.Comparison, source string) doc.Text {
	if c.CILowPct == nil || c.CIHighPct == nil {
		return doc.Words("none")
	}
	return slices.Concat(change(c.CILowPct, source), words(" to "), change(c.CIHighPct, source), words(" at %.4g%%", 100*c.Confidence))
}

func verdict(v analysis.Verdict) doc.Text {
	return doc.Text{{Text: string(v), Style: map[analysis.Verdict]doc.Style{analysis.Better: doc.Gain, analysis.Worse: doc.Loss}[v]}}
}
