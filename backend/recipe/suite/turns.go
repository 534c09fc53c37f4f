package suite

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"assay/backend/record"
)

const turnExample = `write a turn as the user's next message, or as its whole request: {"messages": [...]}`

// Turns returns every turn of a prompt, the first too. A chat is cut before
// each recorded answer, and a recorded tool call is expected of the model.
func Turns(prompt record.Prompt) []record.Turn {
	turns := append([]record.Turn{{Messages: prompt.Messages, Expect: prompt.Expect}}, prompt.Turns...)
	if len(prompt.Turns) == 0 && prompt.Order == nil {
		turns = cutBeforeAnswers(prompt.Messages)
		turns[len(turns)-1].Expect = prompt.Expect
	}
	turns[0].Whole, turns[0].Tools = true, prompt.Tools
	hasTools := false
	for i, next := range turns[1:] {
		if hasTools = hasTools || turns[i].Tools != ""; hasTools && !next.Whole {
			turns[i].Expect = cmp.Or(turns[i].Expect, expectCallOf(next.Messages))
		}
	}
	return turns
}

func cutBeforeAnswers(chat []record.Message) []record.Turn {
	var turns []record.Turn
	start, asked := 0, false
	for i, message := range chat {
		if asked && isAnswer(message) && !isAnswer(chat[i-1]) {
			turns, start = append(turns, record.Turn{Messages: chat[start:i:i]}), i
		}
		asked = asked || isQuestion(message)
	}
	return append(turns, record.Turn{Messages: chat[start:]})
}

// turns reads what a prompt asks, as one turn or several.
func (f *fields) turns(hasTools bool) []record.Turn {
	opening := f.opening()
	items, _ := decoded(f.values[keyTurns]).([]any) // some data sets count their turns here
	turns := f.listedTurns(items, hasTools)
	switch {
	case len(turns) == 0:
		turns = []record.Turn{{Messages: opening}}
	case len(opening) == 0 || isBareQuestion(opening) && slices.Contains(turns[0].Messages, opening[0]):
	case slices.ContainsFunc(opening, isQuestion):
		turns = append([]record.Turn{{Messages: opening}}, turns...)
	default:
		turns[0].Messages = append(opening, turns[0].Messages...)
	}
	turns[0].Whole = true
	if system := f.text(keySystem); strings.TrimSpace(system) != "" {
		for i, turn := range turns {
			// A turn that gives its whole request may have a system message of its own.
			if turn.Whole && (len(items) == 0 || !slices.ContainsFunc(turn.Messages, isSystem)) {
				turns[i].Messages = append([]record.Message{{Role: record.RoleSystem, Content: system}}, turn.Messages...)
			}
		}
	}
	pairCalls(turns)
	hasTools = hasTools || slices.ContainsFunc(turns, func(turn record.Turn) bool { return turn.Tools != "" })
	if turns = f.passAnswersOn(turns, hasTools); len(turns) > 0 {
		last := &turns[len(turns)-1]
		last.Expect = cmp.Or(f.expect(f.values[keyExpect], f.text(keyMatch), hasTools), last.Expect)
	}
	return withoutRepeatedHistory(turns)
}

func isSystem(m record.Message) bool { return m.Role == record.RoleSystem }

// opening reads "messages" and "prompt".
func (f *fields) opening() []record.Message {
	if _, isChat := f.values[keyPrompt].([]any); isChat && f.values[keyMessages] == nil {
		f.values[keyMessages], f.values[keyPrompt] = f.values[keyPrompt], nil
	}
	chat, question := f.chat(f.values[keyMessages]), userMessage(f.text(keyPrompt))
	// Some data sets give a turn of the chat as the prompt too.
	if last := len(chat) - 1; !isQuestion(question) ||
		last >= 0 && (chat[last] == question || isAnswer(chat[last]) && slices.Contains(chat, question)) {
		return chat
	}
	return append(chat, question)
}

// listedTurns reads "turns": one item a turn, or a recorded chat.
func (f *fields) listedTurns(items []any, hasTools bool) []record.Turn {
	var turns []record.Turn
	for i, item := range items {
		turn := f.turn(item, i+1, hasTools)
		hasTools = hasTools || turn.Tools != ""
		// In a chat, all up to and including an answer is one turn.
		if last := len(turns) - 1; roleOf(item) != "" && last >= 0 && continues(turns[last].Messages, turn.Messages[0]) {
			turns[last].Messages = append(turns[last].Messages, turn.Messages...)
			continue
		}
		turns = append(turns, turn)
	}
	return turns
}

