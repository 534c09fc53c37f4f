package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

func TestCommandLine(t *testing.T) {
	const cold = " --cache-ram 0 --ctx-checkpoints 0 --no-cache-prompt"
	const where = " --host 127.0.0.1 --port {port}"
	const vllmCold = " --no-enable-prefix-caching --enable-prompt-tokens-details --enable-per-request-metrics"
	for _, c := range []struct {
		kind          record.EngineKind
		command, args string
		workload      record.Workload
		want          string
	}{
		{record.LlamaCpp, "/x/llama-server", "-fa on", record.Workload{MaxTokens: 512},
			"/x/llama-server -m M" + where + " --parallel 1 --ctx-size 2816" + cold + " -fa on"},
		{record.LlamaCpp, "/x/llama-server", "", record.Workload{MaxTokens: 512, Concurrency: []int{1, 8}},
			"/x/llama-server -m M" + where + " --parallel 8 --ctx-size 22528" + cold},
		{record.LlamaCpp, "/x/llama-server", "", record.Workload{MaxTokens: 128, Depths: []int{512, 32768}},
			"/x/llama-server -m M" + where + " --parallel 1 --ctx-size 35584" + cold},
		{record.LlamaCpp, "/x/llama-server", "-np 2 -cram 64 --port 9", record.Workload{},
			"/x/llama-server -m M --host 127.0.0.1 --ctx-size 5632 --ctx-checkpoints 0 --no-cache-prompt -np 2 -cram 64 --port 9"},
		{record.LlamaCpp, "/x/toolbox run -c box llama-server", "", record.Workload{},
			"/x/toolbox run -c box llama-server -m M" + where + " --parallel 1 --ctx-size 2816" + cold},
		{record.LlamaCpp, "/x/llama-server -c 99", "", record.Workload{},
			"/x/llama-server -c 99 -m M" + where + " --parallel 1" + cold},
		{record.VLLM, "/x/vllm", "-tp 2", record.Workload{}, "/x/vllm serve M" + where + vllmCold + " -tp 2"},
		{record.VLLM, "/x/vllm serve", "--enable-prefix-caching --disable-log-stats", record.Workload{},
			"/x/vllm serve M" + where + " --enable-prompt-tokens-details --enable-prefix-caching --disable-log-stats"},
		{record.VLLM, "/x/python -m vllm.entrypoints.openai.api_server", "", record.Workload{},
			"/x/python -m vllm.entrypoints.openai.api_server --model M" + where + vllmCold},
		{record.Ollama, "/x/ollama", "serve", record.Workload{}, "/x/ollama serve"},
		{record.Lemonade, "/x/lemond", "", record.Workload{}, "/x/lemond" + where + " --no-broadcast"},
		{record.Lemonade, "/x/lemonade-server", "", record.Workload{}, "/x/lemonade-server serve" + where + " --no-broadcast"},
	} {
		spec := record.EngineSpec{Kind: c.kind, Model: "M", Command: strings.Fields(c.command), Args: strings.Fields(c.args)}
		if argv, _ := CommandLine(Launch{Spec: spec, Workload: c.workload}); strings.Join(argv, " ") != c.want {
			t.Errorf("got  %s\nwant %s", strings.Join(argv, " "), c.want)
		}
	}
}

func TestFind(t *testing.T) {
	h := home.Dir(t.TempDir())
	installed := filepath.Join(h.Engines(), "bin", "llama-server")
	if err := os.MkdirAll(filepath.Dir(installed), 0o700); err != nil {
		t.Fatal(err)
	}
	for path, mode := range map[string]os.FileMode{installed: 0o700, filepath.Join(string(h), "wrap"): 0o700, filepath.Join(string(h), "plain"): 0o600} {
		if err := os.WriteFile(path, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", "")
	spec := func(kind record.EngineKind, command ...string) record.EngineSpec {
		return record.EngineSpec{Kind: kind, Command: command, Dir: string(h)}
	}
	got, err := Find(spec(record.LlamaCpp, "./wrap", "llama-server"), h)
	if want := []string{filepath.Join(string(h), "wrap"), installed}; !cmp.Equal(got, want) {
		t.Errorf("Find = %v, %v; want %v", got, err, want)
	}
	if programs := Installed(h); len(programs) == 0 || programs[0] != (Program{record.LlamaCpp, installed}) {
		t.Errorf("Installed = %v", programs)
	}

	for want, bad := range map[string]record.EngineSpec{
		"is not on PATH":     spec(record.VLLM),
		"chmod +x":           spec(record.LlamaCpp, "./plain"),
		"write ./wrap":       spec(record.LlamaCpp, "wrap"),
		"is a folder":        spec(record.LlamaCpp, "./engines"),
		"does not exist":     spec(record.LlamaCpp, "./absent"),
		"as a list":          spec(record.LlamaCpp, "numactl llama-server"),
		"no usual program":   spec(record.OpenAI),
		"put {port}":         spec(record.OpenAI, "./wrap"),
		"is not the address": {URL: "ftp://lab"},
		"adds none to it":    {Kind: record.Ollama, URL: "127.0.0.1:1", Model: installed},
	} {
		if _, err := Find(bad, h); len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want bad input with %q", err, want)
		}
	}
}

func TestProfilers(t *testing.T) {
	env := map[string]string{
		"GGML_SYCL_NODE_PROFILE": "1", "GGML_VK_PERF_LOGGER": "1", "VLLM_LOGGING_LEVEL": "DEBUG",
		"OLLAMA_DEBUG": "0", "GGML_SYCL_ENABLE_VMM": "1", "AWS_PROFILE": "lab", "VLLM_TARGET_PROFILE": "false",
	}
	args := []string{"-v", "-lv", "4", "--perf"}
	running := adapter.Program{Settings: adapter.Settings{Args: args, Env: env}, Ask: func(string) string { return "" }}
	own := adapter.For(record.LlamaCpp).Observe(&adapter.Server{}, running, "").Debugging
	got := profilers(own, args, env, []string{"/usr/bin/nsys", "numactl"})
	want := []string{"-v", "GGML_SYCL_NODE_PROFILE=1", "GGML_VK_PERF_LOGGER=1", "VLLM_LOGGING_LEVEL=DEBUG", "nsys"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const helpSample = `----- common params -----

-t,    --threads N                      number of threads
                                        (env: LLAMA_ARG_THREADS)
--perf, --no-perf                       whether to time
-ot,   --override-tensor <tensor name>=<type>,...
                                        override a buffer
options:
  --tensor-parallel-size SIZE, -tp SIZE
                        Number of replicas.
  --port PORT Port number
  -v,--version                Display the version
`

func TestParseHelp(t *testing.T) {
	want := []Flag{
		{[]string{"-t", "--threads"}, "N", "number of threads (env: LLAMA_ARG_THREADS)"},
		{[]string{"--perf", "--no-perf"}, "", "whether to time"},
		{[]string{"-ot", "--override-tensor"}, "<tensor name>=<type>,...", "override a buffer"},
		{[]string{"--tensor-parallel-size", "-tp"}, "SIZE", "Number of replicas."},
		{[]string{"--port"}, "PORT", "Port number"},
		{[]string{"-v", "--version"}, "", "Display the version"},
	}
	if diff := cmp.Diff(want, parseHelp(helpSample)); diff != "" {
		t.Error(diff)
	}
}

func FuzzHelp(f *testing.F) {
	f.Add(helpSample)
	f.Fuzz(func(t *testing.T, text string) {
		for _, flag := range parseHelp(text) {
			if len(flag.Names) == 0 {
				t.Fatalf("a flag without a name: %+v", flag)
			}
		}
	})
}
