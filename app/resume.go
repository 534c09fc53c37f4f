package app

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/tune"
)

func resumeCommand(c *cli) *cobra.Command {
	var all, fresh bool
	command := c.detachable(&cobra.Command{
		Use:   "resume ID | --all",
		Short: "Carry on with an experiment or a tuning that was interrupted or cancelled",
		Long: `Run the launches that an experiment still lacks, or carry on with a tuning.

--all takes up everything that a crash, a reboot or a closed terminal cut short,
in the order of the queue. What you cancelled stays cancelled.`,
		Example: "  assay resume --all --detach",
		Args: func(command *cobra.Command, args []string) error {
			if all {
				return cobra.ExactArgs(0)(command, args)
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				if all {
					return c.resumeAll(command.Context(), s)
				}
				resume := s.Resume
				if fresh {
					resume = s.Restart
				}
				id, err := resume(command.Context(), args[0])
				if err != nil {
					return err
				}
				return c.attendResumed(command.Context(), s, id)
			})
		},
	})
	command.Flags().BoolVar(&all, "all", false, "resume all that 'assay queue' lists as stopped")
	command.Flags().BoolVar(&fresh, "fresh", false, "run the same plan from its start, as a new experiment")
	command.MarkFlagsMutuallyExclusive("all", "fresh")
	return command
}

func (c *cli) resumeAll(ctx context.Context, s *service.Service) error {
	ids, problems := s.ResumeAll(ctx)
	switch {
	case len(ids) == 0 && problems != nil:
		return problems
	case len(ids) == 0 && !c.json:
		c.printf("Nothing is left to resume.")
		return nil
	case problems != nil:
		c.notef("assay: not resumed: %v", problems)
	}
	return cmp.Or(c.attendResumed(ctx, s, ids...), failUnless(problems == nil))
}

// attendResumed is attend for experiments and tunings together.
func (c *cli) attendResumed(ctx context.Context, s *service.Service, ids ...string) error {
	tunings, experiments := lo.FilterReject(ids, func(id string, _ int) bool { return tune.IsID(id) })
	if len(tunings) == 0 {
		return c.attend(ctx, s, ids...)
	}
	c.queued(ids...)
	stop := c.showProgress(ctx, s)
	reports, failures := make([]tune.Report, len(tunings)), make([]error, len(tunings))
	var tuning sync.WaitGroup
	for i, id := range tunings {
		tuning.Go(func() { reports[i], failures[i] = s.AttendTuning(ctx, id) })
	}
	results, failure := s.Attend(ctx, experiments...)
	tuning.Wait()
	stop()
	if failure = errors.Join(failure, errors.Join(failures...)); failure != nil && len(ids) == 1 {
		return failure
	}
	finished := lo.EveryBy(reports, func(report tune.Report) bool { return report.State == record.Finished })
	return cmp.Or(c.printResumed(s, results, reports), failure, c.conclude(results), failUnless(finished))
}

func (c *cli) printResumed(s *service.Service, results findings.Results, reports []tune.Report) (err error) {
	if c.json && len(results.Experiments)+len(reports) > 1 {
		return c.printJSON(struct {
			findings.Results
			Tunings []tune.Report `json:"tunings"`
		}{results, reports})
	}
	if len(results.Experiments) > 0 {
		err = c.printResults(results)
	}
	for _, report := range reports {
		err = errors.Join(err, c.printTuning(s, report))
	}
	return err
}
