package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
)

// Action is what to do with a candidate.
type Action string

// The actions. A candidate gets the first that holds.
const (
	Drop Action = "drop" // it fails a gate that the control passes, or is worse where it matters
	Open Action = "open" // something is not known yet
	Keep Action = "keep" // it is better on a deciding figure, and nothing vetoes that
	Same Action = "same"
)

// The reasons' codes are stable; docs/method.md lists them.
const (
	ReasonFailures      = "failures"
	ReasonGateFailed    = "gate-failed"
	ReasonWorse         = "worse"
	ReasonHeldOutLoss   = "held-out-loss"
	ReasonSlowerRequest = "slower-request"

	ReasonNoVerdict     = "no-verdict"
	ReasonControlFailed = "control-failed"
	ReasonDisturbed     = "disturbed"
	ReasonTextUnchecked = "text-unchecked"
	ReasonLossy         = "lossy"
	ReasonRemembered    = "remembered"
	ReasonInconclusive  = "inconclusive"

	ReasonBetter     = "better"
	ReasonEquivalent = "equivalent"

	ReasonOtherLoss     = "other-loss"
	ReasonGateUnchecked = "gate-unchecked"
	ReasonNote          = "note"
)

// Decision is the one answer about a candidate. Whatever acts, ranks or colours reads it.
type Decision struct {
	Experiment string `json:"experiment,omitempty"`
	Control    string `json:"control"`
	Candidate  string `json:"candidate"`
	Action     Action `json:"decision"`
	// Sentence says it in a line or two.
	Sentence string `json:"sentence"`
	// Reasons has those that made the decision first.
	Reasons []Reason `json:"reasons"`
	// Judged says that a deciding figure had an interval against a sound control. If not, no loss could have shown.
	Judged bool `json:"judged"`
	// GainPct is the change that the decision rests on, else the headline's, signed so that more is better.
	GainPct *float64 `json:"gain_pct"`
}

// Reason is one thing that a decision weighed.
type Reason struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// factor is a reason, with what it does to the decision and to its sentence.
type factor struct {
	Reason
	// asks is the action that it calls for; empty if it only informs.
	asks Action
	// clause is the text as a part of a sentence. The headline leaves out a reason that has none.
	clause string
	basis  *Comparison
}

// Has says whether the decision has a reason with this code.
func (d Decision) Has(code string) bool {
	return slices.ContainsFunc(d.Reasons, func(r Reason) bool { return r.Code == code })
}

// decide weighs all findings of a contest.
func (c contest) decide() Decision {
	decision, _ := c.decideOn()
	return decision
}

// decideOn also returns the comparison that the decision rests on: the headline, where it rests on none.
func (c contest) decideOn() (Decision, Comparison) {
	better := c.where(Decides, Better)
	slices.SortStableFunc(better, func(a, b Comparison) int { return analysis.CompareLevels(b.At, a.At) }) // the highest speaks
	gains, losses := c.reasonsFor(ReasonBetter, Keep, better), c.lossReasons()
	reasons := slices.Concat(gateReasons(c.control, c.candidate),
		c.control.unlessFlattered(losses), c.textReasons(), c.candidate.unlessFlattered(gains))
	if len(gains) == 0 {
		reasons = append(reasons, c.tieReasons()...)
	}
	reasons = append(reasons, c.notes(len(losses) > 0)...)
	d := newDecision(c.rules, c.control, c.candidate, reasons)
	d.Judged = c.hasYardstick() && slices.ContainsFunc(c.comparisons, func(one Comparison) bool {
		return one.Role == Decides && one.CILowPct != nil
	}) && (!c.sound || !c.barred())
	basis := lo.FromPtrOr(reasons[0].basis, c.headlineComparison())
	if c.sound {
		d.GainPct = basis.GainPct()
	}
	return d, basis
}

// undecided is the decision on a candidate whose figures get no verdict. A failed gate drops it all the same.
func undecided(r rules, control, candidate side, withheld string) Decision {
	reason := factor{Reason: Reason{ReasonNoVerdict, withheld}, asks: Open}
	return newDecision(r, control, candidate, append([]factor{reason}, gateReasons(control, candidate)...))
}

// newDecision sorts the reasons, and takes the action of the first.
func newDecision(r rules, control, candidate side, reasons []factor) Decision {
	order := []Action{Drop, Open, Keep, Same, ""}
	slices.SortStableFunc(reasons, func(a, b factor) int {
		return cmp.Compare(slices.Index(order, a.asks), slices.Index(order, b.asks))
	})
	d := Decision{
		Experiment: r.experiment, Control: control.name, Candidate: candidate.name,
		Action: reasons[0].asks, Reasons: lo.Map(reasons, func(f factor, _ int) Reason { return f.Reason }),
	}
	d.Sentence = d.sentence(reasons)
	return d
}

