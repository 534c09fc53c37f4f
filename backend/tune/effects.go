package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"assay/backend/tune/internal/explore"
	"assay/internal/format"
)

// Effect is what the search saw of one value against its setting's default. It is
// an estimate from the launches that chose the winner, and was not confirmed.
type Effect struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	// GainPct is positive for faster, whichever way the metric runs. The bounds are two standard errors away.
	GainPct float64 `json:"gain_pct"`
	LowPct  float64 `json:"low_pct"`
	HighPct float64 `json:"high_pct"`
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

// effects has one for each value that ran: those that mattered first, then by gain.
func effects(space Space, learned *explore.Search) []Effect {
	var all []Effect
	defaults := learned.Default()
	space.each(func(i, j int, value Value) {
		if value.isDefault() || !learned.Ran(i, j) {
			return
		}
		gain, doubt := learned.Gain(defaults.With(i, j), defaults)
		bound := func(errors float64) float64 { return 100 * math.Expm1(math.Log1p(gain)+errors*doubt) }
		all = append(all, Effect{space.Settings[i].Name, value.String(), 100 * gain, bound(-2), bound(2)})
	})
	slices.SortStableFunc(all, func(a, b Effect) int {
		if a.Mattered() == b.Mattered() {
			return cmp.Compare(b.GainPct, a.GainPct)
		} else if a.Mattered() {
			return -1
		}
		return 1
	})
	return all
}
