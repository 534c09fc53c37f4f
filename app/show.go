package app

import (
	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/internal/format"
)

func showCommand(c *cli) *cobra.Command {
	var log bool
	command := &cobra.Command{
		Use:   "show ID...",
		Short: "Print a run or an experiment",
		Long: `Print a run or an experiment.

Wherever Assay takes an ID, its unique beginning will do. "last" is the newest
experiment, and EXPERIMENT:ARM is the runs of one arm.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withService(func(s *service.Service) error {
				if log {
					return c.printLogs(s, ids)
				}
				results, err := s.Results(ids...)
				if err != nil {
					return err
				}
				return c.printResults(results)
			})
		},
	}
	command.Flags().BoolVar(&log, "log", false, "print the engine's log instead")
	return command
}

func (c *cli) printLogs(s *service.Service, ids []string) error {
	selection, err := s.Select(ids...)
	if err != nil {
		return err
	}
	logs := map[string]string{}
	for _, id := range selection.RunIDs {
		run, err := s.Run(id)
		if err != nil {
			return err
		}
		if logs[id] = run.Log; !c.json {
			c.printf("==> %s (%s, wave %d)", format.Plain(id), format.Plain(run.Arm), run.Wave)
			c.lines("", run.Log)
		}
	}
	if c.json {
		return c.printJSON(map[string]any{"logs": logs})
	}
	return nil
}
