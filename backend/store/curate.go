package store

import (
	"database/sql"
	"time"

	"assay/backend/record"
	"assay/internal/fault"
)

// undoPeriod is how long a deleted run can be restored.
const undoPeriod = 30 * 24 * time.Hour

// Curate changes the notes, tags or standing of the runs that the IDs name.
func (s *Store) Curate(ids []string, change func(*record.Curation)) error {
	selection, err := s.Select(ids...)
	if err != nil {
		return err
	}
	return s.changeEach(selection.RunIDs, func(tx *sql.Tx, id string) error {
		stored, err := readRun(tx, id)
		if err != nil {
			return err
		}
		change(&stored.Curation)
		curation, err := encodeJSON(stored.Curation)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`UPDATE runs SET curation = ? WHERE id = ?`, curation, id); err != nil {
			return err
		}
		return cacheSummaries(tx, id)
	})
}

// Delete takes runs out of history. Restore brings them back within 30 days.
func (s *Store) Delete(runIDs []string) error {
	return s.changeEach(runIDs, func(tx *sql.Tx, id string) error {
		stored, err := readRun(tx, id)
		if err != nil {
			return err
		}
		if stored.State == record.Running {
			return &fault.Input{Problem: "run " + id + " is still running", Fix: "cancel it first"}
		}
		if _, err := tx.Exec(`UPDATE runs SET deleted = ? WHERE n = ?`, time.Now().Unix(), stored.n); err != nil {
			return err
		}
		_, err = tx.Exec(`DELETE FROM summaries WHERE run = ?`, stored.n)
		return err
	})
}

// Restore undoes Delete.
func (s *Store) Restore(runIDs []string) error { return s.changeEach(runIDs, restore) }

func restore(tx *sql.Tx, id string) error {
	if _, err := tx.Exec(`UPDATE runs SET deleted = NULL WHERE id = ?`, id); err != nil {
		return err
	}
	return cacheSummaries(tx, id)
}

// DeletedLaunches lists the runs of an unfinished experiment that came to
// their own end and were deleted. It remembers one even past the undo period.
func (s *Store) DeletedLaunches(experiment string) ([]string, error) {
	ids, err := column[string](s.db, `
		SELECT id FROM runs WHERE experiment = ?1 AND deleted IS NOT NULL AND state IN ('finished', 'failed')
		UNION ALL SELECT run FROM purged WHERE experiment = ?1`, experiment)
	return ids, s.explain(err)
}

func (s *Store) changeEach(runIDs []string, change func(tx *sql.Tx, id string) error) error {
	return s.write(func(tx *sql.Tx) error {
		for _, id := range runIDs {
			if err := change(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) purgeDeleted() error {
	expired, err := column[string](s.db, `SELECT id FROM runs WHERE deleted < ?`, time.Now().Add(-undoPeriod).Unix())
	if err != nil || len(expired) == 0 {
		return err
	}
	return s.changeEach(expired, func(tx *sql.Tx, id string) error {
		_, err := tx.Exec(`INSERT OR IGNORE INTO purged SELECT runs.id, experiment
			FROM runs JOIN experiments e ON e.id = experiment
			WHERE runs.id = ? AND deleted IS NOT NULL AND runs.state IN ('finished', 'failed') AND e.state != 'finished'`, id)
		if err != nil {
			return err
		}
		experiments, err := column[string](tx, `DELETE FROM runs WHERE id = ? AND deleted IS NOT NULL RETURNING experiment`, id)
		if err != nil || len(experiments) == 0 {
			return err
		}
		_, err = tx.Exec(`DELETE FROM experiments WHERE id = ?1 AND state NOT IN ('queued', 'running')
			AND NOT EXISTS (SELECT 1 FROM runs WHERE experiment = ?1)`, experiments[0])
		return err
	})
}
