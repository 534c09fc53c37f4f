package app

import (
	"github.com/spf13/cobra"

	"assay/backend/analysis/series"
	"assay/backend/present"
	"assay/backend/service"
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
				var trials []series.LedgerEntry
				if len(words) == 0 && !c.verbose {
					entries, trials = present.SplitTrials(entries)
				}
				c.show(present.LedgerAnswer(entries, trials)...)
				return nil
			})
		},
	}
}
