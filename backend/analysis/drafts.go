package analysis

import (
	"regexp"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
)

const (
	// LimitNoDrafts marks a run that was asked to speculate, and did not.
	LimitNoDrafts = "no-drafts"
	// LimitRemembered marks a run whose speculation copied its own earlier answers.
	LimitRemembered = "remembered"
)

// draftLimits is for an arm that only seems to speculate, or whose drafts remember its answers.
func (e *evidence) draftLimits() Limits {
	identity, answered := e.run.Identity, e.timed.answered()
	asked := identity.Engine.Speculation != "" || identity.Draft != nil
	drafted := slices.ContainsFunc(answered, func(o *observation) bool { return lo.FromPtr(o.Engine.Drafted) > 0 })
	var limits Limits
	limits.AddIf(asked && !drafted && len(answered) > 0, LimitNoDrafts,
		"Speculation was asked for%s, but the engine reported no drafted token: these may be the numbers of plain decoding.",
		phrase.Aside(identity.Engine.Speculation))
	if !drafted {
		return limits
	}
	share := answered.remembered()
	limits.AddIf(share > mostRemembered, LimitRemembered,
		"Speculation guessed %.0f%% of all tokens only because their prompts had come before. "+
			"Send each prompt once: take one load or depth, or a larger suite.", 100*share)
	return limits
}

// mostRemembered allows for drafts that fare better by chance.
const mostRemembered = 0.05

// sentAgain matches what a prompt's ID gains when it is sent again, or at a depth.
var sentAgain = regexp.MustCompile(`\.[vd]\d+`)

// remembered is the share of all tokens that drafts gave beyond what they gave each prompt's first answer.
// A new opening hides a prompt from a cache, but not its answer from speculation such as ngram-mod.
func (all observations) remembered() float64 {
	var extra, tokens float64
	firstShare := map[string]float64{}
	for _, o := range all.where(func(o *observation) bool { return !o.Level.Sized() && o.tokens > 0 }) {
		tokens += o.tokens
		prompt := sentAgain.ReplaceAllString(o.ID, "")
		if share, again := firstShare[prompt]; again {
			extra += float64(o.Accepted) - share*o.tokens
		} else {
			firstShare[prompt] = float64(o.Accepted) / o.tokens
		}
	}
	return extra / max(tokens, 1)
}
