// Package lab runs plans: it queues experiments, launches their arms wave by
// wave, records what arrives and tells watchers. Nothing else launches an engine.
package lab

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/live"
	"assay/backend/lab/preview"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
)

// Lab runs its experiments as their turns come in the home's queue. It is safe for concurrent use.
type Lab struct {
	home     home.Dir
	store    *store.Store
	models   *model.Library
	board    *live.Board
	preparer prepare.Preparer
	// lock is hardware.Lock, except for tests, whose engines need no hardware.
	lock func(context.Context, []record.Device, func(holder string)) (release func(), err error)

	// Root is a captured /sys and /proc to probe in place of this machine's. Set it before the first use.
	Root string

	probing sync.Mutex
	machine *hardware.Machine
	probed  time.Time

	recordings sync.Map // of the experiments that an agent drives, by ID

	mu      sync.Mutex
	jobs    map[string]*job
	closed  bool
	working sync.WaitGroup
}

// New returns an idle lab.
func New(dir home.Dir, history *store.Store) *Lab {
	l := &Lab{
		home:   dir,
		store:  history,
		models: model.NewLibrary(dir),
		board:  live.NewBoard(dir, history),
		lock:   hardware.Lock,
		jobs:   map[string]*job{},
	}
	l.preparer = prepare.Preparer{Home: dir, Models: l.models, Machine: l.Machine}
	return l
}

// Machine is a recent probe of this machine. None is made during an
// experiment, which it would disturb and whose engine it would report as an intruder.
func (l *Lab) Machine() *hardware.Machine {
	const fresh = 30 * time.Second
	l.probing.Lock()
	defer l.probing.Unlock()
	if l.machine == nil || (time.Since(l.probed) > fresh && !l.Busy()) {
		l.machine, l.probed = hardware.Probe(l.Root), time.Now()
	}
	return l.machine
}

// Submit checks that a plan can run here, and queues it.
func (l *Lab) Submit(plan record.Plan) (experimentID string, err error) {
	if err := refuseRecording(plan); err != nil {
		return "", err
	}
	return l.submit(plan, func(string) {})
}

// submit calls created before the experiment can start.
func (l *Lab) submit(plan record.Plan, created func(id string)) (experimentID string, err error) {
	if plan, err = recipe.Unmasked(plan, record.Plan{}); err != nil {
		return "", err
	}
	if plan.Parity == nil && plan.Tuning == nil { // as when the plan of an earlier release runs afresh
		plan.Parity = recipe.UsualParity()
	}
	if err := l.preparer.Preflight(context.Background(), plan); err != nil {
		return "", err
	}
	claim, err := l.store.Create(plan)
	if err != nil {
		return "", err
	}
	created(claim.Experiment.ID)
	return claim.Experiment.ID, l.enqueue(claim)
}

// Resume queues the launches that an experiment still lacks.
func (l *Lab) Resume(id string) error { return l.ResumeWith(id, record.Plan{}) }

// ResumeWith is Resume for a caller whose own plan has the secrets that history masked.
func (l *Lab) ResumeWith(id string, knowing record.Plan) error {
	experiment, err := l.store.Experiment(id)
	switch {
	case err != nil:
		return err
	case experiment.Origin != nil:
		return &fault.Input{
			Problem: fmt.Sprintf("experiment %s came from %s, and was not run here", id, experiment.Origin.File),
			Fix:     "'assay reproduce' runs a bundle's recipe, after showing what it would launch",
		}
	case refuseRecording(experiment.Plan) != nil:
		return cmp.Or(l.store.Withdraw(id), refuseRecording(experiment.Plan))
	case experiment.State == record.Finished:
		return &fault.Input{
			Problem: fmt.Sprintf("experiment %s has run all its waves", id),
			Fix:     "'assay resume " + id + " --fresh' runs its plan again, as a new experiment",
		}
	}
	if err := l.requireWhole(id); err != nil {
		return err
	}
	if experiment.Plan, err = recipe.Unmasked(experiment.Plan, knowing); err != nil {
		return err
	}
	if err := l.preparer.Preflight(context.Background(), experiment.Plan); err != nil {
		return err
	}
	claim, err := l.store.Reopen(experiment)
	if err != nil {
		return err
	}
	return l.enqueue(claim)
}

// requireWhole refuses to fill the gap that a deleted launch leaves.
// Repeating only the launches that failed or looked bad would make false wins.
func (l *Lab) requireWhole(id string) error {
	deleted, err := l.store.DeletedLaunches(id)
	if err != nil || len(deleted) == 0 {
		return err
	}
	return &fault.Input{
		Problem: fmt.Sprintf("%s of experiment %s was deleted, and repeating it would hide how it went", deleted[0], id),
		Fix: fmt.Sprintf("bring it back with 'assay restore %s', or start anew with 'assay resume %s --fresh'",
			strings.Join(deleted, " "), id),
	}
}

// Attend is Wait for a caller that owns the experiment: the end of ctx cancels it.
func (l *Lab) Attend(ctx context.Context, id string) error {
	defer context.AfterFunc(ctx, func() { l.Stop(id, context.Cause(ctx)) })()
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
func (l *Lab) Cancel(id string) { l.Stop(id, nil) }

// Stop is Cancel with a cause, which may be ErrShutdown.
func (l *Lab) Stop(id string, cause error) {
	if j := l.job(id); j != nil {
		j.cancel(cause)
	}
}

// Watch follows this process's experiments. A watcher for a page also gets tokens, telemetry and the log.
func (l *Lab) Watch(page bool) *live.Watcher { return l.board.Watch(page) }

// WatchHome is Watch for all the home's processes.
func (l *Lab) WatchHome(page bool) *live.HomeWatcher { return l.board.WatchHome(page) }

// Preview describes a plan, and says what this machine lacks for it. It may ask an engine's program for its devices.
func (l *Lab) Preview(ctx context.Context, plan record.Plan) (preview.Preview, error) {
	return preview.New(l.preparer, l.store).Preview(ctx, plan)
}

// Outline is Preview without running a program or hashing a file.
func (l *Lab) Outline(_ context.Context, plan record.Plan) (preview.Preview, error) {
	return preview.New(l.preparer, l.store).Outline(plan)
}

// FullDepth is the greatest depth at which every arm of a plan has the context and the memory for its requests.
func (l *Lab) FullDepth(plan record.Plan) (int, error) { return l.preparer.FullDepth(plan) }

// Busy says whether an experiment of this process is running or waiting.
func (l *Lab) Busy() bool { return l.board.Busy() }

// Close cancels all experiments, and returns when their engines are gone.
func (l *Lab) Close() {
	l.mu.Lock()
	l.closed = true
	for _, j := range l.jobs {
		j.cancel(ErrShutdown)
	}
	l.mu.Unlock()
	l.working.Wait()
}
