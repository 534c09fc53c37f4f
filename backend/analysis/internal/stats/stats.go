// Package stats holds the arithmetic of results. It gives the same bits on every machine, as verification needs.
package stats

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/mathext"
)

// Finite returns nil for what JSON cannot hold.
func Finite(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}

// Ratio is nil unless both parts are positive: a rate of nothing is unknown, not 0.
func Ratio(amount, per float64) *float64 {
	if amount <= 0 || per <= 0 {
		return nil
	}
	return Finite(amount / per)
}

// Present returns the values that pick finds.
func Present[T any](items []T, pick func(T) *float64) []float64 {
	var values []float64
	for _, item := range items {
		if value := pick(item); value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// Percentile interpolates linearly between the closest ranks. Gonum's LinInterp places the ranks otherwise.
func Percentile(values []float64, share float64) *float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return Interpolate(len(sorted), share, func(rank int) float64 { return sorted[rank] })
}

// Interpolate is Percentile for n sorted values that at reads by rank.
func Interpolate(n int, share float64, at func(rank int) float64) *float64 {
	if n == 0 {
		return nil
	}
	whole, part := math.Modf(share * float64(n-1))
	low, high := at(int(whole)), at(min(int(whole)+1, n-1))
	return Finite(low + part*(high-low))
}

// Median is nil for no values.
func Median(values []float64) *float64 { return Percentile(values, 0.5) }

// Mean is NaN for no values. Gonum's adds in an order that depends on the processor and on the slice's
// address. A change in percent is 100 times a difference of such means, which leaves verify's 1e-12 no margin.
func Mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// Variance is that of a sample of at least two values. Gonum's rests on its mean.
func Variance(values []float64) float64 {
	centre := Mean(values)
	var sum float64
	for _, value := range values {
		sum += (value - centre) * (value - centre)
	}
	return sum / float64(len(values)-1)
}

// CriticalT is the t that Student's distribution exceeds, on either side, with probability alpha.
func CriticalT(alpha, freedom float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, alpha)
	return math.Sqrt(freedom * (1 - x) / x)
}

// BelowT is the probability that Student's distribution falls below t.
func BelowT(t, freedom float64) float64 {
	tail := mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+t*t)) / 2
	if t > 0 {
		return 1 - tail
	}
	return tail
}

// PercentChange turns a log ratio into a change in percent.
func PercentChange(logRatio float64) *float64 { return Finite(100 * math.Expm1(logRatio)) }

// Logarithms puts values on the log scale.
func Logarithms(values []float64) []float64 {
	return lo.Map(values, func(value float64, _ int) float64 { return math.Log(value) })
}

// GeometricMean is the average whose ratios are the changes that comparisons find.
func GeometricMean(values []float64) *float64 {
	if len(values) == 1 {
		return &values[0]
	}
	return Finite(math.Exp(Mean(Logarithms(values))))
}

// Alpha is the share of intervals that may miss the truth.
const Alpha = 0.05
