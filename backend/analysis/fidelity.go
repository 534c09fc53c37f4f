package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
)

const (
	limitLowerBound = "lower-bound"
	limitNoFidelity = "no-fidelity"
	limitFewTokens  = "few-positions"
)

// Fidelity is how far an arm's predictions are from the reference's, over a scope or one workload of it.
// The divergences are in nats, and are lower bounds. Each has a 95% interval.
type Fidelity struct {
	Experiment string  `json:"experiment,omitempty"`
	Arm        string  `json:"arm"`
	Reference  string  `json:"reference"`
	Scope      Scope   `json:"scope"`
	Workload   *string `json:"workload"` // nil for the whole scope
	Tokens     int     `json:"tokens"`

	KLDMean        *float64 `json:"kld_mean"`
	KLDMeanLow     *float64 `json:"kld_mean_low"`
	KLDMeanHigh    *float64 `json:"kld_mean_high"`
	KLDP99         *float64 `json:"kld_p99"`
	KLDP99Low      *float64 `json:"kld_p99_low"`
	KLDP99High     *float64 `json:"kld_p99_high"` // nil with too few positions to bound it
	SameTopPct     *float64 `json:"same_top_pct"`
	SameTopLowPct  *float64 `json:"same_top_low_pct"`
	SameTopHighPct *float64 `json:"same_top_high_pct"`

	BasisSHA256 string  `json:"basis_sha256,omitempty"`
	Limits      []Limit `json:"limits"`
}

// FidelityOf lists the rows that the runs hold. Each arm's first is that of all development text.
func FidelityOf(runs []Summary) []Fidelity {
	var rows []Fidelity
	for _, run := range runs {
		rows = append(rows, run.Fidelity...)
	}
	return rows
}

func fidelityOf(run record.Run) []Fidelity {
	scoring := run.Scoring
	if scoring == nil {
		return nil
	}
	blank := Fidelity{
		Experiment: run.Experiment, Arm: run.Arm, Reference: scoring.Reference, Scope: Development,
		BasisSHA256: scoring.BasisSHA256,
	}
	type part struct {
		heldOut  bool
		workload string
	}
	var parts []part
	byPart, byScope, unscored := map[part][]position{}, map[bool][]position{}, scoring.Unscored
	for _, text := range scoring.Texts {
		positions, ok := readPositions(text.Positions)
		if !ok {
			unscored = "its stored probabilities cannot be read"
		}
		at := part{text.HeldOut, text.Workload}
		if byPart[at] == nil && positions != nil {
			parts = append(parts, at)
		}
		byPart[at], byScope[at.heldOut] = append(byPart[at], positions...), append(byScope[at.heldOut], positions...)
	}
	if unscored != "" || len(byScope[false]) == 0 {
		var limits limitList
		limits.add(limitNoFidelity, "No fidelity figure: %s.", cmp.Or(unscored, "no development text was scored"))
		blank.Limits = limits
		return []Fidelity{blank}
	}
	blank.Limits = scoringLimits(*scoring, len(byScope[false])+len(byScope[true]))
	var rows []Fidelity
	for _, heldOut := range []bool{false, true} {
		if heldOut {
			blank.Scope = HeldOut
		}
		if len(byScope[heldOut]) > 0 {
			rows = append(rows, blank.over(nil, byScope[heldOut]))
		}
		for _, at := range parts {
			if at.heldOut == heldOut {
				rows = append(rows, blank.over(&at.workload, byPart[at]))
			}
		}
	}
	return rows
}

func scoringLimits(scoring record.Scoring, scored int) limitList {
	var limits limitList
	limits.add(limitLowerBound, "The KL divergence is a lower bound: it sees the %d likeliest tokens at most, and the "+
		"rest as one.%s It holds for this text, in contexts of a few hundred tokens.",
		scoring.Top, when(scoring.ByText, " Only the first token of each word was scored."))
	limits.addIf(scored < scoring.Asked, limitFewTokens,
		"Fidelity was scored at %d of the %d positions asked for: the text, or the engine, gave no more.", scored, scoring.Asked)
	return limits
}

