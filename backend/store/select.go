package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
)

// Selection is what a list of IDs names.
type Selection struct {
	Experiments []record.Experiment
	RunIDs      []string
	// Whole says, by experiment ID, that all its runs are selected.
	Whole map[string]bool
}

// Select resolves IDs. Each is a run, an experiment, the unique beginning of
// either, "last" for the newest experiment, or EXPERIMENT:ARM.
func (s *Store) Select(ids ...string) (Selection, error) {
	selection := Selection{Whole: map[string]bool{}}
	var experimentIDs []string
	for _, id := range ids {
		experiment, runs, err := s.resolve(id)
		if err != nil {
			return Selection{}, s.explain(err)
		}
		experimentIDs, selection.RunIDs = append(experimentIDs, experiment), append(selection.RunIDs, runs...)
	}
	selection.RunIDs = lo.Uniq(selection.RunIDs)
	for _, id := range lo.Uniq(experimentIDs) {
		experiment, err := s.Experiment(id)
		if err != nil {
			return Selection{}, err
		}
		all, err := s.runsOf(id)
		if err != nil {
			return Selection{}, s.explain(err)
		}
		selection.Experiments = append(selection.Experiments, experiment)
		selection.Whole[id] = lo.Every(selection.RunIDs, all)
	}
	return selection, nil
}

func (s *Store) runsOf(experiment string) ([]string, error) {
	return column[string](s.db, `SELECT id FROM runs WHERE experiment = ? AND deleted IS NULL ORDER BY n`, experiment)
}

func (s *Store) resolve(name string) (experiment string, runs []string, err error) {
	prefix, arm, namesArm := strings.Cut(name, ":")
	id, err := s.complete(strings.TrimSpace(prefix))
	if err != nil {
		return "", nil, err
	}
	parents, err := column[string](s.db, `SELECT experiment FROM runs WHERE id = ?`, id)
	switch {
	case err != nil:
		return "", nil, err
	case namesArm:
		experiment = lo.FirstOr(parents, id)
		runs, err = s.runsOfArm(experiment, arm)
		return experiment, runs, err
	case len(parents) > 0:
		return parents[0], []string{id}, nil
	default:
		runs, err = s.runsOf(id)
		return id, runs, err
	}
}

// complete returns the one ID that begins with prefix.
func (s *Store) complete(prefix string) (string, error) {
	if prefix == "last" {
		newest, err := s.Experiments(1, 0)
		if err != nil || len(newest) > 0 {
			return lo.FirstOrEmpty(newest).ID, err
		}
	}
	const shortest = 4
	if len(prefix) < shortest {
		return "", notFound(prefix)
	}
	matches, err := column[string](s.db, `
		SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) AND deleted IS NULL
		UNION ALL
		SELECT id FROM experiments WHERE id >= ?1 AND id < ?1 || char(1114111)
		ORDER BY id LIMIT 4`, prefix)
	switch {
	case err != nil:
		return "", err
	case len(matches) == 0:
		return "", s.missing(prefix)
	case len(matches) == 1 || matches[0] == prefix:
		return matches[0], nil
	default:
		return "", &fault.Input{
			Problem: fmt.Sprintf("several IDs begin with %q, such as %s", prefix, strings.Join(matches, ", ")),
			Fix:     "give more of the ID",
		}
	}
}

// missing says where a run has gone, if it can still be restored.
func (s *Store) missing(prefix string) error {
	deleted, err := column[string](s.db, `
		SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || char(1114111) AND deleted IS NOT NULL LIMIT 1`, prefix)
	if err != nil || len(deleted) == 0 {
		return cmp.Or(err, notFound(prefix))
	}
	return &fault.Input{
		Problem: "run " + deleted[0] + " was deleted", Fix: "'assay restore " + deleted[0] + "' brings it back", NotFound: true,
	}
}

func (s *Store) runsOfArm(experiment, arm string) ([]string, error) {
	runs, err := column[string](s.db, `SELECT id FROM runs WHERE experiment = ? AND arm = ? AND deleted IS NULL ORDER BY n`, experiment, arm)
	if err != nil || len(runs) > 0 {
		return runs, err
	}
	arms, err := column[string](s.db, `SELECT DISTINCT arm FROM runs WHERE experiment = ? AND deleted IS NULL`, experiment)
	if err != nil {
		return nil, err
	}
	return nil, &fault.Input{
		Problem:  fmt.Sprintf("experiment %s has no run of an arm %q", experiment, arm),
		Fix:      fmt.Sprintf("name one of %q", arms),
		NotFound: true,
	}
}

// Results computes the numbers of what the IDs name, and the verdicts of the
// experiments that they name whole.
func (s *Store) Results(ids ...string) (findings.Results, error) {
	selection, err := s.Select(ids...)
	if err != nil {
		return findings.Results{}, err
	}
	runs, err := s.Summaries(selection.RunIDs)
	if err != nil {
		return findings.Results{}, err
	}
	whole := slices.DeleteFunc(selection.Experiments, func(e record.Experiment) bool { return !selection.Whole[e.ID] })
	return findings.Collect(whole, runs), nil
}
