package findings

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
)

// fidelity is the side's row for all development text; it has no figures if the side was not scored.
func (s side) fidelity() analysis.Fidelity { return lo.FirstOrEmpty(analysis.FidelityOf(s.runs)) }

// unweighedLoss names what makes two sides answer differently, unless fidelity has put a figure on that.
func (c contest) unweighedLoss() []string {
	ours, theirs := c.control.fidelity(), c.candidate.fidelity()
	againstControl := c.paired && theirs.Reference == c.control.name
	againstCandidate := c.paired && ours.Reference == c.candidate.name
	switch {
	case theirs.KLDMean != nil && againstControl, ours.KLDMean != nil && againstCandidate,
		ours.KLDMean != nil && theirs.KLDMean != nil && ours.BasisSHA256 == theirs.BasisSHA256:
		return nil
	}
	return c.lossyCauses()
}

// lossyReasons keep a candidate that answers differently open until the fidelity gate has judged that.
func (c contest) lossyReasons() []factor {
	causes, gate := phrase.List(c.lossyCauses()), analysis.FindGate(c.candidate.gates(), analysis.FidelityGate)
	switch {
	case len(c.lossyCauses()) == 0:
		return nil
	case gate.Result == analysis.GateUnchecked:
		return []factor{newReason(ReasonLossy, Open, causes+", and it is not known to stay within max_kld", gate.Reason)}
	case gate.Result == "":
		return []factor{newReason(ReasonLossy, Open, causes+", and what that costs in quality has not been judged",
			"To have it judged, add --max-kld 0.02 to the command, or max_kld = 0.02 under [fidelity] in the recipe.")}
	}
	return nil
}

func (d Difference) ofModel() bool { return d.Field == "model file" || d.Field == "quantization" }

// WeighedBy says that an arm's fidelity gate is about this difference, which is then no surprise.
func (d Difference) WeighedBy(gates []analysis.Gate) bool {
	return d.ofModel() && analysis.FindGate(gates, analysis.FidelityGate).Result != ""
}

// lossyCauses names the candidate's settings that change what the model answers.
func (c contest) lossyCauses() []string {
	var causes []string
	if slices.ContainsFunc(c.differences, Difference.ofModel) {
		causes = append(causes, "the models differ")
	}
	cache := func(s side) string { return adapter.LossyCache(lo.FirstOrEmpty(s.identified()).Identity.Engine) }
	if ours := cache(c.candidate); ours != "" && ours != cache(c.control) && len(c.differences) > 0 {
		causes = append(causes, "its KV cache is quantized ("+ours+")")
	}
	return causes
}

// SpeedAlone says that a comparison is between arms that answer differently, with no figure for how much.
func SpeedAlone(comparisons []Comparison) bool {
	return slices.ContainsFunc(comparisons, func(c Comparison) bool { return analysis.HasLimit(c.Limits, analysis.LimitNoFidelity) })
}
