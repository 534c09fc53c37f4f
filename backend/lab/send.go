package lab

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

const (
	// canaryTokens leaves a reasoning model room to reach its answer.
	canaryTokens = 1024
	// longCanaryTokens is room for the longest answer alone.
	longCanaryTokens = 64
	// deathNotice is how long a failed request waits to learn that its engine died.
	deathNotice = 100 * time.Millisecond
)

// plannedRequests is 0 where a duration ends the run.
func plannedRequests(plan record.Plan, batches []recipe.Batch) int {
	if plan.Workload.DurationS > 0 {
		return 0
	}
	requests := 0
	for _, batch := range batches {
		requests += lo.SumBy(batch.Prompts, func(prompt record.Prompt) int { return recipe.Requests(plan.Workload, prompt) })
	}
	return requests
}

func (l *launch) sendTimed(ctx context.Context) error {
	batches, err := l.fillLadder(ctx, l.experiment.batches)
	if err == nil {
		batches, err = l.composeConversations(ctx, batches)
	}
	if err != nil {
		return err
	}
	depths, err := l.newDepthRun(ctx, batches)
	if err != nil {
		return err
	}
	if err := l.beginTimed(ctx); err != nil {
		return err
	}
	for _, batch := range inTurns(batches, l.shares(), l.record.Workload.TakeTurns) {
		if err := l.takeTurn(ctx, record.Timed); err != nil {
			return err
		}
		prompts := slices.Values(batch.Prompts)
		if total := seconds(l.record.Workload.DurationS); total > 0 {
			prompts = cycleFor(total/time.Duration(len(batches)), batch.Prompts)
		}
		switch {
		case depths != nil:
			if err := l.sendAtDepth(ctx, depths, batch); err != nil {
				return err
			}
		case recipe.Converses(l.record.Workload):
			l.converse(ctx, batch)
		case batch.Level.ArrivalRate > 0:
			l.sendAtRate(ctx, batch.Level, prompts)
		default:
			l.sendInTurn(ctx, batch.Level, prompts)
		}
	}
	return nil
}

// beginTimed lets a step's launches start their timed work at once.
func (l *launch) beginTimed(ctx context.Context) error {
	if l.shares() {
		return nil // each turn does this
	}
	err := l.seat.next(ctx)
	l.telemetry.resume()
	return err
}

// inTurns cuts batches into the work of one turn each. Requests that overlap stay together,
// as do conversations that take turns.
func inTurns(batches []recipe.Batch, byPrompt bool, takingTurns int) []recipe.Batch {
	var turns []recipe.Batch
	for _, batch := range batches {
		if !byPrompt || batch.Level.Concurrency > 1 || batch.Level.ArrivalRate > 0 {
			turns = append(turns, batch)
			continue
		}
		for prompts := range slices.Chunk(batch.Prompts, max(takingTurns, 1)) {
			turns = append(turns, recipe.Batch{Level: batch.Level, Prompts: prompts})
		}
	}
	return turns
}

// fillLadder writes the ladder's prompts to their depths, by this engine's own token counts.
func (l *launch) fillLadder(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	if analysis.LaneOf(l.record.Workload.Lane).Suite != suite.Ladder {
		return batches, nil
	}
	count := func(messages []record.Message) (int, error) { return l.server.CountTokens(ctx, messages) }
	if _, err := count(recipe.Warmup().Messages); err != nil {
		count = nil
		l.record.Warnings = append(l.record.Warnings,
			"This engine cannot count tokens beforehand, so the depths are approximate; each level shows the prompt tokens that the engine reported.")
	}
	filled := slices.Clone(batches)
	for i, batch := range filled {
		filled[i].Prompts = slices.Clone(batch.Prompts)
		for j, prompt := range batch.Prompts {
			if len(prompt.Messages) > 0 {
				continue
			}
			var err error
			if filled[i].Prompts[j], err = recipe.Ladder(prompt, batch.Level.Depth, count); err != nil {
				return nil, fmt.Errorf("prompt of depth %d: %w", batch.Level.Depth, err)
			}
		}
	}
	return filled, nil
}

