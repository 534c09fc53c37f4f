package lab

import (
	"slices"

	"assay/backend/analysis"
	"assay/backend/store"
)

// LookUpdate is one candidate's headline at a planned look.
type LookUpdate struct {
	Waves     int              `json:"waves"`
	Candidate string           `json:"candidate"`
	Metric    string           `json:"metric"` // in words
	ChangePct *float64         `json:"change_pct"`
	CILowPct  *float64         `json:"ci_low_pct"`
	CIHighPct *float64         `json:"ci_high_pct"`
	Verdict   analysis.Verdict `json:"verdict"`
}

// settledAfter takes the look that is planned after so many waves, if there is one.
// It reads history, so a resumed experiment stops where an unbroken one would have.
func (e *experiment) settledAfter(waves int) (bool, error) {
	if !e.Plan.AutoWaves || !slices.Contains(analysis.Looks(e.Plan), waves) {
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
	look := analysis.LookAt(e.Experiment, runs, waves)
	e.progress.show(look)
	return look.Stop != "", nil
}

func (t *tracker) show(look analysis.Look) {
	t.live.change(func() {
		for _, c := range look.Headlines {
			t.progress.Looks = append(t.progress.Looks,
				LookUpdate{look.Waves, c.Candidate, c.Metric.Spec().Noun, c.ChangePct, c.CILowPct, c.CIHighPct, c.Verdict})
		}
	})
}
