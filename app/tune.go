package app

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/tune"
	"assay/internal/format"
)

func tuneCommand(c *cli) *cobra.Command {
	var budget time.Duration
	command := &cobra.Command{
		Use:   "tune RECIPE",
		Short: "Search a recipe's sweep, and confirm the winner on fresh launches",
		Long: `Search a recipe's arms by successive halving on the development workloads, then
confirm the one winner against the control on fresh launches, on the held-out
workloads and in each guard's lane. Only that confirmed gain is reported.

Exits 0 whether or not there is a gain, and 1 if the tuning failed or was cancelled.`,
		Example: "  assay tune sweep.toml --budget 30m",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := recipe.Load(args[0])
			if err != nil {
				return err
			}
			return c.withService(func(s *service.Service) error {
				stop := c.showProgress(command.Context(), s)
				report, err := s.Tune(command.Context(), tune.Config{Plan: plan, Budget: budget, OnReport: c.noteStage})
				stop()
				if err != nil {
					return err
				}
				if err := c.printTuning(s, report); err != nil || report.State == record.Finished {
					return err
				}
				return errReported
			})
		},
	}
	command.Flags().DurationVar(&budget, "budget", 30*time.Minute, "time for the search and the confirmation together")
	return command
}

func (c *cli) noteStage(report tune.Report) {
	if report.State != record.Running {
		return
	}
	eraseBar := ""
	if _, isTerminal := terminalWidth(c.stderr); isTerminal {
		eraseBar = "\r\x1b[K"
	}
	c.notef("%s%s", eraseBar, format.Line(report.Sentence))
}

func (c *cli) printTuning(s *service.Service, report tune.Report) error {
	results, err := s.Confirmation(report)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(struct {
			tune.Report
			analysis.Results
		}{report, results})
	}
	c.say("%s  %s: %s of a budget of %s\n", report.Name, report.ID, format.Seconds(report.SpentS), format.Seconds(report.BudgetS))
	c.printStages(report.Stages)
	for _, outcome := range results.Experiments {
		c.printCandidate(outcome, outcome.Arms[len(outcome.Arms)-1])
	}
	c.printConclusion(report)
	return nil
}

func (c *cli) printStages(stages []tune.Stage) {
	table := c.table("STAGE", "EXPERIMENT", "WORK", "KEPT", "BROKEN")
	for _, stage := range stages {
		work := format.Count(len(stage.Arms), "arm") + ", " + format.Count(stage.Waves, "wave")
		table.row(stage.Name, stage.Experiment, work, clip(strings.Join(stage.Kept, "; "), 60), clip(strings.Join(stage.Broken, "; "), 40))
	}
	table.flush()
}

func (c *cli) printConclusion(report tune.Report) {
	for _, guard := range report.Guards {
		verdict := " rejects it: "
		if guard.Passed {
			verdict = " passed: "
		}
		c.paragraph("  ", "Guard "+guard.Name+verdict+guard.Reason)
	}
	if report.HeldOutUses > 0 {
		c.say("  The held-out prompts have been consulted for this model in %s.", format.Count(report.HeldOutUses, "experiment"))
	}
	if len(report.Limits) > 0 {
		c.printf("\nWhat these numbers do not establish")
		c.printLimits(report.Limits)
	}
	c.printf("")
	c.paragraph("", report.Sentence)
	if report.Command != "" {
		c.say("\n%s", report.Command)
	}
}
