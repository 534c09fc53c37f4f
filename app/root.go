package app

import "github.com/spf13/cobra"

func rootCommand(*cli) *cobra.Command {
	return &cobra.Command{Use: "assay", Short: "Measure local LLM inference, and say what each number does not establish"}
}
