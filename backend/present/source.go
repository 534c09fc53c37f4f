package present

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
)

// source finds one metric's figures in an outcome.
type source struct {
	outcome     analysis.Outcome
	metric      analysis.Metric
	comparisons map[cellKey]*analysis.Comparison
	runs        map[string]*analysis.Summary
}

// place is a row: a workload, a level, or with an empty name the whole scope.
type place struct {
	scope    analysis.Scope
	workload string
	level    bool
}

type cellKey struct {
	place
	arm string
}

var allDevelopment = place{scope: analysis.Development}

func newSource(outcome analysis.Outcome, metric analysis.Metric, runs []analysis.Summary) source {
	s := source{outcome: outcome, metric: metric, comparisons: map[cellKey]*analysis.Comparison{}, runs: map[string]*analysis.Summary{}}
	for i := range runs {
		s.runs[runs[i].ID] = &runs[i]
	}
	for i, c := range outcome.Comparisons {
		if c.Metric == metric && outcome.Withheld == "" {
			s.comparisons[cellKey{place{c.Scope, lo.FromPtr(c.Workload), c.Level != nil}, c.Candidate}] = &outcome.Comparisons[i]
		}
	}
	return s
}

func (s source) arms() []Arm {
	return lo.Map(s.outcome.Arms, func(arm analysis.ArmOutcome, i int) Arm { return Arm{ArmOutcome: arm, Index: i} })
}

// columns is the control, then the candidates that were asked for or else those that lead.
func (s source) columns(asked []string) []Arm {
	arms := s.arms()
	if len(arms) < 2 {
		return arms
	}
	candidates := lo.Filter(arms[1:], func(arm Arm, _ int) bool { return slices.Contains(asked, arm.Name) })
	if len(candidates) == 0 {
		candidates = arms[1:]
	}
	if len(candidates) >= MaxArms {
		ranked := s.ranked(candidates)
		candidates = ranked[:MaxArms-1]
		if worst, lost := s.worst(ranked[MaxArms-1:]); lost {
			candidates[MaxArms-2] = worst
		}
	}
	return append([]Arm{arms[0]}, candidates...)
}

// ranked puts the largest gain on development work first. Held-out work has no
// say, and without verdicts the order stays as planned.
func (s source) ranked(candidates []Arm) []Arm {
	ranked := slices.Clone(candidates)
	slices.SortStableFunc(ranked, func(a, b Arm) int {
		return cmp.Compare(lo.FromPtrOr(s.gain(b), math.Inf(-1)), lo.FromPtrOr(s.gain(a), math.Inf(-1)))
	})
	return ranked
}

// worst is the last of ranked arms whose loss on development work is settled.
func (s source) worst(ranked []Arm) (Arm, bool) {
	arm, _, found := lo.FindLastIndexOf(ranked, func(arm Arm) bool {
		return lo.FromPtr(s.comparisons[cellKey{allDevelopment, arm.Name}]).Verdict == analysis.Worse
	})
	return arm, found
}

// gain is an arm's change on development work, signed so that more is better.
func (s source) gain(arm Arm) *float64 {
	c := s.comparisons[cellKey{allDevelopment, arm.Name}]
	return lo.FromPtr(c).GainPct()
}

