package service

import (
	"context"
	"errors"
	"fmt"

	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
)

// Resume queues the launches that an experiment still lacks. A tuning, or a
// stage of one, carries on as the tuning. It returns the ID of what is now at work.
func (s *Service) Resume(ctx context.Context, id string) (string, error) {
	experiment, tuning, err := s.stopped(id)
	switch {
	case err != nil:
		return "", err
	case tuning == "":
		return experiment.ID, s.lab.Resume(experiment.ID)
	}
	config, err := tune.Resumed(s.store, tuning)
	if err != nil {
		return "", err
	}
	return s.StartTuning(ctx, config)
}

// Restart is Resume from the very start, as a new experiment or tuning. The old one is given up.
func (s *Service) Restart(ctx context.Context, id string) (fresh string, err error) {
	old, tuning, err := s.stopped(id)
	switch {
	case err != nil:
		return "", err
	case old.Origin != nil:
		return "", errForeign(old)
	case tuning == "":
		fresh, err = s.Submit(old.Plan)
	default:
		var config tune.Config
		if config, err = tune.Again(s.store, tuning); err == nil {
			fresh, err = s.StartTuning(ctx, config)
		}
	}
	if err == nil && (old.State == record.Interrupted || old.State == record.Cancelled) {
		err = s.store.Withdraw(old.ID)
	}
	return fresh, err
}

// stopped finds the experiment that an ID names, and the tuning that it is a stage of. For a tuning, that is its last stage.
func (s *Service) stopped(id string) (experiment record.Experiment, tuning string, err error) {
	if tune.IsID(id) {
		report, err := tune.Load(s.store, id)
		if err != nil || len(report.Stages) == 0 {
			return experiment, id, err
		}
		id = report.Stages[len(report.Stages)-1].Experiment
	}
	if experiment, err = s.ExperimentOf(id); experiment.Origin == nil && experiment.Plan.Tuning != nil {
		tuning = experiment.Plan.Tuning.ID
	}
	return experiment, tuning, err
}

// ResumeAll resumes all that a crash or a shutdown cut short. One that cannot be resumed does not hold the others back.
func (s *Service) ResumeAll(ctx context.Context) (ids []string, problems error) {
	unfinished, problems := s.store.Unfinished()
	for _, id := range unfinished {
		if resumed, err := s.Resume(ctx, id); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s: %w", id, err))
		} else {
			ids = append(ids, resumed)
		}
	}
	return ids, problems
}

func errForeign(experiment record.Experiment) error {
	return &fault.Input{
		Problem: "this experiment came from " + experiment.Origin.File + ", and its recipe launches programs",
		Fix:     "use Reproduce, which shows the commands first",
	}
}