// gateReasons drops a candidate for a gate that the control passes. A gate that both fail is not the candidate's doing.
func gateReasons(control, candidate side) []factor {
	var reasons []factor
	ours := control.gates()
	for _, g := range candidate.gatesThat(analysis.GateFailed) {
		if g.Name == analysis.GateExclusive { // another client is no fault of the arm
			reasons = append(reasons, newReason(ReasonDisturbed, Open, "another client used its engine", g.Reason))
		} else if control.sound() || analysis.FindGate(ours, g.Name).Result == analysis.GatePassed {
			code := lo.Ternary(g.Name == analysis.GateComplete, ReasonFailures, ReasonGateFailed)
			reasons = append(reasons, newReason(code, Drop, "it "+candidate.failed(g), g.Reason))
		}
	}
	for _, g := range control.gatesThat(analysis.GateFailed) {
		clause := control.name + " " + control.failed(g)
		if analysis.FindGate(candidate.gates(), g.Name).Result == analysis.GateFailed {
			clause = "both arms " + lo.Ternary(g.Name == analysis.GateComplete, "had failures", control.failed(g))
		}
		reasons = append(reasons, newReason(ReasonControlFailed, Open, clause, g.Reason))
	}
	return reasons
}

// where returns the comparisons that have a role and a verdict, the largest change first.
func (c contest) where(role Role, verdict Verdict) []Comparison {
	found := lo.Filter(c.comparisons, func(one Comparison, _ int) bool {
		return one.Role == role && one.Verdict == verdict && one.ChangePct != nil && one.DecidedAt == nil
	})
	size := func(one Comparison) float64 { return math.Abs(math.Log1p(*one.ChangePct / 100)) }
	slices.SortStableFunc(found, func(a, b Comparison) int { return cmp.Compare(size(b), size(a)) })
	return found
}

func (c contest) lossReasons() []factor {
	heldOut := c.where(Vetoes, Worse)
	if i := slices.IndexFunc(heldOut, func(one Comparison) bool { return one.Workload == nil }); i >= 0 {
		heldOut = heldOut[i : i+1] // the whole says what its workloads would
	}
	reasons := c.reasonsFor(ReasonWorse, Drop, c.where(Decides, Worse))
	onDevelopment := len(reasons) > 0
	for _, reason := range c.reasonsFor(ReasonHeldOutLoss, Drop, heldOut) {
		if onDevelopment {
			reason.clause = "" // that is no news
		}
		reasons = append(reasons, reason)
	}
	if len(reasons) > 0 {
		return reasons
	}
	losses := c.where("", Worse)
	for _, half := range losses {
		if whole, vetoes := c.slowsRequest(half, losses); vetoes {
			return []factor{slowerRequestReason(half, whole)}
		}
	}
	return nil
}

// slowsRequest finds among losses the whole request's, in the row where one of its halves lost.
func (c contest) slowsRequest(half Comparison, losses []Comparison) (whole Comparison, vetoes bool) {
	if !slices.Contains(c.lane.Undecided(), half.Metric) {
		return whole, false
	}
	return lo.Find(losses, func(one Comparison) bool {
		return one.Metric == analysis.Wall && one.Scope == half.Scope && lo.FromPtr(one.Workload) == lo.FromPtr(half.Workload)
	})
}

// unlessFlattered returns the reasons that favour a side, if its speed was earned. Else they leave the decision open.
func (s side) unlessFlattered(inFavour []factor) []factor {
	if len(inFavour) == 0 {
		return nil
	}
	for _, run := range s.counted {
		if flattered := analysis.OnlyLimit(run.Limits, analysis.LimitRemembered); len(flattered) > 0 {
			clause := s.name + " drafted from its own earlier answers"
			return []factor{newReason(ReasonRemembered, Open, clause, flattered[0].Text)}
		}
	}
	return inFavour
}

// textReasons keep a decision open while nothing shows that the candidate's answers are still right.
func (c contest) textReasons() []factor {
	var reasons []factor
	gates := c.candidate.gates()
	if parity := analysis.FindGate(gates, analysis.ParityGate); parity.Result == analysis.GateUnchecked {
		reasons = append(reasons, newReason(ReasonTextUnchecked, Open, "its text is unchecked", parity.Reason))
	}
	return append(reasons, c.lossyReasons()...)
}

// tieReasons are for a candidate that is better on no deciding figure.
func (c contest) tieReasons() []factor {
	unsettled := c.where(Decides, Inconclusive)
	switch {
	case len(unsettled) > 0:
		return c.reasonsFor(ReasonInconclusive, Open, unsettled)
	case len(c.where(Decides, Worse)) > 0:
		return nil
	case len(c.where(Decides, Equivalent)) > 0:
		clause := fmt.Sprintf("it is within %g%% of %s", c.marginPct, c.control.name)
		return []factor{newReason(ReasonEquivalent, Same, clause, "")}
	}
	text := fmt.Sprintf("No verdict: %s and %s have no %s to compare.",
		c.candidate.name, c.control.name, c.lane.Headline.Spec().Noun)
	return []factor{{Reason: Reason{ReasonNoVerdict, text}, asks: Open}}
}

// Decision returns the decision on a candidate; nil for the control.
func (o Outcome) Decision(candidate string) *Decision {
	if i := slices.IndexFunc(o.Decisions, func(d Decision) bool { return d.Candidate == candidate }); i >= 0 {
		return &o.Decisions[i]
	}
	return nil
}

// Ranked lists the decisions from the candidate most worth using to the least.
func (o Outcome) Ranked() []Decision {
	place := map[Action]int{Keep: 0, Open: 1, Same: 1, Drop: 2}
	gain := func(d Decision) float64 { return lo.FromPtrOr(d.GainPct, math.Inf(-1)) }
	ranked := slices.Clone(o.Decisions)
	slices.SortStableFunc(ranked, func(a, b Decision) int {
		return cmp.Or(cmp.Compare(place[a.Action], place[b.Action]), cmp.Compare(gain(b), gain(a)))
	})
	return ranked
}
