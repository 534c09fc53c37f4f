package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
)

// sentence tells of the best candidate in full, and of many others by their number.
func (o Outcome) sentence() string {
	ranked := o.Ranked()
	if len(ranked) <= 2 {
		return strings.Join(lo.Uniq(lo.Map(ranked, func(d Decision, _ int) string { return d.Sentence })), " ")
	}
	counts := lo.CountValuesBy(ranked[1:], func(d Decision) Action { return d.Action })
	var others []string
	for _, kind := range []struct {
		action Action
		words  string
	}{{Keep, "also faster"}, {Same, "the same"}, {Open, "not settled"}, {Drop, "to drop"}} {
		if n := counts[kind.action]; n > 0 {
			others = append(others, fmt.Sprintf("%d %s", n, kind.words))
		}
	}
	return fmt.Sprintf("%s Of the other %d: %s.", ranked[0].Sentence, len(ranked)-1, phrase.List(others))
}

// sentence gives the action with what made it, and then what else one must know.
func (d Decision) sentence(factors []factor) string {
	first, made := factors[0], phrase.List(clauses(factors, d.Action))
	also := clauses(factors, "")
	over := phrase.When(d.Control != defaultArmName, " over "+d.Control)
	var text string
	switch gains := clauses(factors, Keep); {
	case first.Code == ReasonNoVerdict:
		return first.Text
	case d.Action == Drop && len(gains) > 0:
		text = fmt.Sprintf("Drop %s: %s, though %s.", d.Candidate, made, gains[0])
	case d.Action == Drop:
		text = fmt.Sprintf("Drop %s: %s.", d.Candidate, made)
	case d.Action == Keep:
		text = fmt.Sprintf("Keep %s%s: %s.", d.Candidate, over, made)
	case d.Action == Same:
		text = fmt.Sprintf("No difference with %s: %s.", d.Candidate, made)
	case slices.Contains([]string{ReasonControlFailed, ReasonDisturbed, ReasonRemembered}, first.Code):
		text = fmt.Sprintf("No verdict on %s: %s.", d.Candidate, first.clause)
	case len(gains) > 0:
		text = fmt.Sprintf("Not settled for %s: %s, but %s.", d.Candidate, phrase.List(gains), made)
	default:
		speed, doubts := lo.FilterReject(factors, func(f factor, _ int) bool { return f.basis != nil && f.asks == Open })
		text, also = unsettled(d.Candidate, speed, clauses(factors, Same)), append(clauses(doubts, Open), also...)
	}
	if len(also) > 0 {
		text += " Note that " + phrase.List(also) + "."
	}
	return text
}

func clauses(factors []factor, asks Action) []string {
	return lo.FilterMap(factors, func(f factor, _ int) (string, bool) { return f.clause, f.asks == asks && f.clause != "" })
}

// unsettled words a candidate that is neither faster nor slower, as far as its launches show.
func unsettled(candidate string, speed []factor, ties []string) string {
	found := phrase.List(append(clauses(speed, Open), ties...))
	switch {
	case found == "":
		return "No verdict on " + candidate + "."
	case len(speed) > 0 && speed[0].basis.CILowPct == nil:
		return fmt.Sprintf("No verdict on %s from one launch, in which %s.", candidate, found)
	}
	return fmt.Sprintf("No clear difference with %s: %s.", candidate, found)
}
