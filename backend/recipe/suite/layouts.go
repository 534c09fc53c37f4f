package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"assay/internal/fault"
	"assay/internal/suggest"
)

const keyScenarios = "scenarios"

// What other tools call a prompt's parts, best first.
var (
	foreignChats     = []string{"conversations", "conversation", "dialogue", "chat"}
	foreignQuestions = []string{"instruction", "input", "query", "problem", "text"}
	foreignIDs       = []string{"custom_id", "question_id", "prompt_id", "conversation_id", "session_id", "uid"}
	foreignLists     = []string{keyScenarios, "conversations", "questions", "examples", "items", "data", "rows"}
)

// leftOut is an entry that is no request for text, by its name and why. It spoils nothing else in its file.
type leftOut string

func (l leftOut) Error() string { return string(l) }

func hasField(object map[string]any, field string) bool {
	for key, value := range object {
		if field != "" && fieldOf(key).field == field && !isEmpty(value) {
			return true
		}
	}
	return false
}

func namesForeignPrompt(column string) bool {
	column = suggest.Fold(column)
	return column == keyTurns || slices.Contains(foreignChats, column) || slices.Contains(foreignQuestions, column)
}

// listKey names the list of prompts in an object that is a whole suite; "" for one that is a prompt.
func listKey(object map[string]any) string {
	if _, ok := object["prompts"].([]any); ok {
		return "prompts"
	}
	if hasField(object, keyPrompt) || hasField(object, keyMessages) || hasField(object, keyTurns) {
		return ""
	}
	key := keyOf(object, append([]string{"prompts"}, foreignLists...)...)
	if items, _ := object[key].([]any); len(items) > 0 && roleOf(items[0]) == "" && keyOf(object, foreignQuestions...) == "" {
		return key
	}
	return ""
}

// commonFields are those that a whole suite gives for each of its prompts.
func commonFields(suite map[string]any) map[string]any {
	common := maps.Clone(suite)
	maps.DeleteFunc(common, func(key string, value any) bool {
		shared := slices.Contains([]string{keySystem, keyTools, keyToolChoice}, fieldOf(key).field)
		return !shared && !isMedia(key, value) && settingOf(key) == ""
	})
	return common
}

// translate gives an entry of another tool's layout the fields of ours, and removes those that they replace.
// An entry with a prompt or messages of its own is ours, whatever else it has.
func translate(raw map[string]any) (map[string]any, error) {
	entry := foreignEntry(maps.Clone(raw))
	if reason, ok := entry[keyScenarios].(error); ok {
		return nil, reason
	}
	if functions, ok := decoded(valueOf(entry, "functions", "function")).([]any); ok && len(functions) > 0 {
		if _, ok := functions[0].(map[string]any); ok {
			entry.rename(keyTools, "functions", "function")
		}
	}
	if list, ok := valueOf(entry, keyPrompt, "question").([]any); ok && roleOf(list[0]) == "" {
		entry.promptList(list)
	} else if hasField(entry, keyPrompt) || hasField(entry, keyMessages) {
		return entry, nil
	}
	entry.rename(keyID, foreignIDs...)
	if err := entry.unwrapRequest(); err != nil {
		return nil, err
	}
	switch {
	case hasField(entry, keyPrompt) || hasField(entry, keyMessages):
	case isList(valueOf(entry, keyTurns)):
	case isList(entry[cmp.Or(keyOf(entry, foreignChats...), foreignChats[0])]):
		return entry, entry.recordedChat()
	case isList(valueOf(entry, "input")):
		entry.rename(keyMessages, "input")
		entry.rename(keySystem, "instructions")
	default:
		entry.instruction()
		entry.rename(keySystem, "instructions")
	}
	return entry, nil
}

func isList(value any) bool {
	_, ok := decoded(value).([]any)
	return ok
}

type foreignEntry map[string]any

// take removes the first of the names that has a value, and returns that.
func (e foreignEntry) take(names ...string) any {
	value := valueOf(e, names...)
	if value != nil {
		delete(e, keyOf(e, names...))
	}
	return value
}

// set gives a field its value, in place of any other spelling of it.
func (e foreignEntry) set(field string, value any) {
	maps.DeleteFunc(e, func(key string, _ any) bool { return fieldOf(key).field == field })
	e[field] = value
}

