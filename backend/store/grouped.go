package store

import (
	"database/sql"
	"errors"
	"slices"

	"assay/backend/analysis"
	"assay/backend/record"
)

// ExperimentsMatching lists the experiments that have a run which a query
// selects, in the order of those runs. Its offset and limit count experiments.
func (s *Store) ExperimentsMatching(query Query) (ids []string, more bool, err error) {
	skip, most := query.Offset, query.Limit
	query.Offset, query.Limit = 0, 0
	statement, args, err := s.listing(query, `(SELECT experiment FROM runs WHERE n = l.run)`)
	if err != nil {
		return nil, false, err
	}
	seen := map[string]bool{}
	err = each(s.db, func(rows *sql.Rows) error {
		var id string
		if err := rows.Scan(&id); err != nil || seen[id] {
			return err
		}
		if most > 0 && len(ids) == most {
			return errEnough
		}
		if seen[id] = true; len(seen) > skip {
			ids = append(ids, id)
		}
		return nil
	}, statement, args...)
	if errors.Is(err, errEnough) {
		return ids, true, nil
	}
	return ids, false, s.explain(err)
}

// gist is what a list shows of an outcome. It is kept among the settings, so
// that history stays in a format that earlier versions open.
type gist struct {
	// Of is a digest of all that the outcome was worked out from.
	Of          string                `json:"of"`
	Outcome     analysis.Outcome      `json:"outcome"`
	Comparisons []analysis.Comparison `json:"comparisons"`
}

const gistPrefix = "outcome/"

// Gist returns an experiment's sentence, limits and headline comparisons. Where
// that takes reading raw events, it does so only if told to, and else returns nil.
func (s *Store) Gist(experiment record.Experiment, readEvents bool) (*analysis.Outcome, error) {
	of, err := s.basis(experiment)
	if err != nil {
		return nil, err
	}
	text, err := s.Setting(gistPrefix + experiment.ID)
	if err != nil {
		return nil, err
	}
	var kept gist
	if decodeJSON([]byte(text), &kept) != nil || kept.Of != of {
		outcome, err := s.judge(experiment, readEvents)
		if outcome == nil || err != nil {
			return nil, err
		}
		if kept = gistOf(*outcome, of); !underWay(experiment) {
			if text, err := encodeJSON(kept); err == nil {
				_ = s.SetSetting(gistPrefix+experiment.ID, text) // a history that cannot be written is only slower to list
			}
		}
	}
	kept.Outcome.Comparisons = kept.Comparisons
	return &kept.Outcome, nil
}

func (s *Store) judge(experiment record.Experiment, readEvents bool) (*analysis.Outcome, error) {
	foreign := experiment.Origin != nil && experiment.Origin.Kind != "bundle"
	if len(experiment.Plan.Arms) < 2 || foreign { // nothing is paired, so the cached numbers will do
		page, err := s.History(Query{Experiment: experiment.ID})
		return new(analysis.Judge(experiment, page.Runs)), err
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

func gistOf(outcome analysis.Outcome, of string) gist {
	kept := gist{Of: of, Outcome: outcome}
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
