package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// side is one arm of a comparison.
type side struct {
	name  string
	swept map[string]string
	runs  []analysis.Summary // all of them, in order
	// counted holds the runs whose numbers are compared: those that came to
	// their own end, and of an experiment's only the last in each wave and slot.
	counted []analysis.Summary
	// parity is the verdict on its text, and textGate holds that as a gate where one was asked for.
	parity   *analysis.Parity
	textGate []analysis.Gate
}

// cell is a launch's place in its experiment.
type cell struct{ wave, slot int }

func cellOf(run analysis.Summary) cell { return cell{run.Wave, run.Slot} }

func newSide(name string, runs []analysis.Summary) side {
	runs = slices.Clone(runs)
	slices.SortFunc(runs, analysis.ByStart)
	return side{name: name, runs: runs, counted: lo.Filter(runs, func(run analysis.Summary, _ int) bool { return run.Completed() })}
}

func armSide(arm record.Arm, runs []analysis.Summary) side {
	s := newSide(arm.Name, runs)
	s.swept = arm.Swept
	s.counted = lo.Values(lo.KeyBy(s.counted, cellOf))
	slices.SortFunc(s.counted, func(a, b analysis.Summary) int {
		return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Slot, b.Slot))
	})
	return s
}

// shown returns the runs that stand for the side: the counted ones, else what there is.
func (s side) shown() []analysis.Summary {
	if len(s.counted) > 0 {
		return s.counted
	}
	return s.runs
}

// launchOf is equal for runs that shared one engine process, and so its luck.
func launchOf(run analysis.Summary) string {
	if engine := run.Identity.Engine; engine.Attached {
		return "attached " + cmp.Or(engine.Process, engine.URL)
	}
	return run.ID
}

func (s side) launches() int { return len(lo.UniqBy(s.counted, launchOf)) }

func (s side) attached() bool {
	return slices.ContainsFunc(s.counted, func(run analysis.Summary) bool { return run.Identity.Engine.Attached })
}

// failures counts the runs in which anything failed, repeated since or not.
func (s side) failures() int { return lo.CountBy(s.runs, hadFailures) }

func hadFailures(s analysis.Summary) bool {
	return (s.Status == analysis.Failed || s.FailedRequests > 0) && s.Gate(analysis.GateComplete).Result != analysis.GateWaived
}

func (s side) outcome() ArmOutcome {
	runs := s.shown()
	arm := ArmOutcome{
		Name: s.name, Runs: analysis.IDs(s.runs), Launches: s.launches(), FailedLaunches: s.failures(), Swept: s.swept,
		Parity: s.parity, Gates: s.gates(), Metrics: overLaunches(runs, row{scope: analysis.Development}), Limits: s.limits(row{}), Failure: s.failure(),
	}
	arm.Limits = append(arm.Limits, s.fidelity().Limits...)
	for _, r := range rowsOf(runs) {
		switch {
		case r.level != nil:
			level := analysis.WorkloadSummary{Name: *r.workload, HeldOut: r.scope == analysis.HeldOut, Metrics: overLaunches(runs, r)}
			arm.Levels = append(arm.Levels, level)
		case r.workload != nil:
			arm.Workloads = append(arm.Workloads, workloadOverLaunches(runs, r))
		case r.scope == analysis.HeldOut:
			arm.HeldOut = overLaunches(runs, r)
		}
	}
	if len(s.counted) > 1 && analysis.LaneOf(runs[0].Lane).Axis == analysis.ByTime {
		arm.Soak = analysis.SoakOfLaunches(runs)
	}
	return arm
}

func overLaunches(runs []analysis.Summary, r row) analysis.Metrics {
	metrics := analysis.Metrics{}
	for _, spec := range analysis.MetricSpecs {
		metric := spec.Name
		stat := analysis.Describe(stats.Present(runs, func(run analysis.Summary) *float64 { return r.metrics(run)[metric].Median }))
		stat.Value = valueOf(runs, r, metric)
		stat.Balanced = stats.Median(stats.Present(runs, func(run analysis.Summary) *float64 { return r.metrics(run)[metric].Balanced }))
		if stat.N > 0 || spec.Always {
			metrics[metric] = stat
		}
	}
	return metrics
}

