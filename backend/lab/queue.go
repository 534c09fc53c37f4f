package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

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
	progress, hangUp := l.live.enqueue(claim.Experiment), l.relay(id)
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
		progress.leave()
		close(j.done)
		l.wakeJobs()
	})
	return nil
}

// awaitTurn returns when the experiment is the home's running one, or is cancelled.
func (l *Lab) awaitTurn(ctx context.Context, claim *store.Claim, j *job, progress *tracker) error {
	for told := ""; ctx.Err() == nil; {
		behind, err := claim.Start()
		if err != nil || behind == "" {
			progress.goFirst()
			return err
		}
		if behind != told && !l.live.holds(behind) {
			told = behind
			l.live.change(func() { progress.progress.Behind = behind })
		}
		select {
		case <-j.wake:
		case <-time.After(queuePoll):
		case <-ctx.Done():
		}
	}
	return nil
}

// goFirst follows the home's order, which another process may have changed.
func (t *tracker) goFirst() {
	t.live.change(func() {
		t.progress.Behind, t.live.queue = "", append([]*tracker{t}, lo.Without(t.live.queue, t)...)
	})
}

func (v *live) holds(id string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.queue, func(t *tracker) bool { return t.progress.Experiment == id })
}

func (l *Lab) wakeJobs() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, j := range l.jobs {
		signal(j.wake)
	}
}

// CancelAnywhere is Cancel for an experiment of the home, whichever process holds it.
func (l *Lab) CancelAnywhere(id string) error {
	if l.live.holds(id) {
		l.Cancel(id)
		return nil
	}
	holder, err := l.dial(id)
	if err == nil {
		_, err = holder.Write([]byte{askCancel})
		err = errors.Join(err, holder.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot reach the process that runs %s: %w\n  fix: stop it where it was started", id, err)
	}
	return nil
}
