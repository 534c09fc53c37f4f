package app

import (
	"strings"

	"github.com/spf13/cobra"

	"assay/backend/store"
	"assay/internal/format"
)

func deleteCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID...",
		Short: "Take runs out of history; they can be restored for 30 days",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withStore(func(history *store.Store) error {
				selection, err := history.Select(ids...)
				if err != nil {
					return err
				}
				if err := history.Delete(selection.RunIDs); err != nil {
					return err
				}
				if c.json {
					return c.printJSON(map[string]any{"deleted": selection.RunIDs})
				}
				c.say("Deleted %s. To undo: assay restore %s", format.Count(len(selection.RunIDs), "run"), strings.Join(selection.RunIDs, " "))
				return nil
			})
		},
	}
}

func restoreCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "restore RUN...",
		Short: "Bring deleted runs back, by their whole IDs",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withStore(func(history *store.Store) error {
				if err := history.Restore(ids); err != nil {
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
