package app

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/tune"
	"assay/internal/doc"
	"assay/internal/fault"
	"assay/internal/format"
)

// tuneOptions are the flags of tune.
type tuneOptions struct {
	tune.Request
	budget time.Duration
	save   string
	dryRun bool
}

func tuneCommand(c *cli) *cobra.Command {
	var options tuneOptions
	command := &cobra.Command{
		Use:   "tune MODEL --ctx N [-- ENGINE ARGUMENTS] | RECIPE",
		Short: "Find the fastest settings for a model, or the fastest arm of a recipe",
		Long: `With a model, derive llama-server's settings from this machine, the model and the
engine's help, search them a few at a time, and print what to serve with.
With a recipe, search its arms by successive halving.

Either search sees the development workloads alone. Its one winner then meets the
control on fresh launches and on held-out work. Only that confirmed gain is reported.

Exits 0 whether or not there is a gain, and 1 if the tuning failed or was cancelled.`,
		Example: "  assay tune m.gguf --ctx 32768 --for agent --budget 20m\n  assay tune sweep.toml --budget 30m",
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
	flags.IntVar(&options.ContextTokens, "ctx", 0, "the context to serve the model with, in tokens over all slots")
	flags.StringVar((*string)(&options.Purpose), "for", "", "chat (the default), agent or throughput")
	flags.StringVar(&options.Program, "command", "", "the one llama-server to tune; by default every build that is found")
	flags.StringVar(&options.DraftModel, "draft", "", "a draft model to try for speculation")
	flags.Float64Var(&options.MaxKLD, "max-kld", 0, "try a quantized KV cache, if its mean KL divergence stays within this")
	flags.StringVar(&options.save, "save", "", "write the choice to this file as a recipe")
	flags.BoolVar(&options.dryRun, "dry-run", false, "print a model's plan, and launch nothing")
	return c.detachable(command)
}

// config takes the argument for a model if its name or a flag says so.
func (o tuneOptions) config(ctx context.Context, c *cli, s *service.Service) (tune.Config, error) {
	name := strings.ToLower(o.Model)
	forModel := o.ContextTokens != 0 || o.Purpose != "" || o.Program+o.DraftModel != "" || len(o.Args) > 0 ||
		o.MaxKLD != 0 || o.dryRun
	switch {
	case forModel && strings.HasSuffix(name, ".toml"):
		return tune.Config{}, &fault.Input{
			File: o.Model, Problem: "a recipe sets its own engine and work", Fix: "give only --budget and --save with it, or name a model",
		}
	case forModel || strings.HasSuffix(name, ".gguf") || strings.HasPrefix(name, "hf:"):
		var last string
		return s.PlanTuning(ctx, o.Request, o.budget, func(activity string, _, _ int64) {
			if activity != last {
				c.notef("%s", format.Line(activity))
			}
			last = activity
		})
	}
	plan, err := recipe.Load(o.Model)
	return tune.Config{Plan: plan, Budget: o.budget}, err
}

func (c *cli) tune(ctx context.Context, s *service.Service, options tuneOptions) error {
	config, err := options.config(ctx, c, s)
	switch {
	case err != nil:
		return err
	case options.dryRun && c.json:
		return c.printJSON(map[string]any{"space": config.Space})
	case options.dryRun:
		c.showSection(config.Space.Section())
		return nil
	case config.Space != nil:
		aside := *c // the plan is progress, not a result
		aside.stdout = c.stderr
		aside.showSection(config.Space.Section())
		aside.printf("")
	}
	if config, err = s.CheckTuning(ctx, config); err != nil {
		return err
	}
	c.queued(config.ID)
	config.OnReport = c.noteStage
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

func (c *cli) showSection(section present.Section) {
	c.show(doc.Heading{Level: 2, Text: section.Title}, doc.Paragraph{Text: doc.Words(section.About)})
	if len(section.Table.Rows) > 0 {
		c.show(section.Table)
	}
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
	if report.Space != nil {
		c.printModelTuning(report)
		return nil
	}
	c.printStages(report.Stages)
	for _, outcome := range results.Experiments {
		c.printCandidate(outcome, outcome.Arms[len(outcome.Arms)-1])
	}
	c.printConclusion(report)
	return nil
}

// printModelTuning has the answer first.
func (c *cli) printModelTuning(report tune.Report) {
	c.paragraph("", report.Sentence)
	c.printServe(report)
	if mattered := report.Mattered(); len(mattered.Table.Rows) > 0 {
		c.printf("")
		c.showSection(mattered)
	}
	if c.verbose {
		c.printf("")
		c.printStages(report.Stages)
	}
	if len(report.Limits) > 0 {
		c.printf("\nWhat these numbers do not establish")
		c.printLimits(report.Limits)
	}
}

func (c *cli) printServe(report tune.Report) {
	if report.Serve == nil {
		return
	}
	c.say("\nTo serve: %s", report.Served())
	for _, way := range report.Serve.Ways() {
		c.printf("\n%s", way.Title)
		c.lines("  ", way.Text)
	}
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
	c.printServe(report)
}
