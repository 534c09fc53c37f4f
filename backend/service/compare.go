package service

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
)

// Compared is a verdict with the runs behind it.
type Compared struct {
	Outcome analysis.Outcome
	Runs    []analysis.Summary
	// Experiment is nil unless the arms are paired within one.
	Experiment *record.Experiment
}

// Judge compares every arm of an experiment with its control.
func (s *Service) Judge(id string) (Compared, error) {
	selection, err := s.Select(id)
	if err != nil {
		return Compared{}, err
	}
	experiment := selection.Experiments[0]
	if !selection.Whole[experiment.ID] {
		return Compared{}, &fault.Input{
			Problem: id + " is not a whole experiment", Fix: "open " + experiment.ID + " instead", NotFound: true,
		}
	}
	runs, err := s.store.Summaries(selection.RunIDs)
	if err != nil {
		return Compared{}, err
	}
	return Compared{analysis.Judge(experiment, runs), runs, &experiment}, nil
}

// Compare sets b against the control a. Each is IDs joined by commas, or an arm's name.
func (s *Service) Compare(a, b string) (Compared, error) {
	outcome, runs, err := s.store.Compare(a, b)
	if err != nil || outcome.ID == "" {
		return Compared{Outcome: outcome, Runs: runs}, err
	}
	experiment, err := s.store.Experiment(outcome.ID)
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

// Gate is a regression gate: the verdicts that fail it. An empty one passes everything.
type Gate []string

// Check says whether the gate names only verdicts that it can fail on.
func (g Gate) Check() error {
	if odd := lo.Without(g, string(analysis.Worse), string(analysis.Inconclusive)); len(odd) > 0 {
		return &fault.Input{
			Problem: fmt.Sprintf("--fail-on does not know %q", odd[0]),
			Fix:     "give worse, inconclusive, or worse,inconclusive",
		}
	}
	return nil
}

// Regression says why a comparison does not pass; "" if it does.
// A gate that let a crash or a refused comparison through would guard nothing.
func (g Gate) Regression(c Compared) string {
	if len(g) == 0 {
		return ""
	}
	if c.Outcome.Withheld != "" {
		return c.Outcome.Withheld
	}
	candidate := c.Outcome.Arms[1]
	for _, run := range c.Runs {
		if run.Violated() && slices.Contains(candidate.Runs, run.ID) {
			return fmt.Sprintf("run %s of %s failed, or broke a gate.", run.ID, candidate.Name)
		}
	}
	for _, scope := range []analysis.Scope{analysis.Development, analysis.HeldOut} {
		row := c.Outcome.Find(candidate.Name, c.Outcome.Headline, scope)
		if row != nil && slices.Contains(g, string(row.Verdict)) {
			return fmt.Sprintf("%s is %s on %s work (%s).", row.Metric, row.Verdict, scope, format.Change(row.ChangePct))
		}
	}
	return ""
}

// Toothless is the warning for a comparison that passed only because it had no interval; "" if it had one.
func (g Gate) Toothless(c Compared) string {
	headline, _ := lo.Find(c.Outcome.Comparisons, func(one analysis.Comparison) bool { return one.Headline })
	if len(g) == 0 || headline.CILowPct != nil {
		return ""
	}
	return fmt.Sprintf("WARNING: this gate could not have failed, and has checked nothing. The %s changed by %s, "+
		"but a verdict takes at least two launches on each side. Run more waves, or use --fail-on worse,inconclusive.",
		c.Outcome.Headline.Spec().Noun, format.Change(headline.ChangePct))
}
