package measuring

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
)

// Queue is the home's work.
type Queue struct {
	// Now has the running experiment first, then those that wait.
	Now []live.Progress `json:"queue"`
	// Unfinished is what a crash or a shutdown cut short, and ResumeAll takes up.
	Unfinished []Unfinished `json:"unfinished"`
}

// Unfinished is an experiment that stopped without being asked to, or a tuning that did so between two stages.
type Unfinished struct {
	Experiment string       `json:"experiment"`
	Name       string       `json:"name"`
	State      record.State `json:"state"`
	Created    time.Time    `json:"created"`
}

// Queue says how the home's work stands, whichever processes do it.
func (m *Measurer) Queue(ctx context.Context) (Queue, error) {
	watcher := m.ws.Lab.WatchHome(false)
	defer watcher.Close()
	update, err := watcher.Next(ctx)
	if err != nil {
		return Queue{}, err
	}
	queue := Queue{Now: update.Queue, Unfinished: []Unfinished{}}
	ids, err := m.ws.Store.Unfinished()
	if err != nil {
		return Queue{}, err
	}
	for _, id := range ids {
		stopped, err := m.unfinished(id)
		if err != nil {
			return Queue{}, err
		}
		queue.Unfinished = append(queue.Unfinished, stopped)
	}
	return queue, nil
}

func (m *Measurer) unfinished(id string) (Unfinished, error) {
	if tune.IsID(id) {
		report, err := tune.Load(m.ws.Store, id)
		return Unfinished{id, report.Name + " (tuning)", report.State, report.Started}, err
	}
	experiment, err := m.ws.Store.Experiment(id)
	return Unfinished{id, experiment.Plan.Name, experiment.State, experiment.Created}, err
}

// WatchQueue follows the home's queue for a page, with tokens, telemetry and the log.
func (m *Measurer) WatchQueue() *live.HomeWatcher { return m.ws.Lab.WatchHome(true) }

// Measuring says whether any process of the home has an experiment running or waiting.
func (m *Measurer) Measuring() bool {
	ids, _ := m.ws.Store.Queue() // what needs the store will say that it fails
	return len(ids) > 0 || m.Busy()
}

// Move gives a waiting experiment another place among those that wait. Place 1 runs next.
func (m *Measurer) Move(id string, place int) error {
	experiment, err := m.history.ExperimentOf(id)
	if err != nil {
		return err
	}
	return m.ws.Store.Move(experiment.ID, place)
}

// Cancel stops experiments or takes them out of the queue, whichever processes
// hold them. An unfinished one is given up. It does not wait: see AwaitEnd.
func (m *Measurer) Cancel(ids ...string) (experimentIDs []string, err error) {
	tunings, ids := lo.FilterReject(ids, func(id string, _ int) bool { return tune.IsID(id) })
	selection, err := m.history.Select(ids...)
	if err != nil {
		return nil, err
	}
	for _, id := range tunings {
		stage, _, err := m.stopped(id)
		if err != nil {
			return nil, err
		}
		if stage.ID != "" && stage.State != record.Finished && stage.State != record.Failed {
			selection.Experiments = append(selection.Experiments, stage)
		} else if err := m.ws.Store.Withdraw(id); err != nil {
			return nil, err
		}
	}
	// The running one goes last, or the next would start before its own turn to be cancelled.
	running, others := lo.FilterReject(selection.Experiments, func(e record.Experiment, _ int) bool {
		return e.State == record.Running
	})
	for _, experiment := range append(others, running...) {
		experimentIDs, err = append(experimentIDs, experiment.ID), errors.Join(err, m.cancel(experiment))
	}
	return experimentIDs, err
}

func (m *Measurer) cancel(e record.Experiment) error {
	switch {
	case e.State == record.Queued || e.State == record.Running:
		return m.ws.Lab.CancelAnywhere(e.ID)
	case e.Origin == nil && (e.State == record.Interrupted || e.State == record.Cancelled):
		return m.ws.Store.Withdraw(e.ID)
	}
	return &fault.Input{Problem: "experiment " + e.ID + " has ended already", Fix: "'assay queue' lists what has not"}
}

// AwaitEnd returns when none of these experiments is running or waiting, in any process.
func (m *Measurer) AwaitEnd(ctx context.Context, experimentIDs ...string) error {
	for {
		ids, err := m.ws.Store.Queue()
		if err != nil || lo.None(ids, experimentIDs) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
