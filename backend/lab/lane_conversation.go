package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"

	"github.com/samber/lo"
)

func conversationSending() sending {
	return sending{record.Conversation, usualWarmupTokens, newConversationSender}
}

// conversationSender replays conversations turn by turn.
type conversationSender struct {
	*launch
	cache  record.Cache
	visits *visits
}

func newConversationSender(l *launch) sender {
	identity := l.record.Identity
	replay := conversationSender{l, adapter.CacheOf(identity.Engine, model.Inspect(identity.Model).Forgets()), &visits{}}
	if recording, live := l.experiment.lab.recordings.LoadAndDelete(l.experiment.ID); live {
		return &agentSender{conversationSender: replay, Recording: recording.(*Recording)}
	}
	return replay
}

// visits lists the conversations that an engine has served, the latest last.
type visits struct {
	mu    sync.Mutex
	order []string
}

// add returns how many others came since a conversation's last turn.
func (v *visits) add(conversation string) (between int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := lo.LastIndexOf(v.order, conversation); i >= 0 {
		between = len(v.order) - 1 - i
		v.order = slices.Delete(v.order, i, i+1)
	}
	v.order = append(v.order, conversation)
	return between
}

func (s conversationSender) prepare(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	batches, err := s.composeConversations(ctx, batches)
	if err != nil {
		return nil, err
	}
	s.rehearse(ctx, s.longestPrompt(ctx, batches)) // an engine may read any turn whole
	return batches, nil
}

// conversation is one that is under way.
type conversation struct {
	*suite.Replay
	// salt keeps it apart from every other in an engine's cache.
	salt        string
	sameOpening bool

	trail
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
			composed, cut, err := suite.Compose(prompt, recipe.PromptRoom(l.record.Workload), count)
			if err != nil {
				return nil, err
			}
			batches[i].Prompts[j], shortened = composed, shortened || cut
		}
	}
	if shortened {
		l.record.Warnings = append(l.record.Warnings, fmt.Sprintf(
			"This model needs more tokens for a text than most, so the conversations were shortened to fit a context of %d. "+
				"An arm with another tokenizer may read more.", l.record.Workload.Context))
	}
	return batches, nil
}

// sendBatch holds a batch's conversations: so many at once as its level says, and on each of those lines so many in turn.
func (s conversationSender) sendBatch(ctx context.Context, batch recipe.Batch) error {
	lines, inTurn := max(batch.Level.Concurrency, 1), max(s.record.Workload.TakeTurns, 1)
	// Which line gets which is fixed, so that every arm meets the same pairings.
	shares := make([][]*conversation, lines)
	for i, prompt := range batch.Prompts {
		opening := recipe.HashPrompt(record.Prompt{Messages: prompt.Messages[:1]})
		t := &conversation{Replay: suite.NewReplay(prompt), salt: rand.Text(), sameOpening: s.sent.add("opening " + opening)}
		if s.arm.HoldStill {
			t.HoldStill()
		}
		shares[i%lines] = append(shares[i%lines], t)
	}
	var going sync.WaitGroup
	for _, share := range shares {
		going.Go(func() {
			if s.record.Identity.Suite.Recorded {
				s.sendAsRecorded(ctx, batch.Level, share)
				return
			}
			for open := range slices.Chunk(share, inTurn) {
				for len(open) > 0 {
					open = slices.DeleteFunc(open, func(t *conversation) bool { return !s.sendTurn(ctx, batch.Level, t) })
				}
			}
		})
	}
	going.Wait()
	return nil
}

// sendAsRecorded keeps the order in which an agent sent its requests, since that decides what evicts what.
func (s conversationSender) sendAsRecorded(ctx context.Context, level record.Level, open []*conversation) {
	for len(open) > 0 {
		next := slices.MinFunc(open, func(a, b *conversation) int { return cmp.Compare(a.Order(), b.Order()) })
		if !s.sendTurn(ctx, level, next) {
			open = lo.Without(open, next)
		}
	}
}

// sendTurn reports whether the conversation goes on. One that fails is not carried further.
func (s conversationSender) sendTurn(ctx context.Context, level record.Level, t *conversation) bool {
	if ctx.Err() != nil {
		return false
	}
	prompt, turn := t.Next(t.last.Output)
	turn.SameOpening, turn.Cache, turn.Between = t.sameOpening, s.cache, s.visits.add(turn.Conversation)
	call := engine.Call{Prompt: prompt, MaxTokens: s.record.Workload.MaxTokens, Turn: turn.Number, Salt: t.salt}
	s.sendCall(ctx, record.Timed, level, call, func(request *record.Request) {
		request.Turn = &turn
		t.follow(ctx, s.server, request)
	})
	return !t.Done() && t.last.Error == "" && !t.last.Aborted
}
