package frontend

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/fault"
)

// mostSettleWaves is the largest experiment that one click starts.
const mostSettleWaves = 500

// settleOffer sizes a fresh experiment for the leading candidate, when its
// verdict is inconclusive or it led a sweep that left the held-out work unrun.
func settleOffer(c view.Comparison, query url.Values) *view.SettleOffer {
	if c.Experiment == nil || c.Experiment.Origin != nil || !c.Board.Judged {
		return nil
	}
	if tuning := c.Experiment.Plan.Tuning; tuning != nil && tuning.Stage != tune.Confirm {
		return nil // the tuner confirms its own winner
	}
	unconfirmed := c.Experiment.Plan.SkipHeldOut
	for _, arm := range c.Board.Arms[1:] {
		headline, found := lo.Find(c.Outcome.Comparisons, func(h analysis.Comparison) bool { return h.Headline && h.Candidate == arm.Name })
		open := arm.WavesToSettle > 0 || unconfirmed && headline.Verdict == analysis.Better
		if !found || !open || headline.ChangePct == nil {
			continue
		}
		offer := &view.SettleOffer{Control: headline.Control, Arm: arm.Name, Confirms: headline.Verdict == analysis.Better}
		offer.Pct, offer.Waves = arm.SettlePct, arm.WavesToSettle
		if asked := query.Get("settle"); asked != "" || offer.Waves == 0 {
			offer.Pct, offer.Problem = parseSettlePct(cmp.Or(asked, fmt.Sprintf("%.1f", max(*headline.ChangePct, -*headline.ChangePct, 1))))
			offer.Waves = analysis.WavesToSettle(headline, max(offer.Pct, 0.1))
		}
		if offer.Problem == "" && (offer.Waves < 1 || offer.Waves > mostSettleWaves) {
			offer.Problem = fmt.Sprintf("With this much noise that would take over %d waves. Ask for a larger difference, or quieten the machine.", mostSettleWaves)
		}
		offer.Duration = settleDuration(c, offer.Waves)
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

// settleDuration expects each new launch to take as long as this experiment's did, in seconds.
func settleDuration(c view.Comparison, waves int) float64 {
	const arms = 2
	launch := lo.MeanBy(c.Runs, func(run analysis.Summary) float64 { return run.ElapsedS })
	if plan := c.Experiment.Plan; plan.SkipHeldOut {
		launch *= float64(len(plan.Suite.Prompts)) / float64(max(lo.CountBy(plan.Suite.Prompts, func(p record.Prompt) bool { return !p.HeldOut }), 1))
	}
	return launch * arms * float64(waves)
}

// settle starts a fresh experiment of two arms. Adding waves to the old one
// until it looks good would make false wins.
func (s *Server) settle(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	experiment, err := s.store.Experiment(r.PathValue("id"))
	if err != nil {
		return err
	}
	if experiment.Origin != nil {
		return &fault.Input{Problem: "this experiment came from " + experiment.Origin.File + ", and its recipe launches programs", Fix: "use Reproduce, which shows the commands first"}
	}
	plan, err := settlePlan(experiment, r.PostFormValue("control"), r.PostFormValue("arm"), r.PostFormValue("waves"))
	if err != nil {
		return err
	}
	id, err := s.lab.Submit(plan)
	if err != nil {
		return err
	}
	return redirect(w, r, "/live?experiment="+id)
}

func settlePlan(experiment record.Experiment, control, candidate, waves string) (record.Plan, error) {
	plan := experiment.Plan
	plan.Arms, plan.SkipHeldOut, plan.Tuning = nil, false, nil
	for _, name := range []string{control, candidate} {
		arm, found := lo.Find(experiment.Plan.Arms, func(arm record.Arm) bool { return arm.Name == name })
		if !found || control == candidate {
			return plan, &fault.Input{Problem: fmt.Sprintf("%q and %q are not two arms of %s", control, candidate, experiment.ID), Fix: "reload the page"}
		}
		arm.Swept = nil
		plan.Arms = append(plan.Arms, arm)
	}
	var err error
	if plan.Waves, err = strconv.Atoi(waves); err != nil || plan.Waves < 1 || plan.Waves > mostSettleWaves {
		return plan, &fault.Input{Problem: fmt.Sprintf("%q is not a number of waves", waves), Fix: fmt.Sprintf("give a whole number from 1 to %d", mostSettleWaves)}
	}
	plan.Recipe, err = recipe.Source(plan)
	return plan, err
}