func (f Fidelity) over(workload *string, positions []position) Fidelity {
	klds := lo.Map(positions, func(p position, _ int) float64 { return p.kld })
	tops := lo.Map(positions, func(p position, _ int) float64 { return p.sameTop })
	f.Workload, f.Tokens = workload, len(positions)
	kld, top := mean(klds), mean(tops)
	f.KLDMean, f.KLDP99, f.SameTopPct = &kld, percentile(klds, 0.99), new(100*top)
	if len(positions) < fewestBlocks {
		return f
	}
	// The divergence is skewed, so its interval is taken on a log scale.
	standardError, t := blockError(klds)
	factor := math.Exp(t * standardError / max(kld, math.SmallestNonzeroFloat32))
	f.KLDMeanLow, f.KLDMeanHigh = finite(kld/factor), finite(kld*factor)
	f.KLDP99Low, f.KLDP99High = percentileInterval(klds, 0.99)
	f.SameTopLowPct, f.SameTopHighPct = shareInterval(tops)
	return f
}

const fewestBlocks = 8

// blockError is the standard error of a mean, and its critical t. Neighbouring
// positions are alike, so it goes by the means of stretches of them.
func blockError(values []float64) (standardError, t float64) {
	const longest = 32
	n := len(values)
	means := make([]float64, max(fewestBlocks, n/longest))
	for i := range means {
		means[i] = mean(values[i*n/len(means) : (i+1)*n/len(means)])
	}
	return math.Sqrt(variance(means) / float64(len(means))), criticalT(alpha, float64(len(means)-1))
}

// shareInterval is Wilson's, in percent, for as many independent values as would give these their error.
func shareInterval(values []float64) (low, high *float64) {
	share, n := mean(values), float64(len(values))
	standardError, t := blockError(values)
	if standardError > 0 {
		n = min(n, share*(1-share)/(standardError*standardError))
	}
	centre, half := share+t*t/(2*n), t*math.Sqrt(share*(1-share)/n+t*t/(4*n*n))
	return new(100 * max((centre-half)/(1+t*t/n), 0)), new(100 * min((centre+half)/(1+t*t/n), 1))
}

// percentileInterval goes by ranks, as if the values were independent.
func percentileInterval(values []float64, share float64) (low, high *float64) {
	const z = 1.96
	n := float64(len(values))
	half := z*math.Sqrt(share*(1-share)/n) + 1/n
	if low = percentile(values, max(share-half, 0)); share+half <= 1 {
		high = percentile(values, share+half)
	}
	return low, high
}

// fidelity is the side's row for all development text; it has no figures if the side was not scored.
func (s side) fidelity() Fidelity { return lo.FirstOrEmpty(FidelityOf(s.runs)) }

// unweighedLoss names what makes two sides answer differently, unless fidelity has put a figure on that.
func (c contest) unweighedLoss() []string {
	ours, theirs := c.control.fidelity(), c.candidate.fidelity()
	againstControl := c.paired && theirs.Reference == c.control.name
	againstCandidate := c.paired && ours.Reference == c.candidate.name
	switch {
	case theirs.KLDMean != nil && againstControl, ours.KLDMean != nil && againstCandidate,
		ours.KLDMean != nil && theirs.KLDMean != nil && ours.BasisSHA256 == theirs.BasisSHA256:
		return nil
	}
	var causes []string
	if slices.ContainsFunc(c.differences, func(d Difference) bool { return d.Field == "model file" || d.Field == "quantization" }) {
		causes = append(causes, "the models differ")
	}
	cache := func(s side) string { return adapter.LossyCache(lo.FirstOrEmpty(s.identified()).Identity.Engine) }
	if a, b := cache(c.control), cache(c.candidate); a != b && len(c.differences) > 0 {
		causes = append(causes, "a KV cache is quantized ("+cmp.Or(b, a)+")")
	}
	return causes
}

// SpeedAlone says that a comparison is between arms that answer differently, with no figure for how much.
func SpeedAlone(comparisons []Comparison) bool {
	return slices.ContainsFunc(comparisons, func(c Comparison) bool { return len(onlyLimit(c.Limits, limitNoFidelity)) > 0 })
}
