package suite

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
)

func ask(text string) []record.Message { return []record.Message{{Role: "user", Content: text}} }

var twoPrompts = []record.Prompt{
	{ID: "chat/a", Workload: "chat", Messages: ask("Hi, \"you\";\nwell?")},
	{ID: "held-out/math/b", Workload: "math", HeldOut: true, Messages: ask("2+2"), Expect: &record.Expect{Match: record.MatchExact, Value: "4"}},
}

func TestEveryFormatGivesTheSameSuite(t *testing.T) {
	const first = `{"id": "chat/a", "workload": "chat", "prompt": "Hi, \"you\";\nwell?"}`
	const second = `{"ID": "held-out/math/b", "Category": "math", "heldOut": "yes", "expected": 4, "source": "x",
		"messages": [{"role": "User", "content": "2+2"}]}`
	dir := t.TempDir()
	for name, text := range map[string]string{
		"s.jsonl": "\uFEFF# mine\r\n" + first + "\r\n\r\n" + second,
		"s.json":  "[" + first + ",\n" + second + "]",
		"s.txt":   `{"prompts": [` + first + "," + second + "]}",
		"s.toml": "[[prompts]]\nid = 'chat/a'\nworkload = 'chat'\nprompt = '''\nHi, \"you\";\nwell?'''\n" +
			"[[prompts]]\nid = 'held-out/math/b'\nworkload = 'math'\nheld_out = true\nprompt = '2+2'\nexpect = { exact = '4' }",
		"s.csv": "My prompts, \"v2\n\nPrompt;ID;Workload;Held out;Answer;\n\"Hi, \"\"you\"\";\r\nwell?\";chat/a;chat;FALSE;;\n;;;;;\n2+2;held-out/math/b;math;WAHR;4;\n",

		"s/README.md":                "not a prompt",
		"s/chat/a.txt":               "Hi, \"you\";\r\nwell?\r\n",
		"s/held-out/math/b.md":       "2+2\n",
		"s/held-out/math/b.expected": "4\n",
	} {
		path := filepath.Join(dir, name)
		lo.Must0(os.MkdirAll(filepath.Dir(path), 0o700))
		lo.Must0(os.WriteFile(path, []byte(text), 0o600))
	}
	for _, name := range []string{"s.jsonl", "s.json", "s.txt", "s.toml", "s.csv", "s"} {
		got, err := Load(filepath.Join(dir, name))
		if diff := cmp.Diff(twoPrompts, got.Prompts); diff != "" || got.SHA256 != hashPrompts(twoPrompts) {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOneColumnKeepsItsCommas(t *testing.T) {
	got, err := Parse("```csv\nPrompts\nprompt\nWell, hello; there\n\"Two\nlines\"\n```\n", "s.csv")
	want := []record.Prompt{
		{ID: "prompt-1", Workload: "general", Messages: ask("Well, hello; there")},
		{ID: "prompt-2", Workload: "general", Messages: ask("Two\nlines")},
	}
	if diff := cmp.Diff(want, got.Prompts); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const good = `{"id": "a", "workload": "w", "prompt": "p"}` + "\n"
	for _, c := range []struct{ name, text, want string }{
		{"s.jsonl", good + `{"prompt": "p", "held_ot": true}`, `s.jsonl:2: unknown field "held_ot"`},
		{"s.jsonl", good + `{"promt": "p"}`, `did you mean "prompt"?`},
		{"s.jsonl", good + good, `s.jsonl:2: the id "a" is already used on line 1`},
		{"s.jsonl", good + `{"workload": "W", "prompt": "q", "held_out": true}`, "held out whole or not at all"},
		{"s.jsonl", good + `{"prompt": " "}`, "s.jsonl:2: the prompt is missing"},
		{"s.jsonl", good + `{"prompt": "cut`, "s.jsonl:2: the file ends inside"},
		{"s.jsonl", `{"prompt": "p", "expect": {"regex": "("}}`, "not a valid pattern"},
		{"s.jsonl", `{"messages": [{"role": "robot", "content": "p"}]}`, `unknown role "robot"`},
		{"s.jsonl", "\n", "no prompts"},
		{"s.csv", "id,prompt\n1,one, two", "s.csv:2: cell 3 has no column"},
		{"s.csv", "prompt,held_out\np,maybe", "neither true nor false"},
		{"s.csv", "a,b\n1,2", `no header row names a "prompt" column`},
		{"s.toml", "[[prompts]]\nprompt = 'p'\n\n[[prompts]]\nid = 1", "s.toml:4: the prompt is missing"},
		{"s.csv", "prompt\n" + strings.Repeat("p\n", MaxPrompts+1), "limit of 100000 prompts"},
	} {
		if _, err := Parse(c.text, c.name); len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.text, err, c.want)
		}
	}
}

// History ranks runs by these hashes, so a change to the text needs a new version.
func TestBuiltInSuitesDoNotChangeWithinAVersion(t *testing.T) {
	for name, want := range map[string]string{Everyday: "1 5e2dab4ab4dd4cb0", Ladder: "1 5b37a93d7f2e741b",
		Conversations: "1 e89d20cc657b8a0c"} {
		builtIn, _ := BuiltIn(name)
		if got := builtIn.Version + " " + builtIn.SHA256[:16]; got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	builtIn, _ := BuiltIn(Everyday)
	heldOut := lo.CountValuesBy(builtIn.Prompts, func(p record.Prompt) bool { return p.HeldOut })
	if heldOut[false] != 12 || heldOut[true] != 6 {
		t.Errorf("everyday has %v prompts by held-out", heldOut)
	}
}

func TestLadderReachesItsDepthWithEveryFactInTheText(t *testing.T) {
	for name, tokens := range map[string]func(string) int{
		"bytes": func(text string) int { return len(text) },
		"words": func(text string) int { return 30 + len(strings.Fields(text)) + strings.Count(text, ".") },
	} {
		for _, depth := range []int{256, 512, 4096, 131072} {
			calls := 0
			prompt, err := Fill(record.Prompt{ID: "p"}, depth, func(messages []record.Message) (int, error) {
				calls++
				return tokens(messages[0].Content), nil
			})
			text := prompt.Messages[0].Content
			if got := tokens(text); err != nil || got > depth || got < depth-12 || calls > 18 {
				t.Errorf("%s: %d tokens for a depth of %d after %d counts (%v)", name, got, depth, calls, err)
			}
			var facts map[string]string
			lo.Must0(json.Unmarshal([]byte(prompt.Expect.Value), &facts))
			for harbour, code := range facts {
				if !strings.Contains(text, fmt.Sprintf("at %s is %s.", harbour, code)) {
					t.Errorf("%s at %d lacks %s", name, depth, harbour)
				}
			}
			if planted := strings.Count(text, "The locker code"); planted != len(facts) || planted == 0 {
				t.Errorf("%s at %d: %d facts planted, %d expected", name, depth, planted, len(facts))
			}
		}
	}
}

func TestRewriteKeepsWhatItDoesNotChange(t *testing.T) {
	const text = "# mine\n{ \"prompt\": \"a\" }\n{\"question\": \"b\", \"workload\": \"w\", \"source\": [1]}\n{\"prompt\": \"c\"}"
	before := lo.Must(Parse(text, "s.jsonl"))
	changed := before.Prompts[1]
	changed.HeldOut = true
	got, err := Rewrite(before, text, []*record.Prompt{&before.Prompts[0], &changed, nil, {ID: "new", Messages: ask("<d>")}})
	want := "# mine\n{ \"prompt\": \"a\" }\n" + `{"workload":"w","held_out":true,"prompt":"b","source":[1]}` + "\n" + `{"id":"new","held_out":false,"prompt":"<d>"}` + "\n"
	if got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
}

func FuzzParseSurvivesBeingWrittenBack(f *testing.F) {
	f.Add(`{"prompt": "p", "system": "s", "expect": {"a": [1]}}`)
	f.Add(`{"system": "s", "tools": [{"name": "t"}], "turns": ["a", {"user": "b", "assistant": "c"}, [{"role": "tool"}],
		{"messages": [{"role": "user", "content": "d"}], "expect": {"tool": "t"}}]}`)
	f.Add(`{"conversations": [{"from": "human", "value": "a"}, {"from": "function_call", "value": "{\"name\": \"t\"}"}, {"from": "tool"}]}`)
	f.Add("title\nid;prompt;messages\n1;\"a\nb\";\n")
	f.Add("synthetic = true\n[[prompts]]\nmessages = [{role = 'user', content = 'p'}]")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(strings.ToValidUTF8(text, "?"), "s")
		if err != nil {
			if len(fault.Inputs(err)) == 0 {
				t.Fatalf("not an input error: %v", err)
			}
			return
		}
		again, err := Parse(lo.Must(JSONLines(parsed)), "s.jsonl")
		if err != nil || again.SHA256 != parsed.SHA256 || again.Synthetic != parsed.Synthetic {
			t.Fatalf("%v\n%s", err, cmp.Diff(parsed, again))
		}
	})
}
