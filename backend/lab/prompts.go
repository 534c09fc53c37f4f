package lab

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
	"assay/backend/record"
)

// promptSender sends a suite's prompts, each as one request.
type promptSender struct{ *launch }

func (s promptSender) prepare(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	batches, err := s.fillLadder(ctx, batches)
	if err != nil {
		return nil, err
	}
	s.rehearse(ctx, s.longestPrompt(ctx, batches))
	return batches, nil
}

func (s promptSender) sendBatch(ctx context.Context, batch recipe.Batch) error {
	prompts := slices.Values(batch.Prompts)
	if total := wait.Seconds(s.record.Workload.DurationS); total > 0 {
		prompts = cycleFor(total/time.Duration(len(s.experiment.batches)), batch.Prompts)
	}
	if batch.Level.ArrivalRate > 0 {
		s.sendAtRate(ctx, batch.Level, prompts)
	} else {
		s.sendClosedLoop(ctx, batch.Level, prompts)
	}
	return nil
}

// fillLadder writes the ladder's prompts to their depths, by this engine's own token counts.
func (l *launch) fillLadder(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	unwritten := func(prompt record.Prompt) bool { return len(prompt.Messages) == 0 }
	if !slices.ContainsFunc(batches, func(batch recipe.Batch) bool { return slices.ContainsFunc(batch.Prompts, unwritten) }) {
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
			if !unwritten(prompt) {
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

// sendClosedLoop keeps the level's number of chats going: each asks again as soon as it is answered.
func (l *launch) sendClosedLoop(ctx context.Context, level record.Level, prompts iter.Seq[record.Prompt]) {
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
		if !wait.For(ctx, time.Until(due)) {
			break
		}
		open.Go(func() { l.send(ctx, record.Timed, level, prompt, l.record.Workload.MaxTokens) })
		due = due.Add(wait.Seconds(arrivals.ExpFloat64() / level.ArrivalRate))
	}
	open.Wait()
}
