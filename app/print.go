package app

import (
	"assay/backend/analysis"
	"assay/backend/present"
)

func (c *cli) printResults(results analysis.Results) error {
	if c.json {
		return c.printJSON(results)
	}
	c.show(present.Terminal(results, c.verbose)...)
	return nil
}

func (c *cli) printCandidate(outcome analysis.Outcome, arm analysis.ArmOutcome) {
	c.printf("")
	c.show(present.Candidate(outcome, arm, c.verbose)...)
}

func (c *cli) printLimits(limits []analysis.Limit) { c.show(present.LimitList(limits)) }
