package findings

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// textRules say what the verdict on an arm's text does in an outcome.
type textRules struct {
	// stored says that the runs were picked from history, so that only their stored text can be compared.
	stored bool
	// policy is nil for a plan that asked for no check, as those of earlier releases did not.
	policy *record.ParityPolicy
	gates  record.GatePolicy
}

func textRulesOf(plan record.Plan) textRules {
	return textRules{policy: plan.Parity, gates: plan.Gates}
}

// judge gives each side its parity, and its gate unless nobody asked for one. The first side is the control.
func (t textRules) judge(sides []side) []side {
	sides = slices.Clone(sides)
	for i := range sides {
		s := &sides[i]
		if s.parity = t.parityOf(sides[0], *s, i == 0); s.parity == nil {
			continue
		}
		switch gate := s.parity.Gate(t.gates); {
		case t.policy != nil && t.policy.Tokens == 0 && gate.Result == analysis.GateUnchecked:
			s.textGate = []analysis.Gate{{Name: analysis.ParityGate, Result: analysis.GateWaived, Reason: "The check is off."}}
		case t.policy != nil || t.stored:
			s.textGate = []analysis.Gate{gate}
		}
	}
	return sides
}

// parityOf is what a reference found, or else what the stored text shows.
func (t textRules) parityOf(control, s side, isControl bool) *analysis.Parity {
	for _, run := range s.runs {
		if run.Parity != nil && (!t.stored || run.Parity.Verdict == analysis.TextDifferent) {
			return run.Parity
		}
	}
	if isControl || len(s.runs) == 0 {
		return nil
	}
	check := compareStored(control, s)
	if check.Answers == 0 {
		return nil
	}
	sampled := s.sampled() || control.sampled()
	check.Obstacle = lo.Ternary(sampled, "it was sampled, and so differs by chance", t.whyUnchecked())
	if sampled || !t.stored {
		check.Crossed = nil // an experiment's own check finds these
	}
	parity := analysis.JudgeText(s.name, check)
	if !t.stored {
		parity.Experiment = s.runs[0].Experiment
	}
	return &parity
}

func (t textRules) whyUnchecked() string {
	switch {
	case t.stored:
		return "it differs from the other side's, and nothing is launched for runs picked from history"
	case t.policy == nil:
		return "it differs from the control's, and this experiment was run without the check"
	case t.policy.Tokens == 0:
		return "it differs from the control's, and the recipe turns the check off"
	}
	return "it differs from the control's, and the check follows the last wave"
}

// compareStored goes by the hashes of the answers to the prompts that both sides have.
func compareStored(control, candidate side) record.TextCheck {
	const tellingTokens = 16 // two requests may well share a shorter answer
	check := record.TextCheck{Reference: control.name}
	ours := lo.GroupBy(slices.Concat(control.outputs()...), analysis.KeyOf)
	owners := lo.KeyBy(slices.Concat(control.outputs()...), outputHash)
	for _, answers := range candidate.outputs() {
		known := lo.KeyBy(ours[analysis.KeyOf(answers[0])], outputHash)
		if len(known) == 0 {
			continue
		}
		for _, answer := range lo.UniqBy(answers, outputHash) {
			check.Answers++
			if lo.HasKey(known, answer.OutputSHA256) {
				check.Same++
				continue
			}
			check.Unequal++
			owner, owned := owners[answer.OutputSHA256]
			telling := !answer.Level.Sized() && lo.FromPtr(answer.OutputTokens) >= tellingTokens
			if owned && telling && !analysis.AskAlike(owner.ID, answer.ID) {
				check.Crossed = append(check.Crossed, record.Crossing{Request: answer.ID, Owner: owner.ID})
			}
		}
	}
	return check
}

func outputHash(r analysis.RequestResult) string { return r.OutputSHA256 }

// Parity lists the verdicts on the arms' text.
func (o Outcome) Parity() []analysis.Parity {
	return lo.FilterMap(o.Arms, func(arm ArmOutcome, _ int) (analysis.Parity, bool) {
		return lo.FromPtr(arm.Parity), arm.Parity != nil
	})
}

// textWords say in the headline that a candidate's text passed, or that an unchecked one blocks nothing.
func (s side) textWords() string {
	// Such a check does not say that its text is the control's.
	own := lo.FromPtr(s.parity).Reference == s.name
	switch lo.FromPtr(s.parity).Verdict {
	case analysis.TextIdentical:
		return lo.Ternary(own, " Its text is what it writes when asked alone.", " Its text is identical.")
	case analysis.TextRounding:
		return lo.Ternary(own, " Its text is what it writes when asked alone, but for rounding.",
			" Its text differs only by rounding.")
	case analysis.TextUnchecked:
		if len(s.textGate) == 0 || s.textGate[0].Result == analysis.GateWaived {
			return " Its text is unchecked."
		}
	case analysis.TextDifferent:
		if s.sound() {
			return " Its text is wrong, which the recipe waives."
		}
	}
	return ""
}

// aloneTextWords is textWords for an arm without a decision, which would else speak of unchecked text.
func (s side) aloneTextWords() string {
	if lo.FromPtr(s.parity).Verdict == analysis.TextUnchecked {
		return " Its text is unchecked."
	}
	return s.textWords()
}
