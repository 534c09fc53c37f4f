package history

import (
	"io"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

// WriteHistory writes a query's runs and their experiments' verdicts as JSON, and holds one of them at a time.
func (r *Reader) WriteHistory(w io.Writer, query Query) error {
	ids, err := r.ws.Store.Matching(query)
	if err != nil {
		return err
	}
	var experiments []string
	seen := map[string]bool{}
	runs := func(yield func(analysis.Summary, error) bool) {
		for _, id := range ids {
			run, err := r.ws.Store.Listed(id)
			if isNotFound(err) {
				continue // deleted meanwhile
			}
			if !yield(run, err) {
				return
			}
			if !seen[run.Experiment] {
				seen[run.Experiment], experiments = true, append(experiments, run.Experiment)
			}
		}
	}
	type results = findings.Results
	return format.JSON(w, struct {
		Runs        format.Lazy[analysis.Summary]    `json:"runs"`
		Decisions   format.Lazy[findings.Decision]   `json:"decisions"`
		Figures     format.Lazy[findings.Figure]     `json:"figures"`
		Comparisons format.Lazy[findings.Comparison] `json:"comparisons"`
		Experiments format.Lazy[findings.Outcome]    `json:"experiments"`
	}{
		runs,
		verdictList(r, &experiments, func(all results) []findings.Decision { return all.Decisions }),
		verdictList(r, &experiments, func(all results) []findings.Figure { return all.Figures }),
		verdictList(r, &experiments, func(all results) []findings.Comparison { return all.Comparisons }),
		verdictList(r, &experiments, func(all results) []findings.Outcome { return all.Experiments }),
	}, "  ")
}

// verdictList streams one list of each experiment's results. The experiments are known once the runs are written.
func verdictList[T any](r *Reader, experiments *[]string, of func(findings.Results) []T) format.Lazy[T] {
	return func(yield func(T, error) bool) {
		for _, id := range *experiments {
			results, err := r.ws.Store.Verdicts(id)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range of(results) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
