package recipe

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
)

// minimal takes four lines, and leaves [engine] open.
const minimal = "name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n"

func mustParse(t *testing.T, source string) record.Plan {
	t.Helper()
	plan, err := Parse(source, "/lab/r.toml")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func equal[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func argsByArm(plan record.Plan) []string {
	return lo.Map(plan.Arms, func(arm record.Arm, _ int) string { return arm.Name + ": " + strings.Join(arm.Engine.Args, " ") })
}

func TestDefaults(t *testing.T) {
	plan := mustParse(t, minimal)
	equal(t, record.Plan{
		Parity: &record.ParityPolicy{Tokens: 1024},
		Name:   "n", Recipe: minimal, RecipePath: "/lab/r.toml", Waves: 1, MarginPct: 1,
		Workload: record.Workload{Lane: record.ShortDecode, MaxTokens: 512, Concurrency: []int{1}, StallTimeoutS: 120, TelemetryHz: 10},
		Gates:    record.GatePolicy{CanaryRepeats: 1},
		Arms:     []record.Arm{{Name: "control", Engine: record.EngineSpec{Kind: record.LlamaCpp, Model: "/lab/m.gguf", Dir: "/lab"}}},
	}, plan, cmpopts.IgnoreFields(record.Plan{}, "Suite", "Canaries"))
	equal(t, "everyday", plan.Suite.Name)
	equal(t, 5, len(plan.Canaries))
	equal(t, true, mustParse(t, minimal+"[[arms]]\n[[arms]]").AutoWaves)
}

func TestLetterCaseAndLineEndsChangeNothing(t *testing.T) {
	odd := "\uFEFFName = 'n'\r\n[Engine]\r\nKIND = 'Llama.CPP'\r\nmodel = ' m.gguf '\r\n[workload]\r\nMax-Tokens = '512'\r\nlane = 'Short Decode'"
	equal(t, mustParse(t, minimal), mustParse(t, odd), cmpopts.IgnoreFields(record.Plan{}, "Recipe"))
}

func TestArmsChangeTheEngine(t *testing.T) {
	plan := mustParse(t, minimal+`
args = ["--ubatch-size", 512, "-fa", "on", "--cache-ram=-1", "--no-mmap", "-md", "d.gguf"]
env = { A = 1, B = "2" }
[[arms]]
[[arms]]
name = "replaces"
args = ["-ub", "1024", "-cram", "0", "--mmap", "-n", "-1"]
env = { A = "9" }
[[arms]]
name = "unsets"
unset = ["--flash-attn", "B", "draft_model"]
[[arms]]
name = "other"
kind = "vllm"
model = "org/model"
[[arms]]
name = "attached"
url = "http://127.0.0.1:8080"
`)
	equal(t, []string{
		"control: --ubatch-size 512 -fa on --cache-ram=-1 --no-mmap",
		"replaces: -ub 1024 -fa on -cram 0 --mmap -n -1",
		"unsets: --ubatch-size 512 --cache-ram=-1 --no-mmap",
		"other: ", "attached: ",
	}, argsByArm(plan))
	equal(t, []string{
		"/lab/m.gguf /lab/d.gguf map[A:1 B:2]", "/lab/m.gguf /lab/d.gguf map[A:9 B:2]", "/lab/m.gguf  map[A:1]",
		"org/model  map[A:1 B:2]", "m.gguf d.gguf map[]",
	}, lo.Map(plan.Arms, func(a record.Arm, _ int) string {
		return fmt.Sprintf("%s %s %v", a.Engine.Model, a.Engine.DraftModel, a.Engine.Env)
	}))
	equal(t, []int{4, 19, 18, 3}, []int{Locate(plan, "control", "model"), Locate(plan, "other", "model"), Locate(plan, "other", "command"), Locate(plan, "unsets", "command")})
	roundTrip(t, plan)
}

func TestPathsStartAtTheRecipe(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for engine, want := range map[string]string{
		"kind='llama.cpp'\nmodel='~/m.gguf'\ncommand='bin/server'":        "/home/u/m.gguf [/lab/bin/server]",
		"kind='llama.cpp'\nmodel='hf:o/r/f.gguf'\ncommand=['nice','~/s']": "hf:o/r/f.gguf [nice /home/u/s]",
		"kind='ollama'\nmodel='qwen3:4b'":                                 "qwen3:4b []",
		"kind='ollama'\nmodel='m.gguf'":                                   "/lab/m.gguf []",
		"kind='vllm'\nmodel='../weights'":                                 "/weights []",
	} {
		spec := mustParse(t, "name='n'\n[engine]\n"+engine).Arms[0].Engine
		equal(t, want, fmt.Sprint(spec.Model, " ", spec.Command))
	}
}

func TestSweep(t *testing.T) {
	plan := mustParse(t, minimal+`args = ["--flash-attn", "auto", "--mlock"]
[sweep]
args = { "-ub" = [256, 1024], "-fa" = ["on", "off"], "--mlock" = [false] }
exclude = [{ "--ubatch-size" = 1024, "-fa" = "off" }]`)
	equal(t, []string{
		"control: --flash-attn auto --mlock",
		"-ub 256 -fa on --mlock false: -fa on -ub 256",
		"-ub 256 -fa off --mlock false: -fa off -ub 256",
		"-ub 1024 -fa on --mlock false: -fa on -ub 1024",
	}, argsByArm(plan))
	equal(t, map[string]string{"-ub": "256", "-fa": "off", "--mlock": "false"}, plan.Arms[2].Swept)
	equal(t, 12, len(Batches(plan)[0].Prompts))
	roundTrip(t, plan)

	plan = mustParse(t, minimal+"[sweep]\nmodel = ['q/a/4.gguf', 'q/b/4.gguf']\nenv = { N = [1] }")
	equal(t, "model b/4.gguf N 1", plan.Arms[2].Name)
	equal(t, record.EngineSpec{Kind: record.LlamaCpp, Model: "/lab/q/b/4.gguf", Dir: "/lab", Env: map[string]string{"N": "1"}}, plan.Arms[2].Engine)
	equal(t, 6, Locate(plan, plan.Arms[2].Name, "model"))
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	eight := "[1,2,3,4,5,6,7,8]"
	for _, c := range []struct {
		source string
		line   int
		says   string
	}{
		{minimal + "options = { num_predict = 5 }", 5, "set max_tokens under [workload]"},
		{minimal + "[sweep]\noptions = { temperature = [0, 1] }", 6, "set temperature under [workload]"},
		{minimal + "[workload]\nmax_tokns = 5", 6, `did you mean "max_tokens"?`},
		{"name='n'\n[engine]\nkind='ollama'\nmdoel='m'", 4, `did you mean "model"?`},
		{"name='n'\n[engin]\nkind='ollama'", 2, `did you mean "engine"?`},
		{minimal + "waves = 3", 5, "move it under [experiment]"},
		{minimal + "flags = []", 5, `did you mean "args"?`},
		{"name='n'\n\n[engine]\nkind='vllm'", 3, "engine.model is missing"},
		{"name='n'\n[engine]\nkind='olama'\nmodel='m'", 3, `did you mean "ollama"?`},
		{minimal + "command = llama-server", 5, "put text in quotes"},
		{minimal + "command = \"llama-server\n", 5, "close the text"},
		{minimal + "command = “x”", 5, "curly quotes"},
		{minimal + `command = "C:\models"`, 5, "single quotes"},
		{minimal + "args = [\"-fa\",\n\n[workload]\n", 7, "starts on line 5"},
		{minimal + "model = 'again'", 5, "first on line 4"},
		{minimal + "Model = 'again'", 5, "first on line 4"},
		{minimal + `args = ["-fa on"]`, 5, `["-fa", "on"]`},
		{minimal + `args = ["-m", "other.gguf"]`, 5, "has not identified"},
		{minimal + `command = "numactl -N0 llama-server"`, 5, `["numactl", "-N0", "llama-server"]`},
		{minimal + "url = 'localhost:8080'", 5, "http://127.0.0.1:8080"},
		{minimal + "url = 'http://h'\ncommand = 'x'", 5, "remove one of the two"},
		{minimal + "url = 'http://h'\n[[arms]]\nargs = ['-ub', '1']", 7, "already running"},
		{minimal + "model_sha256 = 'abc'", 5, "64 hexadecimal"},
		{minimal + "[workload]\nmax_tokens = 0", 6, "out of range"},
		{minimal + "[workload]\ntemperature = nan", 6, "must be a number"},
		{minimal + "[workload]\nconcurrency = [2, 2]", 6, "twice"},
		{minimal + "[workload]\nsuite = 'everday'", 6, `did you mean "everyday"?`},
		{minimal + "[workload]\nlane = 'soak'\ndepths = [512]", 7, `lane = "long-context"`},
		{minimal + "[workload]\nduration_s = 'long'", 6, `"2h30m"`},
		{minimal + "[gates]\nwaive = ['canarys']", 6, `did you mean "canaries"?`},
		{minimal + "args = ['--mlock']\n[[arms]]\nunset = ['--mlok']", 7, `did you mean "--mlock"?`},
		{minimal + "[[arms]]\nname = 'a'\n[[arms]]\nname = 'a'", 8, "two arms"},
		{minimal + "[experiment]\nslots = [['a'], ['a']]", 6, "twice"},
		{minimal + "devices = ['a']\n[experiment]\nslots = [['b']]", 7, "either devices or slots"},
		{minimal + "[sweep]\nargs = { '-ub' = [] }", 6, "no values"},
		{minimal + "[sweep]\nargs = { '-ub' = [1, 2] }\nexclude = [{ '-ub' = 3 }]", 7, "use one of 1, 2"},
		{minimal + "[sweep.args]\n-b=" + eight + "\n-c=" + eight + "\n-t=" + eight + "\n-n=" + eight, 5, "limit of 1024 arms"},
		{"version = 2\nfuture = 1", 1, "update Assay"},
		{minimal + "options.a = " + strings.Repeat("[", 100) + strings.Repeat("]", 100), 5, "nested too deeply"},
		{strings.Repeat("#", MaxBytes+1), 0, "1 MiB"},
	} {
		_, err := Parse(c.source, "r.toml")
		problems := fault.Inputs(err)
		if len(problems) != 1 || problems[0].File != "r.toml" || problems[0].Line != c.line || problems[0].Fix == "" || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.200s\nwant one problem on line %d with %q, got: %v", c.source, c.line, c.says, err)
		}
	}
}

func TestLoadReadsTheSuiteBesideTheRecipe(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("r.toml", minimal+"[workload]\nsuite = 'own.jsonl'")
	write("own.jsonl", `{"prompt": "Hello"}`)
	plan, err := Load(filepath.Join(dir, "r.toml"))
	if err != nil || plan.Suite.Name != "own" || len(plan.Suite.Prompts) != 1 {
		t.Fatalf("got %+v, %v", plan.Suite, err)
	}
	roundTrip(t, plan)
	write("own.jsonl", "\n{oops")
	if _, err = Load(filepath.Join(dir, "r.toml")); !strings.Contains(fmt.Sprint(err), "own.jsonl:2: ") {
		t.Errorf("the error does not name the suite's line: %v", err)
	}
}

func roundTrip(t *testing.T, plan record.Plan) {
	t.Helper()
	source, err := Source(plan)
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse(source, plan.RecipePath)
	if err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	equal(t, plan, again, cmpopts.IgnoreFields(record.Plan{}, "Recipe"), cmpopts.IgnoreFields(record.Arm{}, "Swept"), cmpopts.EquateEmpty())
}

const everyKey = `
version = 1
name = "n"
question = "q"
notes = "line\nand \"line\""
tags = ["a"]
pins = { patch = "abc" }
[engine]
kind = "vllm"
model = "o/m"
draft_model = "o/d"
command = ["nice", "vllm"]
devices = ["x", "y"]
api_key_env = "KEY"
options = { n = 4, stop = ["a"], deep = { on = true } }
start_timeout_s = "2m"
model_sha256 = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
quantization = "Q8_0"
[workload]
arrival_rates = [0.5, 2]
requests_per_level = 9
temperature = 0.7
top_p = 0.9
top_k = 0
seed = 0
ignore_eos = true
ttft_target_ms = 500
tpot_target_ms = 50
stall_timeout_s = 0
first_token_timeout_s = 60
telemetry_hz = 0
[gates]
canary_repeats = 0
waive = "answers"
[experiment]
margin_pct = 2.5
[[guards]]
depths = 1024
metric = "ttft_ms"
max_loss_pct = 0
`

func TestEveryKeyReachesThePlan(t *testing.T) {
	plan := mustParse(t, everyKey)
	equal(t, record.Workload{
		Lane: record.Concurrency, MaxTokens: 512, IgnoreEOS: true, Concurrency: []int{1}, ArrivalRates: []float64{0.5, 2},
		Sampling:         record.Sampling{Temperature: 0.7, TopP: new(0.9), TopK: new(0), Seed: new(0)},
		RequestsPerLevel: 9, TTFTTargetMs: 500, TPOTTargetMs: 50, FirstTokenTimeoutS: 60,
	}, plan.Workload)
	equal(t, record.EngineSpec{
		Kind: record.VLLM, Model: "o/m", DraftModel: "o/d", Command: []string{"nice", "vllm"}, Dir: "/lab", Devices: []string{"x", "y"},
		APIKeyEnv: "KEY", Options: map[string]any{"n": 4.0, "stop": []any{"a"}, "deep": map[string]any{"on": true}},
		StartTimeoutS: 120, ModelSHA256: strings.Repeat("a", 64), Quantization: "Q8_0",
	}, plan.Arms[0].Engine)
	guard := plan.Guards[0]
	equal(t, "long-context ladder ttft_ms 0 [1024]", fmt.Sprintf("%s %s %s %v %v", guard.Name, guard.Suite.Name, guard.Metric, guard.MaxLossPct, guard.Workload.Depths))
	equal(t, 0, len(plan.Canaries))
	roundTrip(t, plan)
}

func TestTemplatesAreValidRecipes(t *testing.T) {
	equal(t, 12, len(Templates()))
	for _, template := range Templates() {
		plan := mustParse(t, template.Source)
		if !strings.HasSuffix(template.Question, "?") || plan.Name != template.Name {
			t.Errorf("%s lacks its name or question", template.ID)
		}
		roundTrip(t, plan)
	}
	starter := mustParse(t, Starter(`/odd "name".gguf`))
	equal(t, `/odd "name".gguf`, starter.Arms[1].Engine.Model)
	if !starter.AutoWaves || !starter.Quick || starter.Turns != record.ByPrompt || len(starter.Suite.Prompts) != 5 {
		t.Error("the starter does not take the shortest way to its verdict")
	}
}

func TestTheManualsExamplesParse(t *testing.T) {
	manual := string(lo.Must(os.ReadFile("../../docs/recipes.md")))
	var examples string
	for _, block := range strings.Split(manual, "```toml")[1:] {
		example, _, _ := strings.Cut(block, "```")
		examples += example
	}
	equal(t, 7, len(mustParse(t, examples).Arms))
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	for _, template := range Templates() {
		f.Add(template.Source)
	}
	f.Add(minimal + "[sweep]\nargs={'-a'=[1,true,[2,3]]}\ncommand=['a',['b','c']]\nexclude=[{'-a'=[1]}]")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(strings.ReplaceAll(strings.ToLower(source), "suite = \"everyday\"", ""), "sui") {
			t.Skip("it could name any path as its suite")
		}
		plan, err := Parse(source, filepath.Join(dir, "r.toml"))
		if err != nil && len(fault.Inputs(err)) == 0 {
			t.Fatalf("not an input error: %v", err)
		}
		if err == nil && (len(Schedule(plan)) == 0 || len(Batches(plan)) == 0) {
			t.Fatal("a valid plan has no work")
		}
	})
}
