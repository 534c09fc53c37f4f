package suite

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/record"
)

// MessageBreak finds the first message of a request that the next one changes. It is nil if that one only grows.
func MessageBreak(before, next []record.Message) *record.Break {
	i := sameMessages(before, next)
	if i == min(len(before), len(next)) {
		return nil
	}
	found := &record.Break{In: record.InHistory, Message: i + 1, Holdable: holdable(before, next, i)}
	if isInstruction(before[i]) && isInstruction(next[i]) {
		found.In = record.InSystem
	}
	found.Before, found.After = DifferingWords(textOfMessage(before[i]), textOfMessage(next[i]))
	return found
}

// ToolsBreak finds the first tool that differs between two lists. It is nil if none does.
func ToolsBreak(before, next string) *record.Break {
	if before == next {
		return nil
	}
	found := &record.Break{In: record.InTools, Holdable: reordered(before, next)}
	old, fresh := toolList(before), toolList(next)
	for len(old) > 0 && len(fresh) > 0 && old[0] == fresh[0] {
		old, fresh = old[1:], fresh[1:]
	}
	a, b := lo.FirstOrEmpty(old), lo.FirstOrEmpty(fresh)
	if found.Before, found.After = toolName(a), toolName(b); found.Before == found.After {
		found.Before, found.After = DifferingWords(a, b)
	}
	return found
}

func toolList(tools string) []string {
	var list []json.RawMessage
	_ = json.Unmarshal([]byte(tools), &list) // none, if there is no text
	return lo.Map(list, func(tool json.RawMessage, _ int) string { return string(tool) })
}

func toolName(tool string) string {
	var named struct{ Function struct{ Name string } }
	_ = json.Unmarshal([]byte(tool), &named) // none, if there is no tool
	return named.Function.Name
}

func reordered(before, next string) bool { return lo.ElementsMatch(toolList(before), toolList(next)) }

func isInstruction(m record.Message) bool {
	return m.Role == record.RoleSystem || m.Role == record.RoleDeveloper
}

// holdable says that a message was only touched up, as by a clock. A request's last message is what it asks.
func holdable(before, next []record.Message, i int) bool {
	return i < len(next)-1 && (isInstruction(before[i]) && isInstruction(next[i]) || alike(before[i], next[i]))
}

// alike says that two messages differ in one stretch of at most half their text.
func alike(a, b record.Message) bool {
	x, y := textOfMessage(a), textOfMessage(b)
	start, end := commonEnds(x, y)
	return a.Role == b.Role && a.ToolCallID == b.ToolCallID && 2*(start+end) >= max(len(x), len(y))
}

func textOfMessage(m record.Message) string {
	text := m.Reasoning + m.Content
	for _, call := range m.Calls() {
		text += call.Function.Name + call.Function.Arguments
	}
	return text
}

// commonEnds counts the bytes with which two texts both begin, and then those with which they both end.
func commonEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// DifferingWords returns the whole words with which two texts part, cut short where they go on differing.
func DifferingWords(a, b string) (before, after string) {
	const mostLead, mostShown = 24, 48
	start, end := commonEnds(a, b)
	from := max(start-mostLead, strings.LastIndexAny(a[:start], " \t\n")+1)
	for from > 0 && from < len(a) && !utf8.RuneStart(a[from]) {
		from--
	}
	words := func(text string) string {
		to := len(text) - end
		for _, r := range text[to:] {
			if r != utf8.RuneError && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				break
			}
			_, size := utf8.DecodeRuneInString(text[to:])
			to += size
		}
		shown := strings.ToValidUTF8(text[from:min(to, from+utf8.UTFMax*mostShown)], "")
		if runes := []rune(shown); len(runes) > mostShown {
			return string(runes[:mostShown]) + "…"
		}
		return shown
	}
	return words(a), words(b)
}

// NewText is what a request would have added to the one before, had it only grown: the last answer and all after it.
func NewText(before, next []record.Message) string {
	same := sameMessages(before, next)
	from := len(next) - 1
	if _, i, found := lo.FindLastIndexOf(next, isAnswer); found {
		known := slices.ContainsFunc(before, func(m record.Message) bool { return sameMessage(m, next[i]) })
		from = lo.Ternary(known, i+1, i)
	}
	// A message that takes the place of several, as a summary does, is part of the change.
	if from <= same && same < len(before)-1 && (same == 0 || !isAnswer(next[same-1])) {
		from = same + 1
	}
	var text strings.Builder
	for _, message := range next[lo.Clamp(from, same, len(next)):] {
		message.Reasoning = "" // a template may leave it out
		text.WriteString(textOfMessage(message))
	}
	return text.String()
}

// stillness undoes a conversation's holdable changes, turn by turn.
type stillness struct{ written, held record.Prompt }

func (s *stillness) hold(request record.Prompt) record.Prompt {
	before, held := s.written, request
	if reordered(before.Tools, request.Tools) {
		held.Tools = s.held.Tools
	}
	held.Messages = slices.Clone(request.Messages)
	for i := range min(len(before.Messages), len(request.Messages)) {
		if !sameMessage(before.Messages[i], request.Messages[i]) && !holdable(before.Messages, request.Messages, i) {
			break
		}
		held.Messages[i] = s.held.Messages[i]
	}
	s.written, s.held = request, held
	return held
}
