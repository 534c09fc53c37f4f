package suite

import (
	"bytes"
	"encoding/json"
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

func jsonLine(prompt record.Prompt, synthetic bool) (string, error) {
	line := struct {
		ID        string           `json:"id,omitempty"`
		Workload  string           `json:"workload,omitempty"`
		HeldOut   bool             `json:"held_out"`
		Prompt    string           `json:"prompt,omitempty"`
		Messages  []record.Message `json:"messages,omitempty"`
		Expect    *record.Expect   `json:"expect,omitempty"`
		Synthetic bool             `json:"synthetic,omitempty"`
	}{prompt.ID, prompt.Workload, prompt.HeldOut, "", prompt.Messages, prompt.Expect, synthetic}
	if len(prompt.Messages) == 1 && prompt.Messages[0].Role == roleUser {
		line.Prompt, line.Messages = prompt.Messages[0].Content, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(line)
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
	return count == len(s.Prompts) && slices.Contains([]string{".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(s.Path)))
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
				if line, err = changedLine(line, *prompts[i], i, s.Synthetic); err != nil {
					return "", err
				}
			}
		}
		result.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	_, err := Parse(result.String(), s.Path)
	return result.String(), err
}

func changedLine(old string, prompt record.Prompt, index int, synthetic bool) (string, error) {
	var others map[string]json.RawMessage
	if err := json.Unmarshal([]byte(old), &others); err != nil {
		return "", err
	}
	// An ID that only numbers the prompt must go on doing so.
	if others[keyID] == nil && prompt.ID == defaultID(index) {
		prompt.ID = ""
	}
	line, err := jsonLine(prompt, synthetic)
	maps.DeleteFunc(others, func(key string, _ json.RawMessage) bool { return fieldOf(key).field != "" })
	if err != nil || len(others) == 0 {
		return line, err
	}
	rest, err := json.Marshal(others)
	return strings.TrimSuffix(line, "}") + "," + strings.TrimPrefix(string(rest), "{"), err
}
