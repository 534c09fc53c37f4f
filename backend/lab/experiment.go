package lab

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
)

// experiment is one experiment while it runs.
type experiment struct {
	record.Experiment
	lab      *Lab
	progress *tracker
	arms     map[string]*readyArm
	batches  []recipe.Batch // of the wave that is running
	attached *promptMemory
	turns    turnPolicy
	same     sameness
}

// conduct runs a claimed experiment and records how it ended.
func (l *Lab) conduct(ctx context.Context, claim *store.Claim, progress *tracker) error {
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
	e.progress.start()
	steps, err := e.remainingSteps()
	if err != nil {
		return err
	}
	if e.arms, err = e.lab.prepare(ctx, e.Plan, e.progress.activity); err != nil {
		return err
	}
	unlock, err := e.lab.lock(ctx, e.devicesOf(slices.Concat(steps, e.scoringSteps()), (*readyArm).possible), func(holder string) {
		e.progress.activity("Waiting for a device held by "+holder, 0, 0)
	})
	if err != nil {
		return err
	}
	defer unlock()

	e.progress.expect(countLaunches(steps))
	if asksForTurns(e.Plan) {
		e.turns.giveUp(e.lab.turnObstacle(e.Plan, e.arms))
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
	return e.scoreFidelity(ctx)
}

// remainingSteps is the schedule without the launches that history already has.
// A failed launch stays failed: repeating only those would favour flaky arms.
func (e *experiment) remainingSteps() ([]recipe.Step, error) {
	type cell struct {
		arm        string
		wave, slot int
	}
	earlier, err := e.lab.store.History(store.Query{Experiment: e.ID, Ascending: true})
	if err = cmp.Or(err, e.lab.requireWhole(e.ID)); err != nil {
		return nil, err
	}
	done := map[cell]bool{}
	for _, run := range earlier.Runs {
		if run.Status != analysis.Cancelled && run.Status != analysis.Interrupted {
			done[cell{run.Arm, run.Wave, run.Slot}] = true
			e.same.recall(run.Arm, run.Identity)
		}
	}
	var steps []recipe.Step
	for _, step := range e.lab.schedule(e.Plan) {
		step.Launches = slices.DeleteFunc(step.Launches, func(l recipe.Launch) bool { return done[cell{l.Arm, step.Wave, l.Slot}] })
		if len(step.Launches) > 0 {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

func countLaunches(steps []recipe.Step) int {
	return lo.SumBy(steps, func(step recipe.Step) int { return len(step.Launches) })
}
