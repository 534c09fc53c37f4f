package engine

import (
	"hash/fnv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/record"
)

// promptMemory holds the beginnings of the prompts that an engine has answered
// without a word on its cache. Any of them may still be in that cache.
type promptMemory struct {
	mu         sync.Mutex
	beginnings map[uint64]bool
	mostRead   int // the engine's greatest count of a prompt
}

// promptSlack is the tokens by which a count may fall short of leastTokens.
const promptSlack = 32

// review sets the engine's count of a prompt against its text, and reports whether the context size cut it.
func (m *promptMemory) review(request *record.Request) (cut bool) {
	read, least := lo.FromPtr(request.PromptTokens), leastTokens(request.Prompt, 0)
	short := read > 0 && read+promptSlack < least // 0 is no count
	if cached := request.CachedTokens; cached != nil {
		if read > 0 && (short || *cached > read) { // it counts the cached tokens apart
			read += *cached
			request.PromptTokens = &read
		}
		return short && read+promptSlack < least
	}
	text := promptText(request.Prompt)
	repeated, mostRead := m.add(text, read)
	request.Repeated = float64(repeated) / float64(max(len(text), 1))
	if !short {
		return false
	}
	// A count can be short for leaving out what was cached. A cut one stops at the context's size,
	// and is either too small even for the new text or too large for that alone.
	const smallestContext, template = 128, 128
	tooSmall := read+promptSlack < leastTokens(request.Prompt, repeated)
	tooLarge := read > len(text)-repeated+template
	cut = read >= smallestContext && (tooSmall || tooLarge && read >= mostRead)
	request.CountsNewOnly = !cut
	return cut
}

// add returns how many of a text's first bytes began an earlier one, and the greatest count before this one.
func (m *promptMemory) add(text string, read int) (repeated, mostRead int) {
	const step, mostKept = 64, 1 << 20
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.beginnings == nil || len(m.beginnings) > mostKept {
		m.beginnings = map[uint64]bool{}
	}
	hash := fnv.New64a()
	for end := step; end <= len(text); end += step {
		hash.Write([]byte(text[end-step : end]))
		if m.beginnings[hash.Sum64()] {
			repeated = end
		}
		m.beginnings[hash.Sum64()] = true
	}
	mostRead, m.mostRead = m.mostRead, max(m.mostRead, read)
	return repeated, mostRead
}

func promptText(prompt record.Prompt) string {
	var text strings.Builder
	text.WriteString(prompt.Tools)
	for _, message := range prompt.Messages {
		text.WriteString(message.Content)
	}
	return text.String()
}

// leastTokens is fewer than any tokenizer makes of a prompt's text from a byte on.
func leastTokens(prompt record.Prompt, from int) int {
	const lettersPerWord = 4
	words := 0
	from -= len(prompt.Tools)
	for _, message := range prompt.Messages {
		text := message.Content[lo.Clamp(from, 0, len(message.Content)):]
		from -= len(message.Content)
		if message.Role == record.RoleAssistant { // a template may drop its reasoning
			continue
		}
		for word := range strings.FieldsSeq(text) {
			words++
			first, _ := utf8.DecodeRuneInString(word)
			if unicode.In(first, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
				words += utf8.RuneCountInString(word) / lettersPerWord // these scripts have no spaces
			}
		}
	}
	return words * 3 / 4
}
