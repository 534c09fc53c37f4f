package recipe

import (
	"assay/backend/recipe/suite"
	"assay/backend/record"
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
