package service

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
)

// mostSettleWaves is the largest experiment that one click starts.
const mostSettleWaves = 500

// SettleOffer is a fresh experiment that would settle one arm against the control.
type SettleOffer struct {
	Control, Arm string
	// Confirms says that the arm led a sweep, rather than being inconclusive.
	Confirms bool
	Pct      float64
	Waves    int
	Duration float64 // expected, in seconds
	Problem  string
}

func (c Compared) headlineOf(arm string) (analysis.Comparison, bool) {
	return lo.Find(c.Outcome.Comparisons, func(row analysis.Comparison) bool { return row.Headline && row.Candidate == arm })
}

// SizeFor replaces the candidate's offered experiment by one for a difference
// of pct. It reports false if no number of waves would settle that.
func (c Compared) SizeFor(pct float64) (reachable bool) {
	if len(c.Outcome.Arms) < 2 {
		return true
	}
	arm := &c.Outcome.Arms[1]
	headline, found := c.headlineOf(arm.Name)
	if found {
		arm.WavesToSettle, arm.SettlePct = analysis.WavesToSettle(headline, pct), pct
	}
	return !found || arm.WavesToSettle > 0
}

// Offer sizes a fresh experiment for the first of the ranked candidates whose verdict is inconclusive,
// or that led a sweep which left the held-out work unrun. typedPct is the user's own difference, if any.
func (c Compared) Offer(ranked []analysis.ArmOutcome, typedPct string) *SettleOffer {
	if c.Experiment == nil || c.Experiment.Origin != nil {
		return nil
	}
	if tuning := c.Experiment.Plan.Tuning; tuning != nil && tuning.Stage != tune.Confirm {
		return nil // the tuner confirms its own winner
	}
	for _, arm := range ranked {
		headline, found := c.headlineOf(arm.Name)
		open := arm.WavesToSettle > 0 || c.Experiment.Plan.SkipHeldOut && headline.Verdict == analysis.Better
		if !found || !open || headline.ChangePct == nil {
			continue
		}
		offer := &SettleOffer{Control: headline.Control, Arm: arm.Name, Confirms: headline.Verdict == analysis.Better}
		offer.Pct, offer.Waves = arm.SettlePct, arm.WavesToSettle
		if typedPct != "" || offer.Waves == 0 {
			seen := fmt.Sprintf("%.1f", max(math.Abs(*headline.ChangePct), 1))
			offer.Pct, offer.Problem = parseSettlePct(cmp.Or(typedPct, seen))
			offer.Waves = analysis.WavesToSettle(headline, max(offer.Pct, 0.1))
		}
		if offer.Problem == "" && (offer.Waves < 1 || offer.Waves > mostSettleWaves) {
			offer.Problem = fmt.Sprintf("With this much noise that would take over %d waves. "+
				"Ask for a larger difference, or quieten the machine.", mostSettleWaves)
		}
		offer.Duration = 2 * float64(offer.Waves) * c.launchSeconds()
		return offer
	}
	return nil
}

func parseSettlePct(text string) (pct float64, problem string) {
	pct, err := strconv.ParseFloat(strings.NewReplacer(",", ".", "%", "", " ", "").Replace(text), 64)
	if err != nil || !(pct >= 0.1 && pct <= 1000) {
		return 0, "Give the difference in percent, from 0.1 to 1000."
	}
	return pct, ""
}

// launchSeconds expects a new launch to take as long as this experiment's did, with the held-out work added.
func (c Compared) launchSeconds() float64 {
	seconds := lo.MeanBy(c.Runs, func(run analysis.Summary) float64 { return run.ElapsedS })
	if plan := c.Experiment.Plan; plan.SkipHeldOut {
		development := lo.CountBy(plan.Suite.Prompts, func(p record.Prompt) bool { return !p.HeldOut })
		seconds *= float64(len(plan.Suite.Prompts)) / float64(max(development, 1))
	}
	return seconds
}

// Settle starts a fresh experiment of two arms of an old one. Adding waves to
// the old one until it looks good would make false wins.
func (s *Service) Settle(id, control, candidate string, waves int) (experimentID string, err error) {
	old, err := s.store.Experiment(id)
	switch {
	case err != nil:
		return "", err
	case old.Origin != nil:
		return "", errForeign(old)
	}
	plan := old.Plan
	plan.Arms, plan.SkipHeldOut, plan.Tuning = nil, false, nil
	plan.Waves, plan.AutoWaves = waves, false
	for _, name := range []string{control, candidate} {
		arm, found := lo.Find(old.Plan.Arms, func(arm record.Arm) bool { return arm.Name == name })
		if !found || control == candidate {
			problem := fmt.Sprintf("%q and %q are not two arms of %s", control, candidate, id)
			return "", &fault.Input{Problem: problem, Fix: "reload the page"}
		}
		arm.Swept = nil
		plan.Arms = append(plan.Arms, arm)
	}
	if asked := plan.Fidelity; asked != nil && asked.Model == "" && asked.Reference != control && asked.Reference != candidate {
		plan.Fidelity = &record.Fidelity{Reference: control, Tokens: asked.Tokens} // its reference is not among the two
	}
	if waves < 1 || waves > mostSettleWaves {
		fix := fmt.Sprintf("give a whole number from 1 to %d", mostSettleWaves)
		return "", &fault.Input{Problem: "that is not a number of waves", Fix: fix}
	}
	if plan.Recipe, err = recipe.Source(plan); err != nil {
		return "", err
	}
	return s.Submit(plan)
}
