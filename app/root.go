package app

import (
	"errors"

	"github.com/spf13/cobra"

	"assay/internal/version"
)

// errNoWindow says that the pages must go to a browser. Its wrapper says why.
var errNoWindow = errors.New("no window")

func rootCommand(c *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Measure local LLM inference, and say what each number does not establish",
		Long: `Assay measures local LLM inference, and says what each number does not establish.

Without a command it opens its window. Where there is no display, or this build
has no window, it serves the same pages to a browser and prints their address.`,
		Version: version.String(),
		RunE: func(command *cobra.Command, _ []string) error {
			err := c.showWindow(command.Context())
			if !errors.Is(err, errNoWindow) {
				return err
			}
			c.notef("Serving to a browser (%v).", err)
			return c.serve(command.Context(), "")
		},
	}
	root.SetVersionTemplate("assay {{.Version}}\n")
	return root
}