func workloadOverLaunches(runs []analysis.Summary, r row) analysis.WorkloadSummary {
	return analysis.WorkloadSummary{
		Name: *r.workload, HeldOut: r.scope == analysis.HeldOut, Metrics: overLaunches(runs, r),
		Overlap:    stats.Median(stats.Present(runs, func(run analysis.Summary) *float64 { return r.workloadIn(run).Overlap })),
		Acceptance: stats.Median(stats.Present(runs, func(run analysis.Summary) *float64 { return r.workloadIn(run).Acceptance })),
		Limits:     mergeLimits(runs, func(run analysis.Summary) []analysis.Limit { return r.workloadIn(run).Limits }),
	}
}

// limits returns what the side's numbers in one row do not establish.
func (s side) limits(r row) []analysis.Limit {
	limits := analysis.Limits(mergeLimits(s.shown(), func(run analysis.Summary) []analysis.Limit {
		// The first wave's canaries speak for the later launches of its arm.
		if first := s.shown()[0]; first.Wave == 1 && first.Experiment == run.Experiment && run.AskedEarlier() {
			return append(analysis.WithoutLimit(r.limits(run), analysis.LimitUncheckedOutput), analysis.OnlyLimit(first.Limits, analysis.LimitUncheckedOutput)...)
		}
		return r.limits(run)
	}))
	if s.launches() > 1 {
		limits = analysis.WithoutLimit(limits, analysis.LimitSingleLaunch)
	}
	if run, found := lo.Find(s.counted, func(run analysis.Summary) bool { return run.Curation.Retracted != "" }); found {
		limits.Add(analysis.LimitRetracted, "Includes run %s, which was retracted%s.", run.ID, phrase.Aside(run.Curation.Retracted))
	}
	return limits
}

// mergeLimits keeps one limit for each code that any launch has, in the words of the first.
func mergeLimits(runs []analysis.Summary, of func(analysis.Summary) []analysis.Limit) []analysis.Limit {
	all := lo.FlatMap(runs, func(run analysis.Summary, _ int) []analysis.Limit { return of(run) })
	return lo.Map(lo.PartitionBy(all, func(l analysis.Limit) string { return l.Code }), func(same []analysis.Limit, _ int) analysis.Limit {
		limit := same[0]
		switch {
		case len(same) < len(runs):
			limit.Text = fmt.Sprintf("In %d of %d launches: %s", len(same), len(runs), limit.Text)
		case len(lo.Uniq(same)) > 1:
			limit.Text += fmt.Sprintf(" (That is the first of %d launches.)", len(runs))
		}
		return limit
	})
}

// joinLimits keeps one limit for each code of either side, naming the side where they differ.
func joinLimits(control, candidate side, r row) []analysis.Limit {
	a, b := control.limits(r), candidate.limits(r)
	codes := lo.Uniq(lo.Map(slices.Concat(b, a), func(l analysis.Limit, _ int) string { return l.Code }))
	return lo.Map(codes, func(code string, _ int) analysis.Limit {
		is := func(l analysis.Limit) bool { return l.Code == code }
		ofA, inA := lo.Find(a, is)
		ofB, inB := lo.Find(b, is)
		switch {
		case ofA == ofB:
			return ofA
		case !inA:
			return analysis.Limit{Code: code, Text: candidate.name + ": " + ofB.Text}
		case !inB:
			return analysis.Limit{Code: code, Text: control.name + ": " + ofA.Text}
		}
		return analysis.Limit{Code: code, Text: fmt.Sprintf("%s: %s %s: %s", control.name, ofA.Text, candidate.name, ofB.Text)}
	})
}

// failure explains the first of the side's launches that failed.
func (s side) failure() *analysis.Failure {
	for _, run := range s.runs {
		if run.Status == analysis.Failed && run.Error != nil {
			return new(analysis.Diagnose(*run.Error))
		}
	}
	return nil
}

// stillborn says that every launch failed before its first answer.
func (s side) stillborn() bool {
	return len(s.runs) > 0 && lo.EveryBy(s.runs, func(run analysis.Summary) bool { return run.Status == analysis.Failed && run.Answered == 0 })
}

// LimitsOf returns what the figures of some runs of one arm do not establish.
func LimitsOf(runs []analysis.Summary) []analysis.Limit { return newSide("", runs).limits(row{}) }
