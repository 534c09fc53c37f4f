package service

import (
	"context"
	"errors"
	"slices"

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
