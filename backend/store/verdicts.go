package store

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"assay/backend/analysis"
	"assay/backend/record"
)

// verdictsPrefix names the settings that cache each experiment's results, less its runs.
const verdictsPrefix = "verdicts/"

// Verdicts returns the results of a whole experiment without its runs. It reads
// raw events only the first time, and again when a run or the formulas have changed.
// An experiment of one arm has none.
func (s *Store) Verdicts(id string) (results analysis.Results, err error) {
	experiment, err := s.Experiment(id)
	if err != nil || len(experiment.Plan.Arms) < 2 {
		return results, err
	}
	of, err := s.basis(experiment)
	if err != nil {
		return results, err
	}
	kept, err := s.Setting(verdictsPrefix + id)
	if err != nil {
		return results, err
	}
	if text, current := strings.CutPrefix(kept, of); current {
		if packed, err := base64.StdEncoding.DecodeString(text); err == nil && unpack(packed, &results) == nil {
			for i := range results.Experiments {
				results.Experiments[i].Comparisons = results.Comparisons
			}
			return results, nil
		}
	}
	if results, err = s.Results(id); err != nil {
		return results, err
	}
	results.Runs = nil
	if packed, err := pack(results); err == nil && !underWay(experiment) {
		// A history that cannot be written is only slower to list.
		_ = s.SetSetting(verdictsPrefix+id, of+base64.StdEncoding.EncodeToString(packed))
	}
	return results, nil
}

// basis is a digest of all that an experiment's outcome is worked out from.
func (s *Store) basis(experiment record.Experiment) (string, error) {
	runs, err := column[string](s.db, `
		SELECT id || state || curation || (deleted IS NULL) || length(facts) || (SELECT count(*) FROM requests WHERE run = n)
		FROM runs WHERE experiment = ? ORDER BY n`, experiment.ID)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, analysis.Version, experiment.State, runs))), s.explain(err)
}

func underWay(experiment record.Experiment) bool {
	return experiment.State == record.Running || experiment.State == record.Queued
}