func (e foreignEntry) rename(field string, names ...string) {
	if !hasField(e, field) && valueOf(e, names...) != nil {
		e.set(field, e.take(names...))
	}
}

// promptList reads a prompt that is a list: of content parts, or else of turns.
func (e foreignEntry) promptList(list []any) {
	e.take(keyPrompt, "question")
	if part, _ := list[0].(map[string]any); part["type"] != nil {
		list = []any{map[string]any{"content": list}}
	}
	e.set(keyTurns, list)
}

// unwrapRequest reads a line of OpenAI's batch files, or Anthropic's.
func (e foreignEntry) unwrapRequest() error {
	body, ok := decoded(valueOf(e, "body", "params", "request")).(map[string]any)
	if !ok {
		return nil
	}
	if url := textOf(e, "url"); url != "" && !strings.Contains(url, "completions") && !strings.Contains(url, "responses") {
		return &fault.Input{Problem: fmt.Sprintf("a request to %s asks for no text", url), Fix: "keep only chat completions"}
	}
	e.take("body", "params", "request")
	maps.Copy(e, body)
	return nil
}

// recordedChat reads ShareGPT. Its public files hold some chats in which no user speaks.
func (e foreignEntry) recordedChat() error {
	chat, _ := decoded(e.take(foreignChats...)).([]any)
	e.set(keyTurns, chat)
	for _, item := range chat {
		object, _ := item.(map[string]any)
		if role := roles[suggest.Fold(roleOf(item))]; role == "" || role == "user" && !isEmpty(contentOf(object)) {
			return nil
		}
	}
	return leftOut(cmp.Or(textOf(e, keyID), "a chat") + " (no user speaks)")
}

// instruction reads Alpaca and Dolly, whose output is one good answer among many, and not expected.
func (e foreignEntry) instruction() {
	question, ok := e.take(foreignQuestions...).(string)
	if !ok {
		return
	}
	if input, _ := scalar(e.take("input", "context")); input != "" {
		question += "\n\n" + input
	}
	history, _ := decoded(e.take("history")).([]any)
	var chat []any
	for _, pair := range history {
		for i, text := range asList(pair) {
			chat = append(chat, map[string]any{"role": []string{"user", "assistant"}[i%2], "content": text})
		}
	}
	e.set(keyMessages, append(chat, map[string]any{"role": "user", "content": question}))
}

// scenario reads one of `lemonade bench`. What keeps it from being sent goes under keyScenarios, for translate.
func scenario(item any) any {
	object, ok := item.(map[string]any)
	if !ok {
		return item
	}
	entry := foreignEntry(object)
	entry.rename(keyID, "name")
	switch category := textOf(entry, "category"); category {
	case "embed", "imagegen", "transcription", "tts", "audio-generation":
		entry[keyScenarios] = leftOut(fmt.Sprintf("%s (%s)", textOf(entry, keyID), category))
	case "vision":
		entry[keyScenarios] = leftOut(textOf(entry, keyID) + " (images)")
	}
	context, _ := entry["context"].(map[string]any)
	chat, _ := entry[keyMessages].([]any)
	first := slices.IndexFunc(chat, func(item any) bool { return roleOf(item) == "user" })
	if filler := textOf(context, "filler"); filler != "" && first >= 0 {
		const mostTokens = 1 << 20
		tokens, err := strconv.Atoi(cmp.Or(textOf(context, "target_tokens"), "2000"))
		if err != nil || tokens < 1 || tokens > mostTokens {
			entry[keyScenarios] = fmt.Errorf("target_tokens must be a whole number from 1 to %d", mostTokens)
			return object
		}
		message := chat[first].(map[string]any)
		message["content"] = padded(textOf(message, "content"), filler, tokens, textOf(context, "position"))
		entry[keySynthetic] = true
	}
	return object
}

// padded puts a question in repeated filler, at four bytes a token as Lemonade reckons.
func padded(question, filler string, tokens int, position string) string {
	const bytesPerToken = 4
	repeats := (tokens*bytesPerToken + len(filler) - 1) / len(filler)
	before := repeats
	switch position {
	case "start":
		before = 0
	case "middle":
		before = repeats / 2
	}
	parts := []string{strings.Repeat(filler, before), question, strings.Repeat(filler, repeats-before)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
