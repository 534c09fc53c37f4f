package engine

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

func TestLlamaSwapIsAskedForTheNamedModelAlone(t *testing.T) {
	mux := http.NewServeMux()
	for path, body := range map[string]string{
		"/v1/models":               `{"data":[{"id":"big","owned_by":"llama-swap"},{"id":"chat","owned_by":"llama-swap"}]}`,
		"/upstream/chat/v1/models": `{"data":[{"id":"tiny-4m.gguf","owned_by":"llamacpp"}]}`,
		"/upstream/chat/props":     `{"build_info":"b1","total_slots":2}`,
		"/upstream/chat/tokenize":  `{"tokens":[7]}`,
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("/upstream/big/", func(http.ResponseWriter, *http.Request) { t.Error("the first model was loaded") })
	mux.Handle("/v1/chat/completions", scripted.New(scripted.Script{}))
	l := serve(t, record.OpenAI, mux)

	l.Spec.Model = adapter.AnyModel
	_, err := Start(t.Context(), l)
	wantError(t, err, "2 models: big, chat")

	l.Spec.Model = "chat"
	s := start(t, l)
	answer(t, s, question("hello"))
	tokens, err := s.Tokenize(t.Context(), "a", false)
	if s.otherModel("tiny-4m.gguf") != nil || s.otherModel("big") == nil || s.api.Facts.Version != "b1" || len(tokens) != 1 {
		t.Errorf("names %v, facts %+v, tokens %v, %v", s.api.Names, s.api.Facts, tokens, err)
	}
}

func TestWhatALaunchNeedsIsOnItsCommandLine(t *testing.T) {
	llama := func(command ...string) record.EngineSpec {
		return record.EngineSpec{Kind: record.LlamaCpp, Model: "m.gguf", Command: command}
	}
	const published = "-p 127.0.0.1:{port}:{port} img -m m.gguf --host 0.0.0.0"
	deep := record.Workload{Lane: record.Depth, Depths: []int{4096}}
	for _, c := range []struct {
		launch       Launch
		want, absent string
	}{
		{Launch{Spec: llama("docker", "run", "img")}, "run " + published, ""},
		{Launch{Spec: llama("docker", "run", "-p", "127.0.0.1:{port}:{port}", "img")}, "run " + published, ""},
		{Launch{Spec: llama("docker", "run", "--network", "host", "img")}, "--host 127.0.0.1", " -p "},
		{Launch{Spec: llama("/opt/llama")}, "/opt/llama serve -m", ""},
		{Launch{Spec: llama("/opt/llama", "serve")}, "/opt/llama serve -m", ""},
		{Launch{Spec: llama(), DraftPath: "head.gguf", DraftArchitecture: "eagle3"}, "--spec-type draft-eagle3", ""},
		{Launch{Spec: llama(), DraftPath: "d.gguf", DraftArchitecture: "gemma4-assistant"}, "--spec-type draft-mtp", ""},
		{Launch{Spec: llama(), DraftPath: "my-assistant.gguf", DraftArchitecture: "llama"}, "--spec-type draft-simple", ""},
		{Launch{Spec: llama(), Workload: record.Workload{Lane: record.Depth, Depths: []int{0}}}, "--ctx-checkpoints 0", ""},
		{Launch{Spec: llama("docker", "run", "img"), Workload: deep, CannotRewind: true}, "--cache-ram 0", "--ctx-checkpoints"},
		{
			Launch{Spec: record.EngineSpec{Kind: record.VLLM, Model: "Qwen/Qwen3-Coder-30B"}, Tools: true},
			"--enable-auto-tool-choice --tool-call-parser qwen3_coder", "",
		},
	} {
		argv, _ := CommandLine(c.launch)
		if line := strings.Join(argv, " "); !strings.Contains(line, c.want) || c.absent != "" && strings.Contains(line, c.absent) {
			t.Errorf("%s: want %q, and not %q", line, c.want, c.absent)
		}
	}
}

func TestLoadingFlagsAreRespelledForABuildThatRefusesThem(t *testing.T) {
	for given, want := range map[string]string{
		"--no-mmap -t 4": "-t 4 --load-mode none", "-dio": "--load-mode dio", "--mlock": "--load-mode mmap+mlock",
		"--mlock --no-mmap": "--load-mode mlock", "-lm dio": "--direct-io", "-lm odd": "", "--other --no-mmap": "",
	} {
		args := strings.Fields(given)
		if got := strings.Join(adapter.For(record.LlamaCpp).Respell(args, args[0]), " "); got != want {
			t.Errorf("%s became %q, want %q", given, got, want)
		}
	}
}

func TestAContainerSeesWhatASnapshotsBlobsLinkTo(t *testing.T) {
	hub := t.TempDir()
	repository, shared := filepath.Join(hub, "models--a--b"), filepath.Join(hub, "blobs", "1f")
	snapshot := filepath.Join(repository, "snapshots", "abc")
	for _, folder := range []string{snapshot, filepath.Join(repository, "blobs"), filepath.Dir(shared)} {
		lo.Must0(os.MkdirAll(folder, 0o700))
	}
	lo.Must0(os.WriteFile(shared, nil, 0o600))
	lo.Must0(os.Symlink("../../blobs/1f", filepath.Join(repository, "blobs", "9e")))
	lo.Must0(os.Symlink("../../blobs/9e", filepath.Join(snapshot, "model.safetensors")))
	argv, _ := CommandLine(Launch{Spec: record.EngineSpec{Kind: record.VLLM, Model: snapshot, Command: []string{"docker", "run", "img"}}})
	if !slices.Contains(argv, shared+":"+shared+":ro") || !slices.Contains(argv, repository+":"+repository+":ro") {
		t.Errorf("the command is %v", argv)
	}
}
