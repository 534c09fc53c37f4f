package app

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/backend/present"
	"assay/backend/service"
)

const historyRows = 50

func historyCommand(c *cli) *cobra.Command {
	var query service.Query
	var since, until string
	var csv bool
	command := &cobra.Command{
		Use:   "history",
		Short: "List runs with their numbers and limits, the newest first",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if query.Since, query.Until, err = service.Days(since, until); err != nil {
				return err
			}
			if !c.json && !csv && !command.Flags().Changed("limit") {
				query.Limit = historyRows
			}
			return c.withService(func(s *service.Service) error {
				if csv && !c.json {
					return s.ExportHistory(c.stdout, query, service.CSV)
				}
				return c.printHistory(s, query)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&query.Search, "search", "", "words that a run's name, arm, model, flags, tags or notes must hold")
	flags.StringVar(&query.Model, "model", "", "only this model, by its name in history")
	flags.StringVar(&query.Device, "device", "", "only this device, by name or id")
	flags.StringVar(&query.Engine, "engine", "", "only this kind of engine")
	flags.StringVar(&query.Lane, "lane", "", "only this lane")
	flags.StringVar(&query.Status, "status", "", "only this status")
	flags.StringVar(&query.Tag, "tag", "", "only runs with this tag")
	flags.StringVar(&since, "since", "", "first day, as 2026-01-31")
	flags.StringVar(&until, "until", "", "last day")
	flags.StringVar(&query.Sort, "sort", "started", "started, name, arm, model or status; or, within each lane, suite and model file, decode_tok_s, ttft_ms or prefill_tok_s")
	flags.BoolVar(&query.Ascending, "ascending", false, "the oldest or smallest first")
	flags.IntVar(&query.Limit, "limit", 0, fmt.Sprintf("most runs to list, 0 for all (a table has %d unless told)", historyRows))
	flags.IntVar(&query.Offset, "offset", 0, "runs to skip")
	flags.BoolVar(&csv, "csv", false, "print CSV, redacted like every export")
	return command
}

func (c *cli) printHistory(s *service.Service, query service.Query) error {
	if c.json {
		results, err := s.JudgedHistory(query)
		if err != nil {
			return err
		}
		return c.printJSON(results)
	}
	page, err := s.History(query)
	if err != nil {
		return err
	}
	if len(page.Runs) == 0 {
		if query != (service.Query{Sort: query.Sort, Ascending: query.Ascending, Limit: query.Limit}) {
			c.printf("No run matches. Filters match exactly; --search takes any part of a word.")
			return nil
		}
		c.printf("No runs yet. 'assay run RECIPE' makes some, and 'assay import FILE' brings in earlier ones.")
		return nil
	}
	c.show(present.RunList(page.Runs, c.verbose)...)
	if page.More {
		c.printf("\nThere are more: add --offset %d.", query.Offset+query.Limit)
	}
	return nil
}
