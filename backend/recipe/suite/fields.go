package suite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/suggest"
)

// The fields of a prompt.
const (
	keyID         = "id"
	keyWorkload   = "workload"
	keyHeldOut    = "held_out"
	keyPrompt     = "prompt"
	keySystem     = "system"
	keyMessages   = "messages"
	keyExpect     = "expect"
	keyMatch      = "match"
	keySynthetic  = "synthetic"
	keyTurns      = "turns"
	keyTools      = "tools"
	keyToolChoice = "tool_choice"
)

// The workloads of prompts that name none.
const (
	unnamedWorkload = "general"
	unnamedHeldOut  = "held-out"
)

// spellings lists each field's names, best first.
var spellings = [][]string{
	{keyPrompt, "prompts", "question"},
	{keyMessages},
	{keyID},
	{keyWorkload, "category"},
	{keyHeldOut, "holdout"},
	{keySystem, "system_prompt"},
	{keyExpect, "expected", "expected_answer", "expected_output", "answer"},
	{keyMatch},
	{keySynthetic},
	{keyTurns},
	{keyTools},
	{keyToolChoice},
}

type spelling struct {
	field string
	rank  int
}

var spellingOf = func() map[string]spelling {
	index := map[string]spelling{}
	for _, names := range spellings {
		for rank, name := range names {
			index[suggest.Fold(name)] = spelling{names[0], rank}
		}
	}
	return index
}()

func fieldOf(key string) spelling { return spellingOf[suggest.Fold(strings.Trim(key, "?:*# \t\n"))] }

// fields is one prompt's values by field, and the first problem met in reading them.
type fields struct {
	values  map[string]any
	problem *fault.Input
	// answered says that the prompt ended in a recorded answer.
	answered bool
}

// recognise ignores the other columns that data sets carry, but not one that
// looks like a slip for a missing field: "held_ot" must not pass in silence.
func recognise(raw map[string]any) (*fields, error) {
	f := &fields{values: map[string]any{}}
	taken := map[string]string{}
	var others []string
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		name := fieldOf(key)
		earlier, repeated := taken[name.field]
		switch {
		case name.field == "":
			others = append(others, key)
		case repeated && fieldOf(earlier).rank == name.rank:
			return nil, &fault.Input{Problem: fmt.Sprintf("%q and %q are the same field", earlier, key), Fix: "keep one of the two"}
		case !repeated || name.rank < fieldOf(earlier).rank:
			taken[name.field], f.values[name.field] = key, raw[key]
		}
	}
	for _, key := range others {
		if isMedia(key, raw[key]) {
			return nil, &fault.Input{Problem: fmt.Sprintf("%q cannot be sent: %s", key, textOnly), Fix: removeMedia}
		}
		if meant := slipFor(key); meant != "" && taken[meant] == "" {
			return nil, &fault.Input{Problem: fmt.Sprintf("unknown field %q", key), Fix: fmt.Sprintf("did you mean %q?", meant)}
		}
	}
	return f, nil
}

func slipFor(key string) string {
	for _, names := range spellings {
		if name := names[0]; len(name) > len(keyMatch) && len(key) <= 2*len(name) && suggest.Distance(key, name) == 1 {
			return name
		}
	}
	return ""
}

func (f *fields) fail(problem, fix string) {
	if f.problem == nil {
		f.problem = &fault.Input{Problem: problem, Fix: fix}
	}
}

func (f *fields) prompt() record.Prompt {
	prompt := record.Prompt{
		ID:         strings.TrimSpace(f.text(keyID)),
		HeldOut:    f.flag(keyHeldOut),
		Tools:      f.tools(f.values[keyTools]),
		ToolChoice: f.toolChoice(),
	}
	unnamed := unnamedWorkload
	if prompt.HeldOut {
		unnamed = unnamedHeldOut
	}
	prompt.Workload = cmp.Or(strings.TrimSpace(f.text(keyWorkload)), unnamed)

	turns := f.turns(prompt.Tools != "")
	if len(turns) == 0 || !slices.ContainsFunc(turns[0].Messages, isQuestion) {
		f.fail("the prompt is missing or empty", `give its text as "prompt", or a chat with a user's turn as "messages"`)
		return prompt
	}
	prompt.Messages, prompt.Expect, prompt.Tools = turns[0].Messages, turns[0].Expect, cmp.Or(turns[0].Tools, prompt.Tools)
	if len(turns) > 1 {
		prompt.Turns = turns[1:]
	}
	return prompt
}

func (f *fields) text(key string) string {
	text, ok := scalar(f.values[key])
	if !ok {
		f.fail(key+" must be text, not a list or an object", "put it in quotes")
	}
	return text
}

func scalar(value any) (text string, ok bool) {
	switch value := value.(type) {
	case nil:
		return "", true
	case []any, map[string]any:
		return "", false
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	default:
		return fmt.Sprint(value), true
	}
}

// flag also knows the words that spreadsheets in other languages save.
func (f *fields) flag(key string) bool {
	switch text := strings.TrimSpace(f.text(key)); strings.ToLower(text) {
	case "true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai", "verdadero":
		return true
	case "false", "f", "no", "n", "0", "0.0", "", "falsch", "faux", "falso":
	default:
		f.fail(fmt.Sprintf("%s is %q, which is neither true nor false", key, text), "write true or false")
	}
	return false
}
