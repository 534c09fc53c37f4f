package suite

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/testkit"
)

// chatOf makes a request of a system prompt, then the user's and the assistant's messages in turn.
func chatOf(system string, texts ...string) record.Prompt {
	request := record.Prompt{Messages: []record.Message{systemMessage(system)}}
	for i, text := range texts {
		request.Messages = append(request.Messages, lo.Ternary(i%2 == 0, userMessage, answerMessage)(text))
	}
	return request
}

// replayed returns a suite's requests in their recorded order.
func replayed(s record.Suite) []record.Prompt {
	requests := map[int]record.Prompt{}
	for _, conversation := range s.Prompts {
		for replay := NewReplay(conversation); !replay.Done(); {
			order := replay.Order()
			requests[order], _ = replay.Next("its own answer")
		}
	}
	return lo.Times(len(requests), func(i int) record.Prompt { return requests[i+1] })
}

func TestARecordingReplaysAsItWasSent(t *testing.T) {
	const tools = `[{"function":{"name":"ls"},"type":"function"}]`
	withTools := func(request record.Prompt) record.Prompt {
		request.Tools = tools
		return request
	}
	sent := []record.Prompt{
		withTools(chatOf("At 11:10.", "Fix it.")),
		chatOf("Write a title.", "Fix it."),
		withTools(chatOf("At 11:11.", "Fix it.", "Looking.", "Go on.")),
		chatOf("Explore.", "Find the tests."),
		chatOf("Explore.", "Read a manual, quickly."),
		chatOf("Explore.", "Find the tests.", "Here.", "More."),
		withTools(chatOf("At 11:11.", "Fix it.", "Looking.", "Go on.", "Done.", "Suggest a reply.")),
		withTools(chatOf("At 11:11.", "Fix it.", "Looking.", "Go on.", "Done.", "Thanks!")),
		withTools(chatOf("At 11:11.", "Fix it.", "Looking.", "Go on.", "Done.", "Thanks!")),
		chatOf("At 11:12.", "A summary.", "Done.", "Thanks!", "Welcome.", "Bye."),
	}
	var session Session
	var text, sorted strings.Builder
	for _, request := range sent {
		step := session.Add(request)
		text.WriteString(lo.Must(step.Line()))
		sorted.WriteString(strings.TrimPrefix(step.Conversation, "conversation-"))
	}
	if sorted.String() != "1213431111" || strings.Count(text.String(), "Looking.") != 1 {
		t.Errorf("sorted as %s:\n%s", &sorted, &text)
	}
	s, err := Parse(text.String()+`{"recorded_request": 11, "conv`, "killed.jsonl")
	if err != nil || !s.Recorded || len(s.Notes) != 1 {
		t.Fatalf("%v, %+v", err, s)
	}
	if !slices.EqualFunc(replayed(s), sent, func(a, b record.Prompt) bool { return HashPrompt(a) == HashPrompt(b) }) {
		t.Errorf("replayed as %+v", replayed(s))
	}
	if again, err := Parse(lo.Must(JSONLines(s)), "again.jsonl"); err != nil || again.SHA256 != s.SHA256 || !again.Recorded {
		t.Errorf("%v: written and read, it is %+v", err, again)
	}
}

func TestTheThreeAPIsGiveOneRequest(t *testing.T) {
	bodies := []string{
		`{"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"},
			{"role": "assistant", "content": "Wait.", "reasoning_content": "Hm.",
				"tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{\"dir\":1}"}}]},
			{"role": "tool", "tool_call_id": "c", "content": [{"type": "image_url"}]}],
			"tools": [{"type": "function", "function": {"name": "ls", "parameters": {}}}]}`,
		`{"system": [{"type": "text", "text": "Be "}, {"type": "text", "text": "brief."}], "messages": [{"role": "user", "content": "Why?"},
			{"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Wait."},
				{"type": "tool_use", "id": "c", "name": "ls", "input": {"dir": 1}}]},
			{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "[image_url]"}]}],
			"tools": [{"name": "ls", "input_schema": {}, "cache_control": {"type": "ephemeral"}}]}`,
		`{"instructions": "Be brief.", "input": [{"role": "user", "content": [{"type": "input_text", "text": "Why?"}]},
			{"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
			{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
			{"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{\"dir\":1}"},
			{"type": "function_call_output", "call_id": "c", "output": "[image_url]"}],
			"tools": [{"type": "function", "name": "ls", "parameters": {}}, {"type": "web_search"}]}`,
	}
	want := lo.Must(ParseRequest([]byte(bodies[0])))
	for _, body := range bodies[1:] {
		if got, err := ParseRequest([]byte(body)); err != nil || !reflect.DeepEqual(got, want) || len(got.Messages) != 4 {
			t.Errorf("%v: %+v, want %+v", err, got, want)
		}
	}
}

func TestLogsAndSessionFiles(t *testing.T) {
	for file, turns := range map[string]int{"request-log.jsonl": 4, "bare-messages.json": 2, "anthropic.json": 2} {
		s, err := Load(testkit.Shared(t, "cases/sessions/"+file))
		if err != nil || len(s.Prompts) != 1 || len(s.Prompts[0].Turns)+1 != turns {
			t.Errorf("%s: %v, %+v", file, err, s.Prompts)
		}
	}
	_, err := Load(testkit.Shared(t, "cases/sessions/wrapped-messages.jsonl"))
	if err == nil || strings.Count(err.Error(), "assay record") != 1 {
		t.Errorf("an agent's own file gave %v", err)
	}
}

func TestRequestsThatShareOnlyExamplesAreNoSession(t *testing.T) {
	const line = `{"model": "m", "messages": [{"role": "user", "content": "1+1?"}, {"role": "assistant", "content": "2"},
		{"role": "user", "content": "What is %d+5?"}]}`
	if s, err := Parse(fmt.Sprintf(line+line, 3, 4), "sums.jsonl"); err != nil || len(s.Prompts) != 2 || s.Recorded {
		t.Errorf("%v, %+v", err, s)
	}
}

func TestHoldingStillKeepsOnlyWhatChangesInPlace(t *testing.T) {
	const a, b = `{"function":{"name":"a"}}`, `{"function":{"name":"b"}}`
	conversation := chatOf("It is 11:10.", "Why?")
	conversation.Tools = "[" + a + "," + b + "]"
	clock, compacted := chatOf("It is 11:11.", "Why?", "So.", "And?"), chatOf("It is 11:12.", "A summary.", "Yes.", "Then?")
	conversation.Turns = []record.Turn{
		{Whole: true, Messages: clock.Messages, Tools: "[" + b + "," + a + "]"}, {Whole: true, Messages: compacted.Messages},
	}
	replay := NewReplay(conversation)
	replay.HoldStill()
	for i, want := range []record.Prompt{
		conversation, chatOf("It is 11:10.", "Why?", "So.", "And?"), chatOf("It is 11:10.", "A summary.", "Yes.", "Then?"),
	} {
		got, facts := replay.Next("")
		if !slices.Equal(got.Messages, want.Messages) || got.Tools != conversation.Tools || facts.Edited != (i == 2) {
			t.Errorf("turn %d is %+v", i+1, got)
		}
	}
	if found := MessageBreak(conversation.Messages, clock.Messages); found.Before != "11:10" || found.After != "11:11" {
		t.Errorf("the clock is %+v", found)
	}
	if found := ToolsBreak(conversation.Tools, conversation.Turns[0].Tools); found.Before != "a" || found.After != "b" {
		t.Errorf("the tools are %+v", found)
	}
}
