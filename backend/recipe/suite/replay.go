package suite

import (
	"cmp"
	"fmt"
	"slices"

	"assay/backend/record"

	"github.com/samber/lo"
)

// Replay turns a conversation into its requests, one after another.
type Replay struct {
	conversation record.Prompt
	turns        []record.Turn
	sent         int
	last         record.Prompt
	ownAnswer    bool
	still        *stillness
}

// noTools is a turn's Tools where it removes them.
const noTools = "[]"

// NewReplay starts a conversation from its first turn.
func NewReplay(conversation record.Prompt) *Replay {
	return &Replay{conversation: conversation, turns: Turns(conversation)}
}

// HoldStill has the replay send text that changes in place, such as a clock or the tools' order, as it first was.
func (r *Replay) HoldStill() { r.still = &stillness{} }

// Order is the place of the next request in its recorded session; 0 outside one.
func (r *Replay) Order() int { return lo.NthOrEmpty(r.conversation.Order, r.sent) }

// Done says that every turn has been given out.
func (r *Replay) Done() bool { return r.sent == len(r.turns) }

// Next returns the next request and its place. answer is the model's to the
// one before, which is used only where the suite has none on record.
func (r *Replay) Next(answer string) (record.Prompt, record.TurnFacts) {
	turn, before := r.turns[r.sent], r.last
	r.sent++
	request := r.conversation
	request.ID = fmt.Sprintf("%s.t%d", r.conversation.ID, r.sent)
	request.Turns, request.Order, request.Expect, request.Tools = nil, nil, turn.Expect, toolsAfter(turn, before.Tools)
	request.Messages = messagesAfter(turn, before.Messages, answer)
	r.ownAnswer = !turn.Whole && (r.ownAnswer || !recorded(turn))
	if r.last = request; r.still != nil {
		before = r.still.held
		request = r.still.hold(request)
	}
	request.Messages = slices.Clip(request.Messages)
	return request, record.TurnFacts{
		Conversation: r.conversation.ID, Number: r.sent, Of: len(r.turns), OwnAnswer: r.ownAnswer,
		Edited: r.sent > 1 && Edited(before, request), Recorded: r.conversation.Order != nil,
	}
}

// Edited says that a request does more than add to the one before.
func Edited(before, request record.Prompt) bool {
	return request.Tools != before.Tools || sameMessages(before.Messages, request.Messages) < len(before.Messages)
}

func toolsAfter(turn record.Turn, before string) string {
	if turn.Tools == noTools {
		return ""
	}
	return cmp.Or(turn.Tools, before)
}

// messagesAfter may use the room that before has to spare, so that a conversation which only grows is never copied.
func messagesAfter(turn record.Turn, before []record.Message, answer string) []record.Message {
	switch {
	case turn.Whole:
		return slices.Clip(turn.Messages)
	case turn.Edits != nil:
		return Spliced(before, turn.Edits)
	case !recorded(turn):
		before = append(before, answerMessage(answer))
	}
	return append(before, turn.Messages...)
}

// recorded says whether a turn needs nothing of the model's own answer to the one before.
func recorded(turn record.Turn) bool {
	return turn.Whole || turn.Edits != nil || len(turn.Messages) > 0 && isAnswer(turn.Messages[0])
}

// SharedPart estimates, from the texts alone, the part of one request with which the next begins too: 0 to 1.
func SharedPart(before, next record.Prompt) float64 {
	if before.Tools != next.Tools {
		return 0 // most templates put them first
	}
	same := sameMessages(before.Messages, next.Messages)
	shared := Bytes(record.Prompt{Tools: before.Tools, Messages: before.Messages[:same]})
	if same < min(len(before.Messages), len(next.Messages)) {
		a, b := before.Messages[same], next.Messages[same]
		for i := 0; a.Role == b.Role && i < min(len(a.Content), len(b.Content)) && a.Content[i] == b.Content[i]; i++ {
			shared++
		}
	}
	return float64(shared) / float64(max(Bytes(before), 1))
}

// Bytes is the size of a request's texts.
func Bytes(request record.Prompt) int {
	bytes := len(request.Tools)
	for _, message := range request.Messages {
		bytes += len(message.Content) + len(message.Reasoning)
		for _, call := range message.Calls() {
			bytes += len(call.Function.Name) + len(call.Function.Arguments)
		}
	}
	return bytes
}

// Longest returns a conversation's largest request, and how many of its messages are the model's own answers, left empty.
func Longest(conversation record.Prompt) (longest record.Prompt, ownAnswers int) {
	request := conversation
	request.Turns, request.Order = nil, nil
	own, size, most := 0, 0, 0
	for _, turn := range Turns(conversation) {
		counted := len(request.Messages)
		if turn.Whole || turn.Edits != nil {
			counted, size = 0, 0
		}
		if turn.Whole {
			own = 0
		} else if !recorded(turn) {
			own++
		}
		request.Messages, request.Tools = messagesAfter(turn, request.Messages, ""), toolsAfter(turn, request.Tools)
		size += Bytes(record.Prompt{Messages: request.Messages[counted:]})
		if size+len(request.Tools) >= most {
			longest, most = request, size+len(request.Tools)
		}
		ownAnswers = max(ownAnswers, own)
	}
	return longest, ownAnswers
}
