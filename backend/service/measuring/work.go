package measuring

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/patch"
	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/fault"
)

// Work is what builds are compared on: a recipe, or else a model with bench's flags.
// With a recipe, the request may only name the program.
type Work struct {
	Recipe  *record.Plan
	Request bench.Request
}

// Builds lists those that the work itself names.
func (w Work) Builds() []string {
	spec, _ := w.engine() // what is wrong with it is said when it is planned
	return lo.Compact([]string{spec.Build})
}

// engine says which program the work itself names.
func (w Work) engine() (record.EngineSpec, error) {
	spec := record.EngineSpec{Kind: lo.CoalesceOrEmpty(w.Request.Kind, record.LlamaCpp)}
	if w.Recipe != nil {
		spec = w.Recipe.Arms[0].Engine
	}
	if w.Request.Command != nil {
		spec.Command, spec.Build = w.Request.Command, ""
	}
	arms, err := recipe.CrossBuilds([]record.Arm{{Engine: spec}}, w.Request.Builds)
	switch {
	case err != nil:
		return spec, err
	case len(arms) > 1:
		return spec, &fault.Input{
			Problem: "--engine names several builds",
			Fix:     "give one; 'assay bench' compares more",
		}
	case spec.URL != "" || w.Request.URL != "":
		return spec, &fault.Input{
			Problem: "a server that is already running has no builds to launch",
			Fix:     "remove the url",
		}
	}
	return arms[0].Engine, nil
}

// planOf checks the work against this machine, on any of its builds.
func (m *Measurer) planOf(
	ctx context.Context,
	w Work,
	build, title string,
) (plan record.Plan, notes []string, err error) {
	if w.Recipe != nil {
		plan = *w.Recipe
		plan.Name, plan.Arms = title+" "+plan.Name, slices.Clone(plan.Arms)
		if w.Request.Command != nil {
			plan.Arms[0].Engine.Command = w.Request.Command
		}
		return plan, nil, nil
	}
	w.Request.Builds = []string{build}
	plan, notes, err = m.BenchPlan(ctx, patch.UsualWork(w.Request))
	plan.Name = title + strings.TrimPrefix(plan.Name, "Bench")
	return plan, notes, err
}

// workKey is equal for plans that measure alike, wherever their builds lie.
func workKey(plan record.Plan) (string, error) {
	plan.Arms = lo.Map(plan.Arms, func(arm record.Arm, i int) record.Arm {
		arm.Name, arm.Engine.Build = fmt.Sprint(i), ""
		if len(arm.Engine.Command) == 1 {
			arm.Engine.Command = nil
		}
		return arm
	})
	source, err := recipe.Source(plan)
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(source+plan.Suite.SHA256))), err
}

func recordOf(build builds.Build, name string) record.Build {
	source := (*record.Checkout)(build.Checkout).String()
	return record.Build{Name: name, ID: build.ID, Source: lo.CoalesceOrEmpty(source, build.Version)}
}

// recall finds the latest try like this one whose result still stands.
func (m *Measurer) recall(ctx context.Context, like record.Try, sides ...builds.Build) (_ series.Tried, found bool) {
	tries, _ := m.ws.Store.Tries() // what cannot be read is measured again
	for _, try := range tries {
		sameBuilds := try.Build.ID == like.Build.ID && try.Against.ID == like.Against.ID
		if !sameBuilds || try.Work != like.Work || try.Step != like.Step {
			continue
		}
		tried, err := m.history.Tried(try)
		whole := tried.Complete() || try.Step && tried.Last().State == record.Finished
		d := tried.Decision()
		mishap := d.Has(findings.ReasonFailures) || d.Has(findings.ReasonControlFailed) ||
			d.Has(findings.ReasonTextUnchecked)
		if err == nil && whole && !mishap && m.unchangedSince(ctx, tried.Runs, sides) {
			tried.Recalled = true
			return tried, true
		}
	}
	return series.Tried{}, false
}

// unchangedSince says that what some runs loaded beside their builds, such as the model and a toolkit, is as it was.
func (m *Measurer) unchangedSince(ctx context.Context, runs []analysis.Summary, sides []builds.Build) bool {
	own := lo.FlatMap(sides, func(build builds.Build, _ int) []builds.File { return build.Files })
	loaded := lo.FlatMap(runs, func(run analysis.Summary, _ int) []record.File {
		engine, draft := run.Identity.Engine, lo.FromPtr(run.Identity.Draft)
		return slices.Concat([]record.File{engine.Binary}, engine.Libraries, run.Identity.Model.Files, draft.Files)
	})
	return lo.EveryBy(lo.Uniq(loaded), func(file record.File) bool {
		if file.SHA256 == "" ||
			slices.ContainsFunc(own, func(kept builds.File) bool { return kept.SHA256 == file.SHA256 }) {
			return true
		}
		now, err := m.ws.Models.HashFile(ctx, file.Path)
		return err == nil && now.SHA256 == file.SHA256
	})
}

// measureFor runs one experiment of a try to its end.
func (m *Measurer) measureFor(ctx context.Context, try *record.Try, plan record.Plan) (findings.Outcome, error) {
	id, err := m.Submit(plan)
	if err != nil {
		return findings.Outcome{}, err
	}
	try.Experiments = append(try.Experiments, id)
	saveErr := m.ws.Store.SaveTry(try)
	results, err := m.Attend(ctx, id)
	outcome := lo.FirstOrEmpty(results.Experiments)
	if err = errors.Join(saveErr, err); err == nil && outcome.State != record.Finished {
		// Resumed alone, it would decide nothing.
		err = errors.Join(errors.New("the measurement was cancelled"), m.ws.Store.Withdraw(id))
	}
	return outcome, err
}
