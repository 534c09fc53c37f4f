package service

import (
	"bufio"
	"io"

	"assay/backend/analysis"
	"assay/internal/format"
)

// WriteHistory writes JudgedHistory as JSON, and holds one run or one experiment at a time.
func (s *Service) WriteHistory(w io.Writer, query Query) error {
	ids, err := s.store.Matching(query)
	if err != nil {
		return err
	}
	var experiments []string
	seen := map[string]bool{}
	runs := func(yield func(any, error) bool) {
		for _, id := range ids {
			run, err := s.store.Listed(id)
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
	out := bufio.NewWriter(w)
	err = format.StreamJSON(out, format.Streamed{
		Object: analysis.Results{Runs: []analysis.Summary{}, Comparisons: []analysis.Comparison{}},
		Lists: []format.List{
			{Key: "runs", Items: runs},
			verdictList(s, "comparisons", &experiments, func(r analysis.Results) []analysis.Comparison { return r.Comparisons }),
			verdictList(s, "experiments", &experiments, func(r analysis.Results) []analysis.Outcome { return r.Experiments }),
		},
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// verdictList streams one list of each experiment's results. The experiments are known once the runs are written.
func verdictList[T any](s *Service, key string, experiments *[]string, of func(analysis.Results) []T) format.List {
	return format.List{Key: key, Items: func(yield func(any, error) bool) {
		for _, id := range *experiments {
			results, err := s.store.Verdicts(id)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range of(results) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}}
}
