package app

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"assay/backend/bundle"
	"assay/backend/service/sharing"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/userfile"
)

func verifyCommand(c *cli) *cobra.Command {
	var page string
	command := &cobra.Command{
		Use:   "verify BUNDLE [--page FILE]",
		Short: "Check a bundle's hashes, and recompute its numbers from the raw events",
		Long: `Check a bundle's hashes, and recompute every number and verdict from its raw
events. Nothing in the bundle is run, and history is not touched.

A page that another build drew cannot be checked. --page draws it again.

Exits 1 if the bundle does not verify, and 2 if it cannot be read.`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := userfile.Open(args[0], bundle.MaxBytes)
			if err != nil {
				return err
			}
			defer file.Close()
			b, err := bundle.Read(args[0], file, file.Size)
			if err != nil {
				return err
			}
			return c.verify(b, args[0], page)
		},
	}
	command.Flags().StringVar(&page, "page", "", "draw the bundle's page again from its raw events, into this HTML file")
	return command
}

func (c *cli) verify(b *bundle.Bundle, path, page string) error {
	if page != "" {
		if err := c.drawPage(b, path, page); err != nil {
			return err
		}
		c.notef("Wrote %s: the page, drawn again from the raw events.", page)
	}
	err := c.printVerification(b.Verification)
	if page == "" && !c.json && !b.Verification.PageChecked && len(b.Set.Runs) > 0 {
		c.printf("\nFor a page that follows from the data: %s", format.Command("assay", "verify", path, "--page", "page.html"))
	}
	return err
}

func (c *cli) drawPage(b *bundle.Bundle, from, to string) error {
	if extension := strings.ToLower(filepath.Ext(to)); extension != ".html" && extension != ".htm" || from == to {
		return &fault.Input{File: to, Problem: "the page is an HTML file of its own", Fix: "give a name that ends in .html"}
	}
	return sharing.SaveOutput(c.home, to, b.DrawPage)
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
