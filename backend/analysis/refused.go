package analysis

import (
	"cmp"
	"slices"
)

const limitRefused = "refused"

// Refuse marks a run whose arm was shown to do harm elsewhere. The ledger lists
// it among the negatives, with the reason, and never as a record.
func (s *Summary) Refuse(reason string) {
	s.Limits = append(s.Limits, Limit{Code: limitRefused, Text: reason})
	s.Curation.Negative = cmp.Or(s.Curation.Negative, reason)
}

func (s *Summary) refused() bool {
	return slices.ContainsFunc(s.Limits, func(limit Limit) bool { return limit.Code == limitRefused })
}
