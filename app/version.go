package app

import (
	"github.com/spf13/cobra"

	"assay/internal/version"
)

func versionCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if c.json {
				return c.printJSON(map[string]string{"version": version.String()})
			}
			c.printf("assay %s", version.String())
			return nil
		},
	}
}
