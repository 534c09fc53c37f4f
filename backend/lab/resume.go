package lab

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
)

// cell is a launch's place in the schedule.
type cell struct {
	arm        string
	wave, slot int
}

// remainingSteps is the schedule without the launches that history already has.
// A failed launch stays failed: repeating only those would favour flaky arms.
func (e *experiment) remainingSteps() ([]recipe.Step, error) {
	earlier, err := e.lab.store.History(store.Query{Experiment: e.ID, Ascending: true})
	if err = cmp.Or(err, e.lab.requireWhole(e.ID)); err != nil {
		return nil, err
	}
	ended := lo.Filter(earlier.Runs, func(run analysis.Summary, _ int) bool {
		return run.Status != analysis.Cancelled && run.Status != analysis.Interrupted
	})
	inWave := lo.CountValuesBy(ended, func(run analysis.Summary) int { return run.Wave })
	whole := len(e.Plan.Arms) * max(len(e.Plan.Slots), 1)
	done := map[cell]bool{}
	for _, run := range ended {
		e.same.recall(run.Arm, run.Identity)
		// Arms that took turns by prompt are compared as having met the same noise, so they are repeated together.
		tookTurns := len(lo.FromPtr(run.Turns).With) > 0
		if inWave[run.Wave] == whole || !tookTurns || run.Violated() {
			done[cell{run.Arm, run.Wave, run.Slot}] = true
		} else if err := e.setAside(run.ID); err != nil {
			return nil, err
		}
	}
	var steps []recipe.Step
	for _, step := range e.lab.preparer.Schedule(e.Plan) {
		step.Launches = slices.DeleteFunc(step.Launches, func(planned recipe.Launch) bool {
			return done[cell{planned.Arm, step.Wave, planned.Slot}]
		})
		if len(step.Launches) > 0 {
			steps = append(steps, step)
		}
	}
	return steps, nil
}

// setAside keeps all that a run measured, and takes it out of the verdicts.
func (e *experiment) setAside(id string) error {
	run, err := e.lab.store.Run(id)
	if err != nil {
		return err
	}
	run.State = record.Interrupted
	run.Error = "its wave was interrupted, and arms that take turns by prompt are repeated together"
	_, err = e.lab.store.Update(run)
	return err
}
