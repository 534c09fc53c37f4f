package app

import (
	"context"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/service"
	"assay/internal/fault"
)

func trendCommand(c *cli) *cobra.Command {
	var pair []string
	command := &cobra.Command{
		Use:   "trend [NAME]",
		Short: "Follow a recipe's figure across engine builds, drivers and kernels",
		Long: `Follow a recipe's figure across engine builds, drivers and kernels, and say what
changed at each step. NAME is a recipe's name, or a part of it. Without one, list
the recipes.

The two sides of a step were measured at different times. --pair launches its two
builds in turns, which settles whether the build made the difference.`,
		Example: "  assay trend nightly\n  assay trend --pair r-3f9a,r-c21b",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				if len(pair) > 0 {
					return c.pairBuilds(command.Context(), s, pair)
				}
				return c.printTrends(command.Context(), s, append(args, "")[0])
			})
		},
	}
	command.Flags().StringSliceVar(&pair, "pair", nil, "run the paired comparison of the builds of two `runs`: BEFORE,AFTER")
	return command
}

func (c *cli) printTrends(ctx context.Context, s *service.Service, name string) error {
	trends, err := s.Trends(name)
	switch {
	case err != nil:
		return err
	case c.json:
		return c.printJSON(map[string][]analysis.Trend{"trends": trends})
	case len(trends) == 0:
		c.printf("Nothing to follow yet. Run a recipe now, and again after each update.")
	case name == "" && len(trends) > 1:
		c.show(present.TrendList(trends))
		c.printf("\nThe steps of one: assay trend NAME")
	default:
		for i, trend := range trends {
			if i > 0 {
				c.printf("")
			}
			c.show(present.TrendAnswer(trend, c.verbose, func(point int) string { return offerPair(s.PairAt(ctx, trend, point)) })...)
		}
	}
	return nil
}

func offerPair(pair *service.BuildPair) string {
	switch {
	case pair == nil:
		return ""
	case pair.Obstacle != "":
		return "No paired comparison: " + pair.Obstacle + "."
	}
	return "To settle it: assay trend --pair " + pair.Before + "," + pair.After
}

func (c *cli) pairBuilds(ctx context.Context, s *service.Service, runs []string) error {
	if len(runs) != 2 {
		return &fault.Input{Problem: "--pair takes two runs", Fix: "write BEFORE,AFTER as 'assay trend NAME' prints them"}
	}
	plan, err := s.PairPlan(ctx, runs[0], runs[1])
	if err != nil {
		return err
	}
	ids, err := c.submit(ctx, s, plan)
	if err != nil {
		return err
	}
	return c.attend(ctx, s, ids...)
}
