package suite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"assay/backend/record"
)

const kindFunction = "function"

// tools returns a list of tools in the form of the chat completions API, as JSON.
// It also takes bare functions, and Anthropic's input_schema.
func (f *fields) tools(value any) string {
	const example = `write them as [{"type": "function", "function": {"name": "...", "parameters": {...}}}]`
	if value = decoded(value); isEmpty(value) {
		return ""
	}
	var tools []any
	for i, item := range asList(value) {
		object, _ := item.(map[string]any)
		function, wrapped := object[kindFunction].(map[string]any)
		if !wrapped {
			function = map[string]any{}
			for key, value := range object {
				function[strings.Replace(key, "input_schema", "parameters", 1)] = value
			}
			delete(function, "type")
		}
		if name, _ := function["name"].(string); name == "" {
			f.fail(fmt.Sprintf("item %d of tools is not a function with a name", i+1), example)
		}
		tools = append(tools, map[string]any{"type": kindFunction, kindFunction: function})
	}
	return f.canonical(keyTools, tools)
}

func (f *fields) toolChoice() string {
	value := decoded(f.values[keyToolChoice])
	if isEmpty(value) || value == "auto" {
		return ""
	}
	if _, named := value.(map[string]any); !named && value != "none" && value != "required" {
		f.fail(fmt.Sprintf("unknown tool_choice %v", value), "use auto, none, required, or an object that names a function")
	}
	return f.canonical(keyToolChoice, value)
}

// canonical writes a value as JSON that is the same whichever format it was read from.
func (f *fields) canonical(name string, value any) string {
	var plain any
	text, err := encode(value)
	if err == nil {
		err = json.Unmarshal([]byte(text), &plain)
	}
	if err == nil {
		text, err = encode(plain)
	}
	if err != nil {
		f.fail(fmt.Sprintf("%s cannot be written as JSON: %v", name, err), "use only texts, numbers, lists and objects")
	}
	return text
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

func (f *fields) calls(value any) *[]record.ToolCall {
	if value = decoded(value); isEmpty(value) {
		return nil
	}
	var calls []record.ToolCall
	for _, item := range asList(value) {
		object, _ := item.(map[string]any)
		function, wrapped := object[kindFunction].(map[string]any)
		if !wrapped {
			function = object
		}
		given := valueOf(function, "arguments", "parameters", "input")
		arguments, isText := given.(string)
		if !isText && given != nil {
			arguments = f.canonical("arguments", given)
		}
		call := record.ToolFunction{Name: textOf(function, "name"), Arguments: cmp.Or(arguments, "{}")}
		if call.Name == "" || !json.Valid([]byte(call.Arguments)) {
			f.fail("a recorded tool call lacks its name, or its arguments are not JSON",
				`write it as {"function": {"name": "...", "arguments": "{...}"}}`)
		}
		calls = append(calls, record.ToolCall{ID: textOf(object, "id"), Type: kindFunction, Function: call})
	}
	return &calls
}

// pairCalls gives an ID to each call and result that lacks one, since engines match them by it.
// The numbers count from the start of a request, so a history keeps its IDs as it grows.
func pairCalls(turns []record.Turn) {
	var count int
	var open []string
	for _, turn := range turns {
		if turn.Whole {
			count, open = 0, nil
		}
		for i := range turn.Messages {
			message := &turn.Messages[i]
			if isAnswer(*message) {
				open = nil
			}
			for j, call := range message.Calls() {
				count++
				message.Calls()[j].ID = cmp.Or(call.ID, callID(count))
				open = append(open, message.Calls()[j].ID)
			}
			if message.Role == record.RoleTool && len(open) > 0 {
				message.ToolCallID = cmp.Or(message.ToolCallID, open[0])
				open = slices.DeleteFunc(open, func(id string) bool { return id == message.ToolCallID })
			}
		}
	}
}

// callID has nine letters and digits, which Mistral's templates insist on.
func callID(number int) string { return fmt.Sprintf("call%05d", number) }
