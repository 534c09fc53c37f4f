package lab

import (
	"context"
	"errors"
	"fmt"
	"time"

	"assay/backend/lab/internal/wait"
	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/backend/store"
)

// queuePoll is how often a waiting experiment looks for what another process has changed.
const queuePoll = 500 * time.Millisecond

// ErrShutdown is the cause of a cancellation that says nothing about the
// experiment, such as a reboot's. The experiment then stays unfinished work.
var ErrShutdown = errors.New("shutting down")

// job is an experiment that this process holds in the home's queue.
type job struct {
	cancel context.CancelCauseFunc
	wake   chan struct{} // its turn may have come
	done   chan struct{}
	err    error // set before done is closed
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
	id := claim.Experiment.ID
	ctx, cancel := context.WithCancelCause(context.Background())
	j := &job{cancel: cancel, wake: make(chan struct{}, 1), done: make(chan struct{})}
	l.jobs[id] = j
	progress := l.board.Enqueue(claim.Experiment)
	hangUp := l.board.Relay(id, func() { l.Cancel(id) })
	l.working.Go(func() {
		defer cancel(nil)
		if j.err = l.awaitTurn(ctx, claim, j, progress); j.err == nil {
			j.err = l.conduct(ctx, claim, progress)
		} else {
			_ = claim.End(record.Failed, j.err.Error()) // the store has just failed
		}
		if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, ErrShutdown) && j.err == nil {
			j.err = l.store.Withdraw(id)
		}
		if errors.Is(j.err, store.ErrWrite) {
			j.err = fmt.Errorf("%w\n  then: 'assay resume %s' carries on", j.err, id)
		}
		hangUp()
		progress.Leave()
		close(j.done)
		l.wakeJobs()
	})
	return nil
}

// awaitTurn returns when the experiment is the home's running one, or is cancelled.
func (l *Lab) awaitTurn(ctx context.Context, claim *store.Claim, j *job, progress *live.Tracker) error {
	for told := ""; ctx.Err() == nil; {
		behind, err := claim.Start()
		if err != nil || behind == "" {
			progress.GoFirst()
			return err
		}
		if behind != told && !l.board.Holds(behind) {
			told = behind
			progress.WaitBehind(behind)
		}
		select {
		case <-j.wake:
		case <-time.After(queuePoll):
		case <-ctx.Done():
		}
	}
	return nil
}

func (l *Lab) wakeJobs() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.jobs {
		wait.Signal(j.wake)
	}
}

// CancelAnywhere is Cancel for an experiment of the home, whichever process holds it.
func (l *Lab) CancelAnywhere(id string) error {
	if !l.board.Holds(id) {
		return l.board.CancelRemote(id)
	}
	l.Cancel(id)
	return nil
}
