package measuring

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"assay/backend/record"
	"assay/backend/service/history"
	"assay/backend/tune"
)

// Resume queues the launches that an experiment still lacks. A tuning, or a
// stage of one, carries on as the tuning. It returns the ID of what is now at work.
func (m *Measurer) Resume(ctx context.Context, id string) (string, error) {
	experiment, tuning, err := m.stopped(id)
	switch {
	case err != nil:
		return "", err
	case tuning == "":
		return experiment.ID, m.ws.Lab.Resume(experiment.ID)
	}
	config, err := tune.Resumed(m.ws.Store, tuning)
	if err != nil {
		return "", err
	}
	return m.StartTuning(ctx, config)
}

// Restart is Resume from the very start, as a new experiment or tuning. The old one is given up.
func (m *Measurer) Restart(ctx context.Context, id string) (fresh string, err error) {
	old, tuning, err := m.stopped(id)
	switch {
	case err != nil:
		return "", err
	case old.Origin != nil:
		return "", history.ForeignError(old)
	case tuning == "":
		fresh, err = m.Submit(old.Plan)
	default:
		var config tune.Config
		if config, err = tune.Again(m.ws.Store, tuning); err == nil {
			fresh, err = m.StartTuning(ctx, config)
		}
	}
	if err != nil {
		return "", err
	}
	return fresh, m.ws.Store.Withdraw(cmp.Or(old.ID, tuning))
}

// stopped finds the experiment that an ID names, and the tuning that it is a stage of. For a tuning, that is its last stage.
func (m *Measurer) stopped(id string) (experiment record.Experiment, tuning string, err error) {
	if tune.IsID(id) {
		report, err := tune.Load(m.ws.Store, id)
		if err != nil || len(report.Stages) == 0 {
			return experiment, id, err
		}
		id = report.Stages[len(report.Stages)-1].Experiment
	}
	if experiment, err = m.history.ExperimentOf(id); experiment.Origin == nil && experiment.Plan.Tuning != nil {
		tuning = experiment.Plan.Tuning.ID
	}
	return experiment, tuning, err
}

// ResumeAll resumes all that a crash or a shutdown cut short. One that cannot be resumed does not hold the others back.
func (m *Measurer) ResumeAll(ctx context.Context) (ids []string, problems error) {
	unfinished, problems := m.ws.Store.Unfinished()
	for _, id := range unfinished {
		if resumed, err := m.Resume(ctx, id); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s: %w", id, err))
		} else {
			ids = append(ids, resumed)
		}
	}
	return ids, problems
}
