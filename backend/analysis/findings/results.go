package findings

import (
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// Results is the document that run, show, history and import print as JSON.
type Results struct {
	Runs        []analysis.Summary  `json:"runs"`
	Decisions   []Decision          `json:"decisions"`
	Figures     []Figure            `json:"figures"`
	Comparisons []Comparison        `json:"comparisons"`
	Parity      []analysis.Parity   `json:"parity,omitempty"`
	Fidelity    []analysis.Fidelity `json:"fidelity,omitempty"`
	Experiments []Outcome           `json:"experiments,omitempty"`
}

// NewResults holds some runs, and no outcome yet.
func NewResults(runs []analysis.Summary) Results {
	return Results{
		Runs: append([]analysis.Summary{}, runs...), Fidelity: analysis.FidelityOf(runs),
		Decisions: []Decision{}, Figures: []Figure{}, Comparisons: []Comparison{}, Experiments: []Outcome{},
	}
}

// Collect judges each experiment, and returns that with the runs.
func Collect(experiments []record.Experiment, runs []analysis.Summary) Results {
	results := NewResults(runs)
	byExperiment := lo.GroupBy(runs, func(run analysis.Summary) string { return run.Experiment })
	for _, experiment := range experiments {
		results.Add(Judge(experiment, byExperiment[experiment.ID]))
	}
	return results
}

// Add puts an outcome among the results, with its findings at their top.
func (r *Results) Add(outcome Outcome) {
	r.Experiments = append(r.Experiments, outcome)
	r.Decisions = append(r.Decisions, outcome.Decisions...)
	r.Figures = append(r.Figures, outcome.Figures...)
	r.Comparisons = append(r.Comparisons, outcome.Comparisons...)
	r.Parity = append(r.Parity, outcome.Parity()...)
}
