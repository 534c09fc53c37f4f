package suite

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/suggest"
)

const (
	textOnly    = "Assay sends only text, no images, audio or video"
	removeMedia = "remove it, or leave this prompt out"
	chatExample = `write it as [{"role": "user", "content": "..."}], with the roles system, user, assistant and tool`

	// roleCall is ShareGPT's speaker for an assistant's tool call, given as JSON.
	roleCall = "functioncall"
)

// roles maps what data sets call a speaker, folded, to its role.
var roles = map[string]string{
	"system": record.RoleSystem, "developer": record.RoleDeveloper,
	"user": record.RoleUser, "human": record.RoleUser, "prompter": record.RoleUser,
	"assistant": record.RoleAssistant, "gpt": record.RoleAssistant, "chatgpt": record.RoleAssistant,
	"model": record.RoleAssistant, "bot": record.RoleAssistant, "bing": record.RoleAssistant,
	"bard": record.RoleAssistant, roleCall: record.RoleAssistant,
	"tool": record.RoleTool, "function": record.RoleTool, "observation": record.RoleTool,
}

var mediaKeys = strings.Fields(`image images imageurl imageurls imagepath imagepaths imagefile
	audio audios audiourl audiopath video videos videourl videopath`)

func isMedia(key string, value any) bool {
	return slices.Contains(mediaKeys, suggest.Fold(key)) && !isEmpty(value) && value != false
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value) == ""
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil
}

// keyOf returns an object's spelling of the first of the names that it has a value for, or "".
func keyOf(object map[string]any, names ...string) string {
	keys := slices.Sorted(maps.Keys(object))
	for _, name := range names {
		for _, key := range keys {
			if suggest.Fold(key) == suggest.Fold(name) && !isEmpty(object[key]) {
				return key
			}
		}
	}
	return ""
}

// valueOf is the value at keyOf; nil if there is none.
func valueOf(object map[string]any, names ...string) any {
	if key := keyOf(object, names...); key != "" {
		return object[key]
	}
	return nil
}

func textOf(object map[string]any, names ...string) string {
	text, _ := scalar(valueOf(object, names...))
	return text
}

// decoded reads a list or an object that is written as JSON text, as in a cell of a table.
func decoded(value any) any {
	var inner any
	text, isText := value.(string)
	if isText && strings.IndexAny(strings.TrimSpace(text), "[{") == 0 && decode(text, &inner) == nil {
		return inner
	}
	return value
}

func userMessage(text string) record.Message {
	return record.Message{Role: record.RoleUser, Content: text}
}

func isQuestion(m record.Message) bool {
	return m.Role == record.RoleUser && strings.TrimSpace(m.Content) != ""
}

func isAnswer(m record.Message) bool { return m.Role == record.RoleAssistant }

func roleOf(item any) string {
	object, _ := item.(map[string]any)
	return textOf(object, "role", "from", "speaker")
}

func (f *fields) chat(value any) []record.Message {
	if isEmpty(value) {
		return nil
	}
	items, isList := decoded(value).([]any)
	if !isList {
		f.fail("messages is not a list of turns of text", chatExample)
	}
	var chat []record.Message
	for i, item := range items {
		chat = append(chat, f.message(item, i+1))
	}
	return chat
}

func (f *fields) message(item any, number int) record.Message {
	object, isObject := item.(map[string]any)
	speaker := suggest.Fold(strings.TrimSpace(roleOf(item)))
	switch {
	case !isObject:
		f.fail("messages is not a list of turns of text", chatExample)
	case roles[speaker] == "":
		f.fail(fmt.Sprintf("turn %d has the unknown role %q", number, roleOf(item)), chatExample)
	}
	message := record.Message{
		Role: roles[speaker], Content: f.content(contentOf(object)),
		Name:       textOf(object, "name"),
		Reasoning:  textOf(object, "reasoning_content", "reasoning", "thinking"),
		ToolCallID: textOf(object, "tool_call_id"),
		ToolCalls:  f.calls(valueOf(object, "tool_calls", "function_call")),
	}
	if speaker == roleCall {
		message.Content, message.ToolCalls = "", f.calls(message.Content)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if isMedia(key, object[key]) {
			f.fail(fmt.Sprintf("%q of turn %d cannot be sent: %s", key, number, textOnly), removeMedia)
		}
	}
	return message
}

// contentOf keeps a content of nothing but blanks, which valueOf takes for none.
func contentOf(object map[string]any) any {
	if value := valueOf(object, "content", "value", "text"); value != nil {
		return value
	}
	return object["content"]
}

// content joins a list of text parts by line breaks, as llama-server does.
func (f *fields) content(value any) string {
	if text, ok := scalar(value); ok {
		return text
	}
	parts, isList := value.([]any)
	if !isList {
		parts = []any{value}
	}
	var texts []string
	for _, part := range parts {
		text, isText := part.(string)
		object, _ := part.(map[string]any)
		switch kind := textOf(object, "type"); {
		case isText:
		case strings.HasSuffix(suggest.Fold(kind), "text") || kind == "" && object["text"] != nil:
			text, _ = scalar(object["text"])
		case kind == "":
			f.fail("a message's content is neither text nor a list of text parts", "put it in quotes")
		default:
			f.fail(fmt.Sprintf("a content part of type %q cannot be sent: %s", kind, textOnly), removeMedia)
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}
