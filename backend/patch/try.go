// Package patch judges changes to an engine: one against a baseline, or a run of them by bisection.
// It chooses the next experiment from the findings so far, and launches nothing itself.
package patch

import (
	"context"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
)

// mostWaves lets two experiments in a row both find a gain of 5% under 2.3% of launch noise, 95 times in 100.
const mostWaves = 16

// Measure runs a plan to its end, and judges it.
type Measure func(context.Context, record.Plan) (findings.Outcome, error)

// Side is a build under the name of its arm.
type Side struct{ Name, Build string }

// UsualWork gives a request that asks for no work of its own three real prompts with short answers.
// In the same time, more waves settle more than longer ones.
func UsualWork(request bench.Request) bench.Request {
	const tokens = 64
	sized := request.NewTokens != nil || request.AnswerTokens != nil || request.Together != nil
	if request.Suite == "" && request.Repetitions == 0 && request.Depths == nil && !request.FullDepth && !sized {
		request.Suite, request.AnswerTokens = suite.Trio, []int{tokens}
	}
	return request
}

// Pair runs the one arm of a plan on two builds. Unless the plan has waves of its own, it stops when it is settled.
func Pair(work record.Plan, control, candidate Side) (record.Plan, error) {
	if len(work.Arms) != 1 {
		return work, &fault.Input{
			File: work.RecipePath, Problem: "the builds must be all that differs, and this has several settings",
			Fix: "give one model and one value of each flag, or a recipe without [[arms]] and [sweep]",
		}
	}
	plan, err := recipe.WithBuilds(work, []string{"control", "candidate"})
	if err != nil {
		return plan, err
	}
	if plan.Fidelity != nil && plan.Fidelity.Reference == plan.Arms[0].Name {
		plan.Fidelity.Reference = control.Name
	}
	plan.Arms[0].Name, plan.Arms[0].Engine.Build = control.Name, control.Build
	plan.Arms[1].Name, plan.Arms[1].Engine.Build = candidate.Name, candidate.Build
	if work.Waves == 1 {
		plan.Waves, plan.Quick = mostWaves, true
	}
	plan.Guards = nil
	plan.Recipe, err = recipe.Source(plan)
	return plan, err
}

// Try runs a pair, and runs it again if that finds a gain. Of many ideas that change nothing, one in fifty
// wins once by luck, and hardly any twice.
func Try(ctx context.Context, pair record.Plan, measure Measure) (tried series.Tried, err error) {
	for len(tried.Outcomes) < lo.Ternary(tried.Confirming(), 2, 1) {
		outcome, err := measure(ctx, pair)
		if err != nil {
			return tried, err
		}
		tried.Outcomes = append(tried.Outcomes, outcome)
	}
	return tried, nil
}
