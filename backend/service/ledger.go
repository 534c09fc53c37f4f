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
	page, err := s.History(Query{Ascending: true})
	if err != nil {
		return nil, false, err
	}
	tunings, err := s.Tunings()
	if err != nil {
		return nil, false, err
	}
	markRefused(page.Runs, tunings)
	entries = analysis.Ledger(page.Runs)
	empty = len(entries) == 0
	return slices.DeleteFunc(entries, func(entry analysis.LedgerEntry) bool {
		text := strings.ToLower(fmt.Sprintf("%s %s, suite %s, %s", entry.Title, entry.Lane, entry.Suite, entry.Settings))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	}), empty, nil
}

// markRefused marks, in every stage, the runs of a winner that its tuning refused for a loss.
func markRefused(runs []analysis.Summary, tunings []tune.Report) {
	type arm struct{ experiment, name string }
	reasons := map[arm]string{}
	for _, tuning := range tunings {
		if harm := tuning.Harm(); harm != "" {
			for _, stage := range tuning.Stages {
				reasons[arm{stage.Experiment, tuning.Winner}] = fmt.Sprintf("Tuning %s refused this arm: %s.", tuning.ID, harm)
			}
		}
	}
	for i, run := range runs {
		if reason := reasons[arm{run.Experiment, run.Arm}]; reason != "" {
			runs[i].Refuse(reason)
		}
	}
}
