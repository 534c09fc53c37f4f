package service

import (
	"fmt"
	"slices"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
)

// Admit refuses a plan on which the gate could never fail.
func (g Gate) Admit(plan record.Plan) error {
	if len(g) == 0 || len(plan.Arms) > 1 && plan.Waves > 1 {
		return nil
	}
	return &fault.Input{
		File: plan.RecipePath, Problem: "a verdict takes two arms and at least two waves",
		Fix: "make the first arm a build that is known to be good, and the second the one under test",
	}
}

// Contests sets each candidate of each experiment beside its control alone, which is what a gate judges.
func Contests(results analysis.Results) []Compared {
	var contests []Compared
	for _, outcome := range results.Experiments {
		runs := slices.DeleteFunc(slices.Clone(results.Runs), func(run analysis.Summary) bool {
			return run.Experiment != outcome.ID
		})
		for i := 1; i < len(outcome.Arms); i++ {
			one := outcome
			one.Arms = []analysis.ArmOutcome{outcome.Arms[0], outcome.Arms[i]}
			contests = append(contests, Compared{Outcome: one, Runs: runs})
		}
	}
	return contests
}

// Untestable says why results cannot tell a bisection whether a commit is good; "" if they can.
// A crash is another fault than the slowdown that is looked for, so it is no evidence either way.
func Untestable(results analysis.Results) string {
	if i := slices.IndexFunc(results.Runs, analysis.Summary.Violated); i >= 0 {
		return fmt.Sprintf("run %s of %s failed, or broke a gate.", results.Runs[i].ID, results.Runs[i].Arm)
	}
	contests, unsettled := Contests(results), ""
	if len(contests) == 0 {
		return "nothing was compared."
	}
	for _, c := range contests {
		headline, found := c.headlineOf(c.Outcome.Arms[1].Name)
		switch {
		case c.Outcome.Withheld != "":
			unsettled = c.Outcome.Withheld
		case Gate{string(analysis.Worse)}.Regression(c) != "":
			return ""
		case !found || headline.Verdict == analysis.Inconclusive:
			unsettled = "the result is not settled. Allow more waves, or set margin_pct to half of the loss that you look for."
		}
	}
	return unsettled
}
