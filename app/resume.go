package app

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"assay/backend/service"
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
				id, err := resume(args[0])
				if err != nil {
					return err
				}
				return c.attend(command.Context(), s, id)
			})
		},
	})
	command.Flags().BoolVar(&all, "all", false, "resume all that 'assay queue' lists as stopped")
	command.Flags().BoolVar(&fresh, "fresh", false, "run the same plan from its start, as a new experiment")
	command.MarkFlagsMutuallyExclusive("all", "fresh")
	return command
}

func (c *cli) resumeAll(ctx context.Context, s *service.Service) error {
	ids, problems := s.ResumeAll()
	switch {
	case len(ids) == 0 && problems != nil:
		return problems
	case len(ids) == 0 && !c.json:
		c.printf("Nothing is left to resume.")
		return nil
	case problems != nil:
		c.notef("assay: not resumed: %v", problems)
	}
	return cmp.Or(c.attend(ctx, s, ids...), failUnless(problems == nil))
}
