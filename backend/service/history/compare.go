package history

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
)

// Compared is a verdict with the runs behind it.
type Compared struct {
	Outcome findings.Outcome
	Runs    []analysis.Summary
	// Experiment is nil unless the arms are paired within one.
	Experiment *record.Experiment
}

// Judge compares every arm of an experiment with its control.
func (r *Reader) Judge(id string) (Compared, error) {
	selection, err := r.Select(id)
	if err != nil {
		return Compared{}, err
	}
	experiment := selection.Experiments[0]
	if !selection.Whole[experiment.ID] {
		return Compared{}, &fault.Input{
			Problem: id + " is not a whole experiment", Fix: "open " + experiment.ID + " instead", NotFound: true,
		}
	}
	runs, err := r.ws.Store.Summaries(selection.RunIDs)
	if err != nil {
		return Compared{}, err
	}
	return Compared{findings.Judge(experiment, runs), runs, &experiment}, nil
}

// Compare sets b against the control a. Each is IDs joined by commas, or an arm's name.
func (r *Reader) Compare(a, b string) (Compared, error) {
	outcome, runs, err := r.ws.Store.Compare(a, b)
	if err != nil || outcome.ID == "" {
		return Compared{Outcome: outcome, Runs: runs}, err
	}
	experiment, err := r.ws.Store.Experiment(outcome.ID)
	return Compared{outcome, runs, &experiment}, err
}

// Sides parts two runs, or runs of two arms, for a comparison. The control, or
// else the older, is the baseline. Any other choice gives no sides.
func Sides(runs []analysis.Summary) (a, b []analysis.Summary) {
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(x, y analysis.Summary) int { return x.Started.Compare(y.Started) })
	sides := lo.PartitionBy(runs, func(run analysis.Summary) string { return run.Experiment + ":" + run.Arm })
	if len(runs) == 2 {
		sides = lo.Chunk(runs, 1)
	}
	switch {
	case len(sides) != 2:
		return nil, nil
	case sides[1][0].Control && !sides[0][0].Control:
		return sides[1], sides[0]
	default:
		return sides[0], sides[1]
	}
}
