package history

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/tune"
)

// MostSettleWaves is the largest experiment that one click starts.
const MostSettleWaves = 500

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

func (c Compared) headlineOf(arm string) (findings.Comparison, bool) {
	return lo.Find(c.Outcome.Comparisons, func(row findings.Comparison) bool { return row.Headline && row.Candidate == arm })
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
		arm.WavesToSettle, arm.SettlePct = findings.WavesToSettle(headline, pct), pct
	}
	return !found || arm.WavesToSettle > 0
}

// Offer sizes a fresh experiment for the first of the ranked candidates whose verdict is inconclusive,
// or that led a sweep which left the held-out work unrun. typedPct is the user's own difference, if any.
func (c Compared) Offer(typedPct string) *SettleOffer {
	if c.Experiment == nil || c.Experiment.Origin != nil {
		return nil
	}
	if tuning := c.Experiment.Plan.Tuning; tuning != nil && tuning.Stage != tune.Confirm {
		return nil // the tuner confirms its own winner
	}
	for _, decision := range c.Outcome.Ranked() {
		arm, _ := lo.Find(c.Outcome.Arms, func(arm findings.ArmOutcome) bool { return arm.Name == decision.Candidate })
		headline, found := c.headlineOf(arm.Name)
		leads := c.Experiment.Plan.SkipHeldOut && decision.Action == findings.Keep
		if !found || arm.WavesToSettle == 0 && !leads || headline.ChangePct == nil {
			continue
		}
		offer := &SettleOffer{Control: headline.Control, Arm: arm.Name, Confirms: leads}
		offer.Pct, offer.Waves = arm.SettlePct, arm.WavesToSettle
		if typedPct != "" || offer.Waves == 0 {
			seen := fmt.Sprintf("%.1f", max(math.Abs(*headline.ChangePct), 1))
			offer.Pct, offer.Problem = parseSettlePct(cmp.Or(typedPct, seen))
			offer.Waves = findings.WavesToSettle(headline, max(offer.Pct, 0.1))
		}
		if offer.Problem == "" && (offer.Waves < 1 || offer.Waves > MostSettleWaves) {
			offer.Problem = fmt.Sprintf("With this much noise that would take over %d waves. "+
				"Ask for a larger difference, or quieten the machine.", MostSettleWaves)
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
