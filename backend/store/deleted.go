package store

import (
	"database/sql"
	"time"
)

// DeletedRun is a run that can still be restored.
type DeletedRun struct {
	ID         string    `json:"id"`
	Experiment string    `json:"experiment"`
	Name       string    `json:"name"`
	Arm        string    `json:"arm"`
	Wave       int       `json:"wave"`
	Started    time.Time `json:"started"`
	Deleted    time.Time `json:"deleted"`
	// Until is when it goes for good.
	Until time.Time `json:"restorable_until"`
}

// Deleted lists the runs that can be restored, the last deleted first.
func (s *Store) Deleted() ([]DeletedRun, error) {
	runs := []DeletedRun{}
	err := each(s.db, func(rows *sql.Rows) error {
		var run DeletedRun
		var facts []byte
		var at int64
		if err := rows.Scan(&facts, &at); err != nil {
			return err
		}
		if err := decodeJSON(facts, &run); err != nil {
			return err
		}
		run.Deleted = time.Unix(at, 0)
		run.Until = run.Deleted.Add(undoPeriod)
		runs = append(runs, run)
		return nil
	}, `SELECT facts, deleted FROM runs WHERE deleted IS NOT NULL ORDER BY deleted DESC, n`)
	return runs, s.explain(err)
}
