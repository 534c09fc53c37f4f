package suite

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
)

// outline writes a suite as "id/workload: turn | turn", a prompt a line.
func outline(s record.Suite) string {
	var lines []string
	for _, prompt := range s.Prompts {
		var turns []string
		for i, turn := range append([]record.Turn{{Messages: prompt.Messages, Expect: prompt.Expect}}, prompt.Turns...) {
			var parts []string
			if turn.Whole && i > 0 {
				parts = append(parts, "whole")
			}
			for _, m := range turn.Messages {
				part := m.Role[:1] + m.ToolCallID + ":" + m.Content
				for _, call := range m.Calls() {
					part += call.ID + "=" + call.Function.Name + call.Function.Arguments
				}
				parts = append(parts, part)
			}
			if turn.Expect != nil {
				parts = append(parts, fmt.Sprintf("%s?%s", turn.Expect.Match, turn.Expect.Value))
			}
			turns = append(turns, strings.Join(parts, " "))
		}
		lines = append(lines, prompt.ID+"/"+prompt.Workload+": "+strings.Join(turns, " | "))
	}
	return strings.Join(lines, "\n")
}

const lsTool = `"tools": [{"name": "ls", "input_schema": {"type": "object"}}]`

func TestLayoutsOfOtherTools(t *testing.T) {
	for name, c := range map[string]struct{ text, want, note string }{
		"mt-bench.jsonl": {text: `{"question_id": 3, "category": "math", "turns": ["A", "B"], "reference": ["1", "2"]}`,
			want: "3/math: u:A | u:B"},
		"mt-bench-hub.jsonl": {text: `{"prompt_id": 3, "prompt": ["A", "B"]}`, want: "3/general: u:A | u:B"},
		"arena.jsonl":        {text: `{"uid": "x", "turns": [{"content": "A"}]}`, want: "x/general: u:A"},
		"turns.csv":          {text: "question_id;turns\n3;\"[\"\"A\"\", \"\"B\"\"]\"", want: "3/general: u:A | u:B"},
		"sharegpt.json": {text: `[{"id": "a", "conversations": [{"from": "system", "value": "S"}, {"from": "human", "value": "A"},
			{"from": "gpt", "value": "B"}, {"from": "human", "value": "C"}, {"from": "gpt", "value": "D"}]},
			{"id": "b", "conversations": []}, {"id": "c", "conversations": [{"from": "gpt", "value": "Hi"}, {"from": "human", "value": "A"}]}]`,
			want: "a/general: s:S u:A | a:B u:C\nc/general: a:Hi u:A", note: "b (no user speaks)"},
		"sharegpt-tools.json": {text: `{"tools": "[{\"name\": \"ls\"}]", "conversations": [{"from": "human", "value": "A"},
			{"from": "function_call", "value": "{\"name\": \"ls\", \"arguments\": {\"d\": 1}}"}, {"from": "observation", "value": "R"},
			{"from": "gpt", "value": "B"}]}`,
			want: `prompt-1/general: u:A | a:call00001=ls{"d":1} tcall00001:R`},
		"alpaca.json": {text: `[{"instruction": "A", "input": "B", "output": "C"}, {"instruction": "D", "input": ""}]`,
			want: "prompt-1/general: u:A\n\nB\nprompt-2/general: u:D"},
		"dolly.csv": {text: "instruction,context,response,category\nA,B,C,qa", want: "prompt-1/qa: u:A\n\nB"},
		"batch.jsonl": {text: `{"custom_id": "r", "url": "/v1/chat/completions", "body": {"max_tokens": 9, "messages": [
			{"role": "user", "content": [{"type": "text", "text": "A"}, {"type": "Text", "text": "B"}, {"type": "text"}]}]}}`,
			want: "r/general: u:A\nB", note: "the recipe's token cap"},
		"lemonade.json": {text: `{"scenarios": [{"name": "e", "category": "embed", "input": "x"}, {"name": "n", "category": "long",
			"messages": [{"role": "user", "content": "Q"}], "context": {"filler": "abcd", "target_tokens": 2}}]}`,
			want: "n/long: u:abcdabcd\n\nQ", note: "e (embed)"},
		"reference.jsonl": {text: `{"messages": [{"role": "user", "content": "A"}, {"role": "assistant", "content": "B"}]}`,
			want: "prompt-1/general: u:A", note: "is not sent"},
		"prompt-and-chat.jsonl": {text: `{"prompt": "A", "messages": [{"role": "user", "content": "A"}, {"role": "assistant", "content": "B"}]}`,
			want: "prompt-1/general: u:A"},
		"reference-call.jsonl": {text: `{` + lsTool + `, "messages": [{"role": "user", "content": "A"},
			{"role": "assistant", "content": null, "tool_calls": [{"id": "1", "function": {"name": "ls", "arguments": "{}"}}]}]}`,
			want: `prompt-1/general: u:A tool?{"name":"ls"}`},
		"edit.jsonl": {text: `{"system": "S", ` + lsTool + `, "turns": ["A", {"messages": [{"role": "user", "content": "B"}]},
			{"messages": [{"role": "user", "content": "B"}, {"role": "assistant", "content": "C"}, {"role": "user", "content": "D"}],
			"expect": {"tool": "ls", "arguments": {"d": 1}}}]}`,
			want: `prompt-1/general: s:S u:A | whole s:S u:B | a:C u:D tool?{"arguments":{"d":1},"name":"ls"}`},
		"texts.json": {text: `["A", "B"]`, want: "prompt-1/general: u:A\nprompt-2/general: u:B"},
		"suite.yaml": {text: "system: S\nprompts:\n  - id: 007\n    prompt: |\n      A: b\n    expect: 1.10\n  - C\n",
			want: "007/general: s:S u:A: b\n exact?1.10\nprompt-2/general: s:S u:C"},
		"list.yml":      {text: "- turns: [A, B]\n---\nprompt: 2024-01-02\n", want: "prompt-1/general: u:A | u:B\nprompt-2/general: u:2024-01-02"},
		"numbers.jsonl": {text: `{"id": "prompt-2", "prompt": "A"}` + "\n" + `{"prompt": "B"}`, want: "prompt-2/general: u:A\nprompt-3/general: u:B"},
	} {
		got, err := Parse(c.text, name)
		if outline(got) != c.want || !strings.Contains(strings.Join(got.Notes, " "), c.note) {
			t.Errorf("%s: %v %q\n got %s\nwant %s", name, err, got.Notes, outline(got), c.want)
			continue
		}
		if again, err := Parse(lo.Must(JSONLines(got)), "s.jsonl"); again.SHA256 != got.SHA256 {
			t.Errorf("%s changed when written back: %v\n%s", name, err, outline(again))
		}
	}
}

func TestWhatCannotBeSentIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`{"prompt": "p", "images": ["a.png"]}`:                                   `"images"`,
		`{"images": ["a.png"], "prompts": ["p"]}`:                                `"images"`,
		`{"messages": [{"role": "user", "content": "p", "images": ["a"]}]}`:      `"images"`,
		`{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}`:   `"image_url"`,
		`{"turns": ["p", {"text": "q", "audio": "a.wav"}]}`:                      `"audio"`,
		`{"turns": ["p", {"messages": []}]}`:                                     "turn 2 is empty",
		`{"prompt": "p", "tools": ["hammer"]}`:                                   "item 1 of tools",
		`{"url": "/v1/embeddings", "body": {"input": "p"}}`:                      "/v1/embeddings",
		`{"prompt": "p", "expect": {"match": "tool", "value": "ls"}}`:            "tools to choose from",
		`{"turns": ["p", {"role": "assistant", "tool_calls": [{"id": "1"}]}]}`:   "lacks its name",
		`{"conversations": [{"from": "narrator", "value": "Once upon a time"}]}`: `"narrator"`,
		"- prompt: a\n- prompt: b\n  image: c.png":                               `s.yaml:2: "image"`,
		"- prompt: a\n- prompt: b: c":                                            "s.yaml:2: this is not valid YAML",
	} {
		if _, err := Parse(text, "s.yaml"); len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAWorkedAnswerExpectsItsLastNumber(t *testing.T) {
	for solution, answers := range map[string]map[string]bool{
		`6 * 7 = 42\n#### 42`: {"42": true, "So 6 * 7 = **42** jars.": true, "$42.00": true, "142": false, "4.42": false,
			"-42": false, "42.5": false, "42, or 43": false},
		`#### 1,200`:     {"It is 1200.": true, "1,200": true, "11,200": false},
		`So.\n#### -2.5`: {"x = -2.50": true, "2.5": false},
	} {
		expect := lo.Must(Parse(`{"question": "q", "answer": "`+solution+`"}`, "s.jsonl")).Prompts[0].Expect
		for answer, right := range answers {
			if expect.Match != record.MatchRegex || regexp.MustCompile(expect.Value).MatchString(answer) != right {
				t.Errorf("%q for %s: want %t of %+v", answer, solution, right, expect)
			}
		}
	}
}

// The hashes are those that version 0.1.0 printed.
func TestSuitesOfTheReleaseKeepTheirHashes(t *testing.T) {
	for text, want := range releasedSuites {
		if got, err := Parse(text, "s"); !strings.HasPrefix(got.SHA256, want) {
			t.Errorf("%s: %v, hash %.12s, want %s", text, err, got.SHA256, want)
		}
	}
}

func TestAChatIsCutAtItsRecordedAnswers(t *testing.T) {
	s := lo.Must(Parse(`{`+lsTool+`, "expect": "E", "messages": [{"role": "user", "content": "A"},
		{"role": "assistant", "tool_calls": [{"name": "ls"}]}, {"role": "tool", "content": "R"},
		{"role": "assistant", "content": "B"}, {"role": "user", "content": "C"}]}`, "s.jsonl"))
	turns := Turns(s.Prompts[0])
	got := outline(record.Suite{Prompts: []record.Prompt{{Messages: turns[0].Messages, Expect: turns[0].Expect, Turns: turns[1:]}}})
	if want := `/: u:A tool?{"name":"ls"} | a:call00001=ls{} tcall00001:R | a:B u:C exact?E`; got != want {
		t.Errorf("got %s", got)
	}
	if want := `[{"function":{"name":"ls","parameters":{"type":"object"}},"type":"function"}]`; turns[0].Tools != want {
		t.Errorf("tools are %s", turns[0].Tools)
	}
}

func TestASeededSplitIgnoresTheOrder(t *testing.T) {
	heldOut := func(text string, seed int) []string {
		split := lo.Must(HoldOut(lo.Must(Parse(text, "s.csv")), 30, seed))
		if again, err := HoldOut(split, 30, seed); err != nil || again.SHA256 != split.SHA256 {
			t.Errorf("the same split again: %v", err)
		}
		return lo.FilterMap(split.Prompts, func(p record.Prompt, _ int) (string, bool) { return p.Messages[0].Content, p.HeldOut })
	}
	const forward, backward = "prompt\na\nb\nc\nd\ne\nf\ng\nh\ni\nj", "prompt\nj\ni\nh\ng\nf\ne\nd\nc\nb\na"
	first := heldOut(forward, 1)
	if len(first) != 3 || !lo.ElementsMatch(first, heldOut(backward, 1)) || lo.ElementsMatch(first, heldOut(forward, 2)) {
		t.Errorf("held out %v, backwards %v, by another seed %v", first, heldOut(backward, 1), heldOut(forward, 2))
	}
	if _, err := HoldOut(everyday(), 30, 1); err == nil {
		t.Error("a suite with workloads was split")
	}
}

var releasedSuites = map[string]string{
	`{"question_id": 7, "question": "q", "instruction": "i", "input": "x", "turns": 3, "max_tokens": 5, "images": []}`:                                                                             "110c526014a6",
	`{"system": "s", "messages": [{"Role": "System", "Content": "t"}, {"role": "user", "content": "a"}, {"role": "assistant", "content": null}, {"role": "tool", "content": " "}], "prompt": "b"}`: "e99aad80a87d",
	`{"prompt": "p", "tools": [], "conversations": [1], "expect": {"tool": "ls"}}`:                                                                                                                 "1966d8c5303b",
	`{"name": "n", "prompts": ["a", {"prompt": [{"role": "user", "content": "b"}], "answer": "# 4", "holdout": 1}]}`:                                                                               "d38278fd70b1",
	"text,input\nid,prompt,text,function\nk,p,t,f": "30a34e52774e",
}
