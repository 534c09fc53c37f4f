package analysis

import (
	"github.com/samber/lo"

	"assay/internal/format"
)

// freshUses is how often held-out prompts can check a winner before choices begin to fit them.
const freshUses = 3

// Freshness returns the limit of held-out prompts that have been consulted too
// often for one model, or none. uses gives the number of experiments by prompt.
func Freshness(uses map[string]int) []Limit {
	counts := lo.Values(uses)
	stale := lo.CountBy(counts, func(n int) bool { return n > freshUses })
	have := " have"
	if stale == 1 {
		have = " has"
	}
	var limits Limits
	limits.AddIf(stale > 0, LimitHeldOutStale,
		"The held-out work is no longer fresh: %s been consulted for this model in up to %d experiments, and choices may have come to fit. Write new held-out prompts.",
		format.Count(stale, "prompt")+have, lo.Max(counts))
	return limits
}
