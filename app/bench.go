package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/present"
	"assay/backend/present/sheet"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/fault"
	"assay/internal/format"
)

const benchHelp = `Measure how fast a model reads and writes, as llama-bench does, but on the real server.
Change the first word of a llama-bench command, and it runs.

Tests (lists and ranges: 0,4096 or 128-1024*2 or 4-16+4):
  -m FILE, -hf OWNER/REPO[:QUANT], -hff FILE     models; or name them without a flag, or as hf:OWNER/REPO/FILE
  -p 512, -n 128, -pg P,N                        tokens to read, to write, or both in one request
  -d 0                                           tokens already in the context
  -r 5                                           repetitions

Settings of llama.cpp; each combination of several values is launched:
  -b -ub -ctk -ctv -t -C -ngl -ncmoe -sm -mg -nkvo -fa -dev -ts -ot -mmp -dio -nopo -fitt -fitc
  --cpu-strict --poll --prio --numa --no-host --repack --rpc --load-mode --lazy-mode

Beyond llama-bench:
  --vary FLAG=A,B       any other flag or variable of the engine; an empty value leaves it out
  --command PROGRAM     the engine's program; --kind names another engine, and --url a running server
  --waves N|auto        launch each setting several times, and judge the differences
  --quality             score each model or setting against the first; --quality-tokens N sets the positions
  -- ARGUMENTS          go to the engine as they are`

// benchOptions are the flags that are about the command, not about what is measured.
type benchOptions struct {
	output, save string
	// asked is the rest of the command line.
	asked []string
}

func benchCommand(c *cli) *cobra.Command {
	var options benchOptions
	command := &cobra.Command{
		Use:   "bench MODEL... [llama-bench's flags] [-- ENGINE ARGUMENTS]",
		Short: "Measure a model in one line, with llama-bench's flags",
		Long:  benchHelp,
		Example: `  assay bench model.gguf
  assay bench -m model.gguf -ngl 99 -fa 0,1 -d 0,4096
  assay bench Q8_0.gguf Q5_K_M.gguf Q4_0.gguf --quality
  assay bench model.gguf -p 0 --vary --spec-type=none,ngram-mod`,
		DisableFlagParsing: true, // cobra would read -ngl as three flags
		PersistentPreRunE: func(command *cobra.Command, args []string) error {
			var own []string
			own, options.asked = splitOwnFlags(command, args)
			if err := command.Flags().Parse(own); err != nil {
				return err
			}
			return c.prepare(command, nil)
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if help, _ := command.Flags().GetBool("help"); help {
				return command.Help()
			}
			return c.bench(command.Context(), options)
		},
	}
	command.Flags().StringVarP(&options.output, "output", "o", "md", "md, csv or json")
	command.Flags().StringVar(&options.save, "save", "", "also write the measurement to this file, as a recipe")
	command.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "print every limit")
	return command
}

// splitOwnFlags takes the flags that the command declares out of args, each with its value.
func splitOwnFlags(command *cobra.Command, args []string) (own, rest []string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return own, append(rest, args[i:]...)
		}
		name, _, joined := strings.Cut(args[i], "=")
		flag := command.Flags().Lookup(strings.TrimPrefix(name, "--"))
		if len(name) == len("-o") {
			flag = command.Flags().ShorthandLookup(name[1:])
		}
		if flag == nil || !strings.HasPrefix(name, "-") {
			rest = append(rest, args[i])
			continue
		}
		own = append(own, args[i])
		if !joined && flag.NoOptDefVal == "" && i+1 < len(args) {
			i++
			own = append(own, args[i])
		}
	}
	return own, rest
}

func (c *cli) bench(ctx context.Context, options benchOptions) error {
	if !slices.Contains([]string{"md", "csv", "json"}, options.output) {
		return &fault.Input{Problem: fmt.Sprintf("-o: there is no format %q", options.output), Fix: "write -o md, -o csv or -o json"}
	}
	c.json = c.json || options.output == "json"
	request, err := bench.Parse(options.asked)
	if err != nil {
		return err
	}
	return c.withService(func(s *service.Service) error {
		if err := c.offerSetup(ctx, s, request); err != nil {
			return err
		}
		plan, notes, err := s.BenchPlan(ctx, request)
		if err == nil && options.save != "" {
			err = service.SaveBench(plan, options.save)
		}
		if err != nil {
			return err
		}
		for _, note := range notes {
			c.notef("%s", format.Plain(note))
		}
		id, err := s.Submit(plan)
		if err != nil {
			return bench.InFlags(err)
		}
		return c.attendBench(ctx, s, id, plan, options)
	})
}

