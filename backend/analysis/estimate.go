package analysis

import (
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/mathext"
)

const (
	alpha            = 0.05
	power            = 0.8
	defaultMarginPct = 1
	// typicalNoise is the launch-to-launch deviation assumed where none is known.
	typicalNoise = 0.023
	fewestWaves  = 6
	maxWaves     = 1000
)

// estimate is a change on the log scale, with what its interval needs.
type estimate struct {
	control, candidate                 float64 // mean logs; NaN without data
	controlLaunches, candidateLaunches []float64
	changes                            []float64 // of each wave, when paired

	units                  int     // independent pairs, or launches on the smaller side
	standardError, freedom float64 // 0 where there can be no interval
}

// estimator measures one metric in one row.
type estimator func(row, Metric) estimate

// launchPair is the two arms' launches in one wave, on the same devices.
type launchPair struct{ control, candidate Summary }

func pairLaunches(control, candidate side) []launchPair {
	candidates := lo.KeyBy(candidate.counted, cellOf)
	return lo.FilterMap(control.counted, func(a Summary, _ int) (launchPair, bool) {
		b, found := candidates[cellOf(a)]
		return launchPair{a, b}, found
	})
}

// promptLogs returns a launch's mean log for each prompt of a row: a soak asks one many times.
func promptLogs(run Summary, r row, metric MetricSpec) ([]promptKey, map[promptKey]float64) {
	var keys []promptKey
	values := map[promptKey][]float64{}
	for _, one := range metric.read(run.Requests) {
		if r.covers(one.key) {
			keys, values[one.key] = append(keys, one.key), append(values[one.key], one.value)
		}
	}
	return lo.Uniq(keys), lo.MapValues(values, func(some []float64, _ promptKey) float64 { return meanLog(some) })
}

// logs returns each launch's mean log over the prompts that both have a value for.
func (p launchPair) logs(r row, metric Metric) (control, candidate float64, ok bool) {
	spec := metric.Spec()
	if spec.Of == nil {
		a, b := r.metrics(p.control)[metric].Median, r.metrics(p.candidate)[metric].Median
		return math.Log(lo.FromPtr(a)), math.Log(lo.FromPtr(b)), a != nil && b != nil
	}
	keys, a := promptLogs(p.control, r, spec)
	_, b := promptLogs(p.candidate, r, spec)
	var ours, theirs tally
	for _, key := range keys {
		if other, found := b[key]; found {
			ours.add(a[key])
			theirs.add(other)
		}
	}
	return ours.sum / float64(ours.n), theirs.sum / float64(theirs.n), ours.n > 0
}

func meanLog(values []float64) float64 { return lo.SumBy(values, math.Log) / float64(len(values)) }

// paired takes the wave as its unit: the slots' results are averaged within it.
func paired(control, candidate side) estimator {
	waves := lo.PartitionBy(pairLaunches(control, candidate), func(p launchPair) int { return p.control.Wave })
	attached := control.attached() || candidate.attached()
	return func(r row, metric Metric) estimate {
		var e estimate
		var ours, theirs []float64
		for _, wave := range waves {
			start := len(e.controlLaunches)
			for _, pair := range wave {
				if a, b, ok := pair.logs(r, metric); ok {
					e.controlLaunches, e.candidateLaunches = append(e.controlLaunches, a), append(e.candidateLaunches, b)
				}
			}
			if len(e.controlLaunches) > start {
				a, b := mean(e.controlLaunches[start:]), mean(e.candidateLaunches[start:])
				ours, theirs, e.changes = append(ours, a), append(theirs, b), append(e.changes, b-a)
			}
		}
		e.control, e.candidate, e.units = mean(ours), mean(theirs), len(e.changes)
		if e.units > 1 {
			e.standardError, e.freedom = math.Sqrt(variance(e.changes)/float64(e.units)), float64(e.units-1)
		}
		if attached {
			e.asOneLaunch()
		}
		return e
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

// unpaired is Welch's test on the logs of the launches' medians.
func unpaired(control, candidate side) estimator {
	return func(r row, metric Metric) estimate {
		logs := func(s side) []float64 {
			return present(lo.PartitionBy(s.counted, launchOf), func(visits []Summary) *float64 {
				return finite(meanLog(present(visits, func(run Summary) *float64 { return r.metrics(run)[metric].Median })))
			})
		}
		a, b := logs(control), logs(candidate)
		e := estimate{control: mean(a), candidate: mean(b), controlLaunches: a, candidateLaunches: b, units: min(len(a), len(b))}
		if e.units > 1 {
			va, vb := variance(a)/float64(len(a)), variance(b)/float64(len(b))
			e.standardError, e.freedom = math.Sqrt(va+vb), float64(e.units-1)
			if va+vb > 0 {
				e.freedom = (va + vb) * (va + vb) / (va*va/float64(len(a)-1) + vb*vb/float64(len(b)-1))
			}
		}
		return e
	}
}

// fill writes the estimate into c, with an interval at c's confidence.
func (e estimate) fill(c *Comparison) {
	exps := func(logs []float64) []float64 {
		return present(logs, func(value float64) *float64 { return finite(math.Exp(value)) })
	}
	change := e.candidate - e.control
	c.Pairs = e.units
	c.ControlValue, c.CandidateValue, c.ChangePct = finite(math.Exp(e.control)), finite(math.Exp(e.candidate)), percentChange(change)
	c.ControlLaunches, c.CandidateLaunches = exps(e.controlLaunches), exps(e.candidateLaunches)
	c.PairChangesPct = present(e.changes, percentChange)
	if e.freedom == 0 {
		return
	}
	// Beyond this the interval says nothing, and its upper end would overflow.
	reach := min(criticalT(1-c.Confidence, e.freedom)*e.standardError, 100)
	c.CILowPct, c.CIHighPct = percentChange(change-reach), percentChange(change+reach)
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

// WavesToSettle sizes a fresh experiment that would find a true change of
// changePct four times in five, given the noise that c shows. The number is
// even, so that the order is balanced. It is 0 if over 1,000 would be needed.
func WavesToSettle(c Comparison, changePct float64) int {
	noise := 2 * typicalNoise * typicalNoise // the variance of a wave's change
	// Two waves say next to nothing about their own spread, and three can look quiet by luck.
	switch {
	case c.Pairs > 3:
		noise = waveVariance(c)
	case c.Pairs == 3:
		noise = max(noise, waveVariance(c))
	}
	effect := math.Abs(math.Log1p(changePct / 100))
	level := alpha
	if c.Confidence > 0 && c.Confidence < 1 {
		level = 1 - c.Confidence
	}
	// The normal approximation is a lower bound, and a place to start.
	z := mathext.NormalQuantile(1-level/2) + mathext.NormalQuantile(power)
	least := z * z * noise / (effect * effect)
	if finite(least) == nil || least > maxWaves {
		return 0
	}
	for waves := max(fewestWaves, int(least)/2*2); waves <= maxWaves; waves += 2 {
		freedom := float64(waves - 1)
		if effect >= (criticalT(level, freedom)+criticalT(2*(1-power), freedom))*math.Sqrt(noise/float64(waves)) {
			return waves
		}
	}
	return 0
}

func waveVariance(c Comparison) float64 {
	logs := func(values []float64) []float64 {
		return lo.Map(values, func(value float64, _ int) float64 { return math.Log(value) })
	}
	if c.Paired {
		return variance(lo.Map(c.PairChangesPct, func(pct float64, _ int) float64 { return math.Log1p(pct / 100) }))
	}
	return variance(logs(c.ControlLaunches)) + variance(logs(c.CandidateLaunches))
}
