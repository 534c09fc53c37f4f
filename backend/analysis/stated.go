package analysis

import (
	"strings"

	"assay/backend/analysis/internal/phrase"
)

const (
	limitStated     = "stated"
	limitStaleBuild = "stale-build"
)

// statedLimits are what the recipe's author and the engine's checkout say against a run.
func (e *evidence) statedLimits() Limits {
	var sentences []string
	for _, sentence := range e.run.Limits {
		if sentence = strings.TrimSpace(sentence); sentence != "" {
			sentences = append(sentences, sentence+phrase.When(!strings.ContainsAny(sentence[len(sentence)-1:], ".!?"), "."))
		}
	}
	var limits Limits
	limits.AddIf(len(sentences) > 0, limitStated, "%s", strings.Join(sentences, " "))
	checkout := e.run.Identity.Engine.Checkout
	limits.AddIf(checkout != nil && checkout.Stale, limitStaleBuild,
		"The checkout has changed since the engine was built, so %s may not be what ran. Build it again.", checkout)
	return limits
}
