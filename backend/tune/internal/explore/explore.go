// Package explore chooses which combinations of settings to launch, and which is best.
//
// It supposes that each value of a setting multiplies the speed by a factor of
// its own. So every launch tells of all the settings at once, and a few dozen
// launches can rank hundreds of combinations. The next launch is the one that
// does most to settle the choices still in doubt. Its figures only choose: they
// are no measurement of the winner, and settings that interact mislead them.
package explore

import (
	"math"
	"slices"
)

// Axis is a setting with its values, which are known by their indexes.
type Axis struct {
	Default int
	// Memory ranks each value by the memory that it takes. Only its order within the axis counts.
	Memory []int
	// Spread is how far the values may be expected to move the speed, as a share.
	Spread float64
	// Ordered says that neighbouring values are alike.
	Ordered bool
}

// Point is a value for each axis.
type Point []int

const (
	// Reach is how many settings a launch changes at most, from the best so far.
	Reach = 3
	// worthwhile is the least gain for which a setting leaves its default.
	worthwhile = 0.005
	// untestedFit discounts a launch that needs more memory than any so far: it may teach nothing of speed.
	untestedFit = 0.7
	// farSlower is a loss, in the logarithm of speed, that is beyond any noise.
	farSlower = 0.2
)

// Search is what has been learned of a space.
type Search struct {
	axes   []Axis
	trials []trial
	belief *belief
	bounds
	protected []protection
}

// protection is another figure of the same launches, and the share of it that a choice may lose.
type protection struct {
	*Search
	maxLoss float64
}

type trial struct {
	at       Point
	logSpeed float64
}

// New starts a search.
func New(axes []Axis) *Search {
	return &Search{axes: axes, belief: fit(axes, nil), bounds: bounds{axes: axes}}
}

// Default is the point at which every setting has its default.
func (s *Search) Default() Point {
	at := make(Point, len(s.axes))
	for i, axis := range s.axes {
		at[i] = axis.Default
	}
	return at
}

// Observe adds a launch. Its speed is in any unit, the same for all, and more is better.
// It replaces a far slower launch of the same point, whose time held a driver's compiling of new kernels.
func (s *Search) Observe(at Point, speed float64) {
	latest := trial{at, math.Log(speed)}
	s.sound = append(s.sound, at)
	s.trials = append(slices.DeleteFunc(s.trials, func(t trial) bool {
		return slices.Equal(t.at, at) && t.logSpeed < latest.logSpeed-farSlower
	}), latest)
	s.belief = fit(s.axes, s.trials)
}

// Best is the allowed point that is expected to be fastest, of values that have run.
func (s *Search) Best() Point {
	score := func(at Point) float64 { return s.belief.mean(at) - worthwhile*float64(distance(at, s.Default())) }
	best := s.Default()
	for _, t := range s.trials {
		if s.acceptable(t.at) && score(t.at) > score(best) {
			best = t.at
		}
	}
	for climbed := true; climbed; {
		climbed = false
		for _, at := range s.near(best) {
			if score(at) > score(best) && len(s.suspects(at)) == 0 && s.acceptable(at) {
				best, climbed = at, true
			}
		}
	}
	return best
}

// Protect keeps the best point from losing more than a share of another figure, which is learned apart.
// Launches may still go there, so that one noisy launch rules nothing out.
func (s *Search) Protect(figure *Search, maxLoss float64) {
	s.protected = append(s.protected, protection{figure, maxLoss})
}

func (s *Search) acceptable(at Point) bool {
	return s.allows(at) && !slices.ContainsFunc(s.protected, func(p protection) bool {
		return p.belief.mean(at)-p.belief.mean(p.Default()) < -math.Log1p(p.maxLoss)
	})
}

// Clear is how many standard errors make a gain stand clear of the noise.
// With two, one winner in five would carry one of a dozen idle values.
const Clear = 2.5

// Winner is Best with only the values that have shown a gain, and those that they cannot run without.
func (s *Search) Winner() Point {
	at := s.Best()
	for changed := true; changed; {
		changed = false
		for i, axis := range s.axes {
			if s.earned(i, at[i]) {
				continue
			}
			var instead Point
			for value := range axis.Memory {
				other := at.With(i, value)
				better := instead == nil || s.belief.mean(other) > s.belief.mean(instead)
				if better && s.earned(i, value) && s.acceptable(other) {
					instead = other
				}
			}
			if instead != nil {
				at, changed = instead, true
			}
		}
	}
	return at
}

