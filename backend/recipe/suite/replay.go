package suite

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"assay/backend/record"
)

// Replay turns a conversation into its requests, one after another.
type Replay struct {
	conversation record.Prompt
	turns        []record.Turn
	sent         int
	last         record.Prompt
	ownAnswer    bool
}

// NewReplay starts a conversation from its first turn.
func NewReplay(conversation record.Prompt) *Replay {
	return &Replay{conversation: conversation, turns: Turns(conversation)}
}

// Done says that every turn has been given out.
func (r *Replay) Done() bool { return r.sent == len(r.turns) }

// Next returns the next request and its place. answer is the model's to the
// one before, which is used only where the suite has none on record.
func (r *Replay) Next(answer string) (record.Prompt, record.TurnFacts) {
	turn, before := r.turns[r.sent], r.last
	r.sent++
	request := r.conversation
	request.ID = fmt.Sprintf("%s.t%d", r.conversation.ID, r.sent)
	request.Turns, request.Expect, request.Tools = nil, turn.Expect, cmp.Or(turn.Tools, before.Tools)
	switch {
	case turn.Whole:
		request.Messages, r.ownAnswer = turn.Messages, false
	case recorded(turn):
		request.Messages = slices.Concat(before.Messages, turn.Messages)
	default:
		own := []record.Message{{Role: record.RoleAssistant, Content: answer}}
		request.Messages, r.ownAnswer = slices.Concat(before.Messages, own, turn.Messages), true
	}
	r.last = request
	return request, record.TurnFacts{
		Conversation: r.conversation.ID, Number: r.sent, Of: len(r.turns), OwnAnswer: r.ownAnswer,
		Edited: r.sent > 1 && (request.Tools != before.Tools || sameMessages(before, request) < len(before.Messages)),
	}
}

// recorded says whether a turn needs nothing of the model's own answer to the one before.
func recorded(turn record.Turn) bool {
	return turn.Whole || len(turn.Messages) > 0 && isAnswer(turn.Messages[0])
}

// sameMessages counts the messages with which two requests both begin.
func sameMessages(a, b record.Prompt) int {
	n := 0
	for n < min(len(a.Messages), len(b.Messages)) && reflect.DeepEqual(a.Messages[n], b.Messages[n]) {
		n++
	}
	return n
}

// SharedPart estimates, from the texts alone, the part of one request with which the next begins too: 0 to 1.
func SharedPart(before, next record.Prompt) float64 {
	if before.Tools != next.Tools {
		return 0 // most templates put them first
	}
	same := sameMessages(before, next)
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
	own := 0
	for replay := NewReplay(conversation); !replay.Done(); {
		if turn := replay.turns[replay.sent]; turn.Whole {
			own = 0
		} else if !recorded(turn) {
			own++
		}
		if request, _ := replay.Next(""); Bytes(request) >= Bytes(longest) {
			longest = request
		}
		ownAnswers = max(ownAnswers, own)
	}
	return longest, ownAnswers
}
