package app

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

func TestTuneShowsAModelsPlanOrSaysWhatIsWrong(t *testing.T) {
	model, program := testkit.TinyModel(t), testkit.Program(t, "llama-server")
	for _, test := range []struct {
		args   string
		status int
		want   string
	}{
		{model + " --ctx 2048 --dry-run", 0, "--spec-type ngram-mod"},
		{model + " --ctx 2048 --dry-run --json", 0, `"purpose": "chat"`},
		{model + " --ctx 2048 --dry-run -- --flash-attn on", 0, "your arguments set it: flash attention"},
		{model + " --ctx max --dry-run", 0, "the largest context"},
		{model + " --ctx 2048 --suite agent --dry-run --json", 0, `"purpose": "agent"`},
		{model + " --ctx 2048 --suite none.jsonl", exitBadInput, "none.jsonl"},
		{model + " --ctx most", exitBadInput, "32768, or max"},
		{model + " --ctx 2048 --save " + model, exitBadInput, "Assay did not write it"},
		{model, exitBadInput, "--ctx 32768"},
		{model + " --ctx 99999999", exitBadInput, "was trained on"},
		{model + " --ctx 2048 --for fun", exitBadInput, "chat, agent or throughput"},
		{model + " --ctx 2048 --budget 0s", exitBadInput, "the budget is 0s"},
		{model + " --ctx 2048 -- -c 512", exitBadInput, "leave that to --ctx"},
		{model + "x --ctx 2048", exitBadInput, "does not exist"},
		{"sweep.toml --ctx 2048", exitBadInput, "a recipe sets its own"},
	} {
		var output bytes.Buffer
		args := append([]string{"tune", "--home", t.TempDir(), "--command", program}, strings.Fields(test.args)...)
		if status := execute(t.Context(), nil, &output, &output, args); status != test.status || !strings.Contains(output.String(), test.want) {
			t.Errorf("tune %s exited %d, without %q:\n%s", test.args, status, test.want, &output)
		}
	}
}

func TestBestKeepsATuningsCommandAndSaysWhatChanged(t *testing.T) {
	dir, model := t.TempDir(), filepath.Join(t.TempDir(), "own.gguf")
	t.Setenv("ASSAY_LOCK_DIR", dir)
	weights := lo.Must(os.ReadFile(testkit.TinyModel(t)))
	lo.Must0(os.WriteFile(model, weights, 0o600))
	expect := func(line string, status int, want string) string {
		t.Helper()
		var output bytes.Buffer
		got := execute(t.Context(), nil, &output, &output, append([]string{"--home", dir}, strings.Fields(line)...))
		if got != status || !strings.Contains(output.String(), want) {
			t.Fatalf("%s exited %d, without %q:\n%s", line, got, want, &output)
		}
		return output.String()
	}
	const fixed = " --ctx 1024 -- -t 1 -n 4 -ub 512 -fa on --spec-type none"
	expect("tune "+model+" --command "+testkit.Program(t, "llama-server")+fixed, 0, "Keep the defaults")
	if listed := expect("history", 0, "a tuning in"); strings.Count(listed, "own for chat") != 1 {
		t.Errorf("the tuning is not one entry:\n%s", listed)
	}
	expect("best "+model, 0, "--ctx-size 1024 --parallel 1 -t 1")
	expect("best own", 0, "are as they were")
	expect("best another", 1, "No finished tuning")
	lo.Must0(os.WriteFile(model, append(weights, 0), 0o600))
	expect("best", 0, "The model has changed")
}
