package app

import (
	"assay/backend/analysis/findings"
	"assay/backend/present"
)

func (c *cli) printResults(results findings.Results) error {
	if c.json {
		return c.printJSON(results)
	}
	c.show(present.Results(results, c.verbose)...)
	return nil
}
