package suite

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
)

// ParseRequest reads the body of a request to the Chat Completions, Anthropic Messages or Responses API.
func ParseRequest(body []byte) (record.Prompt, error) {
	var object map[string]any
	if err := json.Unmarshal(body, &object); err != nil {
		return record.Prompt{}, &fault.Input{Problem: "its body is not a JSON object"}
	}
	reader := requestReader{}
	return reader.read(object)
}

// requestReader gives a request of any of the three APIs the form of a chat completion, as llama-server does.
type requestReader struct {
	fields
	messages []record.Message
	// foreign says that it has parts which a chat completion lacks.
	foreign bool
}

func (r *requestReader) read(body map[string]any) (record.Prompt, error) {
	if !isEmpty(body["previous_response_id"]) {
		return record.Prompt{}, &fault.Input{
			Problem: "the request leaves its history to the server, by previous_response_id",
			Fix:     "have the agent send its whole history",
		}
	}
	if system := partsText(valueOf(body, keySystem, "instructions"), ""); system != "" {
		r.messages = append(r.messages, systemMessage(system))
	}
	switch items := valueOf(body, keyMessages, "input").(type) {
	case string:
		r.messages = append(r.messages, userMessage(items))
	case []any:
		for _, item := range objectsOf(items) {
			r.item(item)
		}
	}
	r.messages = lo.DropRightWhile(r.messages, isAnswer) // the start of an answer that the model is to go on with
	pairCalls([]record.Turn{{Messages: r.messages}})
	// Tools of other types are run by a hosted API, and no local engine renders them.
	functions := lo.Filter(objectsOf(body[keyTools]), func(tool map[string]any, _ int) bool {
		return tool["type"] == kindFunction || tool["type"] == nil || tool["input_schema"] != nil
	})
	for _, function := range functions {
		delete(function, "cache_control")
	}
	request := record.Prompt{Messages: r.messages, Tools: r.tools(lo.ToAnySlice(functions))}
	if !slices.ContainsFunc(r.messages, isQuestion) {
		r.fail("the request has no message of the user's", "leave it out")
	}
	if r.problem != nil {
		return record.Prompt{}, r.problem
	}
	return request, nil
}

func objectsOf(value any) []map[string]any {
	items, _ := value.([]any)
	return lo.FilterMap(items, func(item any, _ int) (map[string]any, bool) {
		object, ok := item.(map[string]any)
		return object, ok
	})
}

func stringAt(object map[string]any, key string) string {
	text, _ := object[key].(string)
	return text
}

// item reads a message, or one of the items into which the Responses API splits an answer.
func (r *requestReader) item(item map[string]any) {
	switch stringAt(item, "type") {
	case "function_call", "custom_tool_call":
		arguments := cmp.Or(item["arguments"], item["input"])
		r.addCall(r.answer(), stringAt(item, "call_id"), stringAt(item, "name"), arguments)
	case "function_call_output", "custom_tool_call_output":
		r.messages = append(r.messages, toolResult(stringAt(item, "call_id"), partsText(item["output"], "\n")))
	case "reasoning":
		r.answer().Reasoning += partsText(item["content"], "\n")
	case "", "message":
		r.chatMessage(item)
		return
	}
	r.foreign = true
}

// answer is the message that the next part of an answer belongs to.
func (r *requestReader) answer() *record.Message {
	if !isAnswer(lo.LastOrEmpty(r.messages)) {
		r.messages = append(r.messages, answerMessage(""))
	}
	return &r.messages[len(r.messages)-1]
}

func (r *requestReader) chatMessage(item map[string]any) {
	message := record.Message{
		Role: roles[stringAt(item, "role")], Content: partsText(item["content"], "\n"), Name: stringAt(item, "name"),
		Reasoning:  cmp.Or(stringAt(item, "reasoning_content"), stringAt(item, "reasoning")),
		ToolCallID: stringAt(item, "tool_call_id"),
	}
	if message.Role == "" {
		r.fail("a message has an unknown role", chatExample)
	}
	if isAnswer(message) && item["type"] == "message" {
		r.answer().Content += message.Content
		return
	}
	for _, call := range objectsOf(item["tool_calls"]) {
		function, _ := call[kindFunction].(map[string]any)
		r.addCall(&message, stringAt(call, "id"), stringAt(function, "name"), function["arguments"])
	}
	var results []record.Message
	for _, block := range objectsOf(item["content"]) {
		switch block["type"] {
		case "thinking":
			message.Reasoning += stringAt(block, "thinking")
		case "tool_use":
			r.addCall(&message, stringAt(block, "id"), stringAt(block, "name"), block["input"])
		case "tool_result":
			results = append(results, toolResult(stringAt(block, "tool_use_id"), partsText(block["content"], "")))
		default:
			continue
		}
		r.foreign = true
	}
	if results == nil || message.Content != "" {
		r.messages = append(r.messages, message)
	}
	r.messages = append(r.messages, results...)
}

func toolResult(id, text string) record.Message {
	return record.Message{Role: record.RoleTool, ToolCallID: id, Content: text}
}

// addCall keeps arguments that are no JSON as the text of one, since an engine refuses to render them.
func (r *requestReader) addCall(message *record.Message, id, name string, arguments any) {
	text, isText := arguments.(string)
	switch {
	case isEmpty(arguments):
		text = "{}"
	case !isText:
		text = r.canonical("arguments", arguments)
	case !json.Valid([]byte(text)):
		text = r.canonical("arguments", map[string]any{"input": text})
	}
	function := record.ToolFunction{Name: cmp.Or(name, "unnamed"), Arguments: text}
	message.ToolCalls = new(append(message.Calls(), record.ToolCall{ID: id, Type: kindFunction, Function: function}))
}

// partsText joins the text of a content. An image or a file leaves only its name, since Assay sends only text.
func partsText(content any, joint string) string {
	if text, ok := content.(string); ok {
		return text
	}
	var texts []string
	for _, part := range objectsOf(content) {
		kind := stringAt(part, "type")
		if text := cmp.Or(stringAt(part, "text"), stringAt(part, "refusal")); text != "" {
			texts = append(texts, text)
		} else if slices.Contains(mediaParts, kind) {
			texts = append(texts, "["+kind+"]")
		}
	}
	return strings.Join(texts, joint)
}

var mediaParts = strings.Fields("image image_url input_image input_audio document file input_file")
