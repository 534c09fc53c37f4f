package recipe

import (
	"fmt"
	"slices"

	"assay/backend/adapter"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

const (
	defaultContext = 8192
	minContext     = 512
	// turnTokens is the default cap of a turn: room for a tool call, while the wait is what counts.
	turnTokens = 256
)

// Converses says whether a workload sends its prompts as conversations, turn by turn.
func Converses(w record.Workload) bool { return w.Lane == record.Conversation }

// Requests is how many requests a prompt makes.
func Requests(w record.Workload, prompt record.Prompt) int {
	if Converses(w) {
		return suite.TurnCount(prompt)
	}
	return 1
}

// PromptRoom is the tokens of a workload's context that a request may fill, leaving room for its answer.
func PromptRoom(w record.Workload) int {
	const spare = 16
	return w.Context - w.MaxTokens - spare
}

// readConversations completes a workload of conversations. The built-in ones fill
// the recipe's context, or else the default, as far as every arm's own settings allow.
func (r *reader) readConversations(t table, w *record.Workload, prompts record.Suite) {
	if !Converses(*w) {
		return
	}
	if !t.has("max_tokens") {
		w.MaxTokens = turnTokens
	}
	if w.TakeTurns == 1 {
		w.TakeTurns = 0
	}
	if len(w.Concurrency) > 1 {
		t.fail("concurrency", "conversations are held at one load", "give one concurrency, and another recipe for each other")
	}
	if !slices.ContainsFunc(prompts.Prompts, suite.Scripted) {
		return
	}
	if w.Context == 0 {
		w.Context = defaultContext
		for _, arm := range r.planned {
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

// ConsultedKey is how history counts the uses of a held-out prompt in a plan.
func ConsultedKey(plan record.Plan, prompt record.Prompt) string {
	if Converses(plan.Workload) {
		return record.ConversationKey(plan.Suite.SuiteID, prompt.ID)
	}
	prompt.Turns = nil
	return HashPrompt(prompt)
}
