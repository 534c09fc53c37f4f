package suite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/suggest"
)

// The fields of a prompt.
const (
	keyID        = "id"
	keyWorkload  = "workload"
	keyHeldOut   = "held_out"
	keyPrompt    = "prompt"
	keySystem    = "system"
	keyMessages  = "messages"
	keyExpect    = "expect"
	keyMatch     = "match"
	keySynthetic = "synthetic"

	roleUser = "user"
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
		ID:       strings.TrimSpace(f.text(keyID)),
		HeldOut:  f.flag(keyHeldOut),
		Messages: f.messages(),
		Expect:   f.expect(),
	}
	unnamed := "general"
	if prompt.HeldOut {
		unnamed = "held-out"
	}
	prompt.Workload = cmp.Or(strings.TrimSpace(f.text(keyWorkload)), unnamed)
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

func (f *fields) messages() []record.Message {
	var messages []record.Message
	if system := f.text(keySystem); strings.TrimSpace(system) != "" {
		messages = append(messages, record.Message{Role: "system", Content: system})
	}
	if _, isChat := f.values[keyPrompt].([]any); isChat && f.values[keyMessages] == nil {
		f.values[keyMessages], f.values[keyPrompt] = f.values[keyPrompt], nil
	}
	chat := f.chat()
	if text := f.text(keyPrompt); strings.TrimSpace(text) != "" {
		// Some data sets give the last turn in both forms.
		if last := (record.Message{Role: roleUser, Content: text}); len(chat) == 0 || chat[len(chat)-1] != last {
			chat = append(chat, last)
		}
	}
	if !slices.ContainsFunc(chat, func(m record.Message) bool { return m.Role == roleUser && strings.TrimSpace(m.Content) != "" }) {
		f.fail("the prompt is missing or empty", `give its text as "prompt", or a chat with a user's turn as "messages"`)
	}
	return append(messages, chat...)
}

func (f *fields) chat() []record.Message {
	const example = `write it as [{"role": "user", "content": "..."}], with the roles system, user and assistant`
	value := f.values[keyMessages]
	encoded, isText := value.(string)
	if !isText {
		raw, _ := json.Marshal(value) // what fails here fails to decode below
		encoded = string(raw)
	} else if encoded == "" {
		return nil
	}
	var chat []record.Message
	if json.Unmarshal([]byte(encoded), &chat) != nil {
		f.fail("messages is not a list of turns of text", example)
	}
	for i, turn := range chat {
		chat[i].Role = strings.ToLower(strings.TrimSpace(turn.Role))
		if !slices.Contains([]string{"system", "developer", roleUser, "assistant", "tool"}, chat[i].Role) {
			f.fail(fmt.Sprintf("turn %d has the unknown role %q", i+1, turn.Role), example)
		}
	}
	return chat
}

func (f *fields) expect() *record.Expect {
	match, value := f.text(keyMatch), f.values[keyExpect]
	if table, ok := value.(map[string]any); ok && match == "" {
		match, value = unwrapExpect(table)
	}
	text, isScalar := scalar(value)
	if !isScalar {
		raw, _ := json.Marshal(value) // checked below
		text, match = string(raw), cmp.Or(match, string(record.MatchJSON))
	}
	if strings.TrimSpace(text) == "" {
		return nil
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
	default:
		f.fail(fmt.Sprintf("unknown match %q", match), "use exact, regex or json")
	}
	return expect
}

// unwrapExpect reads {"match": M, "value": V} and {M: V}. Any other object is itself the answer.
func unwrapExpect(table map[string]any) (match string, value any) {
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
	return "", table
}
