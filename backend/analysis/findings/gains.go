package findings

import (
	"math"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/stats"
)

// GainPct is the change with its sign turned so that more is better; nil if unknown.
func (c Comparison) GainPct() *float64 {
	if c.ChangePct != nil && c.Metric.LowerIsBetter() {
		return new(-*c.ChangePct)
	}
	return c.ChangePct
}

// LeastGainPct is the end of the interval that favours the candidate least, signed as GainPct is.
func (c Comparison) LeastGainPct() *float64 {
	if c.CIHighPct != nil && c.Metric.LowerIsBetter() {
		return new(-*c.CIHighPct)
	}
	return c.CILowPct
}

// WaveGains gives a candidate one number for each wave, for a search to rank by: the mean log gain of its
// deciding figures. It is no verdict.
func (o Outcome) WaveGains(candidate string) []float64 {
	var byWave [][]float64
	for _, c := range o.Comparisons {
		if c.Candidate != candidate || c.Role != Decides {
			continue
		}
		for wave, pct := range c.PairChangesPct {
			if wave == len(byWave) {
				byWave = append(byWave, nil)
			}
			byWave[wave] = append(byWave[wave], lo.Ternary(c.Metric.LowerIsBetter(), -1.0, 1)*math.Log1p(pct/100))
		}
	}
	return lo.Map(byWave, func(gains []float64, _ int) float64 { return stats.Mean(gains) })
}

// SpeedOf is one number for a launch that has nothing beside it, for a search to rank by: the geometric mean of
// its deciding figures, turned so that more is better. It is 0 if it has none.
func SpeedOf(s analysis.Summary) float64 {
	var speeds []float64
	for _, f := range FiguresOf(s) {
		if f.Role == Decides && f.Value != nil {
			speeds = append(speeds, lo.Ternary(f.LowerIsBetter, 1 / *f.Value, *f.Value))
		}
	}
	return lo.FromPtr(stats.GeometricMean(speeds))
}
