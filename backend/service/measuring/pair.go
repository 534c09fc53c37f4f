package measuring

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/present"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service/history"
	"assay/internal/fault"
)

// pairWaves is the most that a comparison of two builds runs. It stops at the first look that settles it.
const pairWaves = 12

// PairAt offers the paired comparison for the step to the point at an index; nil if the build stayed the same.
func (m *Measurer) PairAt(ctx context.Context, trend series.Trend, point int) *present.Pairing {
	if step := trend.Points[point].Step; step == nil || !step.NewBuild {
		return nil
	}
	before, after := lo.LastOrEmpty(trend.Points[point-1].Summaries), lo.LastOrEmpty(trend.Points[point].Summaries)
	pair := &present.Pairing{Before: before.ID, After: after.ID}
	if _, err := m.pairPlan(ctx, before, after); err != nil {
		pair.Obstacle = err.Error()
		if input, ok := errors.AsType[*fault.Input](err); ok {
			pair.Obstacle = input.Problem + "; " + input.Fix
		}
	}
	return pair
}

// PairPlan sets the builds of two runs against each other, both with the later run's recipe and settings.
func (m *Measurer) PairPlan(ctx context.Context, beforeID, afterID string) (record.Plan, error) {
	var sides []analysis.Summary
	for _, id := range []string{beforeID, afterID} {
		selection, err := m.history.Select(id)
		if err != nil {
			return record.Plan{}, err
		}
		if len(selection.RunIDs) != 1 {
			return record.Plan{}, &fault.Input{Problem: id + " is not one run", Fix: "name one run of each build"}
		}
		run, err := m.history.Summary(selection.RunIDs[0])
		if err != nil {
			return record.Plan{}, err
		}
		sides = append(sides, run)
	}
	return m.pairPlan(ctx, sides[0], sides[1])
}

func (m *Measurer) pairPlan(ctx context.Context, before, after analysis.Summary) (record.Plan, error) {
	_, older, err := m.buildOf(ctx, before)
	if err != nil {
		return record.Plan{}, err
	}
	plan, newer, err := m.buildOf(ctx, after)
	if err != nil {
		return record.Plan{}, err
	}
	if older.Kind != newer.Kind {
		return record.Plan{}, &fault.Input{Problem: "these are two kinds of engine", Fix: "write a recipe with an arm for each"}
	}
	control := newer
	control.Command, control.EngineSHA256, control.Env = older.Command, older.EngineSHA256, maps.Clone(newer.Env)
	control.Build = older.Build
	const libraryPath = "LD_LIBRARY_PATH" // it may be what chooses the build
	delete(control.Env, libraryPath)
	control.Env = lo.Assign(control.Env, lo.PickByKeys(older.Env, []string{libraryPath}))

	was, is := findings.BuildName(before.Identity.Engine), findings.BuildName(after.Identity.Engine)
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
func (m *Measurer) buildOf(ctx context.Context, run analysis.Summary) (record.Plan, record.EngineSpec, error) {
	experiment, err := m.ws.Store.Experiment(run.Experiment)
	if err != nil {
		return record.Plan{}, record.EngineSpec{}, err
	}
	arm, found := lo.Find(experiment.Plan.Arms, func(arm record.Arm) bool { return arm.Name == run.Arm })
	engine, spec := run.Identity.Engine, arm.Engine
	refuse := func(problem string) error {
		return &fault.Input{
			Problem: fmt.Sprintf("build %s cannot be launched again: %s", findings.BuildName(engine), problem),
			Fix:     "keep a build with 'assay engine keep NAME' before you replace it",
		}
	}
	gone := func(file record.File) bool {
		now, err := m.ws.Models.HashFile(ctx, file.Path)
		return err != nil || now.SHA256 != file.SHA256
	}
	switch {
	case experiment.Origin != nil:
		return record.Plan{}, spec, history.ForeignError(experiment)
	case !found || engine.Attached || engine.Binary.SHA256 == "":
		return record.Plan{}, spec, refuse("Assay only attached to it, or could not see its files")
	}
	if file, isGone := lo.Find(engine.OwnFiles(), gone); isGone {
		return record.Plan{}, spec, refuse(file.Path + " has been replaced or removed")
	}
	program, replaced := lo.Find(engine.Programs, gone)
	switch {
	case spec.Build != "" && !replaced && len(engine.Programs) > 0: // its name may be another build's now
		spec.Build = engine.Programs[len(engine.Programs)-1].Path
	case replaced && len(spec.Command) > 1:
		return record.Plan{}, spec, refuse(program.Path + " has been replaced or removed")
	case replaced: // a link or a wrapper leads to another build now
		spec.Command, spec.Build = []string{engine.Binary.Path}, ""
	case len(spec.Command) <= 1 && len(engine.Programs) > 0: // the search path may have changed
		spec.Command = []string{engine.Programs[0].Path}
	}
	spec.EngineSHA256 = engine.Binary.SHA256
	return experiment.Plan, spec, nil
}
