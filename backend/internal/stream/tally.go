package stream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"assay/backend/record"
)

// arrival is an event that brought tokens.
type arrival struct {
	at time.Duration
	// tokens is how far the engine's count rose with it; 0 if it had no count.
	tokens int
	text   bool
	// bytes is the length of its text, and reasoning says that all of that is reasoning.
	bytes     int
	reasoning bool
	// laterWords are those after its first, each of which is a further token.
	laterWords int
}

// tally adds up the events of one answer.
type tally struct {
	onChunk func(record.Chunk, []byte)

	arrivals           []arrival
	generated          int // the sum of the arrivals' tokens
	shown              int // the sum of what onChunk was told
	thoughts           int // the part of shown that was reasoning without a count
	model              []byte
	content, reasoning []byte
	calls              calls

	prompt, output, cached, reasoned Count
	timings                          Timings
	finish                           string
	closed                           bool
	// endedAt is when the engine first showed that it had stopped generating.
	endedAt time.Duration
	latest  time.Duration
}

func (t *tally) add(event Event, at time.Duration) error {
	if len(t.arrivals) >= maxChunks || len(t.content)+len(t.reasoning) > maxTextBytes {
		return fmt.Errorf("the answer is over the limit of %d chunks or %d MiB", maxChunks, maxTextBytes>>20)
	}
	text := len(event.Content)+len(event.Reasoning) > 0 || event.ToolCall
	if t.finish == "" && (event.Finish != "" || event.Closing && !t.closed) {
		t.endedAt = at
	}
	t.finish, t.closed, t.latest = cmp.Or(event.Finish, t.finish), event.Closing, at
	t.prompt, t.output, t.cached = cmp.Or(event.Prompt, t.prompt), cmp.Or(event.Output, t.output), cmp.Or(event.Cached, t.cached)
	t.timings, t.reasoned = cmp.Or(event.Timings, t.timings), cmp.Or(event.Reasoned, t.reasoned)
	if len(event.Model) > 0 {
		t.model = append(t.model[:0], event.Model...)
	}

	// A count that rises without text is a token too: a control token, or part of
	// a character. But once the answer is over, a count is only the total.
	tokens := cmp.Or(max(event.Generated-t.generated, 0), event.Holds)
	if !text && (tokens == 0 || t.finish != "" || t.closed) {
		return nil
	}
	t.arrivals = append(t.arrivals, arrival{
		at: at, tokens: tokens, text: text, laterWords: laterWords(event.Content) + laterWords(event.Reasoning),
		bytes: len(event.Content) + len(event.Reasoning), reasoning: len(event.Content) == 0 && len(event.Reasoning) > 0,
	})
	t.generated += tokens
	t.content, t.reasoning = append(t.content, event.Content...), append(t.reasoning, event.Reasoning...)
	for _, part := range event.Calls {
		t.calls.add(part)
	}
	t.show(event, at, tokens)
	return nil
}

func (t *tally) show(event Event, at time.Duration, tokens int) {
	fresh := 1
	if tokens > 0 {
		fresh = max(t.generated-t.shown, 0)
	} else if len(event.Content) == 0 {
		t.thoughts++
	}
	if t.shown += fresh; t.onChunk == nil {
		return
	}
	text := event.Content
	if len(event.Reasoning) > 0 {
		text = append(bytes.Clone(event.Reasoning), text...)
	}
	if bytes.IndexByte(text, '\\') >= 0 {
		text = []byte(unescape(text))
	}
	t.onChunk(record.Chunk{At: at, Tokens: fresh}, text)
}

// finished reports whether the answer is whole, though no [DONE] came.
func (t *tally) finished(bodyWhole bool) bool { return t.finish != "" || t.closed && bodyWhole }

func (t *tally) record(request *record.Request) {
	request.PromptTokens, request.CachedTokens = t.prompt.pointer(), t.cached.pointer()
	request.Engine, request.Finish = t.timings.record(), t.finish
	request.Reasoning, request.Output = unescape(t.reasoning), unescape(t.content)
	request.ToolCalls = t.calls.record()
	hash := sha256.Sum256([]byte(request.Reasoning + request.Output))
	request.OutputSHA256 = hex.EncodeToString(hash[:])
	t.count(request)
}
