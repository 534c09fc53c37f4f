package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/internal/doc"
)

func (w *writer) results() {
	if len(w.outcomes) == 0 {
		return
	}
	heading := doc.Heading{Level: 2, Text: "Results"}
	if slices.ContainsFunc(w.outcomes, func(o findings.Outcome) bool { return len(o.Comparisons) > 0 }) {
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
func anchorOf(o findings.Outcome) string {
	if o.ID != "" {
		return o.ID
	}
	sides := lo.Map(o.Arms, func(arm findings.ArmOutcome, i int) string {
		return []string{"a=", "b="}[min(i, 1)] + strings.Join(arm.Runs, ",")
	})
	return "compare?" + strings.Join(sides, "&")
}

func (w *writer) result(o findings.Outcome) Result {
	return Result{Outcome: o, Runs: w.runsOf(o), Experiment: new(w.experiment(o.ID))}
}

// outcome adds the result's own findings, each with its source.
func (w *writer) outcome(o findings.Outcome) {
	result, name := w.result(o), cmp.Or(o.ID, "chosen runs")
	w.say(result.Experiment.Plan.Question)
	w.add(doc.Map(doc.Filled(result.findings()...), func(block doc.Block) doc.Block {
		switch b := block.(type) {
		case doc.Table:
			return cited(b, name, anchorOf(o))
		case doc.Paragraph:
			if b.Headline {
				b.Name, b.Text = name+", outcome", bold(strings.TrimSuffix(b.Text.String(), "."))
				b.Text = slices.Concat(b.Text, words(" ("), linked(name, anchorOf(o)), words(")."))
				design := dotted(launchesOfEach(o), tally(result.Runs, standing))
				return doc.Group{b, doc.Paragraph{Name: name + ", design", Text: muted(design)}}
			}
		}
		return block
	})...)
}
