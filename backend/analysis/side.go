package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// side is one arm of a comparison.
type side struct {
	name  string
	swept map[string]string
	runs  []Summary // all of them, in order
	// counted holds the runs whose numbers are compared: those that came to
	// their own end, and of an experiment's only the last in each wave and slot.
	counted []Summary
}

// cell is a launch's place in its experiment.
type cell struct{ wave, slot int }

func cellOf(run Summary) cell { return cell{run.Wave, run.Slot} }

func newSide(name string, runs []Summary) side {
	runs = slices.Clone(runs)
	slices.SortFunc(runs, byStart)
	return side{name: name, runs: runs, counted: lo.Filter(runs, func(run Summary, _ int) bool { return run.completed() })}
}

func armSide(arm record.Arm, runs []Summary) side {
	s := newSide(arm.Name, runs)
	s.swept = arm.Swept
	s.counted = lo.Values(lo.KeyBy(s.counted, cellOf))
	slices.SortFunc(s.counted, func(a, b Summary) int { return cmp.Or(cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Slot, b.Slot)) })
	return s
}

func byStart(a, b Summary) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) }

func ids(runs []Summary) []string {
	return lo.Map(runs, func(run Summary, _ int) string { return run.ID })
}

// shown returns the runs that stand for the side: the counted ones, else what there is.
func (s side) shown() []Summary {
	if len(s.counted) > 0 {
		return s.counted
	}
	return s.runs
}

// launchOf is equal for runs that shared one engine process, and so its luck.
func launchOf(run Summary) string {
	if engine := run.Identity.Engine; engine.Attached {
		return "attached " + cmp.Or(engine.Process, engine.URL)
	}
	return run.ID
}

func (s side) launches() int { return len(lo.UniqBy(s.counted, launchOf)) }

func (s side) attached() bool {
	return slices.ContainsFunc(s.counted, func(run Summary) bool { return run.Identity.Engine.Attached })
}

// failures counts the runs in which anything failed, repeated since or not.
func (s side) failures() int {
	return lo.CountBy(s.runs, func(run Summary) bool { return run.Status == Failed || run.FailedRequests > 0 })
}

func (s side) faulty() bool { return s.failures() > 0 || len(s.failedGates()) > 0 }

// failedGates leaves out completeness where a failure already tells of it.
func (s side) failedGates() []string {
	var names []string
	for _, run := range s.counted {
		for _, g := range run.Gates {
			if g.Result == GateFailed && (g.Name != gateComplete || run.Status != Failed) {
				names = append(names, g.Name)
			}
		}
	}
	return lo.Uniq(names)
}

func (s side) outcome() ArmOutcome {
	runs := s.shown()
	arm := ArmOutcome{
		Name: s.name, Runs: ids(s.runs), Launches: s.launches(), FailedLaunches: s.failures(), Swept: s.swept,
		Metrics: overLaunches(runs, row{scope: Development}), Limits: s.limits(row{}), Failure: s.failure(),
	}
	arm.Limits = append(arm.Limits, s.fidelity().Limits...)
	for _, r := range rowsOf(runs) {
		switch {
		case r.level != nil:
			arm.Levels = append(arm.Levels, WorkloadSummary{Name: *r.workload, Metrics: overLaunches(runs, r)})
		case r.workload != nil:
			arm.Workloads = append(arm.Workloads, workloadOverLaunches(runs, r))
		case r.scope == HeldOut:
			arm.HeldOut = overLaunches(runs, r)
		}
	}
	if len(s.counted) > 1 && LaneOf(runs[0].Lane).Axis == ByTime {
		arm.Soak = cycles(runs)
	}
	return arm
}

func overLaunches(runs []Summary, r row) Metrics {
	metrics := Metrics{}
	for _, spec := range MetricSpecs {
		metric := spec.Name
		stat := describe(present(runs, func(run Summary) *float64 { return r.metrics(run)[metric].Median }))
		stat.Balanced = median(present(runs, func(run Summary) *float64 { return r.metrics(run)[metric].Balanced }))
		if stat.N > 0 || spec.Always {
			metrics[metric] = stat
		}
	}
	return metrics
}

