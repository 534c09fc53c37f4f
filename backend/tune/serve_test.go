package tune

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/lab/preview"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/testkit"
)

// startOnFreePort runs a shell command with a port of its own in place of 8080.
func startOnFreePort(t *testing.T, dir, command string) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address = listener.Addr().String()
	must(t, listener.Close())
	_, port, _ := net.SplitHostPort(address)
	ctx, stop := context.WithCancel(context.Background())
	process := exec.CommandContext(ctx, "sh", "-c", "exec "+strings.Replace(command, "--port 8080", "--port "+port, 1))
	process.Dir, process.Env = dir, append(os.Environ(), "LLAMA_CACHE="+dir, "HF_HOME="+dir)
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) } // a router stops its children
	must(t, process.Start())
	t.Cleanup(func() {
		stop()
		_ = process.Wait() // it was told to stop
	})
	return address
}

// reusedTokens waits for the server, asks the same twice, and returns what the second answer found in the cache.
func reusedTokens(t *testing.T, address, model string) int {
	t.Helper()
	body := `{"model": ` + strconv.Quote(model) + `, "max_tokens": 2, "messages": [{"role": "user", "content": "Describe a harbour."}]}`
	var reply struct {
		Timings struct {
			Cached int `json:"cache_n"`
		}
	}
	for answers, deadline := 0, time.Now().Add(2*time.Minute); answers < 2; time.Sleep(50 * time.Millisecond) {
		response, err := http.Post("http://"+address+"/v1/chat/completions", "application/json", strings.NewReader(body))
		if err == nil {
			if response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&reply) == nil {
				answers++
			}
			must(t, response.Body.Close())
		}
		if time.Now().After(deadline) {
			t.Fatalf("no answer: %v, %v", response, err)
		}
	}
	return reply.Timings.Cached
}

func TestWhatToServeWithStartsOnTheRealEngine(t *testing.T) {
	config, dir := configOf(t, ""), t.TempDir()
	request := Request{Model: testkit.TinyModel(t), ContextTokens: 2048, Program: testkit.Program(t, "llama-server")}
	request.Args = []string{"-t", "1"}
	var err error
	config.Plan, err = request.Control()
	must(t, err)
	tuning, winner := &tuner{Config: config}, config.Plan.Arms[0]
	winner.Name = "winner"
	winner.Engine.Args = append(winner.Engine.Args, "-ub", "256", "-fa", "off", "--spec-type", "ngram-mod", "--no-warmup")
	must(t, tuning.recommend(t.Context(), winner))
	serve, name := tuning.report.Serve, strings.TrimSuffix(filepath.Base(request.Model), ".gguf")

	if reusedTokens(t, startOnFreePort(t, dir, serve.Command), name) == 0 {
		t.Errorf("the prompt cache is off under %s", serve.Command)
	}
	must(t, os.WriteFile(filepath.Join(dir, "presets.ini"), []byte(serve.Preset), 0o600))
	firstLine, _, _ := strings.Cut(serve.Preset, "\n")
	_, router, _ := strings.Cut(firstLine, "start: ")
	if reusedTokens(t, startOnFreePort(t, dir, router+" --port 8080"), name) == 0 || !strings.Contains(serve.Preset, "ubatch-size = 256\n") {
		t.Errorf("the prompt cache is off, or a setting is lost, under\n%s", serve.Preset)
	}
	if want := "cmd: " + strconv.Quote(strings.Replace(serve.Command, "--port 8080", "--port ${PORT}", 1)); !strings.Contains(serve.LlamaSwap, want) {
		t.Errorf("llama-swap would not run that command:\n%s", serve.LlamaSwap)
	}
	saved, err := recipe.Parse(tuning.report.Recipe, filepath.Join(dir, "saved.toml"))
	must(t, err)
	if got, want := argsOf(saved.Arms), argsOf([]record.Arm{winner}); got != want {
		t.Errorf("the recipe runs %s, not %s", got, want)
	}
}

func argsOf(arms []record.Arm) (all string) {
	for _, arm := range arms {
		all += strings.Join(arm.Engine.Args, " ") + ";"
	}
	return all
}

func TestTheWaysToServeKeepAllOfACommand(t *testing.T) {
	spec := record.EngineSpec{Kind: record.LlamaCpp, Model: "m.gguf", Dir: t.TempDir(), Args: []string{"--grammar-file", "own.gbnf"}}
	if err := os.WriteFile(filepath.Join(spec.Dir, "own.gbnf"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	command := strings.Fields("docker run img -m m.gguf -ot a=CPU -t 2 -ot b=CPU -t 4")
	served := serve(spec, preview.Arm{Command: command})
	for text, parts := range map[string][]string{
		served.Preset:    {"\noverride-tensor = a=CPU,b=CPU\nthreads = 4\n"},
		served.LlamaSwap: {spec.Dir + " docker run --rm --name llama-swap-${PORT} img", `cmdStop: "docker stop llama-swap-${PORT}"`},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in\n%s", part, text)
			}
		}
	}
}

func TestAllCoresOfAHybridCPUAreTried(t *testing.T) {
	var tried []string
	for _, value := range (Setup{Cores: 24, FastCores: 8, Threads: 32}).threads().Values {
		tried = append(tried, strings.Join(value.Args, " "))
	}
	if got := strings.Join(tried, ","); got != "-t 4,-t 6,,-t 16,-t 24,-t 32" {
		t.Errorf("it tries %s", got)
	}
}

func TestSpeculationsGainIsFollowedByDepthAndLoadOnTheRealEngine(t *testing.T) {
	config := configOf(t, "")
	request := Request{Model: testkit.TinyModel(t), ContextTokens: 4096, Program: testkit.Program(t, "llama-server")}
	request.Args = []string{"-t", "1", "-n", "16"}
	config.Plan = lo.Must(request.Control())
	config.Plan.Gates.Waive = answerGates // the model is random
	config.Space = &Space{ContextTokens: 4096, Work: lo.Must(request.work())}
	for kind, want := range map[string][]string{
		"ngram-simple": {"with 2 chats at once", "with 4 chats at once", "at depth 544", "at depth 2176"},
		"ngram-mod":    {"with 4 chats at once", "at depth 2176"}, // it would remember the other levels' answers
	} {
		search := &modelSearch{tuner: &tuner{Config: config, report: Report{ID: NewID(), BudgetS: 600}}, proofTokens: 2560}
		search.measure = search.runStage
		winner := withArgs(search.control(), speculationFlag, kind)
		winner.Name = "lookup"
		must(t, search.findWhereGainEnds(t.Context(), winner))
		got := lo.Map(search.report.Extent, func(c findings.Comparison, _ int) string { return strings.TrimSpace(c.Where()) })
		if !slices.Equal(got, want) {
			t.Errorf("%s was measured %q, with %v", kind, got, search.report.Limits)
		}
	}
}
