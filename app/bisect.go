package app

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"assay/backend/analysis/series"
	"assay/backend/present"
	"assay/backend/recipe/bench"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
)

func bisectCommand(c *cli) *cobra.Command {
	var request measuring.BisectRequest
	command := c.withBenchFlags(&cobra.Command{
		Use:   "bisect GOOD BAD RECIPE|MODEL [bench's flags]",
		Short: "Find the first release or commit that is slower, or writes different text",
		Long: `Find the first release of llama.cpp, or commit of your checkout, that is slower than GOOD
or writes different text. It ends by confirming the pair, with a bug report to paste.
It exits 0 if it has confirmed one. After an interruption, the same command carries on.

--build runs in a copy of the checkout, so it must configure as well as build. The engine
has the same path there as in yours: build/bin/llama-server, unless --command or the
recipe names another. A commit that does not build is skipped.`,
		Example: `  assay bisect b8224 b9222 model.gguf
  assay bisect v1 HEAD model.gguf --source ~/llama.cpp \
    --build 'cmake -B build && cmake --build build -j 8 --target llama-server'`,
	}, func(ctx context.Context, asked []string) error { return c.findFirstBad(ctx, request, asked) })
	flags := command.Flags()
	flags.StringVar(&request.Source, "source", "", "the git checkout, a `DIR`, of which GOOD and BAD are commits")
	flags.StringVar(&request.BuildCommand, "build", "", "the shell `COMMAND` that builds a commit")
	flags.BoolVar(&request.Again, "again", false, "measure even the steps that history has")
	return command
}

func (c *cli) findFirstBad(ctx context.Context, request measuring.BisectRequest, asked []string) error {
	flags, err := bench.Parse(asked)
	switch {
	case err != nil:
		return err
	case len(flags.Models)+len(flags.Repositories) < 3 || len(flags.Models) < 2:
		return &fault.Input{
			Problem: "two versions and a model or a recipe are needed",
			Fix:     "write assay bisect GOOD BAD model.gguf",
		}
	case (request.Source == "") != (request.BuildCommand == ""):
		return &fault.Input{
			Problem: "--source and --build go together",
			Fix:     "give both for commits, and neither for releases",
		}
	}
	request.Good, request.Bad, flags.Models = flags.Models[0], flags.Models[1], flags.Models[2:]
	if request.Work, err = c.work(flags); err != nil {
		return err
	}
	return c.withService(func(s *service.Service) error {
		stop := c.showProgressToPeople(ctx, s)
		found, err := s.Bisect(ctx, request, c.stderr)
		stop()
		switch {
		case err != nil:
			return err
		case c.json:
			err = c.printJSON(struct {
				series.Bisection
				Sentence string `json:"sentence"`
				Report   string `json:"report,omitempty"`
			}{found, present.BisectionSentence(found), present.BugReport(found)})
		default:
			c.show(present.Bisection(found).Blocks...)
		}
		return cmp.Or(err, failUnless(found.Confirmed))
	})
}
