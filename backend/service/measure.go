package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/record"
	"assay/internal/fault"
)

// Preview checks a plan against this machine, and says what it would launch.
func (s *Service) Preview(ctx context.Context, plan record.Plan) (lab.Preview, error) {
	return s.lab.Preview(ctx, plan)
}

// Submit queues a plan as a new experiment.
func (s *Service) Submit(plan record.Plan) (experimentID string, err error) {
	return s.lab.Submit(plan)
}

// Resume queues the launches that an experiment still lacks.
func (s *Service) Resume(id string) (experimentID string, err error) {
	experiment, err := s.ExperimentOf(id)
	if err != nil {
		return "", err
	}
	return experiment.ID, s.lab.Resume(experiment.ID)
}

// ResumeAll queues all that a crash or a shutdown cut short. One that cannot be resumed does not hold the others back.
func (s *Service) ResumeAll() (ids []string, problems error) {
	unfinished, problems := s.store.Unfinished()
	for _, id := range unfinished {
		if resumed, err := s.Resume(id); err != nil {
			problems = errors.Join(problems, fmt.Errorf("%s: %w", id, err))
		} else {
			ids = append(ids, resumed)
		}
	}
	return ids, problems
}

// Restart queues an experiment's plan as a new experiment, and gives the old one up.
func (s *Service) Restart(id string) (experimentID string, err error) {
	old, err := s.ExperimentOf(id)
	switch {
	case err != nil:
		return "", err
	case old.Origin != nil:
		return "", errForeign(old)
	}
	old.Plan.Tuning = nil
	if experimentID, err = s.Submit(old.Plan); err == nil && old.State != record.Queued && old.State != record.Running {
		err = s.store.Withdraw(old.ID)
	}
	return experimentID, err
}

func errForeign(experiment record.Experiment) error {
	return &fault.Input{
		Problem: "this experiment came from " + experiment.Origin.File + ", and its recipe launches programs",
		Fix:     "use Reproduce, which shows the commands first",
	}
}

// Attend waits for the results of experiments that this process queued. The end of ctx cancels them all,
// and keeps what they measured. An error that stops one of several comes with the results of all.
func (s *Service) Attend(ctx context.Context, experimentIDs ...string) (analysis.Results, error) {
	defer context.AfterFunc(ctx, func() {
		for _, id := range slices.Backward(experimentIDs) { // so that none starts in the place of another
			s.lab.Stop(id, context.Cause(ctx))
		}
	})()
	var failure error
	for _, id := range experimentIDs {
		failure = errors.Join(failure, s.lab.Wait(context.WithoutCancel(ctx), id))
	}
	if failure != nil && len(experimentIDs) == 1 {
		return analysis.Results{}, failure
	}
	results, err := s.Results(experimentIDs...)
	return results, errors.Join(failure, err)
}

// Watch follows what this process measures. A page also gets tokens, telemetry and the log.
func (s *Service) Watch(page bool) *lab.Watcher { return s.lab.Watch(page) }

// Busy says whether this process has an experiment running or waiting.
func (s *Service) Busy() bool { return s.lab.Busy() }