// offerSetup asks someone at a terminal. For a script, the error of a missing engine says what to run.
func (c *cli) offerSetup(ctx context.Context, s *service.Service, request bench.Request) error {
	if _, isTerminal := terminalWidth(c.stderr); !isTerminal || !s.NeedsSetup(request) {
		return nil
	}
	c.notef("There is no llama-server on PATH. If you have one, name it with --command.")
	if err := c.agreeToSetUp(ctx, false, false); err != nil {
		return &fault.Input{Problem: "there is no engine to measure", Fix: "run 'assay setup', or name your own build with --command"}
	}
	return s.Setup().InstallEngine(ctx, c.stderr)
}

func (c *cli) attendBench(ctx context.Context, s *service.Service, id string, plan record.Plan, options benchOptions) error {
	table, asText := present.NewTrialTable(plan), !c.json && options.output == "md"
	display := newProgressDisplay(c.stderr)
	addRows := func(runs ...analysis.Summary) {
		for _, line := range table.Add(analysis.Trials(runs...)) {
			display.erase()
			c.printf("%s", line)
		}
	}
	_, watched := terminalWidth(c.stderr)
	ended := map[string]int{} // tests, by run
	stop := watch(ctx, s, func(update lab.Update) {
		for _, run := range update.Runs {
			if tests := run.RequestsDone / plan.Workload.RequestsPerLevel; asText && plan.Waves == 1 && tests > ended[run.ID] {
				ended[run.ID] = tests
				if summary, err := s.Summary(run.ID); err == nil { // or else the row comes with the results
					addRows(summary)
				}
			}
		}
		// In a log, the rows are progress enough, once a download or a wait is over.
		before := len(update.Queue) > 0 && update.Queue[0].Wave == 0 && update.Queue[0].Activity != "Preparing"
		scoring := len(update.Queue) > 0 && plan.Fidelity != nil && update.Queue[0].LaunchesDone == update.Queue[0].Launches
		if watched || before || scoring || !asText || plan.Waves > 1 {
			display.show(lab.Update{Queue: update.Queue})
		}
	})
	results, err := s.Attend(ctx, id)
	stop()
	display.erase()
	switch {
	case err != nil:
	case c.json:
		err = c.printJSON(results)
	case asText:
		addRows(results.Runs...)
		c.printBenchNotes(id, plan, results, options)
	default:
		err = sheet.Trials(c.stdout, analysis.Trials(results.Runs...))
		for _, run := range results.Runs {
			if run.Error != nil {
				c.notef("%s", format.Plain(run.Arm+" failed: "+analysis.Diagnose(*run.Error).String()))
			}
		}
	}
	if err != nil {
		return err
	}
	return c.conclude(results)
}

func (c *cli) printBenchNotes(id string, plan record.Plan, results analysis.Results, options benchOptions) {
	c.printf("")
	if plan.Waves > 1 && len(plan.Arms) > 1 {
		c.show(present.Terminal(results, c.verbose)...)
		return
	}
	c.show(present.TrialNotes(results.Runs, c.verbose)...)
	c.printf("")
	if plan.Fidelity != nil && len(results.Experiments) > 0 {
		c.show(present.Quality(results.Experiments[0], results.Runs)...)
		c.printf("")
	} else if analysis.SpeedAlone(results.Comparisons) {
		c.say("This is speed alone. --quality also measures how the answers differ.")
	}
	if len(plan.Arms) > 1 {
		c.say("One launch of each does not show that they differ. To settle it:")
		c.say("  %s", format.Command(slices.Concat([]string{"assay", "bench", "--waves", "auto"}, options.asked)...))
	}
	c.say("Kept in history: assay show %s", id)
}

// watch passes the lab's updates to show until stop is called, and then the last.
func watch(ctx context.Context, s *service.Service, show func(lab.Update)) (stop func()) {
	// After Ctrl-C there is still the engine's stopping to show.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	watcher := s.Watch(false)
	var following sync.WaitGroup
	following.Go(func() {
		for update, err := watcher.Next(ctx); err == nil; update, err = watcher.Next(ctx) {
			show(update)
		}
	})
	return func() {
		cancel()
		following.Wait()
		show(watcher.Now())
		watcher.Close()
	}
}