func continues(turn []record.Message, next record.Message) bool {
	if len(turn) == 0 || isAnswer(next) {
		return true
	}
	last := turn[len(turn)-1]
	if isAnswer(last) {
		return !slices.ContainsFunc(turn, func(m record.Message) bool { return isQuestion(m) || m.Role == record.RoleTool })
	}
	return !isQuestion(last) || next.Role != record.RoleUser
}

func (f *fields) turn(item any, number int, hasTools bool) record.Turn {
	var turn record.Turn
	switch value := item.(type) {
	case []any:
		turn.Messages = f.chat(value)
	case map[string]any:
		if roleOf(value) != "" {
			return record.Turn{Messages: []record.Message{f.message(value, number)}}
		}
		turn = f.turnObject(value, number, hasTools)
	default:
		if question := userMessage(f.content(value)); isQuestion(question) {
			turn.Messages = []record.Message{question}
		}
	}
	if len(turn.Messages) == 0 && turn.Edits == nil {
		f.fail(fmt.Sprintf("turn %d is empty", number), turnExample)
	}
	return turn
}

func (f *fields) turnObject(object map[string]any, number int, hasTools bool) record.Turn {
	whole := valueOf(object, keyMessages)
	turn := record.Turn{
		Whole:    whole != nil,
		Messages: f.chat(valueOf(object, keyMessages, "add")),
		Edits:    f.edits(object[keyEdit]),
		Tools:    f.tools(valueOf(object, keyTools)),
	}
	if list, given := object[keyTools].([]any); given && len(list) == 0 && whole == nil {
		turn.Tools = noTools
	}
	if question := valueOf(object, keyPrompt, "user", "human", "question", "content", "text"); question != nil {
		turn.Messages = append(turn.Messages, userMessage(f.content(question)))
	}
	if answer := valueOf(object, "assistant", "bot"); answer != nil {
		turn.Messages = append(turn.Messages, record.Message{Role: record.RoleAssistant, Content: f.content(answer)})
	}
	if turn.Edits != nil && (number == 1 || turn.Messages != nil) {
		f.fail(fmt.Sprintf("turn %d has an edit, and comes first or has messages too", number), turnExample)
	}
	turn.Expect = f.expect(valueOf(object, keyExpect), textOf(object, keyMatch), hasTools || turn.Tools != "")
	if key := keyOf(object, mediaKeys...); key != "" {
		f.fail(fmt.Sprintf("%q of turn %d cannot be sent: %s", key, number, textOnly), removeMedia)
	}
	return turn
}

// passAnswersOn moves the answer that ends a turn to the start of the next: it is never sent as a question.
func (f *fields) passAnswersOn(turns []record.Turn, hasTools bool) []record.Turn {
	for i := range turns {
		turn := &turns[i]
		end := len(turn.Messages)
		for end > 0 && isAnswer(turn.Messages[end-1]) {
			end--
		}
		answer := turn.Messages[end:]
		turn.Messages = turn.Messages[:end:end]
		switch {
		case turn.Edits != nil:
		case end == 0 && i > 0:
			f.fail(fmt.Sprintf("turn %d has only an answer", i+1), turnExample)
		case len(answer) == 0:
		case i+1 < len(turns) && !turns[i+1].Whole && turns[i+1].Edits == nil:
			turns[i+1].Messages = slices.Concat(answer, turns[i+1].Messages)
		case hasTools:
			turn.Expect = cmp.Or(turn.Expect, expectCallOf(answer))
			fallthrough
		default:
			f.answered = true
		}
	}
	return turns
}

// withoutRepeatedHistory keeps only what a whole request adds, if it adds to the one before.
// So a log of an agent's requests does not grow with the square of its turns.
func withoutRepeatedHistory(turns []record.Turn) []record.Turn {
	var history []record.Message // nil once the model's own answer is part of it
	for i, turn := range turns {
		switch known := len(history); {
		case turn.Whole:
			if known > 0 && len(turn.Messages) > known && isAnswer(turn.Messages[known]) &&
				reflect.DeepEqual(turn.Messages[:known], history) {
				turns[i].Messages, turns[i].Whole = turn.Messages[known:], false
			}
			history = slices.Clip(turn.Messages)
		case known > 0 && recorded(turn) && turn.Edits == nil:
			history = append(history, turn.Messages...)
		default:
			history = nil
		}
	}
	return turns
}
