package app

import (
	"fmt"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/present"
	"assay/backend/service"
	"assay/backend/service/history"
	"assay/backend/service/sharing"
)

// A table lists so many runs, or so many experiments, unless it is told otherwise.
const historyRows, historyExperiments = 50, 10

func historyCommand(c *cli) *cobra.Command {
	var query history.Query
	var since, until string
	var csv, runs, deleted bool
	command := &cobra.Command{
		Use:   "history",
		Short: "List experiments with their verdicts, or runs with their numbers, the newest first",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if query.Since, query.Until, err = history.Days(since, until); err != nil {
				return err
			}
			if !c.json && !csv && !command.Flags().Changed("limit") {
				query.Limit = lo.Ternary(runs, historyRows, historyExperiments)
			}
			return c.withService(func(s *service.Service) error {
				switch {
				case deleted:
					return c.printDeleted(s)
				case csv && !c.json:
					return s.ExportHistory(c.stdout, query, sharing.CSV)
				case !runs && !c.json:
					return c.printExperiments(s, query)
				}
				return c.printHistory(s, query)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&query.Search, "search", "", "words that a run's name, question, arm, model, build, flags, pins, tags or notes must hold")
	flags.StringVar(&query.Model, "model", "", "only this model, by its name in history")
	flags.StringVar(&query.Device, "device", "", "only this device, by name or id")
	flags.StringVar(&query.Engine, "engine", "", "only this kind of engine")
	flags.StringVar(&query.Lane, "lane", "", "only this lane")
	flags.StringVar(&query.Status, "status", "", "only this status, or retracted or closed")
	flags.StringVar(&query.Tag, "tag", "", "only runs with this tag")
	flags.StringVar(&since, "since", "", "first day, as 2026-01-31")
	flags.StringVar(&until, "until", "", "last day")
	flags.StringVar(&query.Sort, "sort", "started", "started, name, arm, model or status; or, within each lane, suite, model file and load, decode_tok_s, ttft_ms or prefill_tok_s")
	flags.BoolVar(&query.Ascending, "ascending", false, "the oldest or smallest first")
	flags.IntVar(&query.Limit, "limit", 0, fmt.Sprintf("most to list, 0 for all (%d experiments or %d runs unless told)", historyExperiments, historyRows))
	flags.IntVar(&query.Offset, "offset", 0, "how many to skip")
	flags.BoolVar(&csv, "csv", false, "print CSV, redacted like every export")
	flags.BoolVar(&runs, "runs", false, "list each launch, not each experiment")
	flags.BoolVar(&deleted, "deleted", false, "list the deleted runs that can still be restored")
	command.MarkFlagsMutuallyExclusive("deleted", "csv")
	return command
}

func (c *cli) printHistory(s *service.Service, query history.Query) error {
	if c.json {
		return s.WriteHistory(c.stdout, query)
	}
	page, err := s.History(query)
	if err != nil {
		return err
	}
	if len(page.Runs) == 0 {
		c.printNoRuns(query)
		return nil
	}
	c.show(present.RunList(page.Runs)...)
	if page.More {
		c.printf("\nThere are more: add --offset %d.", query.Offset+query.Limit)
	}
	return nil
}

func (c *cli) printNoRuns(query history.Query) {
	if query != (history.Query{Sort: query.Sort, Ascending: query.Ascending, Limit: query.Limit}) {
		c.printf("No run matches. Filters match exactly; --search takes any part of a word.")
		return
	}
	c.printf("No runs yet. 'assay run RECIPE' makes some, and 'assay import FILE' brings in earlier ones.")
}

func (c *cli) printExperiments(s *service.Service, query history.Query) error {
	listed, more, err := s.HistoryByExperiment(query, history.Thorough)
	if err != nil {
		return err
	}
	if len(listed) == 0 {
		c.printNoRuns(query)
	}
	c.show(present.ExperimentList(listed)...)
	if more {
		c.printf("\nThere are more: add --offset %d.", query.Offset+query.Limit)
	}
	return nil
}

func (c *cli) printDeleted(s *service.Service) error {
	runs, err := s.Deleted()
	switch {
	case err != nil:
		return err
	case c.json:
		return c.printJSON(map[string]any{"deleted": runs})
	case len(runs) == 0:
		c.printf("No run was deleted in the last 30 days.")
		return nil
	}
	table := c.table("Run", "Experiment", "Recipe", "Arm", "Kept until")
	for _, run := range runs {
		table.row(run.ID, run.Experiment, clip(run.Name, 28), clip(run.Arm, 24), run.Until.Local().Format(time.DateOnly))
	}
	table.flush()
	c.printf("\n'assay restore ID' brings back a run, or all of an experiment's.")
	return nil
}
