package store

import (
	"database/sql"
	"errors"

	"assay/backend/record"
)

const experimentColumns = `facts, state, error`

// Experiment returns an experiment by its whole ID.
func (s *Store) Experiment(id string) (record.Experiment, error) {
	if err := s.recoverAbandoned(); err != nil {
		return record.Experiment{}, s.explain(err)
	}
	experiment, err := scanExperiment(s.db.QueryRow(`SELECT `+experimentColumns+` FROM experiments WHERE id = ?`, id))
	if errors.Is(err, sql.ErrNoRows) {
		return experiment, notFound(id)
	}
	return experiment, s.explain(err)
}

// Experiments lists experiments, the newest first, without those whose runs were all deleted.
func (s *Store) Experiments(limit, offset int) ([]record.Experiment, error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, s.explain(err)
	}
	var experiments []record.Experiment
	err := each(s.db, func(rows *sql.Rows) error {
		experiment, err := scanExperiment(rows)
		experiments = append(experiments, experiment)
		return err
	}, `SELECT `+experimentColumns+` FROM experiments e
		WHERE EXISTS (SELECT 1 FROM runs WHERE experiment = e.id AND deleted IS NULL)
		   OR NOT EXISTS (SELECT 1 FROM runs WHERE experiment = e.id)
		ORDER BY created DESC LIMIT ? OFFSET ?`, sqlLimit(limit), offset)
	return experiments, s.explain(err)
}

func scanExperiment(row interface{ Scan(...any) error }) (record.Experiment, error) {
	var experiment record.Experiment
	var facts []byte
	var state, failure string
	if err := row.Scan(&facts, &state, &failure); err != nil {
		return experiment, err
	}
	err := decodeJSON(facts, &experiment)
	experiment.State, experiment.Error = record.State(state), failure
	return experiment, err
}

// insertExperiment leaves a known experiment as it is, unless it is a copy from
// elsewhere that has finished since.
func insertExperiment(tx *sql.Tx, experiment record.Experiment) error {
	facts, err := encodeJSON(experiment)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO experiments (id, created, state, error, facts) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET state = excluded.state, error = excluded.error
		WHERE excluded.state = 'finished' AND facts ->> 'origin' IS NOT NULL`,
		experiment.ID, experiment.Created.UnixMicro(), experiment.State, experiment.Error, facts)
	return err
}

// sqlLimit makes 0 mean no limit.
func sqlLimit(limit int) int {
	if limit <= 0 {
		return -1
	}
	return limit
}