func cycleFor(duration time.Duration, prompts []record.Prompt) iter.Seq[record.Prompt] {
	return func(yield func(record.Prompt) bool) {
		start := time.Now()
		for i := 0; len(prompts) > 0 && time.Since(start) < duration; i++ {
			if !yield(prompts[i%len(prompts)]) {
				return
			}
		}
	}
}

// sendInTurn keeps the level's number of chats going: each asks again as soon as it is answered.
func (l *launch) sendInTurn(ctx context.Context, level record.Level, prompts iter.Seq[record.Prompt]) {
	queue := make(chan record.Prompt)
	var chats sync.WaitGroup
	for range max(level.Concurrency, 1) {
		chats.Go(func() {
			for prompt := range queue {
				l.send(ctx, record.Timed, level, prompt, l.record.Workload.MaxTokens)
			}
		})
	}
	for prompt := range prompts {
		if ctx.Err() != nil {
			break
		}
		queue <- prompt
	}
	close(queue)
	chats.Wait()
}

// sendAtRate sends at Poisson times, whether or not earlier requests are answered.
// The times depend on the wave alone, so paired arms meet the same arrivals.
func (l *launch) sendAtRate(ctx context.Context, level record.Level, prompts iter.Seq[record.Prompt]) {
	arrivals := rand.New(rand.NewPCG(uint64(l.record.Wave), 0))
	var open sync.WaitGroup
	due := time.Now()
	for prompt := range prompts {
		if !pause(ctx, time.Until(due)) {
			break
		}
		open.Go(func() { l.send(ctx, record.Timed, level, prompt, l.record.Workload.MaxTokens) })
		due = due.Add(seconds(arrivals.ExpFloat64() / level.ArrivalRate))
	}
	open.Wait()
}

func (l *launch) sendCanaries(ctx context.Context) error {
	if err := l.takeTurn(ctx, record.Canary); err != nil {
		return err
	}
	l.view.setPhase(string(record.Canary))
	tokens := canaryTokens
	if slices.Contains(l.record.Gates.Waive, "canaries") {
		tokens = min(tokens, max(l.record.Workload.MaxTokens, longCanaryTokens)) // a model too small for them may never stop
	}
	for range l.record.Gates.CanaryRepeats {
		for _, canary := range l.experiment.Plan.Canaries {
			l.send(ctx, record.Canary, record.Level{}, canary, tokens)
		}
	}
	return nil
}

// send makes one request and records it, however it ends.
func (l *launch) send(ctx context.Context, phase record.Phase, level record.Level, prompt record.Prompt, maxTokens int) {
	l.sendCall(ctx, phase, level, engine.Call{Prompt: prompt, MaxTokens: maxTokens}, func(*record.Request) {})
}

// sendCall lets amend add to the record before it is stored.
func (l *launch) sendCall(ctx context.Context, phase record.Phase, level record.Level, call engine.Call, amend func(*record.Request)) {
	if ctx.Err() != nil {
		return
	}
	seq, hash := int(l.nextSeq.Add(1)-1), recipe.HashPrompt(call.Prompt)
	seen := l.sent.add(hash)
	stream := l.view.open(seq, phase, call.Prompt)
	call.Natural, call.OnSent, call.OnChunk = phase != record.Timed, stream.sent, stream.add
	request := l.server.Send(ctx, call)
	request.Seq, request.Phase, request.Level, request.PromptSHA256, request.Seen = seq, phase, level, hash, seen
	if request.Aborted && errors.As(context.Cause(ctx), new(engineDied)) {
		request.Aborted, request.Error = false, "the engine died during this request"
	}
	amend(&request)
	l.recorder.addRequest(request, stream)
	if level.Concurrency <= 1 && level.ArrivalRate == 0 {
		// Between two requests, storing disturbs neither.
		l.recorder.flush()
	}
	if request.Error != "" {
		pause(ctx, deathNotice)
	}
}

// pause reports whether it lasted the whole time.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
