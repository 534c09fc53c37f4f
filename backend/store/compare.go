package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
)

// side is one half of a comparison.
type side struct {
	experiments []record.Experiment
	runs        []analysis.Summary
}

// Compare sets b against a, and also returns the runs of both. Each is IDs
// joined by commas; two bare arm names mean the newest experiment with both.
// Two whole arms of one experiment keep their pairing.
func (s *Store) Compare(a, b string) (findings.Outcome, []analysis.Summary, error) {
	a, b, err := s.qualifyArms(a, b)
	if err != nil {
		return findings.Outcome{}, nil, s.explain(err)
	}
	control, err := s.side(a)
	if err != nil {
		return findings.Outcome{}, nil, err
	}
	candidate, err := s.side(b)
	if err != nil {
		return findings.Outcome{}, nil, err
	}
	runs := slices.Concat(control.runs, candidate.runs)
	if twice := lo.FindDuplicatesBy(runs, func(run analysis.Summary) string { return run.ID }); len(twice) > 0 {
		return findings.Outcome{}, nil, &fault.Input{
			Problem: fmt.Sprintf("run %s is on both sides of the comparison", twice[0].ID),
			Fix:     "name an arm as EXPERIMENT:ARM, or give other runs",
		}
	}
	experiment := control.experiments[0]
	paired, err := s.areWholeArms(experiment.ID, control, candidate)
	if err != nil {
		return findings.Outcome{}, nil, err
	}
	if paired {
		return findings.CompareArms(experiment, runs, control.runs[0].Arm, candidate.runs[0].Arm), runs, nil
	}
	return findings.CompareRuns(control.runs, candidate.runs), runs, nil
}

func (s *Store) qualifyArms(a, b string) (string, string, error) {
	newest, err := column[string](s.db, `
		SELECT id FROM experiments e
		WHERE EXISTS (SELECT 1 FROM runs WHERE experiment = e.id AND arm = ? AND deleted IS NULL)
		  AND EXISTS (SELECT 1 FROM runs WHERE experiment = e.id AND arm = ? AND deleted IS NULL)
		ORDER BY created DESC LIMIT 1`, a, b)
	if len(newest) == 0 {
		return a, b, err
	}
	return newest[0] + ":" + a, newest[0] + ":" + b, err
}

func (s *Store) side(names string) (side, error) {
	// An arm's name may hold commas, as those of a sweep do.
	selection, err := s.Select(names)
	if len(fault.Inputs(err)) > 0 && strings.Contains(names, ",") {
		selection, err = s.Select(strings.Split(names, ",")...)
	}
	if err != nil {
		return side{}, err
	}
	if len(selection.RunIDs) == 0 {
		return side{}, &fault.Input{Problem: fmt.Sprintf("%s has no runs to compare", names), Fix: "'assay history' lists the runs"}
	}
	runs, err := s.Summaries(selection.RunIDs)
	return side{experiments: selection.Experiments, runs: runs}, err
}

func (s *Store) areWholeArms(experiment string, halves ...side) (bool, error) {
	for _, half := range halves {
		if half.runs[0].Experiment != experiment {
			return false, nil
		}
		all, err := s.runsOfArm(experiment, half.runs[0].Arm)
		if err != nil || !lo.ElementsMatch(all, lo.Map(half.runs, func(run analysis.Summary, _ int) string { return run.ID })) {
			return false, s.explain(err)
		}
	}
	return true, nil
}
