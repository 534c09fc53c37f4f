package service

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab"
	"assay/backend/record"
	"assay/internal/fault"
)

// Queue is the home's work.
type Queue struct {
	// Now has the running experiment first, then those that wait.
	Now []lab.Progress `json:"queue"`
	// Unfinished is what a crash or a shutdown cut short, and ResumeAll takes up.
	Unfinished []Unfinished `json:"unfinished"`
}

// Unfinished is an experiment that stopped without being asked to.
type Unfinished struct {
	Experiment string       `json:"experiment"`
	Name       string       `json:"name"`
	State      record.State `json:"state"`
	Created    time.Time    `json:"created"`
}

// Queue says how the home's work stands, whichever processes do it.
func (s *Service) Queue(ctx context.Context) (Queue, error) {
	watcher := s.lab.WatchHome(false)
	defer watcher.Close()
	update, err := watcher.Next(ctx)
	if err != nil {
		return Queue{}, err
	}
	queue := Queue{Now: update.Queue, Unfinished: []Unfinished{}}
	ids, err := s.store.Unfinished()
	if err != nil {
		return Queue{}, err
	}
	experiments, err := s.Experiments(ids...)
	for _, e := range experiments {
		queue.Unfinished = append(queue.Unfinished, Unfinished{e.ID, e.Plan.Name, e.State, e.Created})
	}
	return queue, err
}

// WatchQueue follows the home's queue for a page, with tokens, telemetry and the log.
func (s *Service) WatchQueue() *lab.HomeWatcher { return s.lab.WatchHome(true) }

// Measuring says whether any process of the home has an experiment running or waiting.
func (s *Service) Measuring() bool {
	ids, _ := s.store.Queue() // what needs the store will say that it fails
	return len(ids) > 0 || s.Busy()
}

// Move gives a waiting experiment another place among those that wait. Place 1 runs next.
func (s *Service) Move(id string, place int) error {
	experiment, err := s.ExperimentOf(id)
	if err != nil {
		return err
	}
	return s.store.Move(experiment.ID, place)
}

// Cancel stops experiments or takes them out of the queue, whichever processes
// hold them. An unfinished one is given up. It does not wait: see AwaitEnd.
func (s *Service) Cancel(ids ...string) (experimentIDs []string, err error) {
	selection, err := s.Select(ids...)
	if err != nil {
		return nil, err
	}
	// The running one goes last, or the next would start before its own turn to be cancelled.
	running, others := lo.FilterReject(selection.Experiments, func(e record.Experiment, _ int) bool {
		return e.State == record.Running
	})
	for _, experiment := range append(others, running...) {
		experimentIDs, err = append(experimentIDs, experiment.ID), errors.Join(err, s.cancel(experiment))
	}
	return experimentIDs, err
}

func (s *Service) cancel(e record.Experiment) error {
	switch {
	case e.State == record.Queued || e.State == record.Running:
		return s.lab.CancelAnywhere(e.ID)
	case e.Origin == nil && (e.State == record.Interrupted || e.State == record.Cancelled):
		return s.store.Withdraw(e.ID)
	}
	return &fault.Input{Problem: "experiment " + e.ID + " has ended already", Fix: "'assay queue' lists what has not"}
}

// AwaitEnd returns when none of these experiments is running or waiting, in any process.
func (s *Service) AwaitEnd(ctx context.Context, experimentIDs ...string) error {
	for {
		ids, err := s.store.Queue()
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
