package app

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/backend/lab/live"
	"assay/backend/service/measuring"
	"assay/internal/fault"
)

func setupCommand(c *cli) *cobra.Command {
	var yes, noModel bool
	command := &cobra.Command{
		Use:   "setup",
		Short: "Install llama.cpp and the starter model, if they are missing",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := c.agreeToSetUp(command.Context(), yes, !noModel); err != nil {
				return err
			}
			return c.setUp(command.Context(), !noModel)
		},
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "install without asking")
	command.Flags().BoolVar(&noModel, "no-model", false, "set up the engine alone")
	return command
}

// agreeToSetUp says what is about to be installed, and asks unless the answer is known.
func (c *cli) agreeToSetUp(ctx context.Context, yes, withModel bool) error {
	steps, err := measuring.Setup{Home: c.home}.Steps(withModel)
	if len(steps) == 0 {
		return err
	}
	c.notef("Set-up is about to:\n  - %s", strings.Join(steps, "\n  - "))
	if yes || c.confirm(ctx, "Go ahead?") {
		return nil
	}
	return &fault.Input{Problem: "nothing was installed", Fix: "answer y, or give --yes"}
}

// confirm asks on standard error. Only y or yes agrees; Ctrl-C and the end of input refuse.
func (c *cli) confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(c.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.stdin).ReadString('\n')
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(c.stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func (c *cli) setUp(ctx context.Context, withModel bool) error {
	setup := measuring.Setup{Home: c.home}
	if err := setup.InstallEngine(ctx, c.stderr); err != nil {
		return err
	}
	ready := struct {
		Engine string `json:"engine"`
		Model  string `json:"model,omitempty"`
	}{Engine: setup.Engine()}
	if withModel {
		display := &progressDisplay{out: c.stderr}
		starter, err := setup.InstallModel(ctx, func(activity string, done, total int64) {
			display.show(live.Update{Queue: []live.Progress{{Activity: activity, BytesDone: done, BytesTotal: total}}})
		})
		display.erase()
		if err != nil {
			return err
		}
		ready.Model = starter.Files[0].Path
	}
	if c.json {
		return c.printJSON(ready)
	}
	c.say("engine: %s", ready.Engine)
	if withModel {
		c.say("model:  %s", ready.Model)
	}
	return nil
}
