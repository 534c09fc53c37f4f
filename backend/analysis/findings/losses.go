package findings

import (
	"github.com/samber/lo"

	"assay/backend/analysis"
)

// Loss returns the comparison for which a candidate is dropped as slower: a deciding one if there is any,
// and of those the largest. It is nil if it is not.
func (o Outcome) Loss(candidate string) *Comparison {
	c := contest{
		comparisons: lo.Filter(o.Comparisons, func(one Comparison, _ int) bool { return one.Candidate == candidate }),
	}
	losses := append(c.where(Decides, Worse), c.where(Vetoes, Worse)...)
	if lo.FromPtr(o.Decision(candidate)).Has(ReasonSlowerRequest) {
		losses = append(losses, lo.Filter(c.where("", Worse), func(one Comparison, _ int) bool {
			return one.Metric == analysis.Wall
		})...)
	}
	if len(losses) == 0 {
		return nil
	}
	return &losses[0]
}

// Again finds the figure of another experiment's comparison among these, or nil.
func (o Outcome) Again(other Comparison) *Comparison {
	for _, one := range o.Comparisons {
		same := one.Metric == other.Metric && one.Scope == other.Scope && one.At == other.At && one.DecidedAt == nil
		if same && lo.FromPtr(one.Workload) == lo.FromPtr(other.Workload) && one.ChangePct != nil {
			return &one
		}
	}
	return nil
}
