package lab

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// A GPU's driver compiles a kernel when a shape of batch is first used, which takes seconds. Which shapes
// those are depends on an arm's settings, so every launch uses them once before its timed work.

const (
	// The rehearsed prompts lie midway between powers of two. The longest fills a batch of 4096 tokens.
	shortestRehearsal, longestRehearsal = 96, 6144
	rehearsedAnswer                     = 2
	// mostRehearsedChats bounds the chats that are rehearsed at once. Wider batches share their kernels.
	mostRehearsedChats = 32
	// usualTokenBytes is the size of a token of English in common vocabularies.
	usualTokenBytes                 = 4.7
	leastTokenBytes, mostTokenBytes = 0.5, 8.0
)

// A GPU lowers its clocks while it waits, as for that compiler, and then reads at a third of its speed for a moment.
// So an untimed step that takes as long as a stall is followed by a spell of waking.
const (
	stall, waking = time.Second, time.Second
	wakingAnswer  = 16
)

// isTokenSize rules out the ratio of a server that counts only what it had not cached.
func isTokenSize(bytes float64) bool { return bytes >= leastTokenBytes && bytes <= mostTokenBytes }

func saying(text string) record.Prompt {
	return record.Prompt{Messages: []record.Message{{Role: record.RoleUser, Content: text}}}
}

// mayCompile is false only for an engine that Assay knows, and has seen to use the CPU alone.
func (l *launch) mayCompile() bool {
	placement := l.record.Placement
	onCPU := lo.FromPtr(placement.OnCPU) && len(placement.Landed) == 0
	return !onCPU || adapter.For(l.record.Identity.Engine.Kind).Generic()
}

// longestPrompt is the tokens of the batches' longest request, by the engine's count if it gives one.
func (l *launch) longestPrompt(ctx context.Context, batches []recipe.Batch) int {
	var longest record.Prompt
	for _, batch := range batches {
		for _, prompt := range batch.Prompts {
			if request, _ := suite.Longest(prompt); suite.Bytes(request) > suite.Bytes(longest) {
				longest = request
			}
		}
	}
	if tokens, err := l.server.PromptTokens(ctx, longest); err == nil && len(tokens) > 0 {
		return len(tokens)
	}
	return int(float64(suite.Bytes(longest)) / usualTokenBytes)
}

// rehearse has the engine read prompts of every size up to the longest, and answer as many chats at once as it will.
func (l *launch) rehearse(ctx context.Context, longest int) {
	if !l.mayCompile() {
		return
	}
	l.view.SetPhase(string(record.Warmup))
	defer l.view.SetPhase(string(record.Timed))
	read := l.rehearseReading(ctx, longest)
	chats := min(lo.Max(l.record.Workload.Concurrency), mostRehearsedChats)
	if len(l.record.Workload.ArrivalRates) > 0 {
		chats = min(lo.FromPtrOr(l.record.Identity.Engine.Slots, 1), mostRehearsedChats)
	}
	// A single short chat still takes the long prompt's place, which the first timed request would pay to evict.
	if read || chats > 1 {
		l.rehearseChats(ctx, max(chats, 1))
	}
	l.wake(ctx, engine.Call{Prompt: recipe.Warmup()})
}

func (l *launch) noteWait(took time.Duration) {
	if took > stall {
		l.stalled.Store(true)
	}
}

// wake repeats a call that was sent before, since a new one would move the prompts of the timed work.
func (l *launch) wake(ctx context.Context, call engine.Call) {
	call.MaxTokens, call.Cold = wakingAnswer, false
	for until := time.Now().Add(waking); l.stalled.Load() && time.Now().Before(until); {
		if sent := l.sendRehearsal(ctx, "wake", call); sent.Error != "" || ctx.Err() != nil {
			break
		}
	}
	l.stalled.Store(false)
}

// rehearseReading reports whether the longest prompt was long enough to need it.
func (l *launch) rehearseReading(ctx context.Context, longest int) bool {
	room := longest + longest/4 // the length may be an estimate
	if context := l.record.Identity.Engine.ContextTokens; context != nil {
		room = min(room, *context-*context/8)
	}
	needed := func(tokens int) bool { return tokens*2/3 <= room && tokens <= longestRehearsal }
	tokenBytes := usualTokenBytes
	for tokens := shortestRehearsal; needed(tokens); tokens *= 2 {
		text := fmt.Sprintf("%d. ", tokens) + suite.Text(int(float64(min(tokens, room))*tokenBytes))
		call := engine.Call{Prompt: saying(text), MaxTokens: rehearsedAnswer, Cold: true}
		counted := l.sendRehearsal(ctx, fmt.Sprint("read", tokens), call).PromptTokens
		if size := float64(len(text)) / float64(lo.FromPtr(counted)); isTokenSize(size) {
			tokenBytes = size
		}
	}
	return needed(shortestRehearsal)
}

// rehearseChats gives the answers unlike lengths, so that the batch passes through every width as they end.
func (l *launch) rehearseChats(ctx context.Context, chats int) {
	var answering sync.WaitGroup
	for i := range chats {
		prompt := saying(fmt.Sprintf("%d. %s", i+1, recipe.Warmup().Messages[0].Content))
		call := engine.Call{Prompt: prompt, MaxTokens: rehearsedAnswer * (i + 1), Cold: true}
		answering.Go(func() { l.sendRehearsal(ctx, fmt.Sprint("chat", i+1), call) })
	}
	answering.Wait()
}

// sendRehearsal leaves a failure for the timed work to meet.
func (l *launch) sendRehearsal(ctx context.Context, name string, call engine.Call) (sent record.Request) {
	call.Prompt.ID, call.Prompt.Workload = record.Rehearsal+"."+name, record.Rehearsal
	l.sendCall(ctx, record.Warmup, record.Level{}, call, func(request *record.Request) { sent = *request })
	return sent
}
