package recipe

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/format"
)

const (
	defaultContext = 8192
	minContext     = 512
	// turnTokens is the default cap of a turn: room for a tool call, while the wait is what counts.
	turnTokens = 256
)

func conversationRules() laneRules {
	rules := suiteRules(record.Conversation)
	rules.everyTurn = true
	rules.settle = settleConversations
	rules.count = countTurns
	return rules
}

// LaneFor is the lane that sends all of a suite, where the usual one would leave its later turns out.
func LaneFor(prompts record.Suite, usual record.Lane) record.Lane {
	if prompts.Recorded || slices.ContainsFunc(prompts.Prompts, func(p record.Prompt) bool { return len(p.Turns) > 0 }) {
		return record.Conversation
	}
	return usual
}

func countTurns(plan record.Plan) int {
	turns := 0
	for _, level := range levels(plan.Workload) {
		for _, group := range groups(plan, level) {
			for i := range group.count {
				turns += suite.TurnCount(group.prompts[i%len(group.prompts)])
			}
		}
	}
	return turns
}

// unsentTurns says where a suite's turns and a workload do not go together.
func unsentTurns(w record.Workload, prompts []record.Prompt) (notes []string) {
	conversations := lo.CountBy(prompts, func(p record.Prompt) bool { return len(p.Turns) > 0 })
	hasSecondTurn := func(p record.Prompt) bool { return suite.TurnCount(p) > 1 }
	switch {
	case !SendsEveryTurn(w) && conversations > 0:
		const note = "The %s lane sends only the first turn of %s. To send every turn, write lane = %q."
		return []string{fmt.Sprintf(note, w.Lane, format.Count(conversations, "conversation"), record.Conversation)}
	case SendsEveryTurn(w) && !slices.ContainsFunc(prompts, hasSecondTurn):
		return []string{"No prompt of the suite has a second turn, so the engine's caches have no part in the wait."}
	}
	return nil
}

// PromptRoom is the tokens of a workload's context that a request may fill, leaving room for its answer.
func PromptRoom(w record.Workload) int {
	const spare = 16
	return w.Context - w.MaxTokens - spare
}

// settleConversations completes a workload of conversations. The built-in ones fill
// the recipe's context, or else the default, as far as every arm's own settings allow.
func settleConversations(t table, w *record.Workload, prompts record.Suite) {
	if !t.has("max_tokens") {
		w.MaxTokens = turnTokens
	}
	if w.TakeTurns == 1 {
		w.TakeTurns = 0
	}
	if prompts.Recorded && w.TakeTurns > 0 {
		t.fail("take_turns", "a recording is replayed in its own order", "remove take_turns")
	}
	if len(w.Concurrency) > 1 {
		t.fail("concurrency", "conversations are held at one load", "give one concurrency, and another recipe for each other")
	}
	if !slices.ContainsFunc(prompts.Prompts, suite.Scripted) {
		return
	}
	if w.Context == 0 {
		w.Context = defaultContext
		for _, arm := range t.planned {
			if own := adapter.OwnContext(arm.Engine, slices.Max(w.Concurrency)); own > 0 {
				w.Context = min(w.Context, own)
			}
		}
	}
	for _, prompt := range prompts.Prompts {
		if _, _, err := suite.Compose(prompt, min(PromptRoom(*w), defaultContext), nil); err != nil {
			t.fail("context", fmt.Sprintf("a context of %d tokens is too small", w.Context), err.Error())
			return
		}
	}
}
