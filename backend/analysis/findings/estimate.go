package findings

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/stats"
)

const (
	defaultMarginPct = 1
	// typicalNoise is the launch-to-launch deviation assumed where none is known.
	typicalNoise = 0.023
)

// estimate is a change on the log scale, with what its interval needs.
type estimate struct {
	control, candidate                 float64 // mean logs; NaN without data
	controlLaunches, candidateLaunches []float64
	changes                            []float64 // of each wave, when paired

	units                  int     // independent pairs, or launches on the smaller side
	standardError, freedom float64 // 0 where there can be no interval
	pooled                 bool
}

// estimator measures one metric in one row.
type estimator func(row) estimate

// launchLogs is one launch's log of one metric for each prompt.
type launchLogs struct {
	run        *analysis.Summary
	prompts    []analysis.Reading
	byWorkload map[string][]analysis.Reading
}

// within returns the prompts that a row may cover.
func (l launchLogs) within(r row) []analysis.Reading {
	if r.workload != nil && r.level == nil {
		return l.byWorkload[*r.workload]
	}
	return l.prompts
}

func logsOf(run *analysis.Summary, metric analysis.MetricSpec) launchLogs {
	logs := launchLogs{run: run, prompts: metric.PromptLogs(slices.Values(run.Requests))}
	logs.byWorkload = lo.GroupBy(logs.prompts, func(r analysis.Reading) string { return r.Key.Workload })
	return logs
}

// meanLogs is the one estimator behind every comparison. It gives each launch
// its mean log over the prompts of a row that all of them answered, so that no
// prompt weighs on one side only. A launch with no value in the row gets NaN.
func meanLogs(launches []launchLogs, r row, metric analysis.MetricSpec) []float64 {
	answeredBy, answering := map[analysis.PromptKey]int{}, 0
	for _, launch := range launches {
		answered := 0
		for _, prompt := range launch.within(r) {
			if r.covers(prompt.Key) {
				answeredBy[prompt.Key]++
				answered = 1
			}
		}
		answering += answered
	}
	means := make([]float64, len(launches))
	for i, launch := range launches {
		var shared []float64
		for _, prompt := range launch.within(r) {
			if answering > 0 && answeredBy[prompt.Key] == answering {
				shared = append(shared, prompt.Value)
			}
		}
		if metric.Of == nil || launch.run.Requests == nil { // a figure of the whole load, or a run as history lists it
			if value := r.metrics(*launch.run)[metric.Name].Value; value != nil {
				shared = append(shared, math.Log(*value))
			}
		}
		means[i] = stats.Mean(shared)
	}
	return means
}

// paired takes the wave as its unit: the slots' results are averaged within it.
func paired(control, candidate side, metric analysis.MetricSpec) estimator {
	var pairs [][]launchLogs // the two arms' launches in one wave, on the same devices
	candidates := map[cell]*analysis.Summary{}
	for i, run := range candidate.counted {
		candidates[cellOf(run)] = &candidate.counted[i]
	}
	for i, run := range control.counted {
		if other := candidates[cellOf(run)]; other != nil {
			pairs = append(pairs, []launchLogs{logsOf(&control.counted[i], metric), logsOf(other, metric)})
		}
	}
	waves := lo.PartitionBy(pairs, func(pair []launchLogs) int { return pair[0].run.Wave })
	attached := control.attached() || candidate.attached()
	return func(r row) estimate {
		var e estimate
		var ours, theirs []float64
		for _, wave := range waves {
			start := len(e.controlLaunches)
			for _, pair := range wave {
				if logs := meanLogs(pair, r, metric); !math.IsNaN(logs[0] + logs[1]) {
					e.controlLaunches, e.candidateLaunches = append(e.controlLaunches, logs[0]), append(e.candidateLaunches, logs[1])
				}
			}
			if len(e.controlLaunches) > start {
				a, b := stats.Mean(e.controlLaunches[start:]), stats.Mean(e.candidateLaunches[start:])
				ours, theirs, e.changes = append(ours, a), append(theirs, b), append(e.changes, b-a)
			}
		}
		e.control, e.candidate, e.units = stats.Mean(ours), stats.Mean(theirs), len(e.changes)
		if e.units > 1 {
			e.standardError, e.freedom = math.Sqrt(stats.Variance(e.changes)/float64(e.units)), float64(e.units-1)
		}
		if attached {
			e.asOneLaunch()
		}
		return e
	}
}

