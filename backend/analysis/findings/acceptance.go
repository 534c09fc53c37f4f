package findings

import (
	"assay/backend/analysis"
	"assay/backend/analysis/internal/stats"
)

// acceptance is the share of a row's drafted tokens that the side kept; nil if it drafted none.
func (s side) acceptance(r row) *float64 {
	if r.isWorkload() { // a search of the requests for each of many workloads would be slow
		return stats.Median(stats.Present(s.counted, func(run analysis.Summary) *float64 {
			return r.workloadIn(run).Acceptance
		}))
	}
	var drafted, accepted float64
	for _, run := range s.counted {
		for _, request := range run.Requests {
			if r.covers(analysis.PromptKey{HeldOut: request.HeldOut, Level: request.Level}) {
				drafted, accepted = drafted+float64(request.Drafted), accepted+float64(request.Accepted)
			}
		}
	}
	return stats.Finite(accepted / drafted)
}
