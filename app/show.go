package app

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/service"
	"assay/backend/tune"
	"assay/internal/format"
)

func showCommand(c *cli) *cobra.Command {
	var log, text bool
	command := &cobra.Command{
		Use:   "show ID...",
		Short: "Print a run, an experiment or a tuning",
		Long: `Print a run, an experiment or a tuning.

Wherever Assay takes an ID, its unique beginning will do. "last" is the newest
experiment, and EXPERIMENT:ARM is the runs of one arm.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) error {
			return c.withService(func(s *service.Service) error {
				report, isTuning, err := s.TuningNamed(ids...)
				switch {
				case err != nil:
					return err
				case isTuning && text:
					return c.printTexts(s, []string{lo.LastOrEmpty(report.Stages).Experiment})
				case text:
					return c.printTexts(s, ids)
				case isTuning && log:
					return c.printLogs(s, lo.Map(report.Stages, func(stage tune.Stage, _ int) string { return stage.Experiment }))
				case isTuning:
					return c.printTuning(s, report)
				case log:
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
	command.Flags().BoolVar(&text, "text", false, "print the answers instead, and where they part")
	command.MarkFlagsMutuallyExclusive("log", "text")
	return command
}

func (c *cli) printTexts(s *service.Service, ids []string) error {
	results, err := s.Results(ids...)
	if err != nil {
		return err
	}
	texts, err := s.Texts(analysis.IDs(results.Runs))
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(map[string]any{"parity": append([]analysis.Parity{}, results.Parity...),
			"texts": append([]present.Text{}, texts...)})
	}
	c.show(present.Texts(results.Parity, texts)...)
	return nil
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