func workloadOverLaunches(runs []Summary, r row) WorkloadSummary {
	return WorkloadSummary{
		Name: *r.workload, HeldOut: r.scope == HeldOut, Metrics: overLaunches(runs, r),
		Overlap:    median(present(runs, func(run Summary) *float64 { return r.workloadIn(run).Overlap })),
		Acceptance: median(present(runs, func(run Summary) *float64 { return r.workloadIn(run).Acceptance })),
		Limits:     mergeLimits(runs, func(run Summary) []Limit { return r.workloadIn(run).Limits }),
	}
}

// limits returns what the side's numbers in one row do not establish.
func (s side) limits(r row) []Limit {
	limits := limitList(mergeLimits(s.shown(), func(run Summary) []Limit {
		// The first wave's canaries speak for the later launches of its arm.
		if first := s.shown()[0]; first.Wave == 1 && first.Experiment == run.Experiment && run.AskedEarlier() {
			return append(withoutLimit(r.limits(run), limitUncheckedOutput), onlyLimit(first.Limits, limitUncheckedOutput)...)
		}
		return r.limits(run)
	}))
	if s.launches() > 1 {
		limits = withoutLimit(limits, limitSingleLaunch)
	}
	if run, found := lo.Find(s.counted, func(run Summary) bool { return run.Curation.Retracted != "" }); found {
		limits.add(limitRetracted, "Includes run %s, which was retracted%s.", run.ID, aside(run.Curation.Retracted))
	}
	return limits
}

// AskedEarlier says that the run is excused from nothing but canaries that its arm has answered.
func (s Summary) AskedEarlier() bool {
	waived := lo.Filter(s.Gates, func(g Gate, _ int) bool { return g.Result == GateWaived })
	return slices.Equal(waived, []Gate{{gateCanaries, GateWaived, askedEarlierText}})
}

func withoutLimit(limits []Limit, code string) []Limit {
	return lo.Reject(limits, func(l Limit, _ int) bool { return l.Code == code })
}

func onlyLimit(limits []Limit, code string) []Limit {
	return lo.Filter(limits, func(l Limit, _ int) bool { return l.Code == code })
}

// mergeLimits keeps one limit for each code that any launch has, in the words of the first.
func mergeLimits(runs []Summary, of func(Summary) []Limit) []Limit {
	all := lo.FlatMap(runs, func(run Summary, _ int) []Limit { return of(run) })
	return lo.Map(lo.PartitionBy(all, func(l Limit) string { return l.Code }), func(same []Limit, _ int) Limit {
		limit := same[0]
		switch {
		case len(same) < len(runs):
			limit.Text = fmt.Sprintf("In %d of %d launches: %s", len(same), len(runs), limit.Text)
		case len(lo.Uniq(same)) > 1:
			limit.Text += fmt.Sprintf(" (The figures are of the first of %d launches.)", len(runs))
		}
		return limit
	})
}

// joinLimits keeps one limit for each code of either side, naming the side where they differ.
func joinLimits(control, candidate side, r row) []Limit {
	a, b := control.limits(r), candidate.limits(r)
	codes := lo.Uniq(lo.Map(slices.Concat(b, a), func(l Limit, _ int) string { return l.Code }))
	return lo.Map(codes, func(code string, _ int) Limit {
		is := func(l Limit) bool { return l.Code == code }
		ofA, inA := lo.Find(a, is)
		ofB, inB := lo.Find(b, is)
		switch {
		case ofA == ofB:
			return ofA
		case !inA:
			return Limit{code, candidate.name + ": " + ofB.Text}
		case !inB:
			return Limit{code, control.name + ": " + ofA.Text}
		}
		return Limit{code, fmt.Sprintf("%s: %s %s: %s", control.name, ofA.Text, candidate.name, ofB.Text)}
	})
}
