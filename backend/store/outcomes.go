package store

import (
	"crypto/sha256"
	"fmt"

	"assay/backend/analysis"
	"assay/backend/record"
)

// cachedOutcome returns a value that is worked out from a whole experiment. It computes
// that only the first time, and again when the experiment, a run or the formulas have changed.
// A nil value is not kept.
func cachedOutcome[T any](s *Store, e record.Experiment, kind string, compute func() (*T, error)) (*T, error) {
	basis, err := s.basis(e)
	if err != nil {
		return nil, s.explain(err)
	}
	kept, err := column[[]byte](s.db,
		`SELECT value FROM outcomes WHERE experiment = ? AND kind = ? AND basis = ?`, e.ID, kind, basis)
	if err != nil {
		return nil, s.explain(err)
	}
	value := new(T)
	if len(kept) > 0 && unpack(kept[0], value) == nil {
		return value, nil
	}
	value, err = compute()
	if value == nil || err != nil || e.State == record.Running || e.State == record.Queued {
		return value, err
	}
	if packed, err := pack(value); err == nil {
		// A history that cannot be written is only slower to list.
		_ = s.exec(`INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?, ?)`, e.ID, kind, basis, packed)
	}
	return value, nil
}

// basis is a digest of all that an experiment's outcome is worked out from.
func (s *Store) basis(experiment record.Experiment) (string, error) {
	parts, err := column[string](s.db, `
		SELECT state || facts FROM experiments WHERE id = ?1
		UNION ALL
		SELECT id || state || curation || (deleted IS NULL) || length(facts) ||
			(SELECT count(*) FROM requests WHERE run = n)
		FROM runs WHERE experiment = ?1 ORDER BY 1`, experiment.ID)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, analysis.Version, parts))), err
}
