package store

import (
	"database/sql"
	"fmt"

	"assay/backend/record"
	"assay/internal/fault"
)

// Tuning is a search as history keeps it. Its stages are the experiments whose plans name it.
type Tuning struct {
	ID string
	// State is Interrupted for unfinished work, which a crash or a shutdown cut short.
	State record.State
	// Report and Config are the tuner's JSON. Without a Config it cannot be resumed.
	Report, Config []byte
}

// HoldTuning tells every process that this one runs a tuning, until letGo or its death.
// A tuning that is stored as running and is not held counts as interrupted.
func (s *Store) HoldTuning(id string) (letGo func(), err error) {
	lock, err := s.lock("tuning", id)
	return func() { release(lock) }, err
}

// SaveTuning stores a tuning. One that is given no Config keeps the one that it has.
func (s *Store) SaveTuning(tuning Tuning) error {
	return s.exec(`INSERT INTO tunings (id, state, report, config) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET state = ?2, report = ?3, config = iif(?4 = '', config, ?4)`,
		tuning.ID, tuning.State, string(tuning.Report), string(tuning.Config))
}

// Tuning returns a tuning by its whole ID.
func (s *Store) Tuning(id string) (Tuning, error) {
	found, err := s.tunings(`SELECT id, state, report, config FROM tunings WHERE id = ?`, id)
	if err != nil {
		return Tuning{}, err
	}
	if len(found) == 0 {
		problem := fmt.Sprintf("no tuning has the ID %q", id)
		return Tuning{}, &fault.Input{Problem: problem, Fix: "'assay history' lists them", NotFound: true}
	}
	return found[0], nil
}

// Tunings lists the tunings without their configs, the newest first.
func (s *Store) Tunings() ([]Tuning, error) {
	return s.tunings(`SELECT id, state, report, '' FROM tunings ORDER BY n DESC`)
}

func (s *Store) tunings(query string, args ...any) ([]Tuning, error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, s.explain(err)
	}
	var tunings []Tuning
	err := each(s.db, func(rows *sql.Rows) error {
		var tuning Tuning
		err := rows.Scan(&tuning.ID, &tuning.State, &tuning.Report, &tuning.Config)
		tunings = append(tunings, tuning)
		return err
	}, query, args...)
	return tunings, s.explain(err)
}
