package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
	"assay/internal/format"
)

func recordCommand(c *cli) *cobra.Command {
	var request measuring.RecordRequest
	var agent []string
	command := &cobra.Command{
		Use:   "record [MODEL | RECIPE | --url URL] -o FILE [-- COMMAND]",
		Short: "Record your agent's requests, and say why it waits",
		Long: `Stand between an agent and an engine, and write the agent's requests to a suite. It takes
the Chat Completions, Anthropic Messages and Responses APIs, and passes them on unchanged.

COMMAND gets OPENAI_BASE_URL and ANTHROPIC_BASE_URL, and the recording ends with it.
Without one, point your agent at the printed address, and end with Ctrl-C.`,
		Example: "  assay record model.gguf -o work.jsonl -- claude",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				args, agent = args[:dash], args[dash:]
			}
			request.Target = lo.FirstOrEmpty(args)
			return cobra.MaximumNArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, _ []string) error { return c.record(command.Context(), request, agent) },
	}
	flags := command.Flags()
	flags.StringVarP(&request.File, "output", "o", "", "the new file to write, ending in .jsonl")
	flags.StringVar(&request.URL, "url", "", "a running server, in place of a launch")
	flags.StringVar(&request.APIKeyEnv, "api-key-env", "", "the variable that holds that server's key (default: the agent's own)")
	flags.StringVar(&request.Listen, "listen", "", "a loopback address and port to listen on (default: any free port)")
	flags.IntVar(&request.Context, "ctx", 0, "the launch's context in tokens (default: the model's, up to 65536)")
	lo.Must0(command.MarkFlagRequired("output"))
	return command
}

func (c *cli) record(ctx context.Context, request measuring.RecordRequest, agent []string) error {
	if len(agent) > 0 {
		if _, err := exec.LookPath(agent[0]); err != nil {
			return &fault.Input{Problem: fmt.Sprintf("there is no program %q", agent[0]), Fix: "name your agent's command after --"}
		}
	}
	return c.withService(func(s *service.Service) error {
		stopProgress := c.showProgress(ctx, s)
		defer stopProgress()
		turns, agentErr := 0, error(nil)
		request.OnTurn = func(turn analysis.RequestResult) {
			if turns++; len(agent) == 0 { // else the terminal is the agent's
				c.notef("%s", format.Plain(turnLine(turn)))
			}
		}
		request.Agent = func(engineUp context.Context, address string) {
			stopProgress()
			variables := []string{"OPENAI_BASE_URL=" + address + "/v1", "ANTHROPIC_BASE_URL=" + address}
			c.notef("Recording to %s. Live, in Assay's window, shows each turn.\n  %s\n  %s",
				format.Plain(request.File), variables[0], variables[1])
			if len(agent) > 0 {
				agentErr = c.runAgent(ctx, engineUp, agent, variables)
				return
			}
			select {
			case <-ctx.Done():
			case <-engineUp.Done():
			}
		}
		results, err := s.Record(ctx, request)
		if stopProgress(); err != nil {
			return err
		}
		if err := c.printResults(results); err != nil {
			return err
		}
		if turns == 0 {
			return errors.Join(agentErr, errors.New("no request was recorded: check that the agent uses the address above"))
		}
		c.notef("Recorded %s to %s. It holds all that the agent sent: keep it private.",
			format.Count(turns, "request"), format.Plain(request.File))
		return errors.Join(agentErr, c.conclude(results))
	})
}

// runAgent leaves Ctrl-C to the agent, which may only mean to end an answer by it.
func (c *cli) runAgent(ctx, engineUp context.Context, agent, variables []string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	running, stop := context.WithCancel(engineUp)
	defer stop()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), lab.ErrShutdown) {
			stop()
		}
	})()
	command := exec.CommandContext(running, agent[0], agent[1:]...)
	command.Env = append(os.Environ(), variables...)
	command.Stdin, command.Stdout, command.Stderr = c.stdin, lo.Ternary(c.json, c.stderr, c.stdout), c.stderr
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	if err := command.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s ended: %w", agent[0], err)
	}
	return nil
}

func turnLine(turn analysis.RequestResult) string {
	line := fmt.Sprintf("%s, turn %d: waited %s ms", turn.Conversation, turn.Turn, format.Number(turn.TTFTMs))
	if turn.Cause != nil {
		line += fmt.Sprintf("; %d tokens lost, cause: %s", *turn.LostTokens, *turn.Cause)
	}
	return line
}
