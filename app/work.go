package app

import (
	"context"
	"io"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/measuring"
	"assay/internal/fault"
)

// loadRecipe reads a file, or standard input for "-", whose relative paths then start at the working folder.
func (c *cli) loadRecipe(path string) (record.Plan, error) {
	if path != "-" {
		return recipe.Load(path)
	}
	source, err := io.ReadAll(io.LimitReader(c.stdin, recipe.MaxBytes+1))
	if err != nil {
		return record.Plan{}, err
	}
	plan, err := recipe.Parse(string(source), "")
	for _, problem := range fault.Inputs(err) {
		problem.File = lo.CoalesceOrEmpty(problem.File, "standard input")
	}
	return plan, err
}

// recipeOn is loadRecipe with each arm on each of some builds.
func (c *cli) recipeOn(path string, builds []string) (record.Plan, error) {
	plan, err := c.loadRecipe(path)
	if err != nil {
		return plan, err
	}
	return recipe.WithBuilds(plan, builds)
}

func addEngineFlag(command *cobra.Command, builds *[]string) {
	command.Flags().
		StringSliceVar(builds, "engine", nil, "run each arm on these `BUILDS`: kept names, releases or programs")
}

// withBenchFlags lets a command take bench's flags beside its own. run gets all that is not its own.
func (c *cli) withBenchFlags(
	command *cobra.Command,
	run func(ctx context.Context, asked []string) error,
) *cobra.Command {
	var asked []string
	command.DisableFlagParsing = true // cobra would read -ngl as three flags
	command.PersistentPreRunE = func(command *cobra.Command, args []string) error {
		var own []string
		own, asked = splitOwnFlags(command, args)
		if err := command.Flags().Parse(own); err != nil {
			return err
		}
		return c.prepare(command, nil)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if help, _ := command.Flags().GetBool("help"); help {
			return command.Help()
		}
		return run(command.Context(), asked)
	}
	return command
}

// work takes a request's model for a recipe, if it is named as one.
func (c *cli) work(request bench.Request) (measuring.Work, error) {
	path := lo.FirstOrEmpty(request.Models)
	if path != "-" && !strings.EqualFold(filepath.Ext(path), ".toml") && !strings.HasPrefix(path, "/dev/") {
		return measuring.Work{Request: request}, nil
	}
	programs := bench.Request{Models: []string{path}, Command: request.Command, Builds: request.Builds}
	if !reflect.DeepEqual(request, programs) {
		return measuring.Work{}, &fault.Input{
			File: path, Problem: "a recipe says what is measured, so bench's flags have no meaning beside it",
			Fix: "change the recipe, or name a model in its place",
		}
	}
	plan, err := c.loadRecipe(path)
	return measuring.Work{Recipe: &plan, Request: request}, err
}

// getReleases installs the releases that plans name.
func (c *cli) getReleases(ctx context.Context, s *service.Service, plans ...record.Plan) error {
	arms := lo.FlatMap(plans, func(plan record.Plan, _ int) []record.Arm { return plan.Arms })
	return s.GetReleases(ctx, c.stderr, lo.Map(arms, func(arm record.Arm, _ int) string { return arm.Engine.Build })...)
}

// useBuild sets a program to that of a build, if one is named.
func (c *cli) useBuild(ctx context.Context, s *service.Service, build string, program *string) (err error) {
	if build == "" {
		return nil
	}
	if err := s.GetReleases(ctx, c.stderr, build); err != nil {
		return err
	}
	*program, err = s.BuildProgram(build)
	return err
}

// showProgressToPeople spares a script or an agent the lines of a log, unless it asks for them.
func (c *cli) showProgressToPeople(ctx context.Context, s *service.Service) (stop func()) {
	if _, isTerminal := terminalWidth(c.stderr); isTerminal || c.verbose {
		return c.showProgress(ctx, s)
	}
	return func() {}
}
