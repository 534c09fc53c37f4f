package engine

import (
	"os"
	"slices"
	"strings"
	"testing"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/testkit"
)

// depthLaunch is of the depth lane, and logs each checkpoint.
func depthLaunch(t *testing.T, model string, depths ...int) Launch {
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	l.Spec.Model, l.ModelPath = model, model
	l.Spec.Args = append(l.Spec.Args, "-lv", "4")
	l.Workload = record.Workload{Lane: record.Depth, Depths: depths, NewTokens: []int{100}, MaxTokens: 8}
	return l
}

// text is so many tokens that every test model has.
func text(tokens, seed int) []int {
	all := make([]int, tokens)
	for i := range all {
		all[i] = 270 + (seed+i*7)%90
	}
	return all
}

// testDepths fills each depth, and expects every test on top of it to read just its own tokens.
func testDepths(t *testing.T, s *Server, depths ...int) {
	t.Helper()
	for _, depth := range depths {
		answer(t, s, Call{Tokens: text(depth+4, 0), Depth: depth, Fills: true, MaxTokens: 1})
		var outputs []string
		for _, seed := range []int{1, 2, 1} {
			request := answer(t, s, Call{Tokens: slices.Concat(text(depth, 0), text(100, depth*7+seed)), Depth: depth})
			again := depth - *request.CachedTokens // a checkpoint within the window costs a token
			if again != 0 && (again != 1 || s.api.Launched) || *request.PromptTokens != depth+100 {
				t.Errorf("at depth %d it kept %d of %d tokens", depth, *request.CachedTokens, *request.PromptTokens)
			}
			outputs = append(outputs, request.Output)
		}
		if outputs[0] != outputs[2] {
			t.Errorf("at depth %d one prompt gave %q, and then %q", depth, outputs[0], outputs[2])
		}
	}
}

func TestLlamaServerCopiesNoStateDuringATest(t *testing.T) {
	t.Parallel()
	for _, oddity := range []testkit.Oddity{testkit.Hybrid, testkit.SlidingWindow} {
		t.Run(string(oddity), func(t *testing.T) {
			l := depthLaunch(t, testkit.OddModel(t, oddity), 0, 900, 1800)
			l.CannotRewind = true
			s := start(t, l)
			answer(t, s, Call{Tokens: text(700, 5), Cold: true})
			testDepths(t, s, 900, 1800)
			if strings.Contains(s.log.head(), "created context checkpoint") {
				t.Error("it made a checkpoint")
			}
			if engine, _ := s.Identify(t.Context()); slices.Contains(engine.Args, "--slot-save-path") {
				t.Errorf("a folder of this launch is in its identity: %v", engine.Args)
			}
			// Without its file, as on a full disk, the depth is read again before each test.
			if err := os.RemoveAll(s.line.scratch); err != nil {
				t.Fatal(err)
			}
			testDepths(t, s, 2000)

			// Left to itself it makes them, and a visitor's tests still run at their depth.
			l.CannotRewind = false
			s = start(t, l)
			visit := attachTo(s, record.LlamaCpp)
			visit.Workload = l.Workload
			testDepths(t, start(t, visit), 90, 900)
			if !strings.Contains(s.log.head(), "created context checkpoint") {
				t.Error("the log shows no checkpoints, so their absence proves nothing")
			}
		})
	}
}

func TestLlamaServerLeavesNoSavedDepthBehind(t *testing.T) {
	t.Parallel()
	l := depthLaunch(t, testkit.OddModel(t, testkit.Hybrid), 100)
	l.CannotRewind = true
	s := start(t, l)
	testDepths(t, s, 100)
	during, _ := os.ReadDir(s.line.scratch)
	s.Stop()
	if after, _ := os.ReadDir(l.Home.Cache()); len(during) != 1 || len(after) > 0 {
		t.Errorf("it saved %v, and left %v", during, after)
	}
}

func TestLlamaServerIsKeptToWholeCharacters(t *testing.T) {
	t.Parallel()
	s := start(t, depthLaunch(t, testkit.OddModel(t, testkit.BrokenCharacters), 0))
	if request := answer(t, s, Call{Tokens: text(20, 0)}); *request.OutputTokens != 8 {
		t.Errorf("a forced answer has %d tokens", *request.OutputTokens)
	}
	warmup := short("the river")
	warmup.Natural = true
	answer(t, s, warmup)
	predicted, err := s.Predict(t.Context(), adapter.Prefix{Tokens: text(20, 3), Top: 5})
	// The list is the model's own, whose likeliest token is one of those bytes.
	if err != nil || len(predicted.Tokens) != 5 || predicted.Tokens[0] > 260 || predicted.PromptTokens != 20 {
		t.Errorf("predicted %+v, %v", predicted, err)
	}
}

func TestLlamaServerLoadsAsAskedInEitherGenerationsWords(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--no-mmap"}, {"--load-mode", "none"}} {
		l := realLaunch(t, record.LlamaCpp, "llama-server")
		l.Spec.Args = append(l.Spec.Args, args...)
		s := start(t, l)
		if _, mapped := s.mainProcess().Mapped()[l.ModelPath]; mapped || !strings.Contains(strings.Join(s.argv, " "), "-t 1 --") {
			t.Errorf("with %v it maps the model: %v", args, s.argv)
		}
	}
}

// ASSAY_TEST_EXPERTS is a real mixture of experts, which `make test-engines` gets.
func TestLlamaServerOnRealExperts(t *testing.T) {
	model := os.Getenv("ASSAY_TEST_EXPERTS")
	if model == "" {
		t.Skip("`make test-engines` runs this")
	}
	s := start(t, depthLaunch(t, model, 200))
	testDepths(t, s, 200)
	call := question("What is the capital of France? Answer in one word.")
	call.Natural, call.MaxTokens = true, 16
	if request := answer(t, s, call); !strings.Contains(request.Output, "Paris") {
		t.Errorf("it answers %q", request.Output)
	}
}
