package suite

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestBuiltInConversationsFillTheirContext(t *testing.T) {
	builtIn, _ := BuiltIn(Conversations)
	byBytes := func(request record.Prompt) (int, error) { return Bytes(request), nil }
	generous := func(request record.Prompt) (int, error) { return Bytes(request) / 5, nil }
	for _, prompt := range builtIn.Prompts {
		for _, tokens := range []int{4000, 32_000} {
			estimated, _ := lo.Must2(Compose(prompt, tokens, nil))
			if same, shortened := lo.Must2(Compose(prompt, tokens, generous)); shortened || HashPrompt(same) != HashPrompt(estimated) {
				t.Errorf("%s at %d: an engine that fits it gets another text", prompt.ID, tokens)
			}
			counted, shortened := lo.Must2(Compose(prompt, tokens, byBytes))
			longest, own := Longest(counted)
			if size := Bytes(longest); !shortened || size > tokens || size < tokens*3/4 || own > 0 {
				t.Errorf("%s at %d: %d tokens, shortened %t, %d own answers", prompt.ID, tokens, size, shortened, own)
			}
			if turns := len(Turns(counted)); turns != TurnCount(prompt) {
				t.Errorf("%s has %d turns", prompt.ID, turns)
			}
		}
		if _, _, err := Compose(prompt, 100, nil); err == nil || !strings.Contains(err.Error(), "raise context") {
			t.Errorf("%s in 100 tokens: %v", prompt.ID, err)
		}
	}
}

func TestTheAgentCallsToolsAndCompactsOnce(t *testing.T) {
	builtIn, _ := BuiltIn(Agent)
	agent, _ := lo.Must2(Compose(builtIn.Prompts[0], 8000, nil))
	var edits, calls []int
	var before record.Prompt
	for replay := NewReplay(agent); !replay.Done(); {
		request, turn := replay.Next("unused")
		if part := SharedPart(before, request); turn.Edited && part > 0.2 && part < 0.5 {
			edits = append(edits, turn.Number)
		} else if turn.Number > 1 && part != 1 {
			t.Errorf("turn %d shares %g of the one before", turn.Number, part)
		}
		if request.Expect != nil && json.Valid([]byte(request.Tools)) {
			calls = append(calls, turn.Number)
		}
		before = request
	}
	if len(edits) != 1 || edits[0] != 9 || len(calls) != 9 {
		t.Errorf("edits at %v, calls expected at %v", edits, calls)
	}
}

func TestOwnAnswersStandInForRecordedOnes(t *testing.T) {
	s := lo.Must(Parse(`{"id": "c", "turns": ["A", "B", {"messages": [{"role": "user", "content": "C"}]}]}`, "s.jsonl"))
	replay := NewReplay(s.Prompts[0])
	replay.Next("")
	second, turn := replay.Next("mine")
	if got := outline(record.Suite{Prompts: []record.Prompt{second}}); got != "c.t2/general: u:A a:mine u:B" || !turn.OwnAnswer || turn.Edited {
		t.Errorf("got %s, %+v", got, turn)
	}
	if third, turn := replay.Next("mine"); len(third.Messages) != 1 || turn.OwnAnswer || !turn.Edited || !replay.Done() {
		t.Errorf("got %+v, %+v", third, turn)
	}
}
