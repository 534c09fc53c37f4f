package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// finite returns nil for what JSON cannot hold.
func finite(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}

// ratio is nil unless both parts are positive: a rate of nothing is unknown, not 0.
func ratio(amount, per float64) *float64 {
	if amount <= 0 || per <= 0 {
		return nil
	}
	return finite(amount / per)
}

// present returns the values that pick finds.
func present[T any](items []T, pick func(T) *float64) []float64 {
	var values []float64
	for _, item := range items {
		if value := pick(item); value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// percentile interpolates linearly between the closest ranks. Gonum's LinInterp places the ranks otherwise.
func percentile(values []float64, share float64) *float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return interpolate(len(sorted), share, func(rank int) float64 { return sorted[rank] })
}

func interpolate(n int, share float64, at func(rank int) float64) *float64 {
	if n == 0 {
		return nil
	}
	whole, part := math.Modf(share * float64(n-1))
	low, high := at(int(whole)), at(min(int(whole)+1, n-1))
	return finite(low + part*(high-low))
}

func median(values []float64) *float64 { return percentile(values, 0.5) }

// mean is NaN for no values. Gonum's adds in an order that depends on the processor and on the slice's
// address. A change in percent is 100 times a difference of such means, which leaves verify's 1e-12 no margin.
func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// variance is that of a sample of at least two values. Gonum's rests on its mean.
func variance(values []float64) float64 {
	centre := mean(values)
	var sum float64
	for _, value := range values {
		sum += (value - centre) * (value - centre)
	}
	return sum / float64(len(values)-1)
}

// criticalT is the t that Student's distribution exceeds, on either side, with probability alpha.
func criticalT(alpha, freedom float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, alpha)
	return math.Sqrt(freedom * (1 - x) / x)
}

// belowT is the probability that Student's distribution falls below t.
func belowT(t, freedom float64) float64 {
	tail := mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+t*t)) / 2
	if t > 0 {
		return 1 - tail
	}
	return tail
}

// percentChange turns a log ratio into a change in percent.
func percentChange(logRatio float64) *float64 { return finite(100 * math.Expm1(logRatio)) }

func describe(values []float64) Stat {
	return Stat{Median: median(values), P10: percentile(values, 0.1), Mean: finite(mean(values)), Balanced: median(values), N: len(values)}
}
