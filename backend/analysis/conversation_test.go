package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

// turn is one of the three of conversation "c", whose answer takes 100 ms after the wait.
func turn(number int, wait time.Duration, prompt, shared, cached int) record.Request {
	request := made.Answer(wait, 100*made.Millisecond, 1, 100)
	request.Prompt.ID, request.PromptTokens, request.CachedTokens = fmt.Sprint("c.t", number), &prompt, &cached
	request.Turn = &record.TurnFacts{Conversation: "c", Number: number, Of: 3, SharedTokens: &shared}
	return request
}

func conversationRun(turns ...record.Request) Summary {
	run := made.ValidRun(turns...)
	run.Workload.Lane, run.Planned = record.Conversation, 3
	return Summarize(run)
}

func TestAConversationIsJudgedByItsTotalWait(t *testing.T) {
	s := conversationRun(turn(1, time.Second, 11_000, 0, 0), turn(2, 50*made.Millisecond, 11_200, 11_000, 11_050), turn(3, 38*time.Second, 11_500, 11_200, 0))
	rereads := lo.Map(s.Requests, func(r RequestResult, _ int) int { return *r.RereadTokens })
	if s.Status != Valid || *s.Value() != 39_050 || *s.Metrics[ConversationTime].Median != 39_350 || !slices.Equal(rereads, []int{0, 0, 11_200}) {
		t.Errorf("%s, wait %v, re-read %v", s.Status, *s.Value(), rereads)
	}
	want := "37 of 39 s of waiting were avoidable. The engine read an unchanged history again on turn 3. " +
		"Check that its prompt cache is on; its log may say more."
	if got := strings.Join(avoidableWait([]Summary{s}), " "); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAnEditInAnEarlierReleasesRecordIsChargedToTheClient(t *testing.T) {
	edited := turn(3, 2*time.Second, 5000, 40, 40)
	edited.Turn.Edited = true
	s := conversationRun(turn(1, time.Second, 4000, 0, 0), turn(2, 50*made.Millisecond, 4500, 4000, 4000), edited)
	if r := s.Requests[2]; lo.FromPtr(r.Cause) != record.ByClient || *r.LostTokens != 4460 || s.Requests[1].Cause != nil {
		t.Errorf("got %+v", r.TurnResult)
	}
}

func TestEachPlantedCauseIsNamed(t *testing.T) {
	clock := &record.Break{Token: 14, In: record.InSystem, Message: 1, Before: "11:10", After: "11:11", Holdable: true}
	rewritten := &record.Break{Token: 900, In: record.InTemplate}
	oneSlot, recurrent := record.Cache{Slots: 1}, record.Cache{Slots: 1, Forgets: record.RecurrentState}
	for _, c := range []struct {
		facts                record.TurnFacts
		shared, cached, lost int
		cause                record.Cause
		says                 string
	}{
		{record.TurnFacts{}, 1000, 1020, 0, "", "No turn read its history again."},
		{record.TurnFacts{Cache: recurrent}, 1000, 996, 0, "", "No turn"},
		{record.TurnFacts{Cache: record.Cache{Block: 512}}, 1000, 512, 0, "", "No turn"},
		{record.TurnFacts{Edited: true, Break: clock}, 14, 1000, 0, "", "No turn"}, // the engine moved what follows
		{record.TurnFacts{Edited: true, Break: clock, Cache: recurrent}, 14, 0, 986, record.ByClient,
			`The system prompt changes at token 14 on turn 2: "11:10" → "11:11". Keep that line fixed, or move it to the end.`},
		{record.TurnFacts{Break: rewritten}, 900, 900, 100, record.ByTemplate, "The chat template rewrites earlier turns at token 900"},
		{record.TurnFacts{Break: rewritten, Edited: true}, 900, 900, 100, record.ByTemplate, "template"},
		{record.TurnFacts{Between: 1, Cache: oneSlot}, 1000, 3, 997, record.Evicted, "Try --cache-ram 8192."},
		{record.TurnFacts{Between: 1, Cache: recurrent}, 1000, 0, 1000, record.Evicted, "Other work"},
		{record.TurnFacts{Between: 1, Cache: recurrent, Break: rewritten}, 900, 500, 500, record.NoRewind, "recurrent state"},
		{record.TurnFacts{Cache: record.Cache{Forgets: record.SlidingWindow}}, 1000, 0, 1000, record.NoRewind, "Try --swa-full."},
		{record.TurnFacts{Between: 1, Cache: record.Cache{Off: true}}, 1000, 0, 1000, record.ByEngine, "Try --cache-prompt."},
	} {
		later := turn(2, 2*time.Second, 1100, c.shared, c.cached)
		c.facts.Conversation, c.facts.Number, c.facts.SharedTokens, c.facts.OldTokens = "c", 2, &c.shared, new(1000)
		later.Turn = &c.facts
		run := made.ValidRun(turn(1, time.Second, 1000, 0, 0), later)
		run.Workload.Lane, run.Identity.Engine.Kind = record.Conversation, record.LlamaCpp
		s := Summarize(run)
		got, said := s.Requests[1], strings.Join(avoidableWait([]Summary{s}), " ")
		wantMs := 2000 * float64(c.lost) / float64(1100-c.cached)
		if lo.FromPtr(got.Cause) != c.cause || *got.LostTokens != c.lost || *got.LostMs != wantMs || !strings.Contains(said, c.says) {
			t.Errorf("%+v: %q lost %d tokens and %g ms: %s", c, lo.FromPtr(got.Cause), *got.LostTokens, *got.LostMs, said)
		}
	}
}

func TestWhatAConversationDoesNotEstablish(t *testing.T) {
	first, second, third := turn(1, time.Second, 100, 0, 0), turn(2, made.Millisecond, 200, 100, 100), turn(3, made.Millisecond, 300, 200, 200)
	if s := conversationRun(first, second); s.Value() != nil || s.Conversations[0].WaitMs != nil {
		t.Errorf("two turns of three have a total wait of %v", *s.Value())
	}
	if s := conversationRun(turn(1, made.Millisecond, 100, 0, 60), second, third); !s.Violated() {
		t.Errorf("a warm start passed: %+v", s.Gates)
	}
	third.CachedTokens = nil
	if s := conversationRun(first, second, third); s.Requests[2].RereadTokens != nil || len(avoidableWait([]Summary{s})) > 0 {
		t.Errorf("an unknown cache gave %v", avoidableWait([]Summary{s}))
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
		request := made.Answer(made.Millisecond, made.Millisecond, 1, 100)
		request.Prompt.Tools = `[{"function": {"name": "read", "parameters": {"required": ["path"]}}}, {"function": {"name": "list"}}]`
		request.Prompt.Expect = &record.Expect{Match: record.MatchTool, Value: `{"name": "read", "arguments": {"path": "a"}}`}
		request.Output, request.Finish = c.text+c.name+c.arguments, c.finish
		if c.name != "" {
			request.ToolCalls = []record.ToolCall{{Function: record.ToolFunction{Name: c.name, Arguments: c.arguments}}}
		}
		s := Summarize(made.ValidRun(request))
		limited := slices.ContainsFunc(s.Limits, func(l Limit) bool { return l.Code == limitToolCalls })
		if got := s.Requests[0].ToolCall; got != c.want || s.Status != Valid || limited == (got == record.CallRight) {
			t.Errorf("%+v: %s, %s, limit %t", c, got, s.Status, limited)
		}
	}
}
