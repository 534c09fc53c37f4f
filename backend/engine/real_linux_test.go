package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/testkit"
)

// realLaunch uses one thread: on a busy machine, spinning threads make a tiny model crawl.
func realLaunch(t *testing.T, kind record.EngineKind, program string) Launch {
	model := testkit.TinyModel(t)
	l := Launch{
		Spec:      record.EngineSpec{Kind: kind, Model: model, Command: []string{testkit.Program(t, program)}},
		ModelPath: model, Home: home.Dir(t.TempDir()),
		Workload: record.Workload{IgnoreEOS: true, Concurrency: []int{1, 2}},
	}
	if kind == record.LlamaCpp {
		l.Spec.Args = []string{"-t", "1"}
	} else {
		l.Spec.Env, l.Spec.Options = map[string]string{"HOME": t.TempDir()}, map[string]any{"num_thread": 1}
	}
	return l
}

func short(text string) Call {
	call := question(text)
	call.MaxTokens = 20
	return call
}

func hasLibrary(engine record.Engine, prefix string) bool {
	return slices.ContainsFunc(engine.Libraries, func(f record.File) bool {
		return strings.HasPrefix(filepath.Base(f.Path), prefix) && len(f.SHA256) == 64
	})
}

func TestLlamaServerBehindAWrapper(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	program, _ := filepath.EvalSymlinks(l.Spec.Command[0])
	l.Spec.Command = []string{"sh", "-c", `GGML_SYCL_ENABLE_VMM=1 "$@" -ub 128; true`, "wrapper", program}
	l.Spec.Args = append(l.Spec.Args, "-ngl", "99", "--spec-type", "ngram-simple")
	l.Env = map[string]string{"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "", "GGML_VK_VISIBLE_DEVICES": ""}
	s := start(t, l)

	first, repeat := answer(t, s, short("the river")), answer(t, s, short("the river"))
	if repeat.Counting != record.CountedPerChunk || *repeat.OutputTokens != 20 || *repeat.CachedTokens != 0 || repeat.Truncated || repeat.Engine.DecodeMs == nil {
		t.Errorf("the repeat: %+v", repeat)
	}
	if first.OutputSHA256 != repeat.OutputSHA256 {
		t.Errorf("greedy answers differ: %q, %q", first.Output, repeat.Output)
	}
	if count, err := s.CountTokens(t.Context(), first.Prompt.Messages); count != *first.PromptTokens {
		t.Errorf("CountTokens = %d, %v; the request had %d", count, err, *first.PromptTokens)
	}

	engine, model := s.Identify(t.Context())
	if filepath.Base(engine.Binary.Path) != "llama-server" || len(engine.Unknown) > 0 || engine.Version == "" || model.Files[0].Path != l.ModelPath {
		t.Errorf("engine %+v, model %+v", engine, model)
	}
	if *engine.Slots != 2 || *engine.ContextTokens != 2816 || engine.Speculation != "ngram-simple" {
		t.Errorf("%d slots of %d, speculation %q", *engine.Slots, *engine.ContextTokens, engine.Speculation)
	}
	if !slices.Contains(engine.Args, "-ub") || slices.Contains(engine.Args, "--port") || engine.Env["GGML_SYCL_ENABLE_VMM"] != "1" {
		t.Errorf("what the wrapper added is missing from %v, %v", engine.Args, engine.Env)
	}
	if placement := s.Placement(t.Context()); engine.Backend == "cpu" && (!placement.AcceleratorAsked || !*placement.OnCPU) || placement.OnCPU == nil {
		t.Errorf("backend %s, placement %+v", engine.Backend, placement)
	}

	// Attached as any OpenAI server, it still gives all of its evidence.
	attached := start(t, attachTo(s, record.OpenAI))
	request := answer(t, attached, short("the river"))
	visited, served := attached.Identify(t.Context())
	if request.Counting != record.CountedPerChunk || *request.CachedTokens != 0 || attached.Load() != nil {
		t.Errorf("attached: %+v", request)
	}
	if visited.Binary != engine.Binary || !slices.Equal(visited.Args, engine.Args) || len(visited.Unknown) > 0 || served.Files[0].Path != l.ModelPath {
		t.Errorf("attached: %+v", visited)
	}
}

func TestAFullContextIsTruncation(t *testing.T) {
	t.Parallel()
	for kind, program := range map[record.EngineKind]string{record.LlamaCpp: "llama-server", record.Ollama: "ollama"} {
		t.Run(program, func(t *testing.T) {
			l := realLaunch(t, kind, program)
			l.Workload.Concurrency, l.Workload.Sampling = nil, record.Sampling{Temperature: 1, Seed: new(1)}
			if kind == record.LlamaCpp {
				l.Spec.Args = append(l.Spec.Args, "-c", "256")
			} else {
				l.Spec.Options["num_ctx"] = 256
			}
			s := start(t, l)
			if request := s.Send(t.Context(), question(strings.Repeat("the river ", 400))); !request.Truncated || request.Error == "" {
				t.Errorf("a long prompt: truncated %v, error %q", request.Truncated, request.Error)
			}
			call := question("the river")
			call.MaxTokens = 400
			if request := answer(t, s, call); !request.Truncated {
				t.Errorf("a long answer: %d tokens, finish %s", *request.OutputTokens, request.Finish)
			}
		})
	}
}

func TestOllamaServesAFileFromAStoreOfItsOwn(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.Ollama, "ollama")
	before, _ := os.Stat(l.ModelPath)
	s := start(t, l)
	if request := answer(t, s, short("the river")); *request.OutputTokens != 20 || request.CachedTokens != nil || request.Truncated {
		t.Errorf("request = %+v", request)
	}
	engine, model := s.Identify(t.Context())
	file, _ := s.hash(t.Context(), l.ModelPath)
	if len(engine.Unknown) > 0 || !hasLibrary(engine, "libggml") || *engine.Slots != 2 || model.SHA256 != file.SHA256 || s.Placement(t.Context()).OnCPU == nil {
		t.Errorf("engine %+v, model %+v", engine, model)
	}
	if manifests, _ := filepath.Glob(filepath.Join(l.Spec.Env["HOME"], ".ollama", "models", "*", "*")); len(manifests) > 0 {
		t.Errorf("the user's store got %v", manifests)
	}
	if after, _ := os.Stat(l.ModelPath); !after.ModTime().Equal(before.ModTime()) {
		t.Error("the model file was touched")
	}

	spec := record.EngineSpec{Kind: record.Ollama, Model: s.api.Model, URL: s.api.URL("/"), Options: l.Spec.Options}
	answer(t, start(t, Launch{Spec: spec}), short("the town"))
	spec.Model = "absent"
	_, err := Start(t.Context(), Launch{Spec: spec})
	wantError(t, err, "ollama pull absent")
}