func (s source) rows(arms []Arm, scope analysis.Scope) []Row {
	var names []string
	for _, arm := range arms {
		for _, workload := range arm.Workloads {
			if workload.HeldOut == (scope == analysis.HeldOut) && workload.Name != "" && !slices.Contains(names, workload.Name) {
				names = append(names, workload.Name)
			}
		}
	}
	if len(arms) == 0 {
		return nil
	}
	whole := s.row(arms, place{scope: scope}, "All "+string(scope)+" work")
	if len(names) == 0 && !measured(whole) {
		return nil
	}
	rows := []Row{whole}
	for _, name := range names {
		// A metric of the whole launch, such as the aggregate rate, has no share by workload.
		if row := s.row(arms, place{scope: scope, workload: name}, name); measured(row) || s.metric.Spec().Of != nil {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s source) levelRows(arms []Arm) []Row {
	names := lo.Uniq(lo.FlatMap(arms, func(arm Arm, _ int) []string {
		return lo.Map(arm.Levels, func(level analysis.WorkloadSummary, _ int) string { return level.Name })
	}))
	return lo.Map(names, func(name string, _ int) Row { return s.row(arms, place{analysis.Development, name, true}, name) })
}

func measured(row Row) bool {
	return slices.ContainsFunc(row.Cells, func(c Cell) bool { return c.Value != nil })
}

func (s source) row(arms []Arm, at place, label string) Row {
	row := Row{Workload: at.workload, Level: at.level, Label: label}
	for _, arm := range arms {
		cell := s.cell(arm, at)
		row.Cells = append(row.Cells, cell)
		row.Limits = append(row.Limits, at.of(arm.ArmOutcome).Limits...)
		if cell.Comparison != nil {
			row.Limits = append(row.Limits, s.ownLimits(at, cell.Comparison)...)
		}
	}
	row.Limits = lo.UniqBy(row.Limits, func(l analysis.Limit) string { return l.Code })
	row.Limits = slices.DeleteFunc(row.Limits, func(l analysis.Limit) bool { return onlyOutside(arms, at.scope, l.Code) })

	// The bars show the values that the change was worked out from.
	control := &row.Cells[0]
	if judged, ok := lo.Find(row.Cells, func(c Cell) bool { return c.Comparison != nil && c.Comparison.ControlValue != nil }); ok {
		control.Value, control.Launches = judged.Comparison.ControlValue, judged.Comparison.ControlLaunches
	}
	for i := range row.Candidates() {
		row.Cells[i+1].control = control.Value
	}
	return row
}

// onlyOutside reports whether a limit is caused by the other scope's workloads alone.
func onlyOutside(arms []Arm, scope analysis.Scope, code string) bool {
	causes := lo.FlatMap(arms, func(arm Arm, _ int) []analysis.WorkloadSummary {
		return lo.Filter(arm.Workloads, func(w analysis.WorkloadSummary, _ int) bool {
			return slices.ContainsFunc(w.Limits, func(l analysis.Limit) bool { return l.Code == code })
		})
	})
	return len(causes) > 0 && lo.NoneBy(causes, func(w analysis.WorkloadSummary) bool { return w.HeldOut == (scope == analysis.HeldOut) })
}

// ownLimits leaves out of a workload's limits those that its whole scope already shows.
func (s source) ownLimits(at place, c *analysis.Comparison) []analysis.Limit {
	whole := s.comparisons[cellKey{place{scope: at.scope}, c.Candidate}]
	return lo.Reject(c.Limits, func(limit analysis.Limit, _ int) bool {
		return whole != nil && whole != c && slices.ContainsFunc(whole.Limits, func(l analysis.Limit) bool { return l.Code == limit.Code })
	})
}

func (s source) cell(arm Arm, at place) Cell {
	workload := at.of(arm.ArmOutcome)
	cell := Cell{Arm: arm, Overlap: workload.Overlap, Acceptance: workload.Acceptance}
	if arm.Name != s.outcome.Arms[0].Name {
		cell.Comparison = s.comparisons[cellKey{at, arm.Name}]
	}
	if c := cell.Comparison; c != nil && c.CandidateValue != nil {
		cell.Value, cell.Launches = c.CandidateValue, c.CandidateLaunches
		return cell
	}
	cell.Value = at.of(arm.ArmOutcome).Metrics[s.metric].Median
	for _, id := range arm.Runs {
		if run := s.runs[id]; run != nil && finished(*run) {
			cell.Launches = append(cell.Launches, chart.Values(at.of(asArm(run)).Metrics[s.metric].Median)...)
		}
	}
	return cell
}

// of picks an arm's figures for this row.
func (at place) of(arm analysis.ArmOutcome) analysis.WorkloadSummary {
	heldOut := at.scope == analysis.HeldOut
	parts := arm.Workloads
	switch {
	case at.workload == "" && heldOut:
		return analysis.WorkloadSummary{Metrics: arm.HeldOut, Limits: arm.Limits}
	case at.workload == "":
		return analysis.WorkloadSummary{Metrics: arm.Metrics, Limits: arm.Limits}
	case at.level:
		parts = arm.Levels
	}
	workload, _ := lo.Find(parts, func(w analysis.WorkloadSummary) bool {
		return w.Name == at.workload && w.HeldOut == heldOut
	})
	return workload
}

// asArm is a run as an arm of one launch.
func asArm(run *analysis.Summary) analysis.ArmOutcome {
	levels := lo.Map(run.Levels, func(level analysis.LevelSummary, _ int) analysis.WorkloadSummary {
		return analysis.WorkloadSummary{Name: analysis.LevelLabel(level.Level), Metrics: level.Metrics}
	})
	return analysis.ArmOutcome{Metrics: run.Metrics, HeldOut: run.HeldOut, Workloads: run.Workloads, Levels: levels}
}

// finished says that a run came to its own end, well or badly.
func finished(run analysis.Summary) bool {
	return run.Status == analysis.Valid || run.Status == analysis.Diagnostic || run.Status == analysis.Failed
}
