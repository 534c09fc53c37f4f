package app

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/fault"
	"assay/internal/format"
)

func queueCommand(c *cli) *cobra.Command {
	// Each form prints the queue as it then stands.
	form := func(use, short string, args cobra.PositionalArgs, change queueChange) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				if change != nil {
					if err := change(command.Context(), s, args); err != nil {
						return err
					}
				}
				return c.printQueue(command.Context(), s)
			})
		}}
	}
	command := form("queue", "List, reorder or cancel what is running and waiting", cobra.NoArgs, nil)
	command.AddCommand(
		form("move ID PLACE", "Move a waiting experiment; place 1 runs next", cobra.ExactArgs(2), moveInQueue),
		form("cancel ID...", "Stop experiments, and keep what they measured", cobra.MinimumNArgs(1), cancelInQueue),
	)
	return command
}

type queueChange func(ctx context.Context, s *service.Service, args []string) error

func moveInQueue(_ context.Context, s *service.Service, args []string) error {
	place, err := strconv.Atoi(args[1])
	if err != nil || place < 1 {
		return &fault.Input{Problem: fmt.Sprintf("%q is not a place in the queue", args[1]), Fix: "give 1 to run it next"}
	}
	return s.Move(args[0], place)
}

func cancelInQueue(ctx context.Context, s *service.Service, ids []string) error {
	cancelled, err := s.Cancel(ids...)
	if err != nil {
		return err
	}
	return s.AwaitEnd(ctx, cancelled...)
}

func (c *cli) printQueue(ctx context.Context, s *service.Service) error {
	queue, err := s.Queue(ctx)
	switch {
	case err != nil:
		return err
	case c.json:
		return c.printJSON(queue)
	case len(queue.Now)+len(queue.Unfinished) == 0:
		c.printf("Nothing is running or waiting. 'assay run RECIPE... --detach' queues work.")
		return nil
	}
	table, waiting := c.table("PLACE", "EXPERIMENT", "RECIPE", "PROGRESS"), 0
	for _, p := range queue.Now {
		if p.State == record.Running {
			table.row("now", p.Experiment, p.Name, progressLine(p))
		} else {
			waiting++
			table.row(strconv.Itoa(waiting), p.Experiment, p.Name, "waiting, "+format.Count(p.Launches, "launch"))
		}
	}
	for _, u := range queue.Unfinished {
		table.row("stopped", u.Experiment, u.Name, "cut short; queued "+u.Created.Local().Format("2006-01-02 15:04"))
	}
	table.flush()
	if len(queue.Unfinished) > 0 {
		c.printf("\n'assay resume --all' carries on with what stopped, and 'assay queue cancel ID' gives one up.")
	}
	return nil
}
