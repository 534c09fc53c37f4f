package suite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	// SessionWorkload is that of every recorded conversation.
	SessionWorkload = "session"
	// mostOpen is how many of the latest conversations a request may belong to.
	mostOpen = 64
)

// Session sorts an agent's requests into conversations. Its zero value has none yet.
type Session struct {
	open          []*thread // the latest first
	conversations int
	requests      int
}

// thread is a conversation that may go on.
type thread struct {
	id    string
	turns int
	last  record.Prompt
}

// Step is one request of a session, as a change to the one before in its conversation.
type Step struct {
	// Order is its place in the session and Number that in its conversation, both from 1.
	Order, Number int
	Conversation  string
	Turn          record.Turn
}

// Add takes the next request. One that is sent again unchanged is a turn too, since the engine served it.
func (s *Session) Add(request record.Prompt) Step {
	var best *thread
	bestScore := 0
	held := lo.Keyify(lo.Map(request.Messages, func(m record.Message, _ int) messageKey { return keyOfMessage(m) }))
	for _, open := range s.open {
		if score := open.kinship(request, held); score > bestScore {
			best, bestScore = open, score
		}
	}
	if best == nil {
		s.conversations++
		best = &thread{id: fmt.Sprint("conversation-", s.conversations)}
	}
	s.open = append([]*thread{best}, lo.Slice(lo.Without(s.open, best), 0, mostOpen-1)...)
	s.requests++
	step := Step{Order: s.requests, Number: best.turns + 1, Conversation: best.id, Turn: best.turnTo(request)}
	best.turns, best.last = step.Number, request
	return step
}

// kinship is how surely a request carries a conversation on; 0 if it does not. The system prompt
// proves nothing: it may change on every turn, and subagents share theirs.
func (t *thread) kinship(request record.Prompt, held map[messageKey]struct{}) int {
	if !slices.ContainsFunc(request.Messages, isAnswer) {
		return 0
	}
	last := t.last.Messages
	score, sharesAnswer, sharesQuestion := 0, false, false
	for i, message := range last {
		_, same := held[keyOfMessage(message)]
		grewPast := i < len(request.Messages) && len(request.Messages) > len(last)
		sharesQuestion = same || grewPast && alike(message, request.Messages[i])
		sharesAnswer = sharesAnswer || same && isAnswer(message)
		score += lo.Ternary(same, 2, lo.Ternary(sharesQuestion, 1, -1))
	}
	// Prompts that only share their worked examples are of one length, and each stands alone.
	if sharesQuestion || sharesAnswer && (t.turns > 1 || len(request.Messages) != len(last)) {
		return max(score, 1)
	}
	return 0
}

func (t *thread) turnTo(request record.Prompt) record.Turn {
	if t.turns == 0 {
		return record.Turn{Messages: request.Messages, Tools: request.Tools, Whole: true}
	}
	var turn record.Turn
	if request.Tools != t.last.Tools {
		turn.Tools = cmp.Or(request.Tools, noTools)
	}
	known := len(t.last.Messages)
	turn.Edits = Splices(t.last.Messages, request.Messages)
	switch {
	case turn.Edits == nil:
		turn.Edits = []record.Splice{{At: known}}
	case turn.Edits[0].At == known && isAnswer(turn.Edits[0].Messages[0]):
		turn.Messages, turn.Edits = turn.Edits[0].Messages, nil
	}
	return turn
}

// Line is the step as a line of a recording.
func (s Step) Line() (string, error) {
	line, err := encode(struct {
		Order        int    `json:"recorded_request"`
		Conversation string `json:"conversation"`
		writtenTurn
	}{s.Order, s.Conversation, turnAsObject(s.Turn)})
	return line + "\n", err
}

// addTo adds the step to its conversation, whose place in the list is kept in places.
func (s Step) addTo(prompts []record.Prompt, places map[string]int) []record.Prompt {
	if i, known := places[s.Conversation]; known {
		prompts[i].Turns, prompts[i].Order = append(prompts[i].Turns, s.Turn), append(prompts[i].Order, s.Order)
		return prompts
	}
	places[s.Conversation] = len(prompts)
	return append(prompts, record.Prompt{
		ID: s.Conversation, Workload: SessionWorkload, Messages: s.Turn.Messages, Tools: s.Turn.Tools, Order: []int{s.Order},
	})
}
