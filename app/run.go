package app

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service"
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
			return c.withService(func(s *service.Service) error {
				if err := c.announce(command.Context(), s, plan); err != nil {
					return err
				}
				id, err := s.Submit(plan)
				if err != nil {
					return err
				}
				return c.attend(command.Context(), s, id)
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
			return c.withService(func(s *service.Service) error {
				id, err := s.Resume(args[0])
				if err != nil {
					return err
				}
				return c.attend(command.Context(), s, id)
			})
		},
	}
}

// announce shows the plan before anything starts.
func (c *cli) announce(ctx context.Context, s *service.Service, plan record.Plan) error {
	preview, err := s.Preview(ctx, plan)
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
func (c *cli) attend(ctx context.Context, s *service.Service, id string) error {
	results, err := c.follow(ctx, s, id)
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
	return failUnless(!slices.ContainsFunc(results.Runs, analysis.Summary.Violated))
}

// follow shows an experiment's progress until it ends.
func (c *cli) follow(ctx context.Context, s *service.Service, id string) (analysis.Results, error) {
	defer c.showProgress(ctx, s)()
	return s.Attend(ctx, id)
}
