package store

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// ExperimentsMatching lists the experiments that have a run which a query
// selects, in the order of those runs. Its offset and limit count experiments.
// Of the experiments that groups gives one name, it lists the first.
func (s *Store) ExperimentsMatching(query Query, groups map[string]string) (ids []string, more bool, err error) {
	skip, most := query.Offset, query.Limit
	query.Offset, query.Limit = 0, 0
	statement, args, err := s.listing(query, `(SELECT experiment FROM runs WHERE n = l.run)`)
	if err != nil {
		return nil, false, err
	}
	seen := map[string]bool{}
	err = each(s.db, func(rows *sql.Rows) error {
		var id string
		err := rows.Scan(&id)
		group := cmp.Or(groups[id], id)
		if err != nil || seen[group] {
			return err
		}
		if most > 0 && len(ids) == most {
			return errEnough
		}
		if seen[group] = true; len(seen) > skip {
			ids = append(ids, id)
		}
		return nil
	}, statement, args...)
	if errors.Is(err, errEnough) {
		return ids, true, nil
	}
	return ids, false, s.explain(err)
}

// gist is what a list shows of an outcome.
type gist struct {
	Outcome     findings.Outcome      `json:"outcome"`
	Decisions   []findings.Decision   `json:"decisions"`
	Figures     []findings.Figure     `json:"figures"`
	Comparisons []findings.Comparison `json:"comparisons"`
}

// Gist returns an experiment's sentence, decisions, limits and headline findings. Where
// that takes reading raw events, it does so only if told to, and else returns nil.
func (s *Store) Gist(experiment record.Experiment, readEvents bool) (*findings.Outcome, error) {
	kept, err := cachedOutcome(s, experiment, "gist", func() (*gist, error) {
		outcome, err := s.judge(experiment, readEvents)
		if outcome == nil || err != nil {
			return nil, err
		}
		return new(gistOf(*outcome)), nil
	})
	if kept == nil || err != nil {
		return nil, err
	}
	kept.Outcome.Decisions, kept.Outcome.Figures, kept.Outcome.Comparisons = kept.Decisions, kept.Figures, kept.Comparisons
	return &kept.Outcome, nil
}

func (s *Store) judge(experiment record.Experiment, readEvents bool) (*findings.Outcome, error) {
	foreign := experiment.Origin != nil && experiment.Origin.Kind != "bundle"
	if len(experiment.Plan.Arms) < 2 || foreign { // nothing is paired, so the cached numbers will do
		page, err := s.History(Query{Experiment: experiment.ID})
		return new(findings.Judge(experiment, page.Runs)), err
	}
	if !readEvents {
		return nil, nil
	}
	results, err := s.Verdicts(experiment.ID)
	if err != nil || len(results.Experiments) == 0 {
		return nil, err
	}
	return &results.Experiments[0], nil
}

func gistOf(outcome findings.Outcome) gist {
	kept := gist{Outcome: outcome, Decisions: outcome.Decisions}
	kept.Figures = lo.Filter(outcome.Figures, func(f findings.Figure, _ int) bool { return f.Headline })
	kept.Outcome.Arms = slices.Clone(outcome.Arms)
	for i := range kept.Outcome.Arms {
		arm := &kept.Outcome.Arms[i]
		arm.Workloads, arm.Levels, arm.HeldOut, arm.Soak, arm.Outputs = nil, nil, nil, nil, nil
		arm.Metrics = analysis.Metrics{outcome.Headline: arm.Metrics[outcome.Headline]}
	}
	for _, c := range outcome.Comparisons {
		if c.Headline || c.Metric == outcome.Headline && c.Workload == nil {
			c.Runs, c.ControlLaunches, c.CandidateLaunches, c.PairChangesPct = nil, nil, nil, nil
			kept.Comparisons = append(kept.Comparisons, c)
		}
	}
	return kept
}
