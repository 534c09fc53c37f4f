package edit

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"pgregory.net/rapid"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

const commented = `# why
name = "n"

[Engine]
kind = "llama.cpp" # the kind
model = "m.gguf"
args = [
  "-ub", "512", # batch
  "--mlock",
]

[workload]
suite = "everyday"
`

func apply(t *testing.T, source string, changes ...Change) string {
	t.Helper()
	for _, change := range changes {
		var err error
		if source, err = Apply(source, change); err != nil {
			t.Fatalf("%+v: %v", change, err)
		}
	}
	if _, err := recipe.Parse(source, "/lab/r.toml"); err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	return source
}

func TestAFormSessionKeepsCommentsAndOrder(t *testing.T) {
	got := apply(t, commented,
		Change{Op: "sweep", Key: "args", Name: "-ub"},
		Change{Op: "set-flag", Table: "engine", Name: "-ub", Value: "1024"},
		Change{Op: "add-flag", Table: "engine", Value: `--chat-template-kwargs '{"a": 1}'`},
		Change{Op: "add-pair", Table: "engine", Key: "env", Value: `export A="x y"`},
		Change{Op: "set", Table: "engine", Key: "model", Value: "https://huggingface.co/o/r/blob/main/q/f.gguf"},
		Change{Op: "lane", Table: "workload", Value: "long-context"},
		Change{Op: "set", Table: "workload", Key: "depths", Value: "512 1024,"},
		Change{Op: "add-arm"},
		Change{Op: "override", Table: "arms.1", Value: "unset:--mlock"},
		Change{Op: "override", Table: "arms.1", Value: "flag:--ubatch-size"},
		Change{Op: "copy-arm", Index: 1},
		Change{Op: "lower-arm", Index: 1},
		Change{Op: "drop-table", Table: "arms.2"},
		Change{Op: "drop-flag", Table: "engine", Name: "--mlock", Index: 1},
		Change{Op: "device", Table: "engine", Name: "a", Value: "true"},
		Change{Op: "device", Table: "engine", Name: "b", Value: "true"},
		Change{Op: "crossover", Value: "true"},
		Change{Op: "set-axis", Key: "args", Name: "-ts", Value: "'1,1', false"},
	)
	want := `# why
name = "n"

[Engine]
kind = "llama.cpp" # the kind
model = "hf:o/r/q/f.gguf"
args = [
  "-ub", "1024", # batch
  "--chat-template-kwargs", '{"a": 1}',
]
env = { A = "x y" }

[workload]
suite = "ladder"
lane = "long-context"
depths = [512, 1024]

[experiment]
slots = [["a"], ["b"]]

[[arms]]
name = "control"

[[arms]]
name = "candidate copy"
args = ["--ubatch-size", "1024"]

[sweep]
args = { "-ub" = [256, 1024], "-ts" = ["1,1", false] }
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got = apply(t, got, Change{Op: "drop-axis", Key: "args", Name: "-ub"}, Change{Op: "drop-axis", Key: "args", Name: "-ts"}); strings.Contains(got, "sweep") {
		t.Errorf("an empty sweep is left:\n%s", got)
	}
}

func TestAnyChangeLeavesTOMLWithItsComments(t *testing.T) {
	sources := []string{commented, "", "engine = 1\narms = 'x'\nsweep = [1]", "engine.args = '-a'\narms = [{ name = 'a' }]\n[sweep.args]\n-ub = [1]"}
	for _, template := range recipe.Templates() {
		sources = append(sources, template.Source)
	}
	oneOf := func(all ...string) *rapid.Generator[string] { return rapid.SampledFrom(all) }
	rapid.Check(t, func(t *rapid.T) {
		source := oneOf(sources...).Draw(t, "source")
		for range 25 {
			change := Change{
				Op:    oneOf(slices.Sorted(maps.Keys(operations))...).Draw(t, "op"),
				Table: oneOf("", "engine", "workload", "arms.0", "arms.1", "arms.9", "guards.0", "experiment").Draw(t, "table"),
				Key:   oneOf("args", "env", "options", "model", "command", "depths", "unset", "name").Draw(t, "key"),
				Name:  oneOf("-ub", "-ngl", "--mlock", "A", "", "a b").Draw(t, "name"),
				Index: rapid.IntRange(-1, 3).Draw(t, "index"),
				Value: oneOf("", "true", "1, 2", "-ub 7 -x", "A=\"", "it's \\ \n #", "key:model", "unset:-ub", "soak", "[1]").Draw(t, "value"),
			}
			changed, err := Apply(source, change)
			if err != nil {
				if len(fault.Inputs(err)) == 0 {
					t.Fatalf("not an input error: %v", err)
				}
				continue
			}
			if _, err := Open(changed); err != nil || strings.Contains(source, "# the kind") && !strings.Contains(changed, "# the kind") {
				t.Fatalf("%v\n%s", err, changed)
			}
			source = changed
		}
	})
}

func TestDifferences(t *testing.T) {
	control := record.EngineSpec{Kind: record.LlamaCpp, Model: "/m/q4/a.gguf", Args: strings.Fields("-ub 512 -c 8 --mlock --mmap")}
	arm := record.EngineSpec{Kind: record.LlamaCpp, Model: "/m/q8/a.gguf", Args: strings.Fields("--ctx-size 8 --ubatch-size 64 --no-mmap"), Env: map[string]string{"A": "1"}}
	want := []Difference{{"model", "q4/a.gguf", "q8/a.gguf"}, {"--mlock", "--mlock", ""}, {"--no-mmap", "--mmap", "--no-mmap"}, {"--ubatch-size", "512", "64"}, {"A", "", "1"}}
	if diff := cmp.Diff(want, Differences(control, arm)); diff != "" {
		t.Error(diff)
	}
}

var pastes = map[string]string{
	`llama-server -m /m.gguf --chat-template-file C:\models\t.jinja`:                                                              "llama.cpp /m.gguf [] [--chat-template-file C:/models/t.jinja] map[]",
	"$ GGML_X=1 nohup llama-server -m ~/m.gguf \\ \r\n --port 8080 -ngl 99 --api-key s3cret > log 2>&1 &":                         "llama.cpp /home/u/m.gguf [] [-ngl 99] map[GGML_X:1]",
	"cd /b && export A='x y' HF_TOKEN=s3cret\nM=m.gguf; F='-fa on' # why\nnumactl -N0 ./bin/llama-server --model=$M $F | tee log": "llama.cpp /b/m.gguf [numactl -N0 /b/bin/llama-server] [-fa on] map[A:x y]",
	`env ZE=0 vllm serve org/m -tp 2 --speculative-config '{"method": "ngram"}' --host 0.0.0.0`:                                   `vllm org/m [] [-tp 2 --speculative-config {"method": "ngram"}] map[ZE:0]`,
	"/v/bin/python -m vllm.entrypoints.openai.api_server --model org/m":                                                           "vllm org/m [/v/bin/vllm] [] map[]",
	"toolbox run -c llama-server-rocm llama-server -hf o/r -hff f.gguf -a llama-server":                                           "llama.cpp hf:o/r/f.gguf [toolbox run -c llama-server-rocm llama-server] [-a llama-server] map[]",
	"source /opt/vars.sh\n/opt/server -m /m.gguf":                                                                                 `llama.cpp /m.gguf [bash -c engine=("$@"); set --; source /opt/vars.sh; exec "${engine[@]}" bash /opt/server] [] map[]`,
}

func TestPastedCommands(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for pasted, want := range pastes {
		source, err := FromCommand(pasted)
		if err != nil {
			t.Fatalf("%s: %v", pasted, err)
		}
		plan, err := recipe.Parse(source, "/lab/r.toml")
		if err != nil {
			t.Fatalf("%v\n%s", err, source)
		}
		spec := plan.Arms[0].Engine
		if got := fmt.Sprint(spec.Kind, " ", spec.Model, " ", spec.Command, spec.Args, spec.Env); got != want || strings.Contains(source, "s3cret") {
			t.Errorf("%s\n got %s\nwant %s\n%s", pasted, got, want, source)
		}
	}
	for pasted, want := range map[string]string{
		"llama-server -t $(nproc)":            "runs another command",
		"llama-server -m 'open":               "closing quote",
		"llama-server {1..9999999}":           "cannot read",
		"A=x" + strings.Repeat(";A=$A$A", 60): "cannot be used",
	} {
		if _, err := FromCommand(pasted); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %q", pasted, err, want)
		}
	}
}

func FuzzFromCommandWritesTOML(f *testing.F) {
	for pasted := range pastes {
		f.Add(pasted)
	}
	f.Fuzz(func(t *testing.T, pasted string) {
		if source, err := FromCommand(pasted); err == nil {
			if _, err := Open(source); err != nil {
				t.Fatalf("%v\n%s", err, source)
			}
		}
	})
}

func TestDraftsOutliveTheEditorAndNeverOverwrite(t *testing.T) {
	dir, path := home.Dir(t.TempDir()), filepath.Join(t.TempDir(), "r.toml")
	lo.Must0(os.WriteFile(path, []byte("name = 'a'\r\n"), 0o600))
	draft := lo.Must(Files{dir}.Open(path, ""))
	draft.Source = "name = 'b'\n"
	lo.Must0(Files{dir}.Keep(&draft))
	if again := lo.Must(Files{dir}.Open(path, "")); !cmp.Equal(again, draft) || !again.Unsaved() {
		t.Fatalf("reopened as %+v", again)
	}
	lo.Must0(Write(path, draft.Source, draft.Base, recipe.MaxBytes))
	lo.Must0(AwaitChange(t.Context(), path, draft.Base))
	if err := Write(path, "name = 'c'\n", draft.Base, recipe.MaxBytes); !errors.Is(err, ErrChanged) {
		t.Errorf("a stale save gave %v", err)
	}
	if got := string(lo.Must(os.ReadFile(path))); got != "name = 'b'\r\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestSwitchingBackRestoresWhatAKindOrALaneHad(t *testing.T) {
	const source = "name = 'n'\n[engine]\nkind = 'llama.cpp'\ncommand = './mine' # patched\nmodel = 'm.gguf'\n" +
		"[workload]\nsuite = 'chat'\nconcurrency = [1, 3]\n"
	kind := func(to string) Change { return Change{Op: "kind", Table: "engine", Value: to} }
	lane := func(to string) Change { return Change{Op: "lane", Table: "workload", Name: "concurrency", Value: to} }
	after := func(changes ...Change) string {
		draft := Draft{Source: source}
		for _, change := range changes {
			lo.Must0(draft.Apply(change))
		}
		return draft.Source
	}
	away := after(kind("vllm"), lane("long-context"))
	if strings.Contains(away, "mine") || strings.Contains(away, "[1, 3]") {
		t.Errorf("another kind and lane kept their keys:\n%s", away)
	}
	if got := after(kind("vllm"), kind("llama.cpp"), lane("long-context"), lane("concurrency")); got != source {
		t.Errorf("there and back:\n%s", got)
	}
	r := lo.Must(Open(after(kind("vllm"), lane("soak"), kind("ollama"), lane("long-context"),
		Change{Op: "set", Key: "name", Value: "new"}, kind("llama.cpp"), lane("concurrency"))))
	got := []string{
		r.Text("", "name"), r.Text("engine", "command"), r.Text("workload", "suite"), r.Text("workload", "concurrency"),
	}
	if !slices.Equal(got, []string{"new", "./mine", "chat", "1, 3"}) || r.Has("workload", "duration_s") {
		t.Errorf("after a longer way round: %q", got)
	}
}

func TestASweepOfModelsDoesNotBeginWithTheControls(t *testing.T) {
	opened := lo.Must(Open("name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n"))
	lo.Must0(opened.startSweep(Change{Key: "model"}))
	if axes := opened.Axes(); len(axes) != 1 || axes[0].Values != "" {
		t.Errorf("the sweep has %+v", axes)
	}
}
