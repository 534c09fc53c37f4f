//go:build linux

package endtoend

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/testkit"
)

func TestFromRecipeToAnotherMachineOnTheRealLlamaServer(t *testing.T) {
	u := newUser(t)
	recipe := u.write("real.toml", fmt.Sprintf(`name = "Batch size"
[engine]
kind = "llama.cpp"
model = %q
command = %q
args = ["-t", "1"]
env = { ASSAY_TEST_OWNER = %q }
[workload]
suite = "suite.jsonl"
max_tokens = 110
[gates]
waive = ["canaries"]
[experiment]
waves = 2
[[arms]]
name = "control"
[[arms]]
name = "ubatch 64"
args = ["-ub", "64"]
`, testkit.TinyModel(t), testkit.Program(t, "llama-server"), u.dir))

	plan, _ := u.run(0, "check", recipe)
	wantAll(t, plan, "4 launches", "12 timed requests", "-ub 64")

	measured := u.results(0, "run", recipe)
	if len(measured.Runs) != 4 || len(measured.Comparisons) == 0 || measured.Comparisons[0].Pairs != 2 {
		t.Fatalf("%d runs; comparisons %+v", len(measured.Runs), measured.Comparisons)
	}
	for _, run := range measured.Runs {
		if run.Status != "valid" || len(run.Requests) != 3 || *run.Metrics["decode_tok_s"].Median <= 0 {
			t.Errorf("%s: %s with %d requests", run.Arm, run.Status, len(run.Requests))
		}
		for _, request := range run.Requests {
			if request.Error != nil || *request.OutputTokens != 110 || *request.CachedTokens != 0 {
				t.Errorf("%s: error %v, %d tokens, %d cached", request.ID, request.Error, *request.OutputTokens, *request.CachedTokens)
			}
		}
	}
	if left := u.engines(); len(left) > 0 {
		t.Errorf("engines are left: %v", left)
	}

	table, _ := u.run(0, "history", "--runs", "--verbose")
	wantAll(t, table, measured.Runs[0].ID, "decode-only", "unchecked-output")
	outcome, _ := u.run(0, "show", "last", "--verbose")
	wantAll(t, outcome, "held-out", "planning", "What these numbers do not establish")
	if listed := u.results(0, "history"); len(listed.Runs) != 4 || listed.Runs[0].Requests != nil || !cmp.Equal(listed.Comparisons, measured.Comparisons) {
		t.Errorf("history --json: %+v", listed)
	}

	u.run(0, "export", "last", "-o", "bundle.zip")
	u.run(0, "verify", "bundle.zip")
	other := newUser(t)
	other.run(0, "import", u.dir+"/bundle.zip")
	arrived := other.results(0, "show", "last")
	for i := range measured.Runs {
		measured.Runs[i].Limits, arrived.Runs[i].Limits = nil, nil // their texts may be redacted
	}
	if diff := cmp.Diff(measured, arrived); diff != "" {
		t.Errorf("the numbers changed on the way:\n%s", diff)
	}
}

func TestExitStatuses(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, c := range map[string]struct {
		args   []string
		status int
		says   []string
	}{
		"unknown command":   {[]string{"rnu"}, 2, []string{"rnu"}},
		"missing argument":  {[]string{"run"}, 2, []string{"--help"}},
		"unknown ID":        {[]string{"show", "r-123456"}, 2, []string{"r-123456", "assay history"}},
		"missing recipe":    {[]string{"run", "absent.toml"}, 2, []string{"absent.toml"}},
		"misspelled key":    {[]string{"run", u.write("typo.toml", "name = 'x'\n[engine]\nkind = 'openai'\nmodle = 'm'\n")}, 2, []string{"typo.toml:4", "model"}},
		"want of evidence":  {[]string{"run", u.scriptedRecipe("quiet.toml", `"--usage", "never"`, "")}, 0, []string{"token-count-estimated"}},
		"violated gate":     {[]string{"run", u.scriptedRecipe("cached.toml", `"--cached", "3"`, "")}, 1, []string{"diagnostic", "cached"}},
		"engine cannot run": {[]string{"run", u.scriptedRecipe("broken.toml", `"--no-such-flag"`, "")}, 1, []string{"failed", "flag provided but not defined"}},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, stderr := (&user{t: t, home: u.home, dir: u.dir}).run(c.status, c.args...)
			wantAll(t, stdout+stderr, c.says...)
		})
	}
}
