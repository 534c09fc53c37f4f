package analysis

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
)

// FidelityGate holds an arm's divergence from the reference to the plan's max_kld.
const FidelityGate = "fidelity"

// fidelityGates has the gate for the run that holds its arm's scoring, if the plan sets a limit.
// Each scope must stay within the limit at each depth, with the upper end of its interval.
// A model that predicts NaN fails under any limit or none.
func fidelityGates(run record.Run) []Gate {
	if lo.FromPtr(run.Scoring).Broken {
		return []Gate{NewGate(FidelityGate, GateFailed, "It predicts NaN, so the model file or a kernel is broken.")}
	}
	if run.Scoring == nil || run.Scoring.MaxKLD == 0 {
		return nil
	}
	limit := run.Scoring.MaxKLD
	wholes := lo.Filter(fidelityOf(run), func(f Fidelity, _ int) bool { return f.Workload == nil })
	scored, unscored := lo.FilterReject(wholes, func(f Fidelity, _ int) bool { return f.KLDMean != nil })
	worst := lo.MaxBy(scored, func(a, b Fidelity) bool { return *a.KLDMean > *b.KLDMean })
	unsure, isUnsure := lo.Find(scored, func(f Fidelity) bool { return f.KLDMeanHigh == nil || *f.KLDMeanHigh > limit })
	byDepth := slices.ContainsFunc(scored, func(f Fidelity) bool { return f.Depth > 0 })
	var gate Gate
	switch {
	case lo.FromPtr(worst.KLDMean) > limit:
		gate = NewGate(FidelityGate, GateFailed, "%s, above the limit of %g.", worst.divergence(byDepth), limit)
	case len(unscored) > 0:
		gate = NewGate(FidelityGate, GateUnchecked, "%s", unscored[0].Limits[0].Text)
	case isUnsure:
		gate = NewGate(FidelityGate, GateUnchecked, "%s, and %d positions are too few to show that it is under %g. "+
			"Score more, with --quality-tokens or with tokens under [fidelity].", unsure.divergence(byDepth), unsure.Tokens, limit)
	default:
		gate = NewGate(FidelityGate, GatePassed, "%s, within the limit of %g.", worst.divergence(byDepth), limit)
	}
	return []Gate{gate}
}

func (f Fidelity) divergence(byDepth bool) string {
	return fmt.Sprintf("Its mean KL divergence from %s is %.3g%s%s", f.Reference, *f.KLDMean,
		phrase.When(byDepth, fmt.Sprintf(" at depth %d", f.Depth)), phrase.When(f.Scope == HeldOut, " on held-out text"))
}
