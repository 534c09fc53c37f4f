package analysis

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

// ToolCalls counts what came back where the suite expects a tool call.
type ToolCalls struct {
	Expected  int `json:"expected"`
	Right     int `json:"right"`
	Wrong     int `json:"wrong"`
	Malformed int `json:"malformed"`
	Cut       int `json:"cut"` // by the token cap
}

// String gives a phrase such as "7 of 9 right, 2 malformed".
func (c ToolCalls) String() string {
	return fmt.Sprintf("%d of %d right", c.Right, c.Expected) +
		phrase.When(c.Wrong > 0, fmt.Sprintf(", %d wrong or missing", c.Wrong)) +
		phrase.When(c.Malformed > 0, fmt.Sprintf(", %d malformed", c.Malformed)) +
		phrase.When(c.Cut > 0, fmt.Sprintf(", %d cut by the token cap", c.Cut))
}

// toolCalls is nil where none was expected.
func (all observations) toolCalls() *ToolCalls {
	outcomes := map[record.CallOutcome]int{}
	for _, o := range all {
		outcomes[o.ToolCall]++
	}
	if outcomes[""] == len(all) {
		return nil
	}
	return &ToolCalls{
		Expected: len(all) - outcomes[""], Right: outcomes[record.CallRight], Wrong: outcomes[record.CallWrong],
		Malformed: outcomes[record.CallMalformed], Cut: outcomes[record.CallCut],
	}
}

func (all observations) toolLimits() Limits {
	var limits Limits
	if calls := all.toolCalls(); calls != nil && calls.Right < calls.Expected {
		limits.Add(limitToolCalls, "The suite expects %s: %s. A wait says nothing of whether the work got done.",
			format.Count(calls.Expected, "tool call"), calls)
	}
	return limits
}

// callMarks open a tool call in common chat templates. In an answer's text, they show a call that the engine could not parse.
var callMarks = []string{"<tool_call", "<|tool_call", "<function", "[TOOL_CALLS]", "<|python_tag|>", `"arguments"`, `"parameters"`}

func judgeCall(request record.Request) record.CallOutcome {
	var want struct {
		Name      string
		Arguments map[string]any
	}
	var tools []struct {
		Function struct {
			Name       string
			Parameters struct{ Required []string }
		}
	}
	// The suite's reader wrote both. From a damaged record, no call is right.
	_, _ = json.Unmarshal([]byte(request.Prompt.Expect.Value), &want), json.Unmarshal([]byte(request.Prompt.Tools), &tools)
	required := map[string][]string{}
	for _, tool := range tools {
		required[tool.Function.Name] = tool.Function.Parameters.Required
	}
	right := false
	malformed := len(request.ToolCalls) == 0 &&
		slices.ContainsFunc(callMarks, func(mark string) bool { return strings.Contains(request.Output, mark) })
	for _, call := range request.ToolCalls {
		var arguments map[string]any
		text := strings.TrimSpace(call.Function.Arguments)
		broken := text != "" && json.Unmarshal([]byte(text), &arguments) != nil ||
			slices.ContainsFunc(required[call.Function.Name], func(name string) bool { return arguments[name] == nil })
		malformed = malformed || broken
		right = right || !broken && call.Function.Name == want.Name && holdsAll(arguments, want.Arguments)
	}
	switch cut := request.Finish == "length"; {
	case right && (cut || !malformed):
		return record.CallRight
	case cut && (malformed || len(request.ToolCalls) == 0):
		return record.CallCut
	case malformed:
		return record.CallMalformed
	}
	return record.CallWrong
}

func holdsAll(got, want map[string]any) bool {
	for name, value := range want {
		if !reflect.DeepEqual(got[name], value) {
			return false
		}
	}
	return true
}
