package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// Claim is one process's hold on an experiment that is queued or running.
// It is a file lock, so an experiment whose process died is known by its free lock.
type Claim struct {
	Experiment record.Experiment

	store *Store
	lock  *flock.Flock
}

// Create stores a plan as a new experiment, at the end of the queue. Only the claim keeps the plan's secrets.
func (s *Store) Create(plan record.Plan) (*Claim, error) {
	masked, err := recipe.Masked(plan)
	if err != nil {
		return nil, err
	}
	experiment := record.Experiment{ID: newID("e-"), Created: time.Now().UTC(), State: record.Queued, Plan: plan}
	claim, err := s.claim(experiment)
	if err != nil {
		return nil, err
	}
	experiment.Plan = masked
	err = s.write(func(tx *sql.Tx) error {
		if err := insertExperiment(tx, experiment); err != nil {
			return err
		}
		return enqueue(tx, experiment.ID)
	})
	if err != nil {
		release(claim.lock)
		return nil, err
	}
	return claim, nil
}

// Reopen queues a stored experiment again.
func (s *Store) Reopen(experiment record.Experiment) (*Claim, error) {
	claim, err := s.claim(experiment)
	if err != nil {
		return nil, err
	}
	err = s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE experiments SET state = 'queued', error = '' WHERE id = ?`, experiment.ID); err != nil {
			return err
		}
		return enqueue(tx, experiment.ID)
	})
	if err != nil {
		release(claim.lock)
		return nil, err
	}
	return claim, nil
}

func (s *Store) claim(experiment record.Experiment) (*Claim, error) {
	lock, err := s.lock("experiment", experiment.ID)
	if err != nil {
		return nil, err
	}
	return &Claim{Experiment: experiment, store: s, lock: lock}, nil
}

func (s *Store) lock(kind, id string) (*flock.Flock, error) {
	lock, err := s.lockFile(id)
	if err != nil {
		return nil, s.explain(err)
	}
	// Another process may hold the lock for a moment, to see whether it is free.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err = lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, &fault.Input{Problem: kind + " " + id + " is already running", Fix: "wait for it to end"}
	}
	return lock, s.explain(err)
}

// End records how the experiment ended, and gives up the claim.
func (c *Claim) End(state record.State, failure string) error {
	defer release(c.lock)
	return c.store.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE experiments SET state = ?, error = ? WHERE id = ?`, state, failure, c.Experiment.ID); err != nil {
			return err
		}
		if state == record.Finished || state == record.Failed {
			if _, err := tx.Exec(`DELETE FROM queue WHERE experiment = ?`, c.Experiment.ID); err != nil {
				return err
			}
		}
		return interruptRuns(tx, c.Experiment.ID)
	})
}

func release(lock *flock.Flock) {
	_ = os.Remove(lock.Path())
	_ = lock.Close()
}

// recoverAbandoned marks as interrupted whatever a dead process left unfinished.
func (s *Store) recoverAbandoned() error {
	unfinished, err := column[string](s.db, `SELECT id FROM experiments WHERE state IN ('queued', 'running')
		UNION ALL SELECT id FROM tunings WHERE state = 'running'`)
	if err != nil {
		return err
	}
	for _, id := range unfinished {
		if err := s.interruptIfAbandoned(id); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) interruptIfAbandoned(id string) error {
	lock, err := s.lockFile(id)
	if err != nil {
		return err
	}
	if free, err := lock.TryLock(); err != nil || !free {
		return err
	}
	defer release(lock)
	return s.write(func(tx *sql.Tx) error {
		for _, table := range []string{"experiments", "tunings"} {
			_, err := tx.Exec(`UPDATE `+table+` SET state = 'interrupted'
				WHERE id = ? AND state IN ('queued', 'running')`, id)
			if err != nil {
				return err
			}
		}
		return interruptRuns(tx, id)
	})
}

func interruptRuns(tx *sql.Tx, experiment string) error {
	runs, err := column[string](tx, `UPDATE runs SET state = 'interrupted' WHERE experiment = ? AND state = 'running' RETURNING id`, experiment)
	if err != nil {
		return err
	}
	return cacheSummaries(tx, runs...)
}
