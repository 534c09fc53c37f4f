package recipe

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

// planBeside reads a recipe that has these lines after its engine, and a suite beside it.
func planBeside(t *testing.T, lines, name, prompts string) (record.Plan, error) {
	t.Helper()
	dir := t.TempDir()
	lo.Must0(os.WriteFile(filepath.Join(dir, name), []byte(prompts), 0o600))
	plan, err := Parse("name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n"+lines, filepath.Join(dir, "r.toml"))
	if err == nil {
		again, err := Parse(lo.Must(Source(plan)), plan.RecipePath)
		if err != nil || again.Suite.SHA256 != plan.Suite.SHA256 || again.Workload.Context != plan.Workload.Context {
			t.Errorf("written back: %v\n%s", err, lo.Must(Source(plan)))
		}
	}
	return plan, err
}

func TestConversationsInAPlan(t *testing.T) {
	const two = `{"turns": ["a", "b"]}` + "\n" + `{"turns": ["c", "d", "e"]}`
	for lines, want := range map[string]struct {
		context, requests int
		note              string
	}{
		"[workload]\nlane = 'conversation'":                                   {context: 8192, requests: 72},
		"args = ['-c', '6000', '-np', '2']\n[workload]\nsuite = 'document'":   {context: 3000, requests: 24},
		"[workload]\ncontext = 4096\ntake_turns = 2":                          {context: 4096, requests: 96},
		"[workload]\nsuite = './agent'\nlane = 'conversation'":                {requests: 5},
		"[workload]\nsuite = './agent'":                                       {requests: 2, note: "only the first turn of 2 conversations"},
		"[workload]\nsuite = './agent'\nhold_out_pct = 50\nhold_out_seed = 3": {requests: 2, note: "first turn"},
	} {
		plan, err := planBeside(t, lines, "agent", two)
		requests := Requests(plan)
		notes := strings.Join(SuiteNotes(plan), " ")
		if err != nil || plan.Workload.Context != want.context || requests != want.requests ||
			!strings.Contains(notes, want.note) || (notes == "") != (want.note == "") {
			t.Errorf("%s: %v, context %d, %d requests, %q", lines, err, plan.Workload.Context, requests, notes)
		}
	}
}

func TestWhatASuiteCannotDoIsSaid(t *testing.T) {
	const heldOut = `{"prompt": "a", "held_out": true, "tools": [{"name": "ls"}], "tool_choice": "required"}` + "\n" +
		`{"prompt": "b", "held_out": true}`
	for lines, want := range map[string]string{
		"[workload]\nsuite = 's.jsonl'":                                        "Every prompt of the suite is held out",
		"[workload]\nsuite = 's.jsonl'\nhold_out_pct = 20":                     "already has workloads",
		"[workload]\nsuite = 's.jsonl'\n[[arms]]\nname = 'a'\nkind = 'ollama'": "tool_choice, which Ollama does not take",
		"[workload]\nsuite = 'agent'\nlane = 'soak'":                           `write lane = "conversation"`,
		"[workload]\nlane = 'soak'\ntake_turns = 2":                            `write lane = "conversation"`,
		"[workload]\ncontext = 600":                                            "too small",
		"[workload]\nlane = 'conversation'\nconcurrency = [1, 2]":              "one load",
	} {
		plan, err := planBeside(t, lines, "s.jsonl", heldOut)
		got := strings.Join(SuiteNotes(plan), " ")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", lines, got, want)
		}
	}
}