// earned says that a value is the default, or has shown a gain over it.
func (s *Search) earned(axis, value int) bool {
	gain := s.belief.contrast(s.Default().With(axis, value), s.Default())
	return value == s.axes[axis].Default || s.Ran(axis, value) && gain.mean > Clear*gain.deviation
}

// Gain estimates by what share one point is faster than another, with the standard error of its logarithm.
func (s *Search) Gain(at, over Point) (share, logError float64) {
	difference := s.belief.contrast(at, over)
	return math.Expm1(difference.mean), difference.deviation
}

// Ran reports whether a value has been in a sound launch.
func (s *Search) Ran(axis, value int) bool { return s.ran(choice{axis, value}) }

// Next chooses up to count launches. Each is chosen as if those before it had run.
func (s *Search) Next(count int) []Point {
	best, planned := s.Best(), s.belief.clone()
	candidates := slices.DeleteFunc(s.near(best), func(at Point) bool { return s.harmful(at, best) })
	rivals := s.rivals(best, candidates)
	chosen := s.unsure()
	chosen = chosen[:min(len(chosen), count)]
	for len(chosen) < count && len(rivals) > 0 && len(candidates) > 0 {
		doubts := make([]contrast, len(rivals))
		for i, rival := range rivals {
			doubts[i] = planned.contrast(rival, best)
		}
		doubts = append(doubts, s.unearned(best, planned)...)
		pick, most := 0, -1.0
		for i, at := range candidates {
			worth := planned.worth(at, doubts)
			if !s.provenToFit(at) {
				worth *= untestedFit
			}
			if worth > most {
				pick, most = i, worth
			}
		}
		at := candidates[pick]
		chosen, candidates = append(chosen, at), slices.Delete(candidates, pick, pick+1)
		planned.learn(at, planned.mean(at))
	}
	return chosen
}

// unsure lists the points to launch again, since a first use may be slow: the defaults,
// and any far slower point with a value that has run only there.
func (s *Search) unsure() (points []Point) {
	if len(s.sound) == 1 {
		return slices.Clone(s.sound)
	}
	for _, t := range s.trials {
		slow := s.belief.mean(s.Default())-(t.logSpeed-s.trials[0].logSpeed) > farSlower
		if slow && s.allows(t.at) && s.ranOnce(t.at) {
			points = append(points, t.at)
		}
	}
	return points
}

// harmful says that a point has a value which is clearly far slower than best's. Effects of that size do not
// multiply, so a launch with it would hide the others.
func (s *Search) harmful(at, best Point) bool {
	for axis, value := range at {
		if loss := s.belief.contrast(best, best.With(axis, value)); loss.mean-Clear*loss.deviation > farSlower {
			return true
		}
	}
	return false
}

// unearned has a doubt for each of best's values, on whether its gain will stand clear of the noise.
func (s *Search) unearned(best Point, planned *belief) (doubts []contrast) {
	for i, axis := range s.axes {
		if best[i] != axis.Default {
			gain := planned.contrast(best, best.With(i, axis.Default))
			gain.mean -= Clear * gain.deviation
			doubts = append(doubts, gain)
		}
	}
	return doubts
}

// rivals has, for each value that best lacks, the most promising point with it.
// That may differ in other settings too, as when one needs memory that another must give up.
func (s *Search) rivals(best Point, candidates []Point) []Point {
	var rivals []Point
	for i, axis := range s.axes {
		for value := range axis.Memory {
			var rival Point
			most := math.Inf(-1)
			for _, at := range candidates {
				if at[i] != value || value == best[i] {
					continue
				}
				if promise := s.belief.mean(at) - worthwhile*float64(distance(at, best)); promise > most {
					rival, most = at, promise
				}
			}
			if rival != nil {
				rivals = append(rivals, rival)
			}
		}
	}
	return rivals
}

// near lists the allowed points within Reach of a centre.
func (s *Search) near(centre Point) []Point {
	var found []Point
	var extend func(at Point, from, changes int)
	extend = func(at Point, from, changes int) {
		if s.allows(at) {
			found = append(found, at)
		}
		for i := from; i < len(s.axes) && changes < Reach; i++ {
			for value := range s.axes[i].Memory {
				if value != centre[i] {
					extend(at.With(i, value), i+1, changes+1)
				}
			}
		}
	}
	extend(centre, 0, 0)
	return found
}

// With returns the point with one setting changed.
func (p Point) With(axis, value int) Point {
	changed := slices.Clone(p)
	changed[axis] = value
	return changed
}

func distance(a, b Point) (differences int) {
	for i := range a {
		if a[i] != b[i] {
			differences++
		}
	}
	return differences
}
