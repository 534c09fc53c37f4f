package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/record"
)

// Sampled text cannot be checked, so a launch then sends a few of its prompts again, greedily and untimed.
const (
	fewestProbes, mostProbes = 4, 32
	probeTokens              = 128
)

// samples says that some arm of a plan does not decode greedily.
func samples(plan record.Plan) bool {
	return plan.Workload.Sampling.Temperature > 0 || slices.ContainsFunc(plan.Arms, func(arm record.Arm) bool {
		temperature, set := arm.Engine.Options["temperature"]
		return set && fmt.Sprint(temperature) != "0"
	})
}

// probes holds timed calls of a launch's latest level.
type probes struct {
	mu    sync.Mutex
	level record.Level
	calls []engine.Call
}

// note keeps the calls with the first IDs, which are the same for every arm in whatever order they were sent.
func (p *probes) note(level record.Level, call engine.Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if call.MaxTokens == 1 {
		return // it only reads
	}
	if level != p.level {
		p.level, p.calls = level, nil
	}
	byID := func(a, b engine.Call) int { return cmp.Compare(a.Prompt.ID, b.Prompt.ID) }
	if place, found := slices.BinarySearchFunc(p.calls, call, byID); !found {
		p.calls = lo.Slice(slices.Insert(p.calls, place, call), 0, mostProbes)
	}
}

// sendProbes sends them under the load of that level, in the first wave.
func (l *launch) sendProbes(ctx context.Context) error {
	plan := l.experiment.Plan
	if !checksText(plan) || !samples(plan) || l.record.Wave > 1 {
		return nil
	}
	atOnce := max(l.probes.level.Concurrency, 1)
	if l.probes.level.ArrivalRate > 0 {
		atOnce = fewestProbes
	}
	drafts := l.record.Identity.Engine.Speculation != ""
	converses := slices.ContainsFunc(l.probes.calls, func(call engine.Call) bool { return call.Turn > 0 })
	if len(plan.Arms) == 1 && atOnce == 1 && !drafts && !converses {
		return nil // nothing will check them
	}
	if err := l.takeTurn(ctx, record.Warmup); err != nil {
		return err
	}
	for together := range slices.Chunk(lo.Slice(l.probes.calls, 0, max(atOnce, fewestProbes)), atOnce) {
		var answering sync.WaitGroup
		for _, call := range together {
			call.Greedy, call.Prompt.Workload = true, record.GreedyProbe
			call.MaxTokens = min(call.MaxTokens, probeTokens)
			answering.Go(func() { l.sendCall(ctx, record.Warmup, l.probes.level, call, func(*record.Request) {}) })
		}
		answering.Wait()
	}
	return nil
}

// tokenPrompts remembers the prompts that were sent as tokens, by their hashes. The record has only their text.
type tokenPrompts struct{ sync.Map }

func (t *tokenPrompts) of(hash string) []int {
	stored, _ := t.Load(hash)
	tokens, _ := stored.([]int)
	return tokens
}

// noteForParity keeps what the check of text will need of a timed call.
func (l *launch) noteForParity(level record.Level, hash string, call engine.Call) {
	l.probes.note(level, call)
	if call.Tokens != nil {
		l.experiment.promptTokens.Store(hash, call.Tokens)
	}
}
