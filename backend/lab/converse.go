package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"sync"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// talk is a conversation under way.
type talk struct {
	*suite.Replay
	// salt keeps it apart from every other in an engine's cache.
	salt        string
	sameOpening bool

	last       record.Request
	lastTokens []int // of that request's prompt; nil if the engine did not tell
}

// composeConversations writes the built-in conversations to the recipe's context size.
func (l *launch) composeConversations(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	count := func(request record.Prompt) (int, error) {
		tokens, err := l.server.PromptTokens(ctx, request)
		return len(tokens), err
	}
	batches = slices.Clone(batches)
	shortened := false
	for i := range batches {
		batches[i].Prompts = slices.Clone(batches[i].Prompts)
		for j, prompt := range batches[i].Prompts {
			conversation, cut, err := suite.Compose(prompt, recipe.PromptRoom(l.record.Workload), count)
			if err != nil {
				return nil, err
			}
			batches[i].Prompts[j], shortened = conversation, shortened || cut
		}
	}
	if shortened {
		l.record.Warnings = append(l.record.Warnings, fmt.Sprintf(
			"This model needs more tokens for a text than most, so the conversations were shortened to fit a context of %d. "+
				"An arm with another tokenizer may read more.", l.record.Workload.Context))
	}
	return batches, nil
}

// converse holds a batch's conversations: so many at once as its level says, and on each of those lines so many in turn.
func (l *launch) converse(ctx context.Context, batch recipe.Batch) {
	lines, inTurn := max(batch.Level.Concurrency, 1), max(l.record.Workload.TakeTurns, 1)
	// Which line gets which is fixed, so that every arm meets the same pairings.
	shares := make([][]*talk, lines)
	for i, conversation := range batch.Prompts {
		opening := recipe.HashPrompt(record.Prompt{Messages: conversation.Messages[:1]})
		t := &talk{Replay: suite.NewReplay(conversation), salt: rand.Text(), sameOpening: l.sent.add("opening " + opening)}
		shares[i%lines] = append(shares[i%lines], t)
	}
	var going sync.WaitGroup
	for _, share := range shares {
		going.Go(func() {
			for talks := range slices.Chunk(share, inTurn) {
				for len(talks) > 0 {
					talks = slices.DeleteFunc(talks, func(t *talk) bool { return !l.sendTurn(ctx, batch.Level, t) })
				}
			}
		})
	}
	going.Wait()
}

// sendTurn reports whether the conversation goes on. One that fails is not carried further.
func (l *launch) sendTurn(ctx context.Context, level record.Level, t *talk) bool {
	if ctx.Err() != nil {
		return false
	}
	prompt, turn := t.Next(t.last.Output)
	turn.SameOpening = t.sameOpening
	call := engine.Call{Prompt: prompt, MaxTokens: l.record.Workload.MaxTokens, Turn: turn.Number, Salt: t.salt}
	l.sendCall(ctx, record.Timed, level, call, func(request *record.Request) {
		request.Turn = &turn
		if request.Error == "" && !request.Aborted {
			tokens, _ := l.server.PromptTokens(ctx, prompt) // without them, the texts are compared
			t.compare(request, tokens)
		}
		t.last = *request
	})
	return !t.Done() && t.last.Error == "" && !t.last.Aborted
}

// compare notes how many tokens a request's prompt shares with that of the turn before.
func (t *talk) compare(request *record.Request, tokens []int) {
	if request.PromptTokens == nil || len(tokens) != *request.PromptTokens {
		tokens = nil // not what the engine read, as when the recipe's options change the template
	}
	switch turn := request.Turn; {
	case turn.Number == 1:
		turn.SharedTokens = new(0)
	case tokens != nil && t.lastTokens != nil:
		shared := 0
		for shared < min(len(tokens), len(t.lastTokens)) && tokens[shared] == t.lastTokens[shared] {
			shared++
		}
		turn.SharedTokens = &shared
	case request.PromptTokens != nil && t.last.PromptTokens != nil:
		shared := math.Round(suite.SharedPart(t.last.Prompt, request.Prompt) * float64(*t.last.PromptTokens))
		turn.SharedTokens, turn.Estimated = new(min(int(shared), *request.PromptTokens)), true
	}
	t.lastTokens = tokens
}
