package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/format"
)

// The limits that only a comparison's own figures cause.
const (
	limitTooNoisy      = "too-noisy"
	limitDecidingDepth = "deciding-depth"
	limitStoppedEarly  = "stopped-early"
)

// rules are what all comparisons of one outcome share.
type rules struct {
	experiment string
	paired     bool
	lane       LaneSpec
	guarded    []Metric // compared beside the usual metrics
	marginPct  float64
	// rivals is the number of comparisons between arms that share the 5% of false verdicts.
	rivals int
	look   look
}

// contest is one candidate against the control.
type contest struct {
	rules
	control, candidate side
	differences        []Difference
	runs               []string
	parts              int // workloads and levels
	comparisons        []Comparison
}

func newContest(r rules, control, candidate side) contest {
	c := contest{rules: r, control: control, candidate: candidate, differences: differences(control, candidate)}
	both := slices.Concat(control.counted, candidate.counted)
	rows := rowsOf(both)
	c.runs, c.parts = ids(both), lo.CountBy(rows, func(r row) bool { return r.workload != nil })
	var byMetric [][]Comparison
	for _, metric := range lo.Union(r.lane.Compared(), r.guarded) {
		byMetric = append(byMetric, c.compare(metric.Spec(), rows))
	}
	caveats := c.caveats()
	for i, part := range rows {
		limits := slices.Concat(caveats, joinLimits(control, candidate, part))
		for _, column := range byMetric {
			one := column[i]
			if one.ChangePct == nil && !one.Headline && !one.Metric.Spec().Always {
				continue // no sensor, or no such figure for this row
			}
			one.Limits = lo.UniqBy(slices.Concat(c.shortfall(one), limits), func(l Limit) string { return l.Code })
			c.comparisons = append(c.comparisons, one)
		}
	}
	return c
}

// compare judges one metric in each of the rows.
func (c contest) compare(metric MetricSpec, rows []row) []Comparison {
	method := unpaired
	if c.paired {
		method = paired
	}
	measure := method(c.control, c.candidate, metric)
	estimates := make([]estimate, len(rows))
	var workloads []*estimate
	for i, part := range rows {
		if estimates[i] = measure(part); part.workload != nil && part.level == nil {
			workloads = append(workloads, &estimates[i])
		}
	}
	pool(workloads)
	column := make([]Comparison, len(rows))
	for i, part := range rows {
		column[i] = c.judge(metric.Name, part, estimates[i])
		if part.workload == nil && c.lane.Axis == ByDepth {
			column[i] = c.byDecidingDepth(column[i], rows, measure)
		}
		column[i].Headline = metric.Name == c.lane.Headline && part.scope == Development && part.workload == nil
	}
	return column
}

func (c contest) judge(metric Metric, part row, e estimate) Comparison {
	errorRate := alpha / float64(c.rivals)
	if part.workload != nil {
		errorRate = alpha / float64(c.rivals*c.parts)
	}
	spent := errorRate * c.look.share(part.scope)
	if e.pooled {
		// Workloads that move together need the correction for looks, and those that
		// do not need the one for their number. The simulation finds the stricter enough.
		spent = min(errorRate, alpha/float64(c.rivals)*c.look.share(part.scope))
	}
	one := Comparison{
		Experiment: c.experiment, Control: c.control.name, Candidate: c.candidate.name, Metric: metric,
		Scope: part.scope, Workload: part.workload, Level: part.level, Runs: c.runs, Paired: c.paired, Confidence: 1 - errorRate,
	}
	e.fill(&one, spent)
	one.Verdict = c.verdict(one)
	return one
}

// byDecidingDepth replaces an average over unlike depths by the depth that
// decides: the largest loss, else the deepest gain, else the deepest still open.
func (c contest) byDecidingDepth(whole Comparison, rows []row, measure estimator) Comparison {
	standing := []Verdict{Equivalent, Inconclusive, Better, Worse}
	var deciding *Comparison
	for _, part := range rows { // the shallowest first
		if part.level == nil {
			continue
		}
		part.scope = whole.Scope
		one := c.judge(whole.Metric, part, measure(part))
		switch {
		case one.ChangePct == nil:
		case deciding == nil:
			deciding = &one
		case one.Verdict == Worse && deciding.Verdict == Worse && *one.GainPct() > *deciding.GainPct():
		case slices.Index(standing, one.Verdict) >= slices.Index(standing, deciding.Verdict):
			deciding = &one
		}
	}
	if deciding == nil {
		return whole
	}
	deciding.DecidedAt, deciding.Workload, deciding.Level = deciding.Level, nil, nil
	return *deciding
}

