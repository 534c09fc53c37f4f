package app

import (
	"github.com/spf13/cobra"

	"assay/backend/service"
)

func proveCommand(c *cli) *cobra.Command {
	return c.detachable(&cobra.Command{
		Use:   "prove ID",
		Short: "Replay a conversation with and without the fix for its wait",
		Long: `Replay the conversations of an experiment or a recording in pairs of launches: as they
were, and with the fix for their largest loss. That is the changing text held still,
or the engine's flag that would help.`,
		Example: "  assay prove last",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				plan, err := s.ProofPlan(args[0])
				if err != nil {
					return err
				}
				ids, err := c.submit(command.Context(), s, plan)
				if err != nil {
					return err
				}
				return c.attend(command.Context(), s, ids...)
			})
		},
	})
}
