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
	"assay/backend/record"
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
			cause := map[string]record.Cause{"evicted": record.Evicted, "off": record.ByEngine}[summary.Arm]
			if !grows {
				cause = lo.Ternary(r.Edited, record.ByClient, "")
			}
			if lo.FromPtr(r.Cause) != cause || r.Edited != (r.ID == "a.t3") ||
				(r.Turn == 1 || summary.Arm == "off") && *r.CachedTokens != 0 {
				t.Errorf("%s, %s: %d tokens cached, %d read again, for %q", summary.Arm, r.ID, *r.CachedTokens, *r.RereadTokens, lo.FromPtr(r.Cause))
			}
		}
		if !hasLimit(summary, "own-answers") || hasLimit(summary, "reread-estimated") || hasLimit(summary, "cached") {
			t.Errorf("%s has the limits %v", summary.Arm, summary.Limits)
		}
	}
}

// droppingTemplate marks only the answers since the user last spoke, as the templates of thinking models do.
const droppingTemplate = `{%- set ns = namespace(last=0) -%}
{%- for m in messages %}{% if m.role == 'user' %}{% set ns.last = loop.index0 %}{% endif %}{% endfor -%}
{%- for m in messages %}<{{ m.role }}>{% if m.role == 'assistant' and loop.index0 > ns.last %}(hm){% endif %}{{ m.content }}
{% endfor %}<assistant>`

func TestPlantedCausesAreNamedOnTheRealLlamaServer(t *testing.T) {
	t.Parallel()
	expand := strings.NewReplacer("RIVER", strings.Repeat("the river runs on. ", 16), "SYSTEM", `"role": "system", "content"`,
		"USER", `"role": "user", "content"`, "ANSWER", `"role": "assistant", "content"`).Replace
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "drop.jinja"), []byte(droppingTemplate), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "talks.jsonl"), []byte(expand(`
{"id": "clean", "system": "Clean. RIVER", "turns": [{"user": "Why?", "assistant": "It rained."}, "And then?"]}
{"id": "clock", "turns": [{"messages": [{SYSTEM: "At 11:10. RIVER"}, {USER: "Why?"}]},
	{"messages": [{SYSTEM: "At 11:11. RIVER"}, {USER: "Why?"}, {ANSWER: "It rained."}, {USER: "And then?"}]}]}
{"id": "tools", "turns": ["Go.", [{ANSWER: "Reading."}, {"role": "tool", "content": "RIVER"}], [{ANSWER: "Done."}, {USER: "Thanks."}]]}`)), 0o600))
	for oddity, c := range map[testkit.Oddity]struct{ args, want string }{
		testkit.Plain:         {`"--swa-full"`, "clock.t2 client, tools.t3 template"},
		testkit.Hybrid:        {`"--ctx-checkpoints", "0"`, "clean.t2 no-rewind, clock.t2 client, tools.t2 no-rewind, tools.t3 template"},
		testkit.SlidingWindow: {`"--swa-full"`, "clock.t2 client, tools.t3 template"},
	} {
		t.Run(string(oddity), func(t *testing.T) {
			results := run(t, newLab(t), planOf(t, fmt.Sprintf(`
engine = { kind = "llama.cpp", model = %q, command = %q, args = ["-t", "1", "--chat-template-file", %q, %s] }
workload = { lane = "conversation", suite = %q, max_tokens = 4 }
gates = { canary_repeats = 0 }
parity = { tokens = 0 }
experiment = { waves = 1 }
arms = [{ name = "as it is" }, { name = "held", hold_still = true }]`, testkit.OddModel(t, oddity),
				testkit.Program(t, "llama-server"), filepath.Join(dir, "drop.jinja"), c.args, filepath.Join(dir, "talks.jsonl"))))
			for _, summary := range results.Runs {
				named := lo.FilterMap(summary.Requests, func(r analysis.RequestResult, _ int) (string, bool) {
					return r.ID + " " + string(lo.FromPtr(r.Cause)), r.Cause != nil
				})
				got := strings.Join(named, ", ")
				if held := summary.Arm == "held"; !held && got != c.want || held && (strings.Contains(got, "client") || got == "") {
					t.Errorf("%s: %s", summary.Arm, got)
				}
			}
		})
	}
}