// verdict lets no arm win, or draw, on the requests that survived.
func (c contest) verdict(one Comparison) Verdict {
	verdict := verdictOf(one, c.marginPct)
	if !one.Metric.Spec().TimeOnly && c.control.uncounted() != c.candidate.uncounted() {
		return Inconclusive // chunks a second against tokens a second
	}
	if (c.candidate.failures() > 0 && verdict != Worse) || (c.control.failures() > 0 && verdict != Better) {
		return Inconclusive
	}
	return verdict
}

// shortfall says why a comparison has no change, or no interval of its own.
func (c contest) shortfall(one Comparison) limitList {
	var limits limitList
	label, _, _ := Explain(one.Metric)
	switch {
	case one.ChangePct == nil:
		limits.add(limitUnmeasured, "Not measured: the change (the two sides have no value of %s to compare here).", label)
	case one.CILowPct == nil && one.Workload != nil && (one.Pairs > 1 || len(one.PairChangesPct) > 1):
		limits.add(limitTooNoisy, "No interval: at this noise and with so few launches, it would be too wide to say anything.")
	case one.CILowPct == nil:
		limits.add(limitSingleLaunch, "With one launch on a side there is no interval: the spread over prompts is not one.")
	case one.Pairs == 1:
		limits.add(limitSingleLaunch, "One launch cannot show the noise between launches: the interval is that of %d visits, widened by an assumed %.1f%% for each launch.",
			len(one.PairChangesPct), 100*typicalNoise)
	}
	if one.DecidedAt != nil {
		limits.add(limitDecidingDepth, "This is the change at %s, which decides. Each depth has a verdict of its own.", LevelLabel(*one.DecidedAt))
	}
	return limits
}

// caveats are the limits of the comparison itself.
func (c contest) caveats() limitList {
	var limits limitList
	major := lo.FilterMap(c.differences, func(d Difference, _ int) (string, bool) {
		return fmt.Sprintf("%s (%s against %s)", d.Field, d.Candidate, d.Control), d.Major
	})
	limits.addIf(len(major) > 0, limitDiffers, "More than the engine's settings differs: %s.", strings.Join(major, "; "))
	causes := c.unweighedLoss()
	limits.addIf(len(causes) > 0, limitNoFidelity, "This is speed alone: %s, and what that does to the answers has no figure. "+
		"[fidelity] in a recipe, or bench --quality, measures it.", list(causes))
	var failed, mixed []string
	for _, s := range []side{c.control, c.candidate} {
		if s.failures() > 0 {
			failed = append(failed, fmt.Sprintf("%d of %s of %s", s.failures(), format.Count(len(s.runs), "launch"), s.name))
		}
		if c.paired {
			continue
		}
		if n := len(lo.UniqBy(s.identified(), ConfigKey)); n > 1 {
			mixed = append(mixed, fmt.Sprintf("%s holds %d configurations", s.name, n))
		}
	}
	limits.addIf(len(failed) > 0, limitSurvivors, "%s had failures. An arm cannot win on the requests that survived.", list(failed))
	limits.addIf(c.control.uncounted() != c.candidate.uncounted(), limitEstimated,
		"Only one side's engine counts its tokens; the other's rates take each chunk for one. No rate gets a verdict.")
	limits.addIf(len(mixed) > 0, limitMixed, "%s, which are averaged as if they were one.", list(mixed))
	limits.addIf(c.attached(), limitAttached, "An attached server counts as one launch, however many waves visit it: this holds for those two processes only.")
	limits.addIf(c.look.early(), limitStoppedEarly,
		"Stopped at the planned look after %d of at most %d waves. The interval allows for that; the change itself can be a little flattered.", c.look.waves, c.look.most)
	limits.addIf(!c.paired, limitNotInterleaved, "These runs were not interleaved: whatever else changed between them, such as heat or other load, is in the difference.")
	return limits
}

func (s side) uncounted() bool {
	return slices.ContainsFunc(s.counted, func(run Summary) bool { return run.Uncounted > 0 })
}

// barred says that no number of waves could let the candidate win.
func (c contest) barred() bool {
	return c.headlineComparison().ChangePct == nil || c.control.uncounted() != c.candidate.uncounted() ||
		c.control.failures()+c.candidate.failures() > 0
}

func (c contest) attached() bool { return c.control.attached() || c.candidate.attached() }

func (c contest) headlineComparison() Comparison {
	found, _ := lo.Find(c.comparisons, func(one Comparison) bool { return one.Headline })
	return found
}
