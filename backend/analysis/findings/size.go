package findings

import (
	"math"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/mathext"

	"assay/backend/analysis/internal/stats"
)

const (
	power       = 0.8
	fewestWaves = 6
	maxWaves    = 1000
)

// size offers a fresh experiment where more waves could settle the headline.
func (c contest) size(arm *ArmOutcome) {
	headline := c.headlineComparison()
	if headline.Verdict != Inconclusive || c.attached() || c.barred() || c.decide().Action != Open {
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

// WavesToSettle sizes a fresh experiment that would find a true change of
// changePct four times in five, given the noise that c shows. The number is
// even, so that the order is balanced. It is 0 if over 1,000 would be needed.
func WavesToSettle(c Comparison, changePct float64) int {
	noise := 2 * typicalNoise * typicalNoise // the variance of a wave's change
	// Two or three waves can look quiet by luck, but noise that they did show is there.
	switch {
	case c.Pairs > 3:
		noise = waveVariance(c)
	case c.Pairs > 1:
		noise = max(noise, waveVariance(c))
	}
	effect := math.Abs(math.Log1p(changePct / 100))
	level := stats.Alpha
	if c.Confidence > 0 && c.Confidence < 1 {
		level = 1 - c.Confidence
	}
	// The normal approximation is a lower bound, and a place to start.
	z := mathext.NormalQuantile(1-level/2) + mathext.NormalQuantile(power)
	least := z * z * noise / (effect * effect)
	if stats.Finite(least) == nil || least > maxWaves {
		return 0
	}
	for waves := max(fewestWaves, int(least)/2*2); waves <= maxWaves; waves += 2 {
		freedom := float64(waves - 1)
		if effect >= (stats.CriticalT(level, freedom)+stats.CriticalT(2*(1-power), freedom))*math.Sqrt(noise/float64(waves)) {
			return waves
		}
	}
	return 0
}

func waveVariance(c Comparison) float64 {
	if c.Paired {
		return stats.Variance(lo.Map(c.PairChangesPct, func(pct float64, _ int) float64 { return math.Log1p(pct / 100) }))
	}
	return stats.Variance(stats.Logarithms(c.ControlLaunches)) + stats.Variance(stats.Logarithms(c.CandidateLaunches))
}
