package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

const (
	limitLowerBound = "lower-bound"
	// LimitNoFidelity marks what has no figure of fidelity.
	LimitNoFidelity = "no-fidelity"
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
	Depth      int     `json:"depth"`    // tokens in the context before the scored text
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

// FidelityOf lists the rows that the runs hold. Each arm's first is that of all development text,
// at the greatest depth.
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
	if unscored := whyUnscored(*scoring); unscored != "" {
		var limits Limits
		limits.Add(LimitNoFidelity, "No fidelity figure: %s.", unscored)
		blank.Limits = limits
		return []Fidelity{blank}
	}
	byDepth := lo.GroupBy(scoring.Texts, func(text record.ScoredText) int { return text.Depth })
	depths := slices.Sorted(maps.Keys(byDepth))
	var rows []Fidelity
	for _, depth := range slices.Backward(depths) {
		blank.Depth, blank.Limits = depth, scoringLimits(*scoring, depths, len(positionsOf(byDepth[depth])))
		heldOut, development := lo.FilterReject(byDepth[depth], func(t record.ScoredText, _ int) bool { return t.HeldOut })
		rows = slices.Concat(rows, blank.rowsOf(Development, development), blank.rowsOf(HeldOut, heldOut))
	}
	return rows
}

func whyUnscored(scoring record.Scoring) string {
	developed := false
	for _, text := range scoring.Texts {
		if _, ok := readPositions(text.Positions); !ok {
			return "its stored probabilities cannot be read"
		}
		developed = developed || !text.HeldOut && len(text.Positions) > 0
	}
	return cmp.Or(scoring.Unscored, phrase.When(!developed, "no development text was scored"))
}

func positionsOf(texts []record.ScoredText) []position {
	return lo.FlatMap(texts, func(text record.ScoredText, _ int) []position {
		positions, _ := readPositions(text.Positions)
		return positions
	})
}

// rowsOf has a row for all of a scope's texts, then one for each workload.
func (f Fidelity) rowsOf(scope Scope, texts []record.ScoredText) []Fidelity {
	texts = lo.Filter(texts, func(text record.ScoredText, _ int) bool { return len(text.Positions) > 0 })
	if len(texts) == 0 {
		return nil
	}
	f.Scope = scope
	rows := []Fidelity{f.over(nil, positionsOf(texts))}
	for _, alike := range lo.PartitionBy(texts, func(text record.ScoredText) string { return text.Workload }) {
		rows = append(rows, f.over(&alike[0].Workload, positionsOf(alike)))
	}
	return rows
}

func scoringLimits(scoring record.Scoring, depths []int, scored int) Limits {
	where := "in contexts of a few hundred tokens"
	if deepest := slices.Max(depths); deepest > 0 {
		where = fmt.Sprintf("with up to %s%d tokens before it", phrase.When(scoring.ByText, "about "), deepest)
	}
	var limits Limits
	limits.Add(limitLowerBound, "The KL divergence is a lower bound: it sees the %d likeliest tokens at most, and the "+
		"rest as one.%s It holds for this text, %s.",
		scoring.Top, phrase.When(scoring.ByText, " Only the first token of each word was scored."), where)
	limits.AddIf(scored < scoring.Asked, limitFewTokens,
		"Fidelity was scored at %d of the %d positions asked for: the text, or the engine, gave no more.", scored, scoring.Asked)
	return limits
}

// Where names the row's depth, as words to follow a value.
func (f Fidelity) Where() string {
	return phrase.When(f.Depth > 0, fmt.Sprintf(" at depth %d", f.Depth))
}

func (f Fidelity) over(workload *string, positions []position) Fidelity {
	klds := lo.Map(positions, func(p position, _ int) float64 { return p.kld })
	tops := lo.Map(positions, func(p position, _ int) float64 { return p.sameTop })
	f.Workload, f.Tokens = workload, len(positions)
	kld, top := stats.Mean(klds), stats.Mean(tops)
	f.KLDMean, f.KLDP99, f.SameTopPct = &kld, stats.Percentile(klds, 0.99), new(100*top)
	if len(positions) < fewestBlocks {
		return f
	}
	// The divergence is skewed, so its interval is taken on a log scale.
	standardError, t := blockError(klds)
	factor := math.Exp(t * standardError / max(kld, math.SmallestNonzeroFloat32))
	f.KLDMeanLow, f.KLDMeanHigh = stats.Finite(kld/factor), stats.Finite(kld*factor)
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
		means[i] = stats.Mean(values[i*n/len(means) : (i+1)*n/len(means)])
	}
	return math.Sqrt(stats.Variance(means) / float64(len(means))), stats.CriticalT(stats.Alpha, float64(len(means)-1))
}

// shareInterval is Wilson's, in percent, for as many independent values as would give these their error.
func shareInterval(values []float64) (low, high *float64) {
	share, n := stats.Mean(values), float64(len(values))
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
	if low = stats.Percentile(values, max(share-half, 0)); share+half <= 1 {
		high = stats.Percentile(values, share+half)
	}
	return low, high
}
