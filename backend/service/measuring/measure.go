package measuring

import (
	"context"
	"errors"
	"slices"

	"assay/backend/analysis/findings"
	"assay/backend/lab/live"
	"assay/backend/lab/preview"
	"assay/backend/record"
)

// Preview checks a plan against this machine, and says what it would launch.
func (m *Measurer) Preview(ctx context.Context, plan record.Plan) (preview.Preview, error) {
	return m.ws.Lab.Preview(ctx, plan)
}

// Submit queues a plan as a new experiment.
func (m *Measurer) Submit(plan record.Plan) (experimentID string, err error) {
	return m.ws.Lab.Submit(plan)
}

// Attend waits for the results of experiments that this process queued. The end of ctx cancels them all,
// and keeps what they measured. An error that stops one of several comes with the results of all.
func (m *Measurer) Attend(ctx context.Context, experimentIDs ...string) (findings.Results, error) {
	defer context.AfterFunc(ctx, func() {
		for _, id := range slices.Backward(experimentIDs) { // so that none starts in the place of another
			m.ws.Lab.Stop(id, context.Cause(ctx))
		}
	})()
	var failure error
	for _, id := range experimentIDs {
		failure = errors.Join(failure, m.ws.Lab.Wait(context.WithoutCancel(ctx), id))
	}
	if failure != nil && len(experimentIDs) == 1 {
		return findings.Results{}, failure
	}
	results, err := m.history.Results(experimentIDs...)
	return results, errors.Join(failure, err)
}

// Watch follows what this process measures. A page also gets tokens, telemetry and the log.
func (m *Measurer) Watch(page bool) *live.Watcher { return m.ws.Lab.Watch(page) }

// Busy says whether this process has an experiment running or waiting.
func (m *Measurer) Busy() bool { return m.ws.Lab.Busy() }
