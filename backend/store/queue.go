package store

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/fault"
)

// A home has one queue, which all its processes share. Its order is a setting
// that lists IDs. An experiment keeps its place there until it finishes, fails
// or is withdrawn, so the place outlives a reboot.
const (
	queueSetting = "queue"
	placeInQueue = `instr(coalesce((SELECT value FROM settings WHERE key = 'queue'), ''), id)`
)

// Queue lists the experiment that is running and then those that wait, whichever process holds them.
func (s *Store) Queue() (ids []string, err error) {
	if err = s.recoverAbandoned(); err == nil {
		ids, err = column[string](s.db, `SELECT id FROM experiments WHERE state IN ('queued', 'running')
			ORDER BY state = 'queued', `+placeInQueue+`, created`)
	}
	return ids, s.explain(err)
}

// Unfinished lists, in the queue's order, the experiments that a crash or a shutdown cut short.
func (s *Store) Unfinished() (ids []string, err error) {
	if err = s.recoverAbandoned(); err == nil {
		ids, err = column[string](s.db, `SELECT id FROM experiments e
			WHERE (state = 'interrupted' AND facts ->> 'origin' IS NULL OR state = 'cancelled' AND `+placeInQueue+` > 0)
			  AND (SELECT count(*) = 0 OR count(deleted) < count(*) FROM runs WHERE experiment = e.id)
			ORDER BY `+placeInQueue+`, created`)
	}
	return ids, s.explain(err)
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
		waiting, err := column[string](tx, `SELECT id FROM experiments WHERE state = 'queued' ORDER BY `+placeInQueue+`, created`)
		if err != nil {
			return err
		}
		if !slices.Contains(waiting, id) {
			return &fault.Input{Problem: "experiment " + id + " is not waiting", Fix: "'assay queue' lists those that are"}
		}
		waiting = lo.Without(waiting, id)
		return putLast(tx, slices.Insert(waiting, lo.Clamp(place-1, 0, len(waiting)), id)...)
	})
}

// Withdraw gives up the place of an experiment that has stopped, so that it is no longer unfinished work.
func (s *Store) Withdraw(id string) error {
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE experiments SET state = 'cancelled' WHERE id = ? AND state = 'interrupted'`, id); err != nil {
			return err
		}
		return reorder(tx, []string{id}, nil)
	})
}

func putLast(tx *sql.Tx, ids ...string) error { return reorder(tx, ids, ids) }

// reorder takes some experiments out of the order, with all that are over, and appends others.
func reorder(tx *sql.Tx, without, last []string) error {
	order, err := column[string](tx, `SELECT id FROM experiments
		WHERE state IN ('queued', 'running', 'interrupted', 'cancelled') AND `+placeInQueue+` > 0 ORDER BY `+placeInQueue)
	if err != nil {
		return err
	}
	order = append(lo.Without(order, without...), last...)
	_, err = tx.Exec(`INSERT OR REPLACE INTO settings VALUES (?, ?)`, queueSetting, strings.Join(order, " "))
	return err
}
