package history

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
)

// Gate is a regression gate: the words of --fail-on. An empty one passes everything.
type Gate []string

// gateActions gives the decision that each word fails on.
var gateActions = map[string]findings.Action{
	string(findings.Worse): findings.Drop, string(findings.Inconclusive): findings.Open,
	string(findings.Drop): findings.Drop, string(findings.Open): findings.Open,
}

// Check says whether the gate names only what it can fail on.
func (g Gate) Check() error {
	if odd := lo.Without(g, lo.Keys(gateActions)...); len(odd) > 0 {
		return &fault.Input{
			Problem: fmt.Sprintf("--fail-on does not know %q", odd[0]),
			Fix:     "give worse, inconclusive, or worse,inconclusive",
		}
	}
	return nil
}

// Admit refuses a plan on which the gate could never pass.
func (g Gate) Admit(plan record.Plan) error {
	if len(g) == 0 || len(plan.Arms) > 1 && plan.Waves > 1 {
		return nil
	}
	return &fault.Input{
		File: plan.RecipePath, Problem: "a verdict takes two arms and at least two waves",
		Fix: "make the first arm a build that is known to be good, and the second the one under test",
	}
}

// Failures says why each decision that does not pass the gate fails it.
// One in which no loss could have shown fails too, or the gate would guard nothing.
func (g Gate) Failures(decisions []findings.Decision) []string {
	var failures []string
	for _, d := range decisions {
		switch {
		case slices.ContainsFunc(g, func(word string) bool { return gateActions[word] == d.Action }):
			failures = append(failures, d.Sentence)
		case len(g) > 0 && !d.Judged:
			failures = append(failures, "no deciding figure has a verdict. "+d.Sentence)
		}
	}
	return failures
}

// Unsettled says why decisions cannot tell a bisection whether a commit is good; "" if they can.
// A crash is another fault than the one that is looked for, so it is no evidence either way.
func Unsettled(decisions []findings.Decision) string {
	if len(decisions) == 0 {
		return "nothing was compared."
	}
	unsettled := ""
	for _, d := range decisions {
		switch {
		case d.Has(findings.ReasonFailures) || d.Action == findings.Open && !d.Has(findings.ReasonInconclusive):
			unsettled = d.Sentence
		case d.Action == findings.Drop:
			return ""
		case d.Action == findings.Open:
			unsettled = "the result is not settled. Allow more waves, or set margin_pct to half of the loss that you look for."
		}
	}
	return unsettled
}
