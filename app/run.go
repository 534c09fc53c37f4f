package app

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/format"
)

func runCommand(c *cli) *cobra.Command {
	var gate runGate
	var builds []string
	command := c.detachable(&cobra.Command{
		Use:   "run RECIPE...",
		Short: "Run recipes, one after another, and print their results",
		Long: `Run recipes, one after another, and print their results. All are checked before
the first starts. Ctrl-C stops them and keeps what was measured. "-" is standard input.

Exits 1 if a run failed, a gate was violated or an experiment was cancelled.
--fail-on also exits 1 when an arm has that verdict against the control.

--bisect is for git bisect run: 0 is good and 1 is worse. 125 skips a commit whose
engine fails, or whose result is unsettled. 128 aborts, on a bad recipe or Ctrl-C.`,
		Example: "  assay run a.toml b.toml --detach",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			err := c.run(command.Context(), paths, builds, &gate)
			if gate.bisect {
				return c.abortBisection(err)
			}
			return err
		},
	})
	gate.addFlags(command)
	addEngineFlag(command, &builds)
	return command
}

func (c *cli) run(ctx context.Context, paths, builds []string, gate *runGate) (err error) {
	plans := make([]record.Plan, len(paths))
	for i, path := range paths {
		var problem error
		plans[i], problem = c.recipeOn(path, builds)
		err = errors.Join(err, problem)
	}
	if err == nil {
		err = gate.admit(plans)
	}
	if err != nil {
		return err
	}
	return c.withService(func(s *service.Service) error {
		if gate.bisect {
			return c.bisect(ctx, s, gate.failOn, plans)
		}
		ids, err := c.submit(ctx, s, plans...)
		if err != nil {
			return err
		}
		results, err := c.measure(ctx, s, ids...)
		if err != nil {
			return err
		}
		return c.judge(gate.failOn, results)
	})
}

// submit shows the plans, and queues them if this machine can run every one.
func (c *cli) submit(ctx context.Context, s *service.Service, plans ...record.Plan) (ids []string, err error) {
	if err := c.getReleases(ctx, s, plans...); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if err := c.announce(ctx, s, plan); err != nil {
			return nil, err
		}
	}
	for _, plan := range plans {
		id, err := s.Submit(plan)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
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

// attend follows experiments to their end, and prints their results.
func (c *cli) attend(ctx context.Context, s *service.Service, ids ...string) error {
	results, err := c.measure(ctx, s, ids...)
	if err != nil {
		return err
	}
	return c.conclude(results)
}

// measure is attend without the exit status.
func (c *cli) measure(ctx context.Context, s *service.Service, ids ...string) (findings.Results, error) {
	results, failure := c.follow(ctx, s, ids...)
	if failure != nil && len(results.Runs) == 0 {
		return results, failure
	}
	return results, errors.Join(failure, c.printResults(results))
}

// conclude gives the exit status of experiments that have ended.
func (c *cli) conclude(results findings.Results) error {
	ok := !slices.ContainsFunc(results.Runs, analysis.Summary.Violated)
	for _, outcome := range results.Experiments {
		if outcome.State == record.Cancelled {
			c.notef("Cancelled. 'assay resume %s' carries on.", outcome.ID)
			ok = false
		}
	}
	return failUnless(ok)
}

// follow shows the progress of queued experiments until they end.
func (c *cli) follow(ctx context.Context, s *service.Service, ids ...string) (findings.Results, error) {
	c.queued(ids...)
	defer c.showProgress(ctx, s)()
	return s.Attend(ctx, ids...)
}