// pool lets each workload lean on the noise that the others showed, since three
// waves alone give it two degrees of freedom and an interval that says nothing.
//
// However many the others are, they count as one more degree of freedom: the
// workloads of a wave share its launches' luck, so they may hold little news.
// And they never lower a variance, or a wild workload would borrow calm.
// The simulation of workloads checks both choices.
func pool(workloads []*estimate) {
	const fewest = 4 // with fewer, the correction between them leaves no room for the loan
	workloads = lo.Filter(workloads, func(e *estimate, _ int) bool { return e.units > 1 && len(e.changes) > 1 })
	if len(workloads) < fewest {
		return
	}
	total := lo.SumBy(workloads, func(e *estimate) float64 { return stats.Variance(e.changes) })
	for _, e := range workloads {
		own := stats.Variance(e.changes)
		others := (total - own) / float64(len(workloads)-1)
		pooled := max(own, (e.freedom*own+others)/(e.freedom+1))
		e.standardError, e.freedom = math.Sqrt(pooled/float64(e.units)), e.freedom+1
		e.pooled = true
	}
}

// asOneLaunch is for waves that all visited the same processes. They average
// out the noise between visits but not the luck of a launch, which is added
// at its typical size, with Satterthwaite's degrees of freedom.
func (e *estimate) asOneLaunch() {
	const normal = 1000 // degrees of freedom
	if e.units > 1 {
		visits := e.standardError * e.standardError
		both := visits + 2*typicalNoise*typicalNoise
		e.standardError, e.freedom = math.Sqrt(both), min(e.freedom*both*both/(visits*visits), normal)
	}
	e.units = min(e.units, 1)
}

// unpaired is Welch's test over launches.
func unpaired(control, candidate side, metric analysis.MetricSpec) estimator {
	var launches []launchLogs
	for _, s := range []side{control, candidate} {
		for i := range s.counted {
			launches = append(launches, logsOf(&s.counted[i], metric))
		}
	}
	split := len(control.counted)
	return func(r row) estimate {
		logs := meanLogs(launches, r, metric)
		return welch(byProcess(control.counted, logs[:split]), byProcess(candidate.counted, logs[split:]))
	}
}

// welch takes the logs of two sides' launches.
func welch(a, b []float64) estimate {
	e := estimate{control: stats.Mean(a), candidate: stats.Mean(b), controlLaunches: a, candidateLaunches: b, units: min(len(a), len(b))}
	if e.units > 1 {
		va, vb := stats.Variance(a)/float64(len(a)), stats.Variance(b)/float64(len(b))
		e.standardError, e.freedom = math.Sqrt(va+vb), float64(e.units-1)
		if va+vb > 0 {
			e.freedom = (va + vb) * (va + vb) / (va*va/float64(len(a)-1) + vb*vb/float64(len(b)-1))
		}
	}
	return e
}

// byProcess averages the visits to one attached server, which are one launch.
func byProcess(runs []analysis.Summary, logs []float64) []float64 {
	visits := lo.PartitionBy(lo.Range(len(runs)), func(i int) string { return launchOf(runs[i]) })
	return stats.Present(visits, func(some []int) *float64 {
		return stats.Finite(stats.Mean(stats.Present(some, func(i int) *float64 { return stats.Finite(logs[i]) })))
	})
}

// unreadable is the half-width beyond which a workload's interval is left out, unless it excludes 0.
var unreadable = math.Log(1.5)

// fill writes the estimate into c, with an interval that misses the truth at errorRate.
func (e estimate) fill(c *Comparison, errorRate float64) {
	exps := func(logs []float64) []float64 {
		return stats.Present(logs, func(value float64) *float64 { return stats.Finite(math.Exp(value)) })
	}
	change := e.candidate - e.control
	c.Pairs = e.units
	c.ChangePct = stats.PercentChange(change)
	c.ControlLaunches, c.CandidateLaunches = exps(e.controlLaunches), exps(e.candidateLaunches)
	c.PairChangesPct = stats.Present(e.changes, stats.PercentChange)
	if e.freedom == 0 {
		return
	}
	// Beyond this the interval says nothing, and its upper end would overflow.
	reach := min(stats.CriticalT(errorRate, e.freedom)*e.standardError, 100)
	if c.Workload != nil && c.Level == nil && reach > max(unreadable, math.Abs(change)) {
		return
	}
	c.CILowPct, c.CIHighPct = stats.PercentChange(change-reach), stats.PercentChange(change+reach)
}

func verdictOf(c Comparison, marginPct float64) Verdict {
	switch {
	case c.CILowPct == nil || c.CIHighPct == nil:
		return Inconclusive
	case *c.CILowPct >= -marginPct && *c.CIHighPct <= marginPct:
		return Equivalent
	case *c.CILowPct <= 0 && *c.CIHighPct >= 0:
		return Inconclusive
	case (*c.CILowPct > 0) != c.Metric.LowerIsBetter():
		return Better
	}
	return Worse
}
