package app

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/recipe/bench"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
	"assay/internal/format"
)

func tryCommand(c *cli) *cobra.Command {
	var request measuring.TryRequest
	var dryRun bool
	command := c.withBenchFlags(&cobra.Command{
		Use:   "try RECIPE|MODEL [bench's flags] --against BUILD",
		Short: "Decide whether a new build is faster than a kept one, and still right",
		Long: `Set the engine as it is now against a kept build, a release or another program, and print
one decision: keep, drop, same or open. Only keep exits 0. A gain is kept when fresh
launches show it again.

The new build is the one that --command, --engine or the recipe names, else the program
that BUILD was kept from. A model is asked three real prompts, one of them held out.
--suite sends others, and -p, -n, -d or -r bench's tests, where reading decides too.`,
		Example: `  assay engine keep base --command build/bin/llama-server
  assay try model.gguf --against base --accept
  assay try model.gguf -p 512 -n 64 -d 4096 -fa 1 --against base`,
	}, func(ctx context.Context, asked []string) error { return c.try(ctx, request, asked, dryRun) })
	flags := command.Flags()
	flags.StringVar(&request.Against, "against", "", "the `BUILD` to beat")
	flags.BoolVar(&request.Accept, "accept", false, "if the decision is keep, give the new build that one's name")
	flags.BoolVar(&request.Again, "again", false, "measure even if these files have been tried before")
	flags.BoolVar(&dryRun, "dry-run", false, "print the plan and its expected time, and launch nothing")
	return command
}

func (c *cli) try(ctx context.Context, request measuring.TryRequest, asked []string, dryRun bool) error {
	if request.Against == "" {
		return &fault.Input{
			Problem: "there is no build to try against",
			Fix:     "run 'assay engine keep base', and add --against base",
		}
	}
	flags, err := bench.Parse(asked)
	if err != nil {
		return err
	}
	if request.Work, err = c.work(flags); err != nil {
		return err
	}
	return c.withService(func(s *service.Service) error {
		if !dryRun {
			if err := s.GetReleases(ctx, c.stderr, append(request.Builds(), request.Against)...); err != nil {
				return err
			}
		}
		plan, err := s.PlanTry(ctx, request)
		if err != nil {
			return bench.InFlags(err)
		}
		for _, note := range plan.Notes {
			c.notef("%s", format.Plain(note))
		}
		if dryRun {
			c.notef("If this finds a gain, it runs a second time.")
			return c.printPlan(ctx, s, plan.Plan)
		}
		stop := c.showProgressToPeople(ctx, s)
		tried, err := s.Try(ctx, plan)
		stop()
		switch {
		case err != nil:
			return err
		case c.json:
			err = c.printJSON(present.TryAnswer(tried))
		default:
			c.show(present.Try(tried).Blocks...)
		}
		return cmp.Or(err, failUnless(tried.Decision().Action == findings.Keep))
	})
}
