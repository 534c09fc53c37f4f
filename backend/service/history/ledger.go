package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/series"
	"assay/backend/tune"
)

// Ledger lists the records that mention all the words.
func (r *Reader) Ledger(words ...string) (entries []series.LedgerEntry, empty bool, err error) {
	if entries, err = r.ledger(); err != nil {
		return nil, false, err
	}
	empty = len(entries) == 0
	return slices.DeleteFunc(entries, func(entry series.LedgerEntry) bool {
		text := strings.ToLower(fmt.Sprintf("%s %s, suite %s, %s", entry.Title, entry.Lane, entry.Suite, entry.Settings))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	}), empty, nil
}

func (r *Reader) ledger() ([]series.LedgerEntry, error) {
	stages, err := r.tuningStages()
	if err != nil {
		return nil, err
	}
	standings, err := r.ws.Store.Standings()
	if err != nil {
		return nil, err
	}
	for i, run := range standings {
		// A search's numbers only choose. Its confirmation and guards are fresh measurements.
		if stage, found := stages[run.Experiment]; found && stage.kind != tune.Confirm && stage.kind != tune.Guard {
			standings[i].Excluded = series.TuningsStage
		}
	}
	harm := func(experiment, arm string) (series.Harm, error) {
		if of := stages[experiment].tuning; of != nil && of.Winner == arm && of.Harm() != "" {
			return series.Harm{Reason: fmt.Sprintf("Tuning %s refused this arm: %s.", of.ID, of.Harm()), Lasting: true}, nil
		}
		results, err := r.ws.Store.Verdicts(experiment)
		return series.HarmOf(lo.FirstOrEmpty(results.Experiments), arm), err
	}
	return series.Ledger(standings, series.LedgerSource{Run: r.ws.Store.Listed, Harm: harm})
}

// tuningStage is the place of an experiment in a tuning.
type tuningStage struct {
	tuning *tune.Report
	kind   string
}

// tuningStages finds every tuning's stages by their experiments.
func (r *Reader) tuningStages() (map[string]tuningStage, error) {
	tunings, err := r.Tunings()
	stages := map[string]tuningStage{}
	for i, tuning := range tunings {
		for _, stage := range tuning.Stages {
			stages[stage.Experiment] = tuningStage{&tunings[i], stage.Kind}
		}
	}
	return stages, err
}
