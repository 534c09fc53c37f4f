package app

import (
	"github.com/spf13/cobra"

	"assay/backend/bundle"
	"assay/internal/format"
)

func verifyCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "verify BUNDLE",
		Short: "Check a bundle's hashes, and recompute its numbers from the raw events",
		Long: `Check a bundle's hashes, and recompute every number and verdict from its raw
events. Nothing in the bundle is run, and history is not touched.

Exits 1 if the bundle does not verify, and 2 if it cannot be read.`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			b, err := bundle.Open(args[0])
			if err != nil {
				return err
			}
			return c.printVerification(b.Verification)
		},
	}
}

// printVerification returns errReported for a bundle that does not verify.
func (c *cli) printVerification(v bundle.Verification) error {
	if !c.json {
		c.describeVerification(v)
	} else if err := c.printJSON(v); err != nil {
		return err
	}
	return failUnless(v.OK)
}

func (c *cli) describeVerification(v bundle.Verification) {
	c.paragraph("", v.File+": "+v.Summary)
	c.printFindings("Changed after the export:", v.Mismatches)
	c.printFindings("Different under this version's formulas:", v.FormulaChanges)
	if v.More > 0 {
		c.printf("  and %d more", v.More)
	}
	if len(v.Unchecked) > 0 {
		c.printf("\nNot checked:")
	}
	for _, text := range v.Unchecked {
		c.paragraph("  ", text)
	}
	c.printf("")
	c.paragraph("", v.Proves)
}

func (c *cli) printFindings(title string, findings []bundle.Finding) {
	if len(findings) > 0 {
		c.printf("\n%s", title)
	}
	for _, finding := range findings {
		c.printf("  %s", format.Line(finding.String()))
	}
}
