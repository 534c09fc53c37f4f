package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/lab/live"
	"assay/backend/model"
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
	// question is the nth request for an answer that starts at the depth, or as near to it as the engine allows.
	question(ctx context.Context, depth, n int) (engine.Call, error)
}

func depthSending() sending {
	const warmupTokens = 8 // every test is repeated, and the median passes over a slow first
	return sending{record.Depth, warmupTokens, func(l *launch) sender {
		return &depthSender{launch: l, salt: rand.Text(), rehearsed: map[string]bool{}}
	}}
}

// depthSender fills each depth once, and sends its tests on top.
type depthSender struct {
	*launch
	writer depthWriter
	depth  int // filled so far
	// displaced says that a question has taken the place of the depth's last tokens.
	displaced bool
	questions int
	salt      string          // keeps vLLM's cache to this launch
	rehearsed map[string]bool // by the test's name
}

// prepare chooses to write in the engine's own tokens where it can, which makes every length exact.
func (s *depthSender) prepare(ctx context.Context, batches []recipe.Batch) ([]recipe.Batch, error) {
	deepest, longest := 0, 0
	for _, batch := range batches {
		deepest, longest = max(deepest, batch.Level.Depth), max(longest, batch.Level.NewTokens)
	}
	if writer, err := newTokenWriter(ctx, s.server, deepest, longest); err == nil {
		if s.record.Identity.Engine.Attached { // it may still hold the prompts of an earlier measurement
			writer.cursor = mathrand.IntN(freshSpan)
		}
		anatomy := model.Inspect(s.record.Identity.Model)
		writer.rewinds, s.writer = anatomy.Rewinds(), writer
		if longest > 0 && adapter.Checkpoints(s.record.Identity.Engine, anatomy.Forgets()) {
			s.warn("This server copies the model's state near the end of each prompt, and the reading rates hold that. " +
				"llama-bench makes no such checkpoints.")
		}
		return batches, nil
	}
	s.warn("This engine takes no prompt as tokens, so lengths and depths are approximate; " +
		"each request shows the engine's count.")
	s.writer = newTextWriter(deepest)
	s.rehearse(ctx, longest) // the lengths vary, so one rehearsal of each test would not do
	// Two short fills tell the template's tokens from the text's.
	for _, tokens := range []int{16, 256} {
		if err := s.fill(ctx, tokens); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

// fill has the engine read the text of a depth.
func (s *depthSender) fill(ctx context.Context, depth int) error {
	call, err := s.writer.fill(ctx, depth)
	if err != nil {
		return fmt.Errorf("writing a text of %d tokens: %w", depth, err)
	}
	call.Prompt.ID, call.Prompt.Workload = fmt.Sprintf("fill.d%d", depth), "fill"
	call.MaxTokens, call.Salt = 1, s.salt
	call.Depth, call.Fills = depth, true
	s.sendCall(ctx, record.Warmup, record.Level{}, call, func(request *record.Request) {
		s.writer.filled(*request)
		if request.Error != "" {
			err = fmt.Errorf("filling a depth of %d tokens: %s", depth, request.Error)
		}
	})
	return err
}

// sendBatch sends repetitions of one test, after filling its depth if it is the first there.
func (s *depthSender) sendBatch(ctx context.Context, batch recipe.Batch) error {
	level := batch.Level
	reads := batch.Prompts[0].Workload != record.DecodeTest
	if level.Depth > s.depth || s.displaced && reads {
		s.view.SetPhase(live.Filling)
		if err := s.fill(ctx, level.Depth); err != nil {
			return err
		}
		s.depth, s.displaced = level.Depth, false
		s.view.SetPhase(string(record.Timed))
	}
	for _, prompt := range batch.Prompts {
		if err := s.rehearseTest(ctx, level, prompt.Workload); err != nil {
			return err
		}
		call, err := s.write(ctx, level, prompt.Workload)
		if err != nil {
			return err
		}
		call.Prompt.ID, call.Prompt.Workload = prompt.ID, prompt.Workload
		s.sendCall(ctx, record.Timed, level, call, func(*record.Request) {})
	}
	return nil
}

// rehearseTest sends a test once before its first repetition, with a short answer.
func (s *depthSender) rehearseTest(ctx context.Context, level record.Level, test string) error {
	name := level.TestName(test)
	if s.rehearsed[name] || !s.mayCompile() {
		return nil
	}
	s.rehearsed[name] = true
	call, err := s.write(ctx, level, test)
	if err != nil {
		return err
	}
	call.MaxTokens = min(call.MaxTokens, rehearsedAnswer)
	s.sendRehearsal(ctx, name, call)
	s.wake(ctx, call)
	return nil
}

// write makes the next request of a test.
func (s *depthSender) write(ctx context.Context, level record.Level, test string) (call engine.Call, err error) {
	read, written := level.Lengths(test)
	switch {
	case written == 0:
		call, err = s.writer.prompt(ctx, level.Depth, read, "")
	case read == 0:
		call, err = s.writer.question(ctx, level.Depth, s.questions)
	default:
		call, err = s.writer.prompt(ctx, level.Depth, read, suite.Question(s.questions))
	}
	if err != nil {
		return call, fmt.Errorf("writing the prompt of %s: %w", level.TestName(test), err)
	}
	s.questions += min(written, 1)
	s.displaced = s.displaced || call.Depth < level.Depth
	call.MaxTokens, call.Salt = max(written, 1), s.salt
	call.Cold = level.Depth == 0 && read > 0
	return call, nil
}
