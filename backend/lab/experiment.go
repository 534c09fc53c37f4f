package lab

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/live"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
)

// experiment is one experiment while it runs.
type experiment struct {
	record.Experiment
	lab      *Lab
	progress *live.Tracker
	arms     map[string]*prepare.Arm
	batches  []recipe.Batch // of the wave that is running
	attached *promptMemory
	turns    turnPolicy
	same     sameness

	promptTokens tokenPrompts
}

// conduct runs a claimed experiment and records how it ended.
func (l *Lab) conduct(ctx context.Context, claim *store.Claim, progress *live.Tracker) error {
	e := &experiment{Experiment: claim.Experiment, lab: l, progress: progress, attached: newPromptMemory()}
	err := ctx.Err()
	if err == nil {
		err = e.runWaves(ctx)
	}
	switch {
	case err == nil:
		return claim.End(record.Finished, "")
	case ctx.Err() != nil:
		return claim.End(record.Cancelled, "")
	default:
		// If the store is what failed, the next start finds the experiment interrupted.
		_ = claim.End(record.Failed, err.Error())
		return err
	}
}

func (e *experiment) runWaves(ctx context.Context) error {
	e.progress.Start()
	steps, err := e.remainingSteps()
	if err != nil {
		return err
	}
	if e.arms, err = e.lab.preparer.Arms(ctx, e.Plan, e.progress.Activity); err != nil {
		return err
	}
	unlock, err := e.lab.lock(ctx, e.devicesOf(slices.Concat(steps, e.scoringSteps(), e.paritySteps()), (*prepare.Arm).Possible), func(holder string) {
		e.progress.Activity("Waiting for a device held by "+holder, 0, 0)
	})
	if err != nil {
		return err
	}
	defer unlock()

	e.progress.Expect(recipe.CountLaunches(steps))
	if recipe.AsksForTurns(e.Plan) {
		e.turns.fallBack(e.lab.preparer.TurnObstacle(e.Plan, e.arms))
	}
	for _, wave := range lo.PartitionBy(steps, func(step recipe.Step) int { return step.Wave }) {
		settled, err := e.settledAfter(wave[0].Wave - 1)
		if err != nil {
			return err
		}
		if settled {
			break
		}
		e.batches = recipe.Batches(recipe.ForWave(e.Plan, wave[0].Wave))
		if err := e.runWave(ctx, wave); err != nil {
			return err
		}
	}
	if err := e.checkParity(ctx); err != nil {
		return err
	}
	return e.scoreFidelity(ctx)
}
