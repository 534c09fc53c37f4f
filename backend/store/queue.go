package store

import (
	"database/sql"
	"os"
	"slices"

	"github.com/samber/lo"

	"assay/internal/fault"
)

// Queue lists the experiment that is running and then those that wait. A home has one queue for all its processes.
func (s *Store) Queue() ([]string, error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, s.explain(err)
	}
	ids, err := column[string](s.db, `SELECT id FROM queue JOIN experiments ON id = experiment
		WHERE state IN ('queued', 'running') ORDER BY state = 'queued', place`)
	return ids, s.explain(err)
}

// Unfinished lists what a crash or a shutdown cut short: experiments in the queue's order,
// and then the tunings that stopped between two stages.
func (s *Store) Unfinished() ([]string, error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, s.explain(err)
	}
	ids, err := column[string](s.db, `
		WITH stopped AS (
			SELECT id, place, created, facts ->> '$.plan.tuning.id' AS tuning
			FROM experiments e LEFT JOIN queue q ON q.experiment = id
			WHERE state IN ('interrupted', 'cancelled')
			  AND (place IS NOT NULL OR state = 'interrupted' AND facts ->> 'origin' IS NULL)
			  AND (SELECT count(*) = 0 OR count(deleted) < count(*) FROM runs WHERE runs.experiment = e.id))
		SELECT id FROM (
			SELECT id, 0 AS between_stages, place, created FROM stopped
			WHERE NOT EXISTS (SELECT 1 FROM tunings WHERE id = tuning AND state IN ('running', 'finished'))
			UNION ALL
			SELECT id, 1, n, 0 FROM tunings t
			WHERE state = 'interrupted' AND config != '' AND NOT EXISTS (SELECT 1 FROM stopped WHERE tuning = t.id))
		ORDER BY between_stages, place, created`)
	return ids, s.explain(err)
}

// Holder returns the ID of the process that has an experiment in the queue, or 0.
func (s *Store) Holder(id string) (pid int, err error) {
	pids, err := column[int](s.db, `SELECT pid FROM queue WHERE experiment = ?`, id)
	return lo.FirstOrEmpty(pids), s.explain(err)
}

// Start makes the experiment the home's running one, if its turn has come.
// Otherwise it names an experiment that goes first.
func (c *Claim) Start() (behind string, err error) {
	queue, err := c.store.Queue()
	if place := slices.Index(queue, c.Experiment.ID); err != nil || place > 0 {
		return lo.FirstOrEmpty(queue), err
	}
	err = c.store.write(func(tx *sql.Tx) error {
		running, err := column[string](tx, `SELECT id FROM experiments WHERE state = 'running' AND id != ?`, c.Experiment.ID)
		if behind = lo.FirstOrEmpty(running); err != nil || behind != "" {
			return err
		}
		_, err = tx.Exec(`UPDATE experiments SET state = 'running' WHERE id = ?`, c.Experiment.ID)
		return err
	})
	return behind, err
}

// Move gives a waiting experiment another place among those that wait. Place 1 runs next.
func (s *Store) Move(id string, place int) error {
	return s.write(func(tx *sql.Tx) error {
		waiting, err := column[string](tx, `SELECT id FROM queue JOIN experiments ON id = experiment
			WHERE state = 'queued' ORDER BY place`)
		if err != nil {
			return err
		}
		if !slices.Contains(waiting, id) {
			return &fault.Input{Problem: "experiment " + id + " is not waiting", Fix: "'assay queue' lists those that are"}
		}
		waiting = lo.Without(waiting, id)
		for _, next := range slices.Insert(waiting, lo.Clamp(place-1, 0, len(waiting)), id) {
			_, err := tx.Exec(`UPDATE queue SET place = (SELECT max(place) + 1 FROM queue) WHERE experiment = ?`, next)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Withdraw gives up an experiment or a tuning that has stopped, so that it is no longer unfinished work.
// A stage takes its interrupted tuning with it.
func (s *Store) Withdraw(id string) error {
	return s.write(func(tx *sql.Tx) error {
		for _, statement := range []string{
			`UPDATE experiments SET state = 'cancelled' WHERE id = ? AND state = 'interrupted'`,
			`DELETE FROM queue WHERE experiment IN (SELECT id FROM experiments WHERE id = ? AND state = 'cancelled')`,
			`UPDATE tunings SET state = 'cancelled' WHERE state = 'interrupted'
				AND id IN (?1, (SELECT facts ->> '$.plan.tuning.id' FROM experiments WHERE id = ?1))`,
		} {
			if _, err := tx.Exec(statement, id); err != nil {
				return err
			}
		}
		return nil
	})
}

func enqueue(tx *sql.Tx, id string) error {
	_, err := tx.Exec(`INSERT OR REPLACE INTO queue (experiment, pid) VALUES (?, ?)`, id, os.Getpid())
	return err
}