func TestLlamaServerListsItsFlagsAndBackend(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	list, err := Flags(t.Context(), l.Spec, l.Home)
	i := slices.IndexFunc(list, func(f Flag) bool { return slices.Equal(f.Names, []string{"-ub", "--ubatch-size"}) })
	if i < 0 || list[i].Value != "N" || !strings.Contains(list[i].Help, "batch size") {
		t.Errorf("-ub is wrong or missing among %d flags: %v", len(list), err)
	}
	if Backend(t.Context(), l.Spec, l.Home) == "" {
		t.Error("no backend")
	}
}

func TestLlamaServerDraftsAndCachesWhenAsked(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	l.DraftPath, l.Workload.Concurrency = l.ModelPath, nil
	l.Spec.Args = append(l.Spec.Args, "--spec-draft-p-min", "0", "--spec-draft-n-max", "3", "-td", "1", "--cache-prompt")
	l.Backend = "vulkan" // as if, so that it logs its buffers
	s := start(t, l)
	first, repeat := answer(t, s, short("the river")), answer(t, s, short("the river"))
	if first.Engine.Drafted == nil || *first.Engine.Accepted == 0 || *repeat.CachedTokens == 0 || first.OtherModel != nil {
		t.Errorf("timings %+v, then %d cached tokens; other model %v", first.Engine, *repeat.CachedTokens, first.OtherModel)
	}
	engine, _ := s.Identify(t.Context())
	if engine.Speculation != "draft-simple" || slices.Contains(engine.Args, "-lv") || len(engine.Profilers) > 0 {
		t.Errorf("speculation %q, args %v, profilers %v", engine.Speculation, engine.Args, engine.Profilers)
	}
	if !strings.Contains(s.log.head(), "model buffer size") {
		t.Error("the log does not say where the weights went")
	}
}

func TestLlamaServerUsesADraftModelBesideNGrams(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	l.DraftPath, l.Workload.Concurrency = l.ModelPath, nil
	l.Spec.Args = append(l.Spec.Args, "--spec-type", "ngram-mod", "--spec-draft-p-min", "0", "--spec-draft-n-max", "3", "-td", "1")
	call := question("the river")
	call.MaxTokens = 8 // too few for an n-gram to match
	if request := answer(t, start(t, l), call); request.Engine.Drafted == nil {
		t.Error("nothing was drafted")
	}
}

func TestLlamaServerAsARouter(t *testing.T) {
	t.Parallel()
	l, models := realLaunch(t, record.LlamaCpp, "llama-server"), t.TempDir()
	if err := os.Symlink(l.ModelPath, filepath.Join(models, "tiny-4m.gguf")); err != nil {
		t.Fatal(err)
	}
	s := start(t, Launch{Spec: record.EngineSpec{
		Kind: record.OpenAI, Model: "tiny-4m", Command: l.Spec.Command, Env: map[string]string{"HOME": t.TempDir()},
		Args: []string{"--models-dir", models, "--port", "{port}", "-t", "1", "-c", "512", "-np", "1"},
	}})
	request := answer(t, s, short("the river"))
	engine, model := s.Identify(t.Context())
	if len(model.Files) == 0 || !os.SameFile(lo.Must(os.Stat(model.Files[0].Path)), lo.Must(os.Stat(l.ModelPath))) || *engine.ContextTokens != 512 || request.OtherModel != nil {
		t.Errorf("engine %+v, model %+v, other model %v", engine, model, request.OtherModel)
	}
}

