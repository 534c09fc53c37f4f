package app

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/backend/tune"
)

func bestCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "best [MODEL]",
		Short: "Print the command to serve each tuned model with",
		Long: `Print what each model's tuning chose, with its evidence and date, and whether the
engine, a driver or the model's file has changed since.
MODEL is a file, or a part of a name. Exits 1 if it has no tuning.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				answers, err := s.Best(command.Context(), lo.FirstOrEmpty(args))
				switch {
				case err != nil:
					return err
				case c.json:
					err = c.printJSON(map[string]any{"best": answers})
				case len(answers) == 0:
					c.printf("No finished tuning was found. 'assay tune MODEL --ctx max' makes one.")
				default:
					c.show(tune.BestBlocks(answers)...)
				}
				return lo.CoalesceOrEmpty(err, failUnless(len(args) == 0 || len(answers) > 0))
			})
		},
	}
}
