package app

import (
	_ "embed"
	"io"

	"github.com/spf13/cobra"
)

//go:embed skill.md
var skill string

func skillCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "skill",
		Short:   "Print the instructions for a coding agent that works on an engine",
		Example: "  assay skill > SKILL.md",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if c.json {
				return c.printJSON(map[string]string{"skill": skill})
			}
			_, err := io.WriteString(c.stdout, skill)
			return err
		},
	}
}
