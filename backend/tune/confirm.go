package tune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// confirm measures the winner afresh. Once begun, a stage here runs to its
// end whatever the budget says: half an experiment has no verdict.
func (t *tuner) confirm(ctx context.Context, winner record.Arm) error {
	plan := t.development(t.waves, winner)
	plan.SkipHeldOut, plan.Fidelity = false, fidelityAmong(t.Plan.Fidelity, plan.Arms)
	plan.Parity = cmp.Or(t.Plan.Parity, recipe.UsualParity())
	if t.Space != nil { // no recipe of the user's says how
		plan.Turns = record.ByPrompt
	}
	if t.Plan.AutoWaves || t.Space != nil {
		// Quick gives the held-out work a fixed number of waves, so an early stop does not widen its interval.
		plan.AutoWaves, plan.Quick = true, true
	}
	ended, err := t.measure(ctx, Stage{Kind: Confirm, Name: "confirmation"}, plan, 0)
	if err != nil {
		return err
	}
	outcome := ended.outcome
	report := &t.report
	report.Gain = outcome.Find(winner.Name, outcome.Headline, analysis.Development)
	if outcome.Stopped != "" {
		t.lastStage().Waves = len(ended.runs) / (len(plan.Arms) * max(len(plan.Slots), 1))
	}
	report.HeldOut = outcome.Find(winner.Name, outcome.Headline, analysis.HeldOut)
	if err := t.noteHeldOut(plan, ended); err != nil {
		return err
	}
	report.Limits = append(report.Limits, lo.FromPtr(report.Gain).Limits...)

	report.Decision = outcome.Decision(winner.Name)
	if lo.FromPtr(report.Decision).Action != findings.Keep {
		report.Sentence = "No confirmed gain on fresh launches. " + outcome.Sentence
		return nil
	}
	if refusal := t.guardOtherHalf(winner, outcome); refusal != "" {
		report.Sentence = "No confirmed gain. " + refusal
		return nil
	}
	for _, guard := range t.Plan.Guards {
		if refusal, err := t.guard(ctx, winner, guard); err != nil || refusal != "" {
			report.Sentence = "No confirmed gain. " + firstLine(refusal)
			return err
		}
	}
	if t.Space == nil && len(t.Plan.Guards) == 0 {
		t.limit("unguarded", "The recipe has no [[guards]], so no lane but %s was measured.", plan.Workload.Lane)
	}
	report.Confirmed, report.Sentence = true, "Confirmed on fresh launches. "+outcome.Sentence
	return t.recommend(ctx, winner)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimRight(line, ".: ") + "."
}

func (t *tuner) noteHeldOut(plan record.Plan, ended result) error {
	hashes := lo.FilterMap(prompts(plan), func(p record.Prompt, _ int) (string, bool) { return recipe.ConsultedKey(plan, p), p.HeldOut })
	if len(hashes) == 0 {
		t.limit("no-held-out", "The suite holds no work out, so nothing shows that a gain carries over to other prompts.")
		return nil
	}
	uses := map[string]int{}
	for _, model := range lo.UniqMap(ended.runs, func(run analysis.Summary, _ int) string {
		return cmp.Or(run.Identity.Model.SHA256, run.Identity.Model.Name)
	}) {
		counts, err := t.Store.HeldOutUses(model, hashes)
		if err != nil {
			return err
		}
		for hash, count := range counts {
			uses[hash] = max(uses[hash], count)
		}
	}
	t.report.HeldOutUses = lo.Max(lo.Values(uses))
	t.report.Limits = append(t.report.Limits, analysis.Freshness(uses)...)
	return nil
}

// guardWaves is what a guard runs where the recipe fixes no number.
const guardWaves = 6

// guard measures the winner in another lane, and says why that rejects it; "" if it does not.
func (t *tuner) guard(ctx context.Context, winner record.Arm, guard record.Guard) (refusal string, err error) {
	waves := t.waves
	if t.Plan.AutoWaves { // a guard weighs the measured loss, which no look settles
		waves = min(waves, guardWaves)
	}
	plan := guarded(t.development(waves, winner), guard)
	plan.Parity = cmp.Or(t.Plan.Parity, recipe.UsualParity()) // a fault may show under this load alone
	ended, err := t.measure(ctx, Stage{Kind: Guard, Name: "guard " + guard.Name}, plan, 0)
	if err != nil {
		return "", err
	}
	comparison := ended.outcome.Find(winner.Name, guardMetric(guard), analysis.Development)
	return t.applyGuard(guard, comparison, ended.failure(winner.Name)), nil
}

// guardOtherHalf keeps a model's winner from buying its speed with the half of a request that it was not tuned for.
func (t *tuner) guardOtherHalf(winner record.Arm, confirmation findings.Outcome) (refusal string) {
	if t.Space == nil { // a recipe has its own guards
		return ""
	}
	for _, metric := range analysis.LaneOf(confirmation.Lane).Undecided() {
		comparison := confirmation.Find(winner.Name, metric, analysis.Development)
		if lo.FromPtr(comparison).ControlValue != nil {
			guard := record.Guard{Name: "of the " + metric.Spec().Noun, Metric: string(metric), MaxLossPct: HalfLossPct}
			refusal = cmp.Or(refusal, t.applyGuard(guard, comparison, ""))
		}
	}
	return refusal
}

// applyGuard notes a guard's result, and says why that rejects the winner; "" if it does not.
func (t *tuner) applyGuard(guard record.Guard, comparison *findings.Comparison, failure string) (refusal string) {
	verdict, settled := weigh(guard, comparison)
	if failure != "" {
		verdict.Passed, verdict.Reason = false, firstLine(failure)
	}
	t.report.Guards = append(t.report.Guards, verdict)
	if !verdict.Passed {
		return fmt.Sprintf("The guard %s rejects the winner: %s", guard.Name, verdict.Reason)
	}
	if !settled {
		t.limit("guard-unsettled", "The guard %s passed, but its interval does not rule out a loss of over %g%%.", guard.Name, guard.MaxLossPct)
	}
	return ""
}

// weigh goes by the measured loss. Waiting for proof of a loss would let most
// small ones through, and waiting for proof of none would reject most winners.
func weigh(guard record.Guard, c *findings.Comparison) (verdict GuardResult, settled bool) {
	verdict = GuardResult{Name: guard.Name, MaxLossPct: guard.MaxLossPct, Comparison: c}
	if c == nil || c.CILowPct == nil || c.CIHighPct == nil {
		verdict.Reason = fmt.Sprintf("%s could not be compared.", guardMetric(guard))
		return verdict, false
	}
	verdict.Passed = *c.GainPct() >= -guard.MaxLossPct
	verdict.Reason = fmt.Sprintf("%s changed by %s (%s to %s), where a loss of %g%% is allowed.",
		c.Metric, format.Change(c.ChangePct), format.Change(c.CILowPct), format.Change(c.CIHighPct), guard.MaxLossPct)
	return verdict, *c.LeastGainPct() >= -guard.MaxLossPct
}
