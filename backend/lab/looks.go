package lab

import (
	"slices"

	"assay/backend/analysis/findings"
	"assay/backend/store"
)

// settledAfter takes the look that is planned after so many waves, if there is one.
// It reads history, so a resumed experiment stops where an unbroken one would have.
func (e *experiment) settledAfter(waves int) (bool, error) {
	if !e.Plan.AutoWaves || !slices.Contains(findings.Looks(e.Plan), waves) {
		return false, nil
	}
	listed, err := e.lab.store.History(store.Query{Experiment: e.ID})
	if err != nil {
		return false, err
	}
	var ids []string
	for _, run := range listed.Runs {
		ids = append(ids, run.ID)
	}
	runs, err := e.lab.store.Summaries(ids)
	if err != nil {
		return false, err
	}
	look := findings.LookAt(e.Experiment, runs, waves)
	e.progress.Show(look)
	return look.Stop != "", nil
}
