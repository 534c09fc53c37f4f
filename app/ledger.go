package app

import (
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/service"
	"assay/internal/format"
)

func ledgerCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "ledger [WORD...]",
		Short: "Show each record beside its repeats, and what it superseded",
		Long: `Show the record for each lane, suite, model file, kind and number of devices,
token cap, sampling and load. Words keep the entries that mention them all.`,
		RunE: func(_ *cobra.Command, words []string) error {
			return c.withService(func(s *service.Service) error {
				entries, _, err := s.Ledger(words...)
				if err != nil {
					return err
				}
				if c.json {
					return c.printJSON(map[string]any{"ledger": entries})
				}
				if len(entries) == 0 && len(words) > 0 {
					c.printf("No entry of the ledger mentions that.")
				} else if len(entries) == 0 {
					c.printf("The ledger is empty. 'assay run RECIPE' measures something.")
				}
				for _, entry := range entries {
					c.printLedgerEntry(entry)
				}
				return nil
			})
		},
	}
}

func ledgerScope(entry analysis.LedgerEntry) string {
	return string(entry.Lane) + ", suite " + entry.Suite + ", " + entry.Settings
}

func (c *cli) printLedgerEntry(entry analysis.LedgerEntry) {
	c.say("%s\n%s; %s", format.Line(entry.Title), format.Line(ledgerScope(entry)), format.Count(entry.Runs, "run"))
	if entry.Record == nil {
		c.paragraph("  No record. ", entry.NoRecord)
	} else {
		_, unit, _ := analysis.Explain(entry.Metric)
		repeats := "It has not been repeated."
		if spread := entry.Repeats; spread.N > 1 {
			repeats = "The best of many is a lucky one: the " + format.Count(spread.N, "run") + " of this configuration have a median of " +
				format.Number(&spread.Median) + ", from " + format.Number(&spread.Min) + " to " + format.Number(&spread.Max) + "."
		}
		c.paragraph("  Record: ", format.Number(entry.Record.Value)+" "+unit+". "+repeats)
	}
	c.printLedgerRuns(entry)
	c.printLimits(lo.FromPtr(entry.Record).Limits)
	c.printf("")
}

func (c *cli) printLedgerRuns(entry analysis.LedgerEntry) {
	if entry.Record == nil && len(entry.Negative)+len(entry.Retracted) == 0 {
		return
	}
	table := c.table("ROLE", "RUN", "DATE", "RECIPE", "ARM", strings.ToUpper(metricTitle(entry.Metric)), "STATUS", "LIMITS", "NOTE")
	rows := func(role string, runs ...analysis.LedgerRun) {
		for _, run := range runs {
			notes := []string{run.Curation.Retracted, run.Curation.Negative, run.Curation.Note}
			if run.Origin != nil {
				notes = append(notes, "from "+run.Origin.File)
			}
			table.row(role, run.ID, run.Started.Local().Format("2006-01-02"), clip(run.Name, 30), clip(run.Arm, 30),
				format.Number(run.Value), string(run.Status), codes(run.Limits), strings.Join(lo.Compact(notes), "; "))
		}
	}
	if entry.Record != nil {
		rows("record", *entry.Record)
	}
	rows("supports", entry.Support...)
	rows("superseded", entry.Superseded...)
	rows("control", entry.Controls...)
	rows("negative", entry.Negative...)
	rows("retracted", entry.Retracted...)
	table.flush()
}
