package service

import (
	"context"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/record"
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

// Attend waits for an experiment's results. The end of ctx cancels it, and keeps what it measured.
func (s *Service) Attend(ctx context.Context, experimentID string) (analysis.Results, error) {
	if err := s.lab.Attend(ctx, experimentID); err != nil {
		return analysis.Results{}, err
	}
	return s.Results(experimentID)
}

// Cancel stops an experiment, or takes it out of the queue. It does not wait.
func (s *Service) Cancel(id string) error {
	experiment, err := s.ExperimentOf(id)
	if err == nil {
		s.lab.Cancel(experiment.ID)
	}
	return err
}

// Watch follows the measuring. A page also gets tokens, telemetry and the log.
func (s *Service) Watch(page bool) *lab.Watcher { return s.lab.Watch(page) }

// Busy says whether an experiment is running or waiting.
func (s *Service) Busy() bool { return s.lab.Busy() }
