package lab

import (
	"context"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/prefix"
)

// tokenizer is an engine that may say how it renders a request.
type tokenizer interface {
	PromptTokens(context.Context, record.Prompt) ([]int, error)
	Tokenize(ctx context.Context, text string, special bool) ([]int, error)
	Detokenize(context.Context, []int) (string, error)
}

// trail is a conversation's last request, which the next is compared with.
type trail struct {
	last   record.Request
	tokens []int // of its prompt; nil if the engine did not tell
}

// follow notes in a request where its prompt parts from that of the turn before. None of it is timed.
func (t *trail) follow(ctx context.Context, engine tokenizer, request *record.Request) {
	if request.Error != "" || request.Aborted {
		t.last = *request
		return
	}
	next := trail{last: *request, tokens: tokensRead(ctx, engine, *request)}
	turn, before, count := request.Turn, t.last.PromptTokens, request.PromptTokens
	switch {
	case turn.Number == 1:
		turn.SharedTokens, turn.OldTokens = new(0), new(0)
	case before == nil || count == nil || request.CountsNewOnly || t.last.CountsNewOnly: // such counts are no lengths
	default:
		part := suite.SharedPart(t.last.Prompt, request.Prompt)
		if t.tokens != nil && next.tokens != nil {
			part = float64(prefix.Common(t.tokens, next.tokens)) / float64(len(t.tokens))
		}
		shared := min(int(math.Round(part*float64(*before))), *count)
		turn.SharedTokens, turn.Estimated = &shared, len(t.tokens) != *before || len(next.tokens) != *count
		old := shared
		if shared < *before {
			old = lo.Clamp(*count-t.addedTokens(ctx, engine, *request), shared, *before)
			turn.Break = t.locate(ctx, engine, next)
		}
		turn.OldTokens = &old
		if turn.Break != nil {
			turn.Break.Token, turn.Break.Recorded = shared, turn.Recorded
		}
	}
	*t = next
}

// tokensRead is nil where the rendering is far from what the engine counted, as when options change the template.
// It is a little off for a request in another API, whose tools the engine words in its own way.
func tokensRead(ctx context.Context, engine tokenizer, request record.Request) []int {
	const tolerance = 0.05
	tokens, _ := engine.PromptTokens(ctx, request.Prompt) // without them, the texts are compared
	if count := float64(lo.FromPtr(request.PromptTokens)); math.Abs(float64(len(tokens))-count) > tolerance*count {
		return nil
	}
	return tokens
}

// addedTokens counts what a request would have had to read in any case.
func (t *trail) addedTokens(ctx context.Context, engine tokenizer, request record.Request) int {
	text := suite.NewText(t.last.Prompt.Messages, request.Prompt.Messages)
	if t.tokens != nil {
		if tokens, err := engine.Tokenize(ctx, text, false); err == nil {
			return len(tokens)
		}
	}
	return *request.PromptTokens * len(text) / max(suite.Bytes(request.Prompt), 1)
}

// locate finds which change comes first in the rendered prompt. Where there are several, it renders the request
// with one of them undone: if the prompts then part no later, that one was not to blame.
func (t *trail) locate(ctx context.Context, engine tokenizer, next trail) *record.Break {
	before, request := t.last.Prompt, next.last.Prompt
	inTools, inMessages := suite.ToolsBreak(before.Tools, request.Tools), suite.MessageBreak(before.Messages, request.Messages)
	if t.tokens == nil || next.tokens == nil {
		return lo.CoalesceOrEmpty(inTools, inMessages) // most templates put the tools first
	}
	shared := prefix.Common(t.tokens, next.tokens)
	partsLater := func() bool {
		tokens, err := engine.PromptTokens(ctx, request)
		return err != nil || prefix.Common(t.tokens, tokens) > shared
	}
	if request.Tools = before.Tools; inTools != nil && partsLater() {
		return inTools
	}
	if known := len(before.Messages); inMessages != nil {
		if len(request.Messages) <= known || request.Messages[known].Role != record.RoleAssistant {
			return inMessages
		}
		if request.Messages = slices.Concat(before.Messages, request.Messages[known:]); partsLater() {
			return inMessages
		}
	}
	if shared == len(next.tokens) {
		return nil
	}
	const lead, shown = 8, 32                                                               // the lead holds the start of the word
	old, _ := engine.Detokenize(ctx, lo.Slice(t.tokens, max(shared-lead, 0), shared+shown)) // the place is enough
	fresh, _ := engine.Detokenize(ctx, lo.Slice(next.tokens, max(shared-lead, 0), shared+shown))
	found := &record.Break{In: record.InTemplate}
	found.Before, found.After = suite.DifferingWords(old, fresh)
	return found
}
