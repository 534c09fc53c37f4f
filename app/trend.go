package app

import (
	"context"

	"github.com/spf13/cobra"

	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/fault"
)

func trendCommand(c *cli) *cobra.Command {
	var pair []string
	var settle string
	command := &cobra.Command{
		Use:   "trend [NAME]",
		Short: "Follow a recipe's figure across engine builds, drivers and kernels",
		Long: `Follow a recipe's figure across engine builds, drivers and kernels, and say what
changed at each step. NAME is a recipe's name, or a part of it. Without one, list
the recipes.

The two sides of a step were measured at different times. --pair launches its two
builds in turns, which settles whether the build made the difference.

It also lists the gains that 'assay try --accept' has accepted, for the kept build NAME or for all.`,
		Example: "  assay trend nightly\n  assay trend --pair r-3f9a,r-c21b",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				if len(pair) > 0 {
					return c.pairBuilds(command.Context(), s, pair)
				}
				if settle != "" {
					plan, err := s.ChainPlan(settle)
					if err != nil {
						return err
					}
					return c.runPlan(command.Context(), s, plan)
				}
				return c.printTrends(command.Context(), s, append(args, "")[0])
			})
		},
	}
	command.Flags().StringSliceVar(&pair, "pair", nil, "run the paired comparison of the builds of two `runs`: BEFORE,AFTER")
	command.Flags().StringVar(&settle, "settle", "", "compare the kept build `NAME` with the first of its chain of accepted gains")
	return command
}

func (c *cli) printTrends(ctx context.Context, s *service.Service, name string) error {
	trends, chains, err := s.TrendsAndChains(name)
	if err == nil && !c.json && len(chains) > 0 {
		c.show(present.Chains(chains)...)
	}
	switch {
	case err != nil:
		return err
	case c.json:
		return c.printJSON(map[string]any{"trends": trends, "chains": present.ChainAnswers(chains)})
	case len(trends) == 0 && len(chains) > 0:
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
			c.show(present.TrendAnswer(trend, func(point int) *present.Pairing { return s.PairAt(ctx, trend, point) })...)
		}
	}
	return nil
}

func (c *cli) pairBuilds(ctx context.Context, s *service.Service, runs []string) error {
	if len(runs) != 2 {
		return &fault.Input{Problem: "--pair takes two runs", Fix: "write BEFORE,AFTER as 'assay trend NAME' prints them"}
	}
	plan, err := s.PairPlan(ctx, runs[0], runs[1])
	if err != nil {
		return err
	}
	return c.runPlan(ctx, s, plan)
}

func (c *cli) runPlan(ctx context.Context, s *service.Service, plan record.Plan) error {
	ids, err := c.submit(ctx, s, plan)
	if err != nil {
		return err
	}
	return c.attend(ctx, s, ids...)
}
