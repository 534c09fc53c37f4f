package app

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/tune"
	"assay/internal/fault"
	"assay/internal/format"
)

// tuneOptions are the flags of tune.
type tuneOptions struct {
	tune.Request
	context string
	budget  time.Duration
	save    string
	build   string
	dryRun  bool
}

func tuneCommand(c *cli) *cobra.Command {
	var options tuneOptions
	command := &cobra.Command{
		Use:   "tune MODEL --ctx N|max [-- ENGINE ARGUMENTS] | RECIPE",
		Short: "Find the fastest settings for a model, or the fastest arm of a recipe",
		Long: `With a model, derive llama-server's settings from this machine, the model and the
engine's help, search them a few at a time, and print what to serve with.
With a recipe, search its arms by successive halving.

Either search sees the development workloads alone. Its one winner then meets the
control on fresh launches and on held-out work. Only that confirmed gain is reported.

Exits 0 whether or not there is a gain, and 1 if the tuning failed or was cancelled.`,
		Example: "  assay tune m.gguf --ctx 32768 --for agent --budget 20m\n" +
			"  assay tune m.gguf --ctx max --suite prompts.jsonl -- --temp 0.7\n" +
			"  assay tune sweep.toml --budget 30m",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash > 0 {
				args = args[:dash]
			}
			return cobra.ExactArgs(1)(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			options.Model, options.Args = args[0], args[1:]
			return c.withService(func(s *service.Service) error { return c.tune(command.Context(), s, options) })
		},
	}
	flags := command.Flags()
	flags.DurationVar(&options.budget, "budget", 30*time.Minute, "time for the search and the confirmation together")
	flags.StringVar(&options.context, "ctx", "",
		"the context in tokens over all slots, or max for the largest that stays fast")
	flags.StringVar(&options.Suite, "suite", "", "your own prompts or recorded session, or a built-in suite, to tune on")
	flags.StringVar((*string)(&options.Purpose), "for", "", "chat (the default), agent or throughput")
	flags.StringVar(&options.Program, "command", "", "the one llama-server to tune; by default every build that is found")
	flags.StringVar(&options.build, "engine", "", "the same, as a kept `BUILD` or a release")
	flags.StringVar(&options.DraftModel, "draft", "", "a draft model to try for speculation")
	flags.Float64Var(&options.MaxKLD, "max-kld", 0, "try a quantized KV cache, if its mean KL divergence stays within this")
	flags.StringVar(&options.save, "save", "", "write the choice to this file as a recipe")
	flags.BoolVar(&options.dryRun, "dry-run", false, "print the plan, and launch nothing")
	command.MarkFlagsMutuallyExclusive("command", "engine")
	return c.detachable(command)
}

// config takes the argument for a model if its name or a flag says so.
func (o tuneOptions) config(ctx context.Context, c *cli, s *service.Service) (tune.Config, error) {
	name := strings.ToLower(o.Model)
	forModel := o.context+o.Suite+o.Program+o.DraftModel != "" || o.Purpose != "" || len(o.Args) > 0 || o.MaxKLD != 0
	switch {
	case forModel && strings.HasSuffix(name, ".toml"):
		return tune.Config{}, &fault.Input{
			File: o.Model, Problem: "a recipe sets its own engine and work", Fix: "give only --budget and --save with it, or name a model",
		}
	case forModel || strings.HasSuffix(name, ".gguf") || strings.HasPrefix(name, "hf:"):
		if err := o.SetContext(cmp.Or(o.context, "0")); err != nil {
			return tune.Config{}, err
		}
		var last string
		return s.PlanTuning(ctx, o.Request, o.budget, func(activity string, _, _ int64) {
			if activity != last {
				c.notef("%s", format.Line(activity))
			}
			last = activity
		})
	}
	plan, err := c.loadRecipe(o.Model)
	if err != nil {
		return tune.Config{}, err
	}
	return tune.Config{Plan: plan, Budget: o.budget}.Checked()
}

func (c *cli) tune(ctx context.Context, s *service.Service, options tuneOptions) error {
	if options.save != "" { // before the tuning, not after it
		if err := s.CheckOutput(options.save); err != nil {
			return err
		}
	}
	if err := c.useBuild(ctx, s, options.build, &options.Program); err != nil {
		return err
	}
	config, err := options.config(ctx, c, s)
	switch {
	case err != nil:
		return err
	case options.dryRun && c.json:
		return c.printJSON(map[string]any{"space": config.Space, "arms": config.Plan.Arms})
	case options.dryRun:
		c.show(config.Section())
		return nil
	default:
		aside := *c // the plan is progress, not a result
		aside.stdout = c.stderr
		aside.show(config.Section())
		aside.printf("")
	}
	if config, err = s.CheckTuning(ctx, config); err != nil {
		return err
	}
	c.queued(config.ID)
	config.OnReport = c.stageNoter()
	stop := c.showProgress(ctx, s)
	report, err := s.Tune(ctx, config)
	stop()
	if err != nil {
		return err
	}
	if err := c.printTuning(s, report); err != nil {
		return err
	}
	switch {
	case report.State != record.Finished:
		c.notef("Cancelled. 'assay resume %s' carries on.", report.ID)
		return errReported
	case options.save != "" && report.Recipe == "":
		c.notef("Nothing was confirmed, so %s was not written.", options.save)
	case options.save != "":
		_, err = s.SaveTuned(report, options.save)
	}
	return err
}

// stageNoter tells of each stage as it begins, and once what the time allows.
func (c *cli) stageNoter() func(tune.Report) {
	eraseBar, told := "", ""
	if _, isTerminal := terminalWidth(c.stderr); isTerminal {
		eraseBar = "\r\x1b[K"
	}
	return func(report tune.Report) {
		if report.State != record.Running {
			return
		}
		if report.Allows != told {
			told = report.Allows
			c.notef("%s%s", eraseBar, format.Line(told))
		}
		c.notef("%s%s", eraseBar, format.Line(report.Sentence))
	}
}

func (c *cli) printTuning(s *service.Service, report tune.Report) error {
	results, err := s.Confirmation(report)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(struct {
			tune.Report
			findings.Results
		}{report, results})
	}
	c.print(report.Document(results))
	if report.Space != nil && !c.verbose {
		c.printf("\nMore: assay show %s --verbose    Later: assay best", report.ID)
	}
	return nil
}
