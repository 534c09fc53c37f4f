package findings

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// rules are what all findings of one outcome share.
type rules struct {
	experiment string
	paired     bool
	lane       analysis.LaneSpec
	levels     []record.Level
	guarded    []analysis.Metric // compared beside the usual metrics
	marginPct  float64
	// rivals is the number of comparisons between arms that share the 5% of false verdicts.
	rivals int
	look   look
}

// newRules are those of runs that were not interleaved.
func newRules(lane record.Lane, sides []side) rules {
	levels := analysis.LevelsOf(shownOf(sides)...)
	return rules{lane: analysis.LaneOf(lane).At(levels), levels: levels, marginPct: defaultMarginPct, rivals: 1}
}

func shownOf(sides []side) []analysis.Summary {
	return lo.FlatMap(sides, func(s side, _ int) []analysis.Summary { return s.shown() })
}

// metricsIn lists the metrics of a row, the headline first.
func (r rules) metricsIn(part row) []analysis.Metric {
	metrics := lo.Union(r.lane.MetricsAt(r.levels), r.guarded)
	if len(r.lane.Undecided()) > 0 && !part.isWorkload() {
		metrics = lo.Union(metrics, []analysis.Metric{analysis.Wall})
	}
	return metrics
}

// contest is one candidate against the control.
type contest struct {
	rules
	control, candidate side
	sound              bool // neither side failed a gate
	differences        []Difference
	runs               []string
	// These count the verdicts that share an error rate.
	parts, deciding, vetoes, heldOutWorkloads int
	comparisons                               []Comparison
}

// measured is the change of one metric in one row, before it is judged.
type measured struct {
	estimate
	metric analysis.Metric
	part   row
	role   Role
}

func newContest(r rules, control, candidate side) contest {
	c := contest{rules: r, control: control, candidate: candidate, differences: differences(control, candidate)}
	both := slices.Concat(control.counted, candidate.counted)
	c.runs, c.sound = analysis.IDs(both), control.sound() && candidate.sound()
	rows := rowsOf(both)
	table := c.measure(rows)
	c.countVerdicts(rows, slices.Concat(table...))

	judged := lo.Map(table, func(line []measured, i int) []Comparison {
		ours, theirs := control.acceptance(rows[i]), candidate.acceptance(rows[i])
		return lo.Map(line, func(m measured, _ int) Comparison {
			one := c.judge(m)
			one.ControlAcceptance, one.Acceptance = ours, theirs
			return one
		})
	})
	caveats, all := c.caveats(), slices.Concat(judged...)
	for i, part := range rows {
		limits := slices.Concat(caveats, joinLimits(control, candidate, part))
		for _, one := range judged[i] {
			if part.mixed {
				one = atDecidingLevel(one, all)
			}
			one.Headline = one.Metric == r.lane.Headline && part.scope == analysis.Development && part.workload == nil
			if one.ChangePct == nil && !one.Headline && one.Role != Decides && (!one.Metric.Spec().Always || one.Metric == analysis.Wall) {
				continue // no sensor, or no such figure for this row
			}
			one.Limits = lo.UniqBy(slices.Concat(c.shortfall(one), limits), func(l analysis.Limit) string { return l.Code })
			c.comparisons = append(c.comparisons, one)
		}
	}
	return c
}

// measure estimates each metric's change, row by row.
func (c contest) measure(rows []row) [][]measured {
	method := unpaired
	if c.paired {
		method = paired
	}
	table := make([][]measured, len(rows))
	wanted := lo.Map(rows, func(part row, _ int) []analysis.Metric { return c.metricsIn(part) })
	for _, metric := range c.metricsIn(row{}) {
		estimator := method(c.control, c.candidate, metric.Spec())
		column := make([]measured, len(rows))
		var workloads []*estimate
		for i, part := range rows {
			column[i] = measured{estimate{control: math.NaN()}, metric, part, roleOf(c.lane, metric, part)}
			if !part.mixed {
				column[i].estimate = estimator(part)
			}
			if part.isWorkload() {
				workloads = append(workloads, &column[i].estimate)
			}
		}
		pool(workloads)
		for i := range rows {
			if slices.Contains(wanted[i], metric) {
				table[i] = append(table[i], column[i])
			}
		}
	}
	return table
}

// backsVeto says that a change is that of the whole request, which turns a loss in one half of it into a veto.
func (c contest) backsVeto(m measured) bool {
	return m.metric == analysis.Wall && len(c.lane.Undecided()) > 0 && !m.part.isWorkload()
}

