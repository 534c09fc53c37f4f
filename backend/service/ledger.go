package service

import (
	"fmt"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/backend/tune"
)

// Ledger lists the records that mention all the words.
func (s *Service) Ledger(words ...string) (entries []analysis.LedgerEntry, empty bool, err error) {
	tunings, err := s.Tunings()
	if err != nil {
		return nil, false, err
	}
	if entries, err = s.store.LedgerRefusing(refusals(tunings)); err != nil {
		return nil, false, err
	}
	empty = len(entries) == 0
	return slices.DeleteFunc(entries, func(entry analysis.LedgerEntry) bool {
		text := strings.ToLower(fmt.Sprintf("%s %s, suite %s, %s", entry.Title, entry.Lane, entry.Suite, entry.Settings))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	}), empty, nil
}

// refusals gives the reason, in every stage, for a winner that its tuning refused for a loss.
func refusals(tunings []tune.Report) func(experiment, arm string) string {
	type arm struct{ experiment, name string }
	reasons := map[arm]string{}
	for _, tuning := range tunings {
		if harm := tuning.Harm(); harm != "" {
			for _, stage := range tuning.Stages {
				reasons[arm{stage.Experiment, tuning.Winner}] = fmt.Sprintf("Tuning %s refused this arm: %s.", tuning.ID, harm)
			}
		}
	}
	return func(experiment, name string) string { return reasons[arm{experiment, name}] }
}
