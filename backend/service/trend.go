package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// pairWaves is the most that a comparison of two builds runs. It stops at the first look that settles it.
const pairWaves = 12

// Trends follows the recipes of that name, else those whose name holds it in any letter case. "" is all of them.
func (s *Service) Trends(name string) ([]analysis.Trend, error) {
	page, err := s.History(Query{Search: name})
	if err != nil {
		return nil, err
	}
	runs := lo.Filter(page.Runs, func(run analysis.Summary, _ int) bool { return run.Name == name })
	if len(runs) == 0 {
		runs = slices.DeleteFunc(page.Runs, func(run analysis.Summary) bool {
			return !strings.Contains(strings.ToLower(run.Name), strings.ToLower(name))
		})
	}
	trends := analysis.Trends(runs)
	if len(trends) == 0 && name != "" {
		return nil, &fault.Input{
			Problem: fmt.Sprintf("no recipe named %q has a sound run that was measured here", name),
			Fix:     "'assay trend' lists those that have", NotFound: true,
		}
	}
	return trends, nil
}

// BuildPair is a step of a trend at which the build changed, by a run on each side of it.
type BuildPair struct {
	Before, After string
	// Obstacle says why the two builds cannot be launched again; empty if they can.
	Obstacle string
}

// PairAt offers the paired comparison for the step to the point at an index; nil if the build stayed the same.
func (s *Service) PairAt(ctx context.Context, trend analysis.Trend, point int) *BuildPair {
	if step := trend.Points[point].Step; step == nil || !step.NewBuild {
		return nil
	}
	before, after := lo.LastOrEmpty(trend.Points[point-1].Summaries), lo.LastOrEmpty(trend.Points[point].Summaries)
	pair := &BuildPair{Before: before.ID, After: after.ID}
	if _, err := s.pairPlan(ctx, before, after); err != nil {
		pair.Obstacle = err.Error()
		if input, ok := errors.AsType[*fault.Input](err); ok {
			pair.Obstacle = input.Problem + "; " + input.Fix
		}
	}
	return pair
}

// PairPlan sets the builds of two runs against each other, both with the later run's recipe and settings.
func (s *Service) PairPlan(ctx context.Context, beforeID, afterID string) (record.Plan, error) {
	var sides []analysis.Summary
	for _, id := range []string{beforeID, afterID} {
		selection, err := s.Select(id)
		if err != nil {
			return record.Plan{}, err
		}
		if len(selection.RunIDs) != 1 {
			return record.Plan{}, &fault.Input{Problem: id + " is not one run", Fix: "name one run of each build"}
		}
		run, err := s.Summary(selection.RunIDs[0])
		if err != nil {
			return record.Plan{}, err
		}
		sides = append(sides, run)
	}
	return s.pairPlan(ctx, sides[0], sides[1])
}

func (s *Service) pairPlan(ctx context.Context, before, after analysis.Summary) (record.Plan, error) {
	_, older, err := s.buildOf(ctx, before)
	if err != nil {
		return record.Plan{}, err
	}
	plan, newer, err := s.buildOf(ctx, after)
	if err != nil {
		return record.Plan{}, err
	}
	if older.Kind != newer.Kind {
		return record.Plan{}, &fault.Input{Problem: "these are two kinds of engine", Fix: "write a recipe with an arm for each"}
	}
	control := newer
	control.Command, control.EngineSHA256, control.Env = older.Command, older.EngineSHA256, maps.Clone(newer.Env)
	const libraryPath = "LD_LIBRARY_PATH" // it may be what chooses the build
	delete(control.Env, libraryPath)
	control.Env = lo.Assign(control.Env, lo.PickByKeys(older.Env, []string{libraryPath}))

	was, is := analysis.BuildName(before.Identity.Engine), analysis.BuildName(after.Identity.Engine)
	if was == is {
		was, is = was+" before", is+" after"
	}
	plan.Name, plan.Question = fmt.Sprintf("%s: %s against %s", plan.Name, is, was), "Did the update change the speed?"
	plan.Arms = []record.Arm{{Name: was, Engine: control}, {Name: is, Engine: newer}}
	plan.Waves, plan.AutoWaves, plan.Tuning, plan.Guards = pairWaves, true, nil, nil
	plan.Recipe, err = recipe.Source(plan)
	return plan, err
}

// buildOf returns a run's plan, and a spec that launches today the very build that it measured.
func (s *Service) buildOf(ctx context.Context, run analysis.Summary) (record.Plan, record.EngineSpec, error) {
	experiment, err := s.store.Experiment(run.Experiment)
	if err != nil {
		return record.Plan{}, record.EngineSpec{}, err
	}
	arm, found := lo.Find(experiment.Plan.Arms, func(arm record.Arm) bool { return arm.Name == run.Arm })
	engine, spec := run.Identity.Engine, arm.Engine
	refuse := func(problem string) error {
		return &fault.Input{
			Problem: fmt.Sprintf("build %s cannot be launched again: %s", analysis.BuildName(engine), problem),
			Fix:     "put it in a folder of its own, and give it as the command of an arm",
		}
	}
	gone := func(file record.File) bool {
		now, err := s.models.HashFile(ctx, file.Path)
		return err != nil || now.SHA256 != file.SHA256
	}
	switch {
	case experiment.Origin != nil:
		return record.Plan{}, spec, errForeign(experiment)
	case !found || engine.Attached || engine.Binary.SHA256 == "":
		return record.Plan{}, spec, refuse("Assay only attached to it, or could not see its files")
	}
	if file, isGone := lo.Find(engine.OwnFiles(), gone); isGone {
		return record.Plan{}, spec, refuse(file.Path + " has been replaced or removed")
	}
	program, replaced := lo.Find(engine.Programs, gone)
	switch {
	case replaced && len(spec.Command) > 1:
		return record.Plan{}, spec, refuse(program.Path + " has been replaced or removed")
	case replaced: // a link or a wrapper leads to another build now
		spec.Command = []string{engine.Binary.Path}
	case len(spec.Command) <= 1 && len(engine.Programs) > 0: // the search path may have changed
		spec.Command = []string{engine.Programs[0].Path}
	}
	spec.EngineSHA256 = engine.Binary.SHA256
	return experiment.Plan, spec, nil
}
