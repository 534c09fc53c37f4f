package app

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/format"
)

func runCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "run RECIPE",
		Short: "Run a recipe and print its results",
		Long: `Run a recipe and print its results. Ctrl-C stops it and keeps what was measured.

Exits 1 if a run failed, a gate was violated or the experiment was cancelled.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := recipe.Load(args[0])
			if err != nil {
				return err
			}
			return c.withLab(func(history *store.Store, bench *lab.Lab) error {
				if err := c.announce(command.Context(), bench, plan); err != nil {
					return err
				}
				id, err := bench.Submit(plan)
				if err != nil {
					return err
				}
				return c.attend(command.Context(), history, bench, id)
			})
		},
	}
}

func resumeCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "resume ID",
		Short: "Run the launches that an interrupted or cancelled experiment still lacks",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withLab(func(history *store.Store, bench *lab.Lab) error {
				selection, err := history.Select(args[0])
				if err != nil {
					return err
				}
				id := selection.Experiments[0].ID
				if err := bench.Resume(id); err != nil {
					return err
				}
				return c.attend(command.Context(), history, bench, id)
			})
		},
	}
}

// announce shows the plan before anything starts.
func (c *cli) announce(ctx context.Context, bench *lab.Lab, plan record.Plan) error {
	preview, err := bench.Preview(ctx, plan)
	if err != nil {
		return err
	}
	writePlanHead(c.stderr, plan, preview)
	for _, arm := range preview.Arms {
		if arm.Tried != "" {
			c.notef("  %s", format.Plain(arm.Name+": "+arm.Tried))
		}
	}
	return nil
}

// attend follows an experiment to its end, and prints its results.
func (c *cli) attend(ctx context.Context, history *store.Store, bench *lab.Lab, id string) error {
	stop := c.showProgress(ctx, bench)
	err := bench.Attend(ctx, id)
	stop()
	if err != nil {
		return err
	}
	results, err := history.Results(id)
	if err != nil {
		return err
	}
	if err := c.printResults(results); err != nil {
		return err
	}
	if ctx.Err() != nil {
		c.notef("Cancelled. 'assay resume %s' carries on.", id)
		return errReported
	}
	if slices.ContainsFunc(results.Runs, analysis.Summary.Violated) {
		return errReported
	}
	return nil
}