func TestLlamaServerKnowsTheFlagsOfEveryTemplate(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	list, err := Flags(t.Context(), l.Spec, l.Home)
	if err != nil {
		t.Fatal(err)
	}
	known := lo.FlatMap(list, func(f Flag, _ int) []string { return f.Names })
	for _, template := range recipe.Templates() {
		plan, err := recipe.Parse(template.Source, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, arm := range plan.Arms {
			argv, _ := CommandLine(Launch{Spec: arm.Engine, Workload: plan.Workload})
			unknown := lo.Filter(lo.Without(argv, known...), func(arg string, _ int) bool { return flags.IsName(arg) })
			if arm.Engine.Kind == record.LlamaCpp && len(unknown) > 0 {
				t.Errorf("%s: this build has no %v", plan.Name, unknown)
			}
		}
	}
}

// attachTo visits a launched engine, with its key.
func attachTo(s *Server, kind record.EngineKind) Launch {
	return Launch{Spec: record.EngineSpec{
		Kind: kind, Model: "any", URL: s.api.URL("/v1"), APIKeyEnv: "KEY", Env: map[string]string{"KEY": s.api.Key},
	}}
}

func TestLlamaServerServesOnlyTheLaunchThatStartedIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		locked bool
	}{
		"a wrapper":                     {`exec "$@"`, true},
		"a wrapper that clears the key": {`exec env -u LLAMA_API_KEY "$@"`, false},
		"a build that takes it from a file": {
			`[ "$2" = --help ] && echo "--api-key-file FNAME  keys" && exit; exec env -u LLAMA_API_KEY "$@"`, true,
		},
	} {
		l := realLaunch(t, record.LlamaCpp, "llama-server")
		l.Spec.Command = append([]string{"sh", "-c", c.script, "wrapper"}, l.Spec.Command...)
		s := start(t, l)
		stranger := attachTo(s, record.LlamaCpp)
		stranger.Spec.APIKeyEnv = ""
		if _, err := Start(t.Context(), stranger); (err != nil) != c.locked || (s.traffic == nil) != c.locked {
			t.Errorf("%s: a stranger got %v, and the watch is %v", name, err, s.traffic)
		}
		if request := answer(t, s, short("the river")); request.Others != "" {
			t.Errorf("%s: other clients are %s", name, request.Others)
		}
		engine, _ := s.Identify(t.Context())
		if shown := fmt.Sprint(engine, s.argv, s.log.head()); strings.Contains(shown, "*"+s.api.Key[len(s.api.Key)-4:]) || strings.Contains(shown, s.api.Key) || engine.Env["LLAMA_API_KEY"] != "" {
			t.Errorf("%s: the key shows in %s", name, shown)
		}
	}
}

func TestAnotherClientOfLlamaServerOrOllamaIsNoticed(t *testing.T) {
	t.Parallel()
	for kind, program := range map[record.EngineKind]string{record.LlamaCpp: "llama-server", record.Ollama: "ollama"} {
		t.Run(program, func(t *testing.T) {
			l := realLaunch(t, kind, program)
			s := start(t, l)
			visit := attachTo(s, kind)
			if kind == record.Ollama {
				visit.Spec = record.EngineSpec{Kind: kind, Model: s.api.Model, URL: s.api.URL("/"), Options: l.Spec.Options}
				visit.Workload = record.Workload{Depths: []int{1}} // so that it asks for the same context
				visit.PromptTokens = 2048
			}
			other := start(t, visit)
			if kind == record.LlamaCpp { // a launch has its key, so it is the visitor who must watch
				s, other = other, s
			}
			answer(t, s, short("the town"))
			if alone := answer(t, s, short("the river")); alone.Others != "" {
				t.Errorf("alone, other clients are %s", alone.Others)
			}
			// The other's requests fall within one stretch of ours.
			s.traffic.begin(t.Context())
			var others sync.WaitGroup
			for _, text := range []string{"the hill", "the lake", "the road"} {
				others.Go(func() { other.Send(t.Context(), Call{Prompt: question(text).Prompt, MaxTokens: 20}) })
			}
			others.Wait()
			if seen := s.traffic.end(t.Context(), record.Request{PromptTokens: new(0), OutputTokens: new(0)}, 0); seen != record.OthersServed {
				t.Errorf("beside another client, other clients are %q", seen)
			}
		})
	}
}

func TestLlamaServerThatShiftsItsContextCutsTheAnswer(t *testing.T) {
	t.Parallel()
	l := realLaunch(t, record.LlamaCpp, "llama-server")
	l.Workload.Concurrency = nil
	l.Spec.Args = append(l.Spec.Args, "-c", "256", "--context-shift")
	call := question("the river")
	call.MaxTokens = 300
	if request := answer(t, start(t, l), call); *request.OutputTokens != 300 || !request.Truncated {
		t.Errorf("%d tokens, truncated %v", *request.OutputTokens, request.Truncated)
	}
}
