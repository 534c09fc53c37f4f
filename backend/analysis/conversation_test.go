package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

// turn is one of the three of conversation "c", whose answer takes 100 ms after the wait.
func turn(number int, wait time.Duration, prompt, shared, cached int) record.Request {
	request := answer(wait, 100*ms, 1, 100)
	request.Prompt.ID, request.PromptTokens, request.CachedTokens = fmt.Sprint("c.t", number), &prompt, &cached
	request.Turn = &record.TurnFacts{Conversation: "c", Number: number, Of: 3, SharedTokens: &shared}
	return request
}

func conversationRun(turns ...record.Request) Summary {
	run := validRun(turns...)
	run.Workload.Lane, run.Planned = record.Conversation, 3
	return Summarize(run)
}

func TestAConversationIsJudgedByItsTotalWait(t *testing.T) {
	s := conversationRun(turn(1, time.Second, 11_000, 0, 0), turn(2, 50*ms, 11_200, 11_000, 11_050), turn(3, 38*time.Second, 11_500, 11_200, 0))
	rereads := lo.Map(s.Requests, func(r RequestResult, _ int) int { return *r.RereadTokens })
	if s.Status != Valid || *s.Value() != 39_050 || *s.Metrics[ConversationTime].Median != 39_350 || !slices.Equal(rereads, []int{0, 0, 11_200}) {
		t.Errorf("%s, wait %v, re-read %v", s.Status, *s.Value(), rereads)
	}
	want := "Turn 3 read 11,200 tokens again, and waited 38 s (conversation c)."
	if got := strings.Join(worstTurns([]Summary{s}), " "); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAnEditIsNotTheEnginesFault(t *testing.T) {
	edited := turn(3, 2*time.Second, 5000, 40, 40)
	edited.Turn.Edited = true
	s := conversationRun(turn(1, time.Second, 4000, 0, 0), turn(2, 50*ms, 4500, 4000, 4000), edited)
	want := "No turn read its history again. Turn 3 waited 2.0 s because its history was edited: 4,960 tokens were new (conversation c)."
	if got := strings.Join(worstTurns([]Summary{s}), " "); got != want {
		t.Errorf("got %q", got)
	}
}

func TestWhatAConversationDoesNotEstablish(t *testing.T) {
	first, second, third := turn(1, time.Second, 100, 0, 0), turn(2, ms, 200, 100, 100), turn(3, ms, 300, 200, 200)
	if s := conversationRun(first, second); s.Value() != nil || s.Conversations[0].WaitMs != nil {
		t.Errorf("two turns of three have a total wait of %v", *s.Value())
	}
	if s := conversationRun(turn(1, ms, 100, 0, 60), second, third); !s.Violated() {
		t.Errorf("a warm start passed: %+v", s.Gates)
	}
	third.CachedTokens = nil
	if s := conversationRun(first, second, third); s.Requests[2].RereadTokens != nil || len(worstTurns([]Summary{s})) > 0 {
		t.Errorf("an unknown cache gave %v", worstTurns([]Summary{s}))
	}
}

func TestToolCallsAreCounted(t *testing.T) {
	for _, c := range []struct {
		name, arguments, text, finish string
		want                          record.CallOutcome
	}{
		{name: "read", arguments: `{"path": "a", "lines": 5}`, want: record.CallRight},
		{name: "read", arguments: `{"path": "b"}`, want: record.CallWrong},
		{name: "list", want: record.CallWrong},
		{text: "I would read it.", want: record.CallWrong},
		{name: "read", arguments: `{"path": "a"`, want: record.CallMalformed},
		{name: "read", arguments: `{"file": "a"}`, want: record.CallMalformed},
		{text: `<tool_call>{"name": "read"`, want: record.CallMalformed},
		{name: "read", arguments: `{"pa`, finish: "length", want: record.CallCut},
	} {
		request := answer(ms, ms, 1, 100)
		request.Prompt.Tools = `[{"function": {"name": "read", "parameters": {"required": ["path"]}}}, {"function": {"name": "list"}}]`
		request.Prompt.Expect = &record.Expect{Match: record.MatchTool, Value: `{"name": "read", "arguments": {"path": "a"}}`}
		request.Output, request.Finish = c.text+c.name+c.arguments, c.finish
		if c.name != "" {
			request.ToolCalls = []record.ToolCall{{Function: record.ToolFunction{Name: c.name, Arguments: c.arguments}}}
		}
		s := Summarize(validRun(request))
		limited := slices.ContainsFunc(s.Limits, func(l Limit) bool { return l.Code == limitToolCalls })
		if got := s.Requests[0].ToolCall; got != c.want || s.Status != Valid || limited == (got == record.CallRight) {
			t.Errorf("%+v: %s, %s, limit %t", c, got, s.Status, limited)
		}
	}
}
