//go:build linux

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/testkit"
)

// twoConversations differ from their first word. The first edits the start of its history at turn 3.
var twoConversations = strings.NewReplacer("RIVER", strings.Repeat("the river runs on. ", 8)).Replace(
	`{"id": "a", "system": "One. RIVER", "turns": [{"user": "Why?", "assistant": "It rained."}, "And then?",
		{"messages": [{"role": "system", "content": "One, edited. RIVER"}, {"role": "user", "content": "Why?"}]}]}
	{"id": "b", "system": "Two. RIVER", "turns": ["Where?", "How far?", "Who says so?"]}`)

var promptEvaluated = regexp.MustCompile(`prompt eval time =\s+[\d.]+ ms /\s+(\d+) tokens`)

func TestConversationsOnTheRealLlamaServer(t *testing.T) {
	t.Parallel()
	prompts := filepath.Join(t.TempDir(), "talks.jsonl")
	must(t, os.WriteFile(prompts, []byte(twoConversations), 0o600))
	l := newLab(t)
	results := run(t, l, planOf(t, fmt.Sprintf(`[engine]
kind = "llama.cpp"
model = %q
command = %q
args = ["-t", "1"]
[workload]
lane = "conversation"
suite = %q
max_tokens = 4
take_turns = 2
[gates]
canary_repeats = 0
[experiment]
waves = 1
[[arms]]
name = "a slot each"
args = ["-np", "2"]
[[arms]]
name = "evicted"
args = ["--cache-ram", "0"]
[[arms]]
name = "off"
args = ["--no-cache-prompt"]
`, testkit.TinyModel(t), testkit.Program(t, "llama-server"), prompts)))

	for _, summary := range results.Runs {
		stored := lo.Must(l.store.Run(summary.ID))
		logged := promptEvaluated.FindAllStringSubmatch(stored.Log, -1)
		order := lo.Map(summary.Requests, func(r analysis.RequestResult, _ int) string { return r.ID })
		if summary.Status != analysis.Valid || len(logged) != 7 || !slices.Equal(order, strings.Fields("a.t1 b.t1 a.t2 b.t2 a.t3 b.t3")) {
			t.Fatalf("%s: %s, %v, %d prompts in the log; %+v", summary.Arm, summary.Status, order, len(logged), summary.Gates)
		}
		for i, r := range summary.Requests {
			if read := lo.Must(strconv.Atoi(logged[i+1][1])); *r.PromptTokens-*r.CachedTokens != read {
				t.Errorf("%s, %s: %d of %d tokens cached, but the engine logged reading %d", summary.Arm, r.ID, *r.CachedTokens, *r.PromptTokens, read)
			}
			grows := r.Turn > 1 && !r.Edited
			if grows && *r.SharedTokens != *summary.Requests[i-2].PromptTokens || !grows && *r.SharedTokens > 16 {
				t.Errorf("%s, %s shares %d tokens with the turn before", summary.Arm, r.ID, *r.SharedTokens)
			}
			if r.Reread() != (grows && summary.Arm != "a slot each") || r.Edited != (r.ID == "a.t3") ||
				(r.Turn == 1 || summary.Arm == "off") && *r.CachedTokens != 0 {
				t.Errorf("%s, %s: %d tokens cached, %d read again", summary.Arm, r.ID, *r.CachedTokens, *r.RereadTokens)
			}
		}
		if !hasLimit(summary, "own-answers") || hasLimit(summary, "reread-estimated") || hasLimit(summary, "cached") {
			t.Errorf("%s has the limits %v", summary.Arm, summary.Limits)
		}
	}
}
