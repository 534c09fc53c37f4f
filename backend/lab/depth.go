package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// depthWriter writes the prompts of the depth lane. All prompts at one depth
// begin with the same text, which also begins those of every greater depth.
type depthWriter interface {
	// fill is the text of a depth.
	fill(ctx context.Context, depth int) (engine.Call, error)
	// filled takes note of how the engine counted a fill.
	filled(record.Request)
	// prompt is that text, then so many tokens that the engine has not seen there, ending in the question if there is one.
	prompt(ctx context.Context, depth, newTokens int, question string) (engine.Call, error)
}

// depthRun is a launch's way through the depths.
type depthRun struct {
	writer    depthWriter
	depth     int // filled so far
	questions int
	salt      string // keeps vLLM's cache to this launch
	// rehearsed is the depth and the number of new tokens of the last rehearsal.
	rehearsed [2]int
}

// newDepthRun writes in the engine's own tokens where it can, which makes every length exact.
// It is nil in the other lanes.
func (l *launch) newDepthRun(ctx context.Context, batches []recipe.Batch) (*depthRun, error) {
	if len(batches) == 0 || !batches[0].Level.Sized() {
		return nil, nil //nolint:nilnil // no depths, and no fault
	}
	deepest, longest := 0, 0
	for _, batch := range batches {
		deepest, longest = max(deepest, batch.Level.Depth), max(longest, batch.Level.NewTokens)
	}
	if writer, err := newTokenWriter(ctx, l.server, deepest, longest); err == nil {
		if l.record.Identity.Engine.Attached { // it may still hold the prompts of an earlier measurement
			writer.cursor = mathrand.IntN(freshSpan)
		}
		return &depthRun{writer: writer, salt: rand.Text()}, nil
	}
	l.record.Warnings = append(l.record.Warnings,
		"This engine takes no prompt as tokens, so lengths and depths are approximate; each request shows the engine's count.")
	run := &depthRun{writer: newTextWriter(deepest), salt: rand.Text()}
	// Two short fills tell the template's tokens from the text's.
	for _, tokens := range []int{16, 256} {
		if err := l.fill(ctx, run, tokens); err != nil {
			return nil, err
		}
	}
	return run, nil
}

func (l *launch) fill(ctx context.Context, run *depthRun, depth int) error {
	return l.readUntimed(ctx, run, fmt.Sprintf("fill.d%d", depth), depth, false)
}

// rehearse reads as many new tokens as a test will, once, where the model is on an accelerator. Vulkan
// compiles the shaders for a size of batch at its first use, which takes seconds. A CPU has nothing to prepare.
func (l *launch) rehearse(ctx context.Context, run *depthRun, level record.Level) error {
	size := [2]int{level.Depth, level.NewTokens}
	if len(l.record.Placement.Landed) == 0 || size == run.rehearsed {
		return nil
	}
	run.rehearsed = size
	name := "rehearsal." + level.TestName(record.PrefillTest)
	return l.readUntimed(ctx, run, name, level.Depth+level.NewTokens, level.Depth == 0)
}

// readUntimed has the engine read the text of a depth.
func (l *launch) readUntimed(ctx context.Context, run *depthRun, id string, depth int, cold bool) error {
	call, err := run.writer.fill(ctx, depth)
	if err != nil {
		return fmt.Errorf("writing a text of %d tokens: %w", depth, err)
	}
	call.Prompt.ID, call.Prompt.Workload, call.MaxTokens = id, "fill", 1
	call.Salt, call.Cold = run.salt, cold
	l.sendCall(ctx, record.Warmup, record.Level{}, call, func(request *record.Request) {
		if run.writer.filled(*request); request.Error != "" {
			err = fmt.Errorf("filling a depth of %d tokens: %s", depth, request.Error)
		}
	})
	return err
}

// sendAtDepth sends a batch of one test, after filling its depth if it is the first there.
func (l *launch) sendAtDepth(ctx context.Context, run *depthRun, batch recipe.Batch) error {
	level := batch.Level
	if level.Depth > run.depth {
		l.view.setPhase(phaseFilling)
		if err := l.fill(ctx, run, level.Depth); err != nil {
			return err
		}
		run.depth = level.Depth
		l.view.setPhase(string(record.Timed))
	}
	for _, prompt := range batch.Prompts {
		newTokens, answerTokens, question := level.NewTokens, 1, ""
		if prompt.Workload == record.DecodeTest {
			newTokens = 0
		}
		if newTokens > 0 {
			if err := l.rehearse(ctx, run, level); err != nil {
				return err
			}
		}
		if prompt.Workload != record.PrefillTest {
			answerTokens, question = level.AnswerTokens, suite.Question(run.questions)
			run.questions++
		}
		call, err := run.writer.prompt(ctx, level.Depth, newTokens, question)
		if err != nil {
			return fmt.Errorf("writing the prompt of %s: %w", prompt.ID, err)
		}
		call.Prompt.ID, call.Prompt.Workload, call.MaxTokens = prompt.ID, prompt.Workload, answerTokens
		call.Salt, call.Cold = run.salt, level.Depth == 0 && newTokens > 0
		l.sendCall(ctx, record.Timed, level, call, func(*record.Request) {})
	}
	return nil
}
