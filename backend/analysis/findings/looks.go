package findings

import (
	"math"
	"slices"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// Stop is why an experiment with planned looks needs no more waves.
type Stop string

// The reasons.
const (
	Settled Stop = "settled" // no candidate's decision waits for more launches
	Futile  Stop = "futile"  // the waves that are left would hardly give the others one
	Ended   Stop = "ended"   // at a planned look, for a reason that the runs here do not show
)

// FirstLook is the fewest waves that an experiment with planned looks runs.
// A quick one sends its held-out work in those alone.
const FirstLook = 3

// Looks lists the waves after which a plan is judged: 3, 4, 6, 8, 12, 16 and so on, and its last.
func Looks(plan record.Plan) []int {
	var looks []int
	for base := FirstLook; plan.AutoWaves && base < plan.Waves; base *= 2 {
		looks = append(looks, base)
		if next := base / 3 * 4; next < plan.Waves {
			looks = append(looks, next)
		}
	}
	return append(looks, plan.Waves)
}

// look is the point at which an experiment is judged. Its zero value is the only look of a fixed design.
type look struct {
	waves, most int
	earlier     int // the planned looks before the last
	quick       bool
}

func lookOf(plan record.Plan, sides []side) look {
	l := look{most: plan.Waves, earlier: len(Looks(plan)) - 1, quick: plan.Quick}
	for _, s := range sides {
		for _, run := range s.runs {
			l.waves = max(l.waves, run.Wave)
		}
	}
	return l
}

func (l look) early() bool { return l.earlier > 0 && l.waves < l.most }

// share is the part of the error rate that this look may spend.
//
// The intervals of all looks then hold together 95% of the time, so the one at
// which an experiment stops holds too, whatever made it stop. The shares add up
// to a little over 1, because successive looks share their data and often make
// the same mistake: the simulation finds over a quarter of the early ones
// repeated, and a fifth is counted on.
func (l look) share(scope analysis.Scope) float64 {
	const each, together, repeated = 0.18, 0.72, 0.2
	if l.earlier == 0 || (l.quick && scope == analysis.HeldOut) {
		return 1 // its number of waves was fixed
	}
	early := min(each, together/float64(l.earlier))
	if l.early() {
		return early
	}
	return 1 - (1-repeated)*early*float64(l.earlier)
}

// Look is what an experiment shows at a planned look.
type Look struct {
	Waves int `json:"waves"`
	// Headlines has each candidate's, with an interval that allows for the looks.
	Headlines []Comparison `json:"headlines"`
	Stop      Stop         `json:"stop,omitempty"`
}

// LookAt judges the first waves of an experiment. Unless they are whole, and
// end at a planned look, it has no headlines and the experiment goes on.
func LookAt(experiment record.Experiment, runs []analysis.Summary, waves int) Look {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run analysis.Summary) bool { return run.Wave > waves })
	sides := armSides(experiment, runs)
	return lookAtSides(experiment, sides, len(sides)-1)
}

// stopOf derives the stop from the runs again, so that no one can make a verdict by cancelling at a good moment.
// The intervals of all planned looks hold together, so a finished experiment stands at any of them.
func stopOf(experiment record.Experiment, sides []side) Stop {
	if !lookOf(experiment.Plan, sides).early() {
		return ""
	}
	here := sides
	if experiment.State == record.Finished { // arms without runs were left out of the selection
		here = slices.DeleteFunc(slices.Clone(sides), func(s side) bool { return len(s.runs) == 0 })
	}
	seen := lookAtSides(experiment, here, len(sides)-1)
	unexplained := len(sides[0].runs) == 0 || seen.Stop == "" && experiment.State == record.Finished
	if len(seen.Headlines) > 0 && unexplained {
		return Ended
	}
	return seen.Stop
}

func lookAtSides(experiment record.Experiment, sides []side, rivals int) Look {
	plan, r := experiment.Plan, rulesOf(experiment, sides, rivals)
	seen := Look{Waves: r.look.waves}
	partial := func(s side) bool { return len(s.counted) < seen.Waves*max(len(plan.Slots), 1) }
	if len(sides) < 2 || !slices.Contains(Looks(plan), seen.Waves) || slices.ContainsFunc(sides, partial) {
		return seen
	}
	open, hopeful := false, false
	for _, candidate := range sides[1:] {
		c := newContest(r, sides[0], candidate)
		decision := c.decide()
		seen.Headlines = append(seen.Headlines, c.headlineComparison())
		switch {
		case decision.Action == Drop:
		case decision.Has(ReasonBetter):
			hopeful = hopeful || c.mayYetLose()
		case !decision.Has(ReasonEquivalent):
			open, hopeful = true, hopeful || c.couldSettle()
		}
	}
	switch {
	case !r.look.early() || hopeful:
	case open:
		seen.Stop = Futile
	default:
		seen.Stop = Settled
	}
	return seen
}

// couldSettle says whether the waves that are left are worth running for any deciding figure.
func (c contest) couldSettle() bool {
	const leastChance = 0.1
	if c.barred() {
		return false
	}
	// Three waves say too little about their noise to give up on.
	return c.look.waves == FirstLook || slices.ContainsFunc(c.where(Decides, Inconclusive), func(one Comparison) bool {
		return c.chanceOfVerdict(one) >= leastChance
	})
}

// mayYetLose says that a candidate with a gain also has a loss that more waves would likely show.
// Stopping now would keep it only because that interval is still wide.
func (c contest) mayYetLose() bool {
	const likely = 0.5
	return slices.ContainsFunc(c.comparisons, func(one Comparison) bool {
		vetoes := one.Role != "" || one.Metric == analysis.Wall
		growing := len(one.PairChangesPct) == c.look.waves // a quick experiment's held-out work has had its waves
		return vetoes && growing && one.Verdict == Inconclusive && *one.GainPct() < -c.marginPct &&
			c.chanceOfVerdict(one) >= likely
	})
}

// chanceOfVerdict predicts the last look from this one. The final mean is the
// waves so far, which are known, and those to come, which are as uncertain as
// the present mean and their own noise make them. It gives a verdict if it lands
// further from 0 than its interval reaches, or so near that the interval fits the margin.
func (c contest) chanceOfVerdict(one Comparison) float64 {
	done, most := float64(len(one.PairChangesPct)), float64(c.look.most)
	if done < 2 {
		return 0
	}
	last := c.look
	last.waves = last.most
	change, noise := math.Log1p(*one.ChangePct/100), math.Sqrt(waveVariance(one))
	final := estimate{units: last.most, standardError: noise / math.Sqrt(most), freedom: most - 1}
	if c.attached() {
		final.asOneLaunch()
	}
	reach := stats.CriticalT((1-one.Confidence)*last.share(analysis.Development), final.freedom) * final.standardError
	spread := max(noise*math.Sqrt((most-done)/(done*most)), 1e-9)
	within := func(bound float64) float64 {
		return stats.BelowT((bound-change)/spread, done-1) - stats.BelowT((-bound-change)/spread, done-1)
	}
	return 1 - within(reach) + within(max(math.Log1p(c.marginPct/100)-reach, 0))
}