func (c *contest) countVerdicts(rows []row, all []measured) {
	c.parts = lo.CountBy(rows, func(r row) bool { return r.workload != nil })
	for _, m := range all {
		switch {
		case math.IsNaN(m.candidate - m.control):
		case m.role == Decides:
			c.deciding++
		case m.role == Vetoes && m.part.isWorkload():
			c.heldOutWorkloads++
		case m.role == Vetoes || c.backsVeto(m):
			c.vetoes++
		}
	}
	if c.heldOutWorkloads > 1 {
		c.vetoes++ // they divide one share
	}
}

// errorRate shares 5% among the deciding figures, 5% among the vetoes, and 5% among the other parts of the work.
func (c contest) errorRate(m measured) float64 {
	among := 1
	switch {
	case m.role == Decides:
		among = c.deciding
	case m.role == Vetoes && m.part.isWorkload():
		among = max(c.parts, c.vetoes*c.heldOutWorkloads)
	case m.role == Vetoes || c.backsVeto(m):
		among = c.vetoes
	case m.part.workload != nil:
		among = c.parts
	}
	return stats.Alpha / float64(c.rivals*max(among, 1))
}

func (c contest) judge(m measured) Comparison {
	part, errorRate := m.part, c.errorRate(m)
	spent := errorRate * c.look.share(part.scope)
	if m.pooled && m.role == "" {
		// Workloads that move together need the correction for looks, and those that
		// do not need the one for their number. The simulation finds the stricter enough.
		spent = min(errorRate, stats.Alpha/float64(c.rivals)*c.look.share(part.scope))
	}
	one := Comparison{
		Experiment: c.experiment, Control: c.control.name, Candidate: c.candidate.name, Metric: m.metric,
		Scope: part.scope, Workload: part.workload, Level: part.level, At: part.at, Role: m.role,
		Runs: c.runs, Paired: c.paired, Confidence: 1 - errorRate,
	}
	m.fill(&one, spent)
	if !part.mixed {
		one.ControlValue = valueOf(c.control.shown(), part, m.metric)
		one.CandidateValue = valueOf(c.candidate.shown(), part, m.metric)
	}
	one.Verdict = c.verdict(one)
	return one
}

// atDecidingLevel gives a scope of several levels the comparison of one:
// the largest loss, else the highest level with a gain, else the highest that is still open.
func atDecidingLevel(whole Comparison, all []Comparison) Comparison {
	standing := []Verdict{Equivalent, Inconclusive, Better, Worse}
	var deciding *Comparison
	for _, one := range all { // the lowest level first
		switch {
		case one.Level == nil || one.Scope != whole.Scope || one.Metric != whole.Metric || one.ChangePct == nil:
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
	deciding.DecidedAt, deciding.Workload, deciding.Level, deciding.Role = deciding.Level, nil, nil, ""
	return *deciding
}

// verdict lets an arm that failed a gate lose, but not win or draw. Nothing is judged against such a control.
func (c contest) verdict(one Comparison) Verdict {
	verdict := verdictOf(one, c.marginPct)
	switch {
	case !one.Metric.Spec().TimeOnly && c.control.uncounted() != c.candidate.uncounted():
		return Inconclusive // chunks a second against tokens a second
	case c.sound || verdict == Worse && c.hasYardstick():
		return verdict
	}
	return Inconclusive
}

// hasYardstick says that a loss would be the candidate's own: the control is sound, and nobody else used the engine.
func (c contest) hasYardstick() bool {
	return c.control.sound() && analysis.FindGate(c.candidate.gates(), analysis.GateExclusive).Result != analysis.GateFailed
}

// barred says that no number of waves could let the candidate win.
func (c contest) barred() bool {
	return !c.sound || c.headlineComparison().ChangePct == nil ||
		!c.lane.Headline.Spec().TimeOnly && c.control.uncounted() != c.candidate.uncounted()
}

func (s side) uncounted() bool {
	return slices.ContainsFunc(s.counted, func(run analysis.Summary) bool { return run.Uncounted > 0 })
}

func (c contest) attached() bool { return c.control.attached() || c.candidate.attached() }

func (c contest) headlineComparison() Comparison {
	found, _ := lo.Find(c.comparisons, func(one Comparison) bool { return one.Headline })
	return found
}
