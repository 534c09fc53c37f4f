// Package lab runs plans: it queues experiments, launches their arms wave by
// wave, records what arrives and tells watchers. Nothing else launches an engine.
package lab

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"assay/backend/model"
	"assay/backend/record"
	"assay/backend/store"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
)

// Lab runs one experiment at a time. It is safe for concurrent use.
type Lab struct {
	home   home.Dir
	store  *store.Store
	models *model.Library
	live   *live

	probing sync.Mutex
	machine *hardware.Machine
	probed  time.Time

	mu     sync.Mutex
	jobs   map[string]*job
	last   *job // the end of the queue
	closed bool
}

// job is an experiment in the queue.
type job struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
	// passed is closed once this job and all before it are done.
	passed chan struct{}
}

// New returns an idle lab.
func New(dir home.Dir, history *store.Store) *Lab {
	return &Lab{
		home:   dir,
		store:  history,
		models: model.NewLibrary(dir),
		live:   newLive(),
		jobs:   map[string]*job{},
	}
}

// Machine is a recent probe of this machine. None is made during an
// experiment, which it would disturb and whose engine it would report as an intruder.
func (l *Lab) Machine() *hardware.Machine {
	const fresh = 30 * time.Second
	l.probing.Lock()
	defer l.probing.Unlock()
	if l.machine == nil || (time.Since(l.probed) > fresh && !l.Busy()) {
		l.machine, l.probed = hardware.Probe(""), time.Now()
	}
	return l.machine
}

// Submit checks that a plan can run here, and queues it.
func (l *Lab) Submit(plan record.Plan) (experimentID string, err error) {
	if err := l.preflight(context.Background(), plan); err != nil {
		return "", err
	}
	claim, err := l.store.Create(plan)
	if err != nil {
		return "", err
	}
	return claim.Experiment.ID, l.enqueue(claim)
}

// Resume queues the launches that an experiment still lacks.
func (l *Lab) Resume(id string) error {
	experiment, err := l.store.Experiment(id)
	switch {
	case err != nil:
		return err
	case experiment.Origin != nil:
		return &fault.Input{
			Problem: fmt.Sprintf("experiment %s came from %s, and was not run here", id, experiment.Origin.File),
			Fix:     "'assay reproduce' runs a bundle's recipe, after showing what it would launch",
		}
	case experiment.State == record.Finished:
		return &fault.Input{
			Problem: fmt.Sprintf("experiment %s has run all its waves", id),
			Fix:     "run its recipe again for a fresh experiment",
		}
	}
	if err := l.preflight(context.Background(), experiment.Plan); err != nil {
		return err
	}
	claim, err := l.store.Reopen(experiment)
	if err != nil {
		return err
	}
	return l.enqueue(claim)
}

// Run submits a plan and waits for it. When ctx ends, the experiment is
// cancelled and keeps what it measured.
func (l *Lab) Run(ctx context.Context, plan record.Plan) (experimentID string, err error) {
	id, err := l.Submit(plan)
	if err != nil {
		return "", err
	}
	return id, l.Attend(ctx, id)
}

// Attend is Wait for a caller that owns the experiment: the end of ctx cancels it.
func (l *Lab) Attend(ctx context.Context, id string) error {
	defer context.AfterFunc(ctx, func() { l.Cancel(id) })()
	return l.Wait(context.WithoutCancel(ctx), id)
}

// Wait returns when an experiment has ended. The error is what kept it from
// running its waves; a failed run or a cancellation is none, and shows in history.
func (l *Lab) Wait(ctx context.Context, id string) error {
	j := l.job(id)
	if j == nil {
		return nil
	}
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Cancel stops an experiment, or takes it out of the queue. It does not wait.
func (l *Lab) Cancel(id string) {
	if j := l.job(id); j != nil {
		j.cancel()
	}
}

// Busy says whether an experiment is running or waiting.
func (l *Lab) Busy() bool { return l.live.busy() }

// Close cancels all experiments, and returns when their engines are gone.
func (l *Lab) Close() {
	l.mu.Lock()
	l.closed = true
	for _, j := range l.jobs {
		j.cancel()
	}
	last := l.last
	l.mu.Unlock()
	if last != nil {
		<-last.passed
	}
}

func (l *Lab) job(id string) *job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.jobs[id]
}

func (l *Lab) enqueue(claim *store.Claim) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return errors.Join(errors.New("the lab is closing"), claim.End(record.Cancelled, ""))
	}
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{cancel: cancel, done: make(chan struct{}), passed: make(chan struct{})}
	turn := closedChannel()
	if l.last != nil {
		turn = l.last.passed
	}
	l.jobs[claim.Experiment.ID], l.last = j, j
	progress := l.live.enqueue(claim.Experiment)

	go func() {
		defer cancel()
		select {
		case <-turn:
		case <-ctx.Done():
		}
		j.err = l.conduct(ctx, claim, progress)
		progress.leave()
		close(j.done)
		<-turn
		close(j.passed)
	}()
	return nil
}

func closedChannel() chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}
