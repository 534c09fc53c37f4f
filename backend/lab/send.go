package lab

import (
	"context"
	"errors"
	"slices"
	"time"

	"assay/backend/engine"
	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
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

func (l *launch) sendCanaries(ctx context.Context) error {
	if err := l.takeTurn(ctx, record.Canary); err != nil {
		return err
	}
	l.view.SetPhase(string(record.Canary))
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
func (l *launch) send(
	ctx context.Context, phase record.Phase, level record.Level, prompt record.Prompt, maxTokens int,
) {
	l.sendCall(ctx, phase, level, engine.Call{Prompt: prompt, MaxTokens: maxTokens}, func(*record.Request) {})
}

// sendCall lets amend add to the record before it is stored.
func (l *launch) sendCall(
	ctx context.Context, phase record.Phase, level record.Level, call engine.Call, amend func(*record.Request),
) {
	if ctx.Err() != nil {
		return
	}
	seq, hash := int(l.nextSeq.Add(1)-1), recipe.HashPrompt(call.Prompt)
	seen := l.sent.add(hash)
	if phase == record.Timed {
		l.noteForParity(level, hash, call)
	}
	stream := l.view.Open(seq, phase, call.Prompt)
	call.Natural, call.OnSent, call.OnChunk = phase != record.Timed && !call.Greedy, stream.Sent, stream.Add
	request := l.server.Send(ctx, call)
	request.Seq, request.Phase, request.Level, request.PromptSHA256, request.Seen = seq, phase, level, hash, seen
	if request.Aborted && errors.As(context.Cause(ctx), new(engineDied)) {
		request.Aborted, request.Error = false, "the engine died during this request"
	}
	if phase == record.Warmup && !call.Fills {
		l.noteWait(request.Ended - request.Sent)
	}
	amend(&request)
	l.recorder.addRequest(request, stream)
	if level.Concurrency <= 1 && level.ArrivalRate == 0 {
		// Between two requests, storing disturbs neither.
		l.recorder.flush()
	}
	if request.Error != "" {
		wait.For(ctx, deathNotice)
	}
}
