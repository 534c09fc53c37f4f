package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// A search depends on nothing but its config and its stages' results. So a
// tuning resumes by running again from its start, with the results that history has.

// savedConfig is a Config as history keeps it.
type savedConfig struct {
	Config
	Work Works
	// Proof is the work that filled the context, as release 0.2.0 kept it.
	Proof *Work `json:",omitempty"`
}

// begin stores the tuning before its first stage, so that it can be resumed wherever it stops.
func (t *tuner) begin() (err error) {
	saved, report := savedConfig{Config: t.Config, Work: lo.FromPtr(t.Space).Work}, t.report
	if saved.Plan, err = recipe.Masked(saved.Plan); err != nil {
		return err
	}
	config, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	if t.earlier != nil {
		report.Stages, report.SpentS = t.earlier.Stages, t.earlier.SpentS
	}
	return save(t.Store, report, record.Running, config)
}

// Again returns the config of a stored tuning, for Run to start it anew. It lacks the Lab.
func Again(history *store.Store, id string) (Config, error) {
	stored, err := history.Tuning(id)
	if err != nil {
		return Config{}, err
	}
	if len(stored.Config) == 0 {
		return Config{}, &fault.Input{
			Problem: "history does not hold the recipe of the tuning " + id,
			Fix:     "tune the recipe again; 'assay queue cancel ID' gives its stopped stage up",
		}
	}
	var saved savedConfig
	if err := json.Unmarshal(stored.Config, &saved); err != nil {
		return Config{}, fmt.Errorf("tuning %s: %w", id, err)
	}
	if saved.Proof != nil {
		saved.Work = Works{Sizes: []Work{{Workload: saved.Plan.Workload, Suite: saved.Plan.Suite}}, Fill: *saved.Proof}
	}
	if saved.Space != nil {
		saved.Space.Work = saved.Work
	}
	saved.Store = history
	saved.Plan, err = recipe.Unmasked(saved.Plan, record.Plan{})
	return saved.Config, err
}

// Resumed is Again for Run to carry on where the tuning stopped.
func Resumed(history *store.Store, id string) (Config, error) {
	report, err := Load(history, id)
	switch {
	case err != nil:
		return Config{}, err
	case report.State == record.Running:
		return Config{}, &fault.Input{Problem: "tuning " + id + " is already running", Fix: "wait for it to end"}
	case report.State == record.Finished:
		return Config{}, &fault.Input{Problem: "tuning " + id + " has finished", Fix: "'assay resume " + id + " --fresh' tunes again"}
	}
	config, err := Again(history, id)
	config.ID, config.earlier = id, &report
	return config, err
}

// earlierStage returns the stage that an earlier process began in this place,
// if any. Should the search take another course now, the rest of them are given up.
func (t *tuner) earlierStage(stage Stage, plan record.Plan) (Stage, error) {
	place := len(t.report.Stages)
	if t.earlier == nil || place >= len(t.earlier.Stages) {
		return Stage{}, nil
	}
	then, last := t.earlier.Stages[place], t.earlier.Stages[len(t.earlier.Stages)-1]
	if then.Name == stage.Name && then.Waves == plan.Waves && slices.Equal(then.Arms, names(plan.Arms)) {
		return then, nil
	}
	t.earlier = nil
	return Stage{}, t.Store.Withdraw(last.Experiment)
}

// replay takes the result of a stage that had ended, and spends the time that it took then.
func (t *tuner) replay(stage, then Stage) (result, error) {
	stage.Experiment, stage.Waves, stage.Arms, stage.Seconds = then.Experiment, then.Waves, then.Arms, then.Seconds
	t.report.Stages, t.report.SpentS = append(t.report.Stages, stage), t.report.SpentS+then.Seconds
	ended, err := t.read(then.Experiment)
	ended = ended.resumed()
	ended.seconds = then.Seconds
	return ended, err
}

// reopen queues the launches that a stage still lacks.
func (t *tuner) reopen(id string) error {
	experiment, err := t.Store.Experiment(id)
	if err != nil || experiment.State == record.Finished {
		return err
	}
	resumer, ok := t.Lab.(interface {
		ResumeWith(id string, knowing record.Plan) error
	})
	if !ok {
		return errors.New("this lab cannot resume a stage")
	}
	return resumer.ResumeWith(id, t.Plan)
}

// resumed leaves out the launches that were cut and repeated, and the time in which nothing ran.
func (r result) resumed() result {
	r.seconds = min(r.seconds, lo.SumBy(r.runs, func(run analysis.Summary) float64 { return run.ElapsedS }))
	all := r.runs
	r.runs = lo.Reject(all, func(run analysis.Summary, i int) bool {
		return slices.ContainsFunc(all[i+1:], func(later analysis.Summary) bool {
			return later.Arm == run.Arm && later.Wave == run.Wave && later.Slot == run.Slot
		})
	})
	r.outcome = findings.Judge(r.experiment, r.runs)
	return r
}
