package store

import (
	"assay/backend/analysis/findings"
)

// Verdicts returns the results of a whole experiment without its runs, from the cache where that is current.
// An experiment of one arm has none.
func (s *Store) Verdicts(id string) (findings.Results, error) {
	experiment, err := s.Experiment(id)
	if err != nil || len(experiment.Plan.Arms) < 2 {
		return findings.Results{}, err
	}
	results, err := cachedOutcome(s, experiment, "verdicts", func() (*findings.Results, error) {
		results, err := s.Results(id)
		results.Runs = nil
		return &results, err
	})
	if err != nil {
		return findings.Results{}, err
	}
	for i := range results.Experiments {
		outcome := &results.Experiments[i]
		outcome.Decisions, outcome.Figures, outcome.Comparisons = results.Decisions, results.Figures, results.Comparisons
	}
	return *results, nil
}
