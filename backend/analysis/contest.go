package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/format"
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
}

// contest is one candidate against the control.
type contest struct {
	rules
	control, candidate side
	differences        []Difference
	comparisons        []Comparison
}

func newContest(r rules, control, candidate side) contest {
	c := contest{rules: r, control: control, candidate: candidate, differences: differences(control, candidate)}
	measure := unpaired(control, candidate)
	if r.paired {
		measure = paired(control, candidate)
	}
	both := slices.Concat(control.counted, candidate.counted)
	runs, rows, caveats := ids(both), rowsOf(both), c.caveats()
	parts := lo.CountBy(rows, func(r row) bool { return r.workload != nil })
	for _, part := range rows {
		limits := slices.Concat(caveats, joinLimits(control, candidate, part))
		shares := r.rivals
		if part.workload != nil {
			shares *= parts
		}
		for _, metric := range lo.Union(r.lane.Compared(), r.guarded) {
			one := Comparison{
				Experiment: r.experiment, Control: control.name, Candidate: candidate.name, Metric: metric,
				Scope: part.scope, Workload: part.workload, Level: part.level, Runs: runs, Paired: r.paired,
				Headline:   metric == r.lane.Headline && part.scope == Development && part.workload == nil,
				Confidence: 1 - alpha/float64(shares),
			}
			measure(part, metric).fill(&one)
			if one.ChangePct == nil && !one.Headline && !metric.Spec().Always {
				continue // no sensor, or no such figure for this row
			}
			one.Verdict = c.verdict(one)
			one.Limits = lo.UniqBy(slices.Concat(c.shortfall(one), limits), func(l Limit) string { return l.Code })
			c.comparisons = append(c.comparisons, one)
		}
	}
	return c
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
	case one.CILowPct == nil:
		limits.add(limitSingleLaunch, "With one launch on a side there is no interval: the spread over prompts is not one.")
	case one.Pairs == 1:
		limits.add(limitSingleLaunch, "One launch cannot show the noise between launches: the interval is that of %d visits, widened by an assumed %.1f%% for each launch.",
			len(one.PairChangesPct), 100*typicalNoise)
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
	limits.addIf(!c.paired, limitNotInterleaved, "These runs were not interleaved: whatever else changed between them, such as heat or other load, is in the difference.")
	return limits
}

func (s side) uncounted() bool {
	return slices.ContainsFunc(s.counted, func(run Summary) bool { return run.Uncounted > 0 })
}

func (c contest) attached() bool { return c.control.attached() || c.candidate.attached() }

func (c contest) headlineComparison() Comparison {
	found, _ := lo.Find(c.comparisons, func(one Comparison) bool { return one.Headline })
	return found
}

// size offers a fresh experiment where more waves could settle the headline.
func (c contest) size(arm *ArmOutcome) {
	headline := c.headlineComparison()
	if headline.Verdict != Inconclusive || headline.ChangePct == nil || c.attached() || c.control.uncounted() != c.candidate.uncounted() ||
		c.control.failures()+c.candidate.failures() > 0 {
		return
	}
	// A change seen in too few launches is likely inflated, so a large one is not sized for.
	const largestPct, patience = 10, 40
	wanted := max(min(math.Trunc(math.Abs(*headline.ChangePct)), largestPct), 2*c.marginPct)
	for ; wanted > 0 && wanted < 100; wanted *= 2 {
		if waves := WavesToSettle(headline, wanted); waves > 0 && waves <= max(patience, 2*headline.Pairs) {
			arm.WavesToSettle, arm.SettlePct = waves, wanted
			return
		}
	}
}
