package suite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"assay/backend/record"
	"assay/internal/suggest"
)

// expect reads a known answer. Where there are tools, {"tool": ...} expects a call.
func (f *fields) expect(value any, match string, hasTools bool) *record.Expect {
	if table, ok := value.(map[string]any); ok && match == "" {
		match, value = unwrapExpect(table, hasTools)
	}
	text, isScalar := scalar(value)
	if !isScalar {
		raw, _ := json.Marshal(value) // checked below
		text, match = string(raw), cmp.Or(match, string(record.MatchJSON))
	}
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if number := workedAnswer.FindStringSubmatch(text); number != nil && match == "" {
		return endsInNumber(number[1])
	}
	expect := &record.Expect{Match: record.Match(cmp.Or(suggest.Fold(match), string(record.MatchExact))), Value: text}
	switch expect.Match {
	case record.MatchExact:
	case record.MatchRegex:
		if _, err := regexp.Compile(text); err != nil {
			f.fail("the expected answer is not a valid pattern: "+err.Error(), "use RE2 syntax, or match exactly")
		}
	case record.MatchJSON:
		if !json.Valid([]byte(text)) {
			f.fail("the expected answer is not valid JSON", "mend it, or match exactly")
		}
	case record.MatchTool:
		expect.Value = f.expectedCall(text, hasTools)
	default:
		f.fail(fmt.Sprintf("unknown match %q", match), "use exact, regex, json or tool")
	}
	return expect
}

// unwrapExpect reads {"match": M, "value": V} and {M: V}. Any other object is itself the answer.
func unwrapExpect(table map[string]any, hasTools bool) (match string, value any) {
	folded := map[string]any{}
	for key, entry := range table {
		folded[suggest.Fold(key)] = entry
	}
	if match, ok := folded[keyMatch].(string); ok && folded["value"] != nil {
		return match, folded["value"]
	}
	for _, match := range []record.Match{record.MatchExact, record.MatchRegex, record.MatchJSON} {
		if value := folded[string(match)]; value != nil && len(table) == 1 {
			return string(match), value
		}
	}
	switch tool := folded[string(record.MatchTool)]; {
	case !hasTools:
	case tool != nil && len(table) == 1:
		return string(record.MatchTool), tool
	case tool != nil || folded["name"] != nil && folded["arguments"] != nil:
		return string(record.MatchTool), table
	}
	return "", table
}

// expectedCall reads a tool's name, or an object with its name and any of its arguments.
func (f *fields) expectedCall(text string, hasTools bool) string {
	call := map[string]any{"name": strings.TrimSpace(text)}
	if object, ok := decoded(text).(map[string]any); ok {
		call["name"] = textOf(object, "name", "tool")
		if arguments, ok := decoded(valueOf(object, "arguments")).(map[string]any); ok {
			call["arguments"] = arguments
		}
	}
	if call["name"] == "" || !hasTools {
		f.fail("an expected tool call needs a name, and tools to choose from", `give "tools", and "expect": {"tool": "NAME"}`)
	}
	return f.canonical(keyExpect, call)
}

// expectCallOf expects the tool that a recorded answer calls first; nil if it calls none.
// Its arguments are one way among many, so they are not asked for.
func expectCallOf(messages []record.Message) *record.Expect {
	for _, message := range messages {
		if !isAnswer(message) {
			break
		}
		if calls := message.Calls(); len(calls) > 0 {
			value, _ := encode(map[string]string{"name": calls[0].Function.Name}) // a text always encodes
			return &record.Expect{Match: record.MatchTool, Value: value}
		}
	}
	return nil
}

// workedAnswer is how GSM8K ends a solution.
var workedAnswer = regexp.MustCompile(`(?:^|\s)####\s*(-?\d[\d,]*(?:\.\d+)?)\s*$`)

// endsInNumber expects a number as the last of an answer, with or without commas between its thousands.
func endsInNumber(number string) *record.Expect {
	unsigned, negative := strings.CutPrefix(strings.ReplaceAll(number, ",", ""), "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + ",?" + whole[i:]
	}
	before, after := `(?:^|[^\d.,-])`, `(?:\.0+)?`
	if negative {
		before = "-"
	}
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		after = `\.` + fraction + "0*"
	}
	return &record.Expect{Match: record.MatchRegex, Value: before + whole + after + `\D*$`}
}
