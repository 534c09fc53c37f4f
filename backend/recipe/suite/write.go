package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
)

// JSONLines writes a suite in a form that Parse reads back to the same hash.
func JSONLines(s record.Suite) (string, error) {
	var text strings.Builder
	for _, prompt := range s.Prompts {
		line, err := jsonLine(prompt, s.Synthetic)
		if err != nil {
			return "", err
		}
		text.WriteString(line + "\n")
	}
	return text.String(), nil
}

type writtenTurn struct {
	Messages []record.Message `json:"messages,omitempty"`
	Add      []record.Message `json:"add,omitempty"`
	Edit     []record.Splice  `json:"edit,omitempty"`
	Tools    json.RawMessage  `json:"tools,omitempty"`
	Expect   *record.Expect   `json:"expect,omitempty"`
}

func jsonLine(prompt record.Prompt, synthetic bool) (string, error) {
	line := struct {
		ID         string           `json:"id,omitempty"`
		Workload   string           `json:"workload,omitempty"`
		HeldOut    bool             `json:"held_out"`
		Prompt     string           `json:"prompt,omitempty"`
		Messages   []record.Message `json:"messages,omitempty"`
		Turns      []any            `json:"turns,omitempty"`
		Tools      json.RawMessage  `json:"tools,omitempty"`
		ToolChoice json.RawMessage  `json:"tool_choice,omitempty"`
		Expect     *record.Expect   `json:"expect,omitempty"`
		Synthetic  bool             `json:"synthetic,omitempty"`
		Order      []int            `json:"recorded_order,omitempty"`
	}{
		ID: prompt.ID, Workload: prompt.Workload, HeldOut: prompt.HeldOut, Synthetic: synthetic, Order: prompt.Order,
		Tools: json.RawMessage(prompt.Tools), ToolChoice: json.RawMessage(prompt.ToolChoice),
	}
	switch {
	case len(prompt.Turns) > 0:
		first := record.Turn{Messages: prompt.Messages, Expect: prompt.Expect, Whole: !isBareQuestion(prompt.Messages)}
		for _, turn := range append([]record.Turn{first}, prompt.Turns...) {
			line.Turns = append(line.Turns, writeTurn(turn))
		}
	case isBareQuestion(prompt.Messages):
		line.Prompt, line.Expect = prompt.Messages[0].Content, prompt.Expect
	default:
		line.Messages, line.Expect = prompt.Messages, prompt.Expect
	}
	return encode(line)
}

func writeTurn(turn record.Turn) any {
	if !turn.Whole && isBareQuestion(turn.Messages) && turn.Tools == "" && turn.Expect == nil {
		return turn.Messages[0].Content
	}
	return turnAsObject(turn)
}

func turnAsObject(turn record.Turn) writtenTurn {
	written := writtenTurn{Tools: json.RawMessage(turn.Tools), Expect: turn.Expect, Edit: turn.Edits}
	if turn.Whole {
		written.Messages = turn.Messages
	} else {
		written.Add = turn.Messages
	}
	return written
}

func isBareQuestion(messages []record.Message) bool {
	return len(messages) == 1 && messages[0] == userMessage(messages[0].Content)
}

// encode writes JSON on one line, and leaves <, > and & as they are.
func encode(value any) (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSpace(text.String()), err
}

func isPromptLine(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "{") }

// Editable reports whether Rewrite can change the file that s was read from:
// JSON Lines, with each prompt on a line of its own.
func Editable(s record.Suite, text string) bool {
	count := 0
	for line := range strings.Lines(text) {
		if isPromptLine(line) {
			if count++; !json.Valid([]byte(line)) {
				return false
			}
		}
	}
	return count == len(s.Prompts) && !s.Recorded && slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(s.Path)))
}

// Rewrite returns the text of an Editable suite with other prompts, matched by
// index: nil removes one, and any past the end are added. Comments, unchanged
// lines and fields that Assay does not know stay. The result is a valid suite.
func Rewrite(s record.Suite, text string, prompts []*record.Prompt) (string, error) {
	if !Editable(s, text) || len(prompts) < len(s.Prompts) {
		return "", &fault.Input{File: s.Path, Problem: "only a suite with one JSON object a line is edited in place", Fix: "edit a copy"}
	}
	lines := slices.Collect(strings.Lines(text))
	for range len(prompts) - len(s.Prompts) {
		lines = append(lines, "{}")
	}
	var result strings.Builder
	next := 0
	for _, line := range lines {
		if isPromptLine(line) {
			i := next
			if next++; prompts[i] == nil {
				continue
			}
			if i >= len(s.Prompts) || !reflect.DeepEqual(*prompts[i], s.Prompts[i]) {
				var err error
				sameID := i < len(s.Prompts) && prompts[i].ID == s.Prompts[i].ID
				if line, err = changedLine(line, *prompts[i], sameID, s.Synthetic); err != nil {
					return "", err
				}
			}
		}
		result.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	_, err := Parse(result.String(), s.Path)
	return result.String(), err
}

func changedLine(old string, prompt record.Prompt, sameID, synthetic bool) (string, error) {
	var others map[string]any
	if err := decode(old, &others); err != nil {
		return "", err
	}
	others, err := translate(others)
	if err != nil {
		return "", err
	}
	// An ID that only numbers the prompt must go on doing so.
	if sameID && !hasField(others, keyID) {
		prompt.ID = ""
	}
	line, err := jsonLine(prompt, synthetic)
	maps.DeleteFunc(others, func(key string, _ any) bool { return fieldOf(key).field != "" })
	if err != nil || len(others) == 0 {
		return line, err
	}
	rest, err := encode(others)
	return strings.TrimSuffix(line, "}") + "," + strings.TrimPrefix(rest, "{"), err
}

// decode reads JSON, and keeps the digits of its numbers.
func decode(text string, into any) error {
	if !json.Valid([]byte(text)) {
		return errors.New("this is not valid JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Extensions lists those of the files that hold a suite.
func Extensions() []string { return strings.Fields(".jsonl .ndjson .json .yaml .yml .toml .csv .tsv") }

// Plain says whether a prompt is only messages of text, which a form can show field by field.
func Plain(prompt record.Prompt) bool {
	hasMore := func(m record.Message) bool { return m != record.Message{Role: m.Role, Content: m.Content} }
	return len(prompt.Turns) == 0 && prompt.Tools == "" && prompt.ToolChoice == "" && !slices.ContainsFunc(prompt.Messages, hasMore)
}

// PromptJSON writes one prompt for a person to edit.
func PromptJSON(prompt record.Prompt) string {
	var text bytes.Buffer
	line, _ := jsonLine(prompt, false)             // what Parse has read can be written
	_ = json.Indent(&text, []byte(line), "", "  ") // and is JSON
	return text.String()
}

// ParsePrompt reads one prompt in JSON. It has an ID only if the text gives one.
func ParsePrompt(text string) (record.Prompt, error) {
	c := newCollector("")
	c.readJSON(text)
	if c.addLogged(); len(c.problems) > 0 {
		return record.Prompt{}, errors.Join(c.problems...)
	}
	if len(c.suite.Prompts) != 1 {
		return record.Prompt{}, &fault.Input{Problem: fmt.Sprintf("this is %d prompts", len(c.suite.Prompts)), Fix: "give one"}
	}
	return c.suite.Prompts[0], nil
}
