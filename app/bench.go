package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/lab/live"
	"assay/backend/present"
	"assay/backend/present/sheet"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
	"assay/internal/format"
)

const benchHelp = `Measure how fast a model reads and writes, as llama-bench does, but on the real server.
Change the first word of a llama-bench command, and it runs.

Tests (lists and ranges: 0,4096 or 128-1024*2 or 4-16+4):
  -m FILE, -hf OWNER/REPO[:QUANT], -hff FILE     models; or name them without a flag, or as hf:OWNER/REPO/FILE
  -p 512, -n 128, -pg P,N                        tokens to read, to write, or both in one request
  -d 0                                           tokens already in the context; full is the most that fit
  -r 5                                           repetitions

Settings of llama.cpp; each combination of several values is launched:
  -b -ub -ctk -ctv -t -C -ngl -ncmoe -sm -mg -nkvo -fa -dev -ts -ot -mmp -dio -nopo -fitt -fitc
  --cpu-strict --poll --prio --numa --no-host --repack --rpc --load-mode --lazy-mode
  and any other that the server lists, such as ik_llama.cpp's -mla 3 -rtr 0,1

Beyond llama-bench:
  -ctkv f16,q8_0        the types of K and V together
  --vary FLAG=A,B       any other flag or variable of the engine; an empty value leaves it out
  --command PROGRAM     the engine's program; --kind names another engine, and --url a running server
  --engine BUILD,...    kept builds, releases such as b9222, or programs
  --api-key-env NAME    the variable that holds the server's API key
  --suite FILE|NAME     send these prompts or conversations in place of the tests; -n caps the answers
  --waive GATE          let a gate fail
  --start-timeout S     how long loading may take; also --first-token-timeout and --stall-timeout
  --waves N|auto        launch each setting several times, and judge the differences
  --quality             score each model or setting against the first; --quality-tokens N sets the positions
  --max-kld X           the same, and drop any whose mean KL divergence is above X, such as 0.02
  -- ARGUMENTS          go to the engine as they are`

// benchOptions are the flags that are about the command, not about what is measured.
type benchOptions struct {
	output, save string
	dryRun       bool
	// asked is the rest of the command line.
	asked []string
	// unlike says where llama-bench's defaults differ.
	unlike string
}

func benchCommand(c *cli) *cobra.Command {
	var options benchOptions
	command := c.withBenchFlags(&cobra.Command{
		Use:   "bench MODEL... [llama-bench's flags] [-- ENGINE ARGUMENTS]",
		Short: "Measure a model in one line, with llama-bench's flags",
		Long:  benchHelp,
		Example: `  assay bench model.gguf
  assay bench -m model.gguf -ngl 99 -fa 0,1 -d 0,4096
  assay bench Q8_0.gguf Q5_K_M.gguf Q4_0.gguf --quality
  assay bench model.gguf -p 0 --vary --spec-type=none,ngram-mod`,
	}, func(ctx context.Context, asked []string) error {
		options.asked = asked
		return c.bench(ctx, options)
	})
	command.Flags().StringVarP(&options.output, "output", "o", "md", "md, csv, json, jsonl or sql")
	command.Flags().BoolVar(&options.dryRun, "dry-run", false, "print the plan and its expected time, and launch nothing")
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
	c.json = c.json || options.output == "json"
	request, err := bench.Parse(options.asked)
	if err != nil {
		return err
	}
	if err := checkBenchFormat(options.output, request); err != nil {
		return err
	}
	return c.withService(func(s *service.Service) error {
		if !options.dryRun {
			if err := cmp.Or(s.GetReleases(ctx, c.stderr, request.Builds...), c.offerSetup(ctx, s, request)); err != nil {
				return err
			}
		}
		plan, notes, err := s.BenchPlan(ctx, request)
		if err == nil && options.save != "" {
			err = measuring.SaveBench(plan, options.save)
		}
		if err != nil {
			return err
		}
		for _, note := range notes {
			c.notef("%s", format.Plain(note))
		}
		if options.dryRun {
			return bench.InFlags(c.printPlan(ctx, s, plan))
		}
		id, err := s.Submit(plan)
		if err != nil {
			return bench.InFlags(err)
		}
		if !request.HasTests() {
			return c.attendSuite(ctx, s, id, plan, options)
		}
		options.unlike = s.UnlikeLlamaBench(ctx, request)
		return c.attendBench(ctx, s, id, plan, options)
	})
}

func checkBenchFormat(output string, request bench.Request) error {
	formats := []string{"md", "json", "csv", "jsonl", "sql"}
	problem := fmt.Sprintf("-o: there is no format %q", output)
	if !request.HasTests() {
		formats, problem = formats[:2], problem+" for a suite"
	}
	if slices.Contains(formats, output) {
		return nil
	}
	return &fault.Input{Problem: problem, Fix: "use one of " + strings.Join(formats, ", ")}
}

// attendSuite prints the results as run does, since a suite has no table of tests.
func (c *cli) attendSuite(
	ctx context.Context, s *service.Service, id string, plan record.Plan, options benchOptions,
) error {
	results, err := c.follow(ctx, s, id)
	if err != nil {
		return bench.InFlags(err)
	}
	bench.ResultsInFlags(results)
	if err := c.printResults(results); err != nil {
		return err
	}
	if !c.json {
		c.offerWaves(plan, results, options)
	}
	return c.conclude(results)
}

func (c *cli) offerWaves(plan record.Plan, results findings.Results, options benchOptions) {
	open := slices.ContainsFunc(results.Decisions, func(d findings.Decision) bool { return d.Action == findings.Open })
	if open && plan.Waves == 1 {
		c.say("To settle whether they differ:")
		c.say("  %s", format.Command(slices.Concat([]string{"assay", "bench", "--waves", "auto"}, options.asked)...))
	}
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

func (c *cli) attendBench(
	ctx context.Context, s *service.Service, id string, plan record.Plan, options benchOptions,
) error {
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
	stop := watch(ctx, s, func(update live.Update) {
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
			display.show(live.Update{Queue: update.Queue})
		}
	})
	results, err := s.Attend(ctx, id)
	stop()
	display.erase()
	err = bench.InFlags(err)
	bench.ResultsInFlags(results)
	switch {
	case err != nil:
	case c.json:
		err = c.printJSON(results)
	case asText:
		addRows(results.Runs...)
		c.printBenchNotes(id, plan, results, options)
	default:
		err = sheet.Trials(c.stdout, options.output, analysis.Trials(results.Runs...))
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

func (c *cli) printBenchNotes(id string, plan record.Plan, results findings.Results, options benchOptions) {
	c.printf("")
	if options.unlike != "" {
		c.say("%s", options.unlike)
	}
	result := present.NewResult(lo.FirstOrEmpty(results.Experiments), results.Runs)
	result.TestsShown = true
	c.show(result.Document().Blocks...)
	c.printf("")
	if plan.Fidelity == nil && findings.SpeedAlone(results.Comparisons) {
		c.say("This is speed alone. --quality also measures how the answers differ.")
	}
	c.offerWaves(plan, results, options)
	c.say("Kept in history: assay show %s", id)
}

// watch passes the lab's updates to show until stop is called, and then the last.
func watch(ctx context.Context, s *service.Service, show func(live.Update)) (stop func()) {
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
