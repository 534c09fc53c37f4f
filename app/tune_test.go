package app

import (
	"bytes"
	"strings"
	"testing"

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
