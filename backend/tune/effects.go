package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/tune/internal/explore"
	"assay/internal/format"
)

// Effect is what the search saw of one value against its setting's default. It is
// an estimate from the launches that chose the winner, and was not confirmed.
type Effect struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	// GainPct is positive for faster, whichever way the metric runs. The bounds are explore.Clear standard errors away.
	GainPct float64 `json:"gain_pct"`
	LowPct  float64 `json:"low_pct"`
	HighPct float64 `json:"high_pct"`
	// Chosen says that the winner has it. Without a clear gain, it is there because another value needs it.
	Chosen bool `json:"chosen,omitempty"`
	// Costs names the other half of a request, if the value loses too much of that.
	Costs string `json:"costs,omitempty"`
}

// Mattered says that the effect stands clear of the noise.
func (e Effect) Mattered() bool { return e.LowPct > 0 || e.HighPct < 0 }

// Size is the effect in words.
func (e Effect) Size() string {
	size := fmt.Sprintf("%s (%s to %s)", format.Change(&e.GainPct), format.Change(&e.LowPct), format.Change(&e.HighPct))
	if e.Mattered() {
		return size
	}
	return "no clear effect: " + size
}

// effects has one for each value that ran: the winner's, then those that mattered, each by gain.
func (m *modelSearch) effects(winner explore.Point) []Effect {
	var all []Effect
	defaults := m.learned.Default()
	m.Space.each(func(i, j int, value Value) {
		if value.isDefault() || !m.learned.Ran(i, j) {
			return
		}
		gain, doubt := m.learned.Gain(defaults.With(i, j), defaults)
		bound := func(errors float64) float64 { return 100 * math.Expm1(math.Log1p(gain)+errors*doubt) }
		effect := Effect{
			Setting: m.Space.Settings[i].Name, Value: value.String(), Chosen: winner != nil && winner[i] == j,
			GainPct: 100 * gain, LowPct: bound(-explore.Clear), HighPct: bound(explore.Clear),
		}
		for _, metric := range slices.Sorted(maps.Keys(m.halves)) {
			if over, _ := m.halves[metric].Gain(defaults, defaults.With(i, j)); 100*over > HalfLossPct {
				effect.Costs = metric.Spec().Noun
			}
		}
		all = append(all, effect)
	})
	rank := func(e Effect) int { return lo.If(e.Chosen, 0).ElseIf(e.Mattered(), 1).Else(2) }
	slices.SortStableFunc(all, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.GainPct, a.GainPct))
	})
	return all
}
