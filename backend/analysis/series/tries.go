package series

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// The reasons that a try adds to its decision's own.
const (
	ReasonSameFiles    = "same-files"
	ReasonConfirmed    = "confirmed"
	ReasonNotConfirmed = "not-confirmed"
)

// Tried is a try with what its experiments found.
type Tried struct {
	record.Try
	// Outcomes are those of its experiments, and Runs those of the last.
	Outcomes []findings.Outcome
	Runs     []analysis.Summary
	// Recalled says that nothing was launched for it now.
	Recalled bool
	// Earlier is the latest try of the same build against another, or on other work.
	Earlier *Tried
	// FormerAs is the name that the beaten build has had since this one was accepted.
	FormerAs string
}

// Last is the outcome that decides.
func (t Tried) Last() findings.Outcome { return lo.LastOrEmpty(t.Outcomes) }

// Confirming says that the first experiment found a gain, which takes a second to be kept.
func (t Tried) Confirming() bool {
	return len(t.Outcomes) > 0 && lo.FirstOrEmpty(t.Outcomes[0].Decisions).Action == findings.Keep
}

// Complete says that no experiment is missing or was cut short.
func (t Tried) Complete() bool {
	return len(t.Outcomes) == lo.Ternary(t.Confirming(), 2, 1) && t.Last().State == record.Finished
}

// Decision is that of the last experiment. So the gain that is quoted is the confirmation's, which no luck has picked.
func (t Tried) Decision() findings.Decision {
	d := lo.FirstOrEmpty(t.Last().Decisions)
	add := func(code, text string) {
		d.Reasons = append(slices.Clone(d.Reasons), findings.Reason{Code: code, Text: text})
	}
	switch {
	case len(t.Outcomes) == 0 && t.Build.ID == t.Against.ID:
		d.Action, d.Sentence = findings.Same, "Nothing has changed: the build has the very files of "+t.Against.Name+"."
		add(ReasonSameFiles, "Nothing was launched. Was it rebuilt?")
	case len(t.Last().Decisions) == 0:
		d.Action, d.Sentence = findings.Open, "No verdict: nothing was measured."
		add(findings.ReasonNoVerdict, d.Sentence)
	case !t.Confirming():
	case len(t.Outcomes) == 1:
		d.Action, d.Sentence = findings.Open, "Not settled for "+d.Candidate+": its gain has yet to be confirmed."
		add(ReasonNotConfirmed, "A gain is kept only when fresh launches show it again.")
	case d.Action == findings.Keep:
		add(ReasonConfirmed, "These are fresh launches, which confirm a first gain.")
	default:
		add(ReasonNotConfirmed, "The first launches showed a gain, which these fresh ones do not confirm.")
	}
	return d
}

// Chain is the accepted tries by which one name went from build to build, the oldest first.
type Chain struct {
	Name  string
	Links []Tried
	// First is the present name of the build that it began with; empty if that has been removed.
	First string
}

// Chains follows each name back from its latest accepted try, as long as each began where the one before ended.
// The tries must be the latest first. The links have no outcomes yet.
func Chains(tries []record.Try) []Chain {
	accepted := lo.Filter(tries, func(try record.Try, _ int) bool { return try.Accepted })
	byName := lo.PartitionBy(accepted, func(try record.Try) string { return try.Against.Name })
	return lo.Map(byName, func(tries []record.Try, _ int) Chain {
		chain := Chain{Name: tries[0].Against.Name}
		for _, try := range tries {
			if len(chain.Links) == 0 || try.Build.ID == chain.Links[0].Against.ID {
				chain.Links = slices.Insert(chain.Links, 0, Tried{Try: try})
			}
		}
		return chain
	})
}
