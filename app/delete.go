package app

import (
	"strings"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/internal/format"
)

func deleteCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID...",
		Short: "Take runs out of history; they can be restored for 30 days",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withService(func(s *service.Service) error {
				deleted, err := s.Delete(ids...)
				if err != nil {
					return err
				}
				if c.json {
					return c.printJSON(map[string]any{"deleted": deleted})
				}
				c.say("Deleted %s. To undo: assay restore %s", format.Count(len(deleted), "run"), strings.Join(deleted, " "))
				return nil
			})
		},
	}
}

func restoreCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "restore ID...",
		Short: "Bring deleted runs or experiments back; 'history --deleted' lists them",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withService(func(s *service.Service) error {
				ids, err := s.Restore(ids...)
				if err != nil {
					return err
				}
				if c.json {
					return c.printJSON(map[string]any{"restored": ids})
				}
				c.say("Restored %s.", format.Count(len(ids), "run"))
				return nil
			})
		},
	}
}
