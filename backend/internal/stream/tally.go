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
}

// tally adds up the events of one answer.
type tally struct {
	onChunk func(record.Chunk, []byte)

	arrivals           []arrival
	generated          int // the sum of the arrivals' tokens
	shown              int // the sum of what onChunk was told
	content, reasoning []byte
	calls              calls

	prompt, output, cached Count
	timings                Timings
	finish                 string
	closed                 bool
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
	t.timings = cmp.Or(event.Timings, t.timings)

	// A count that rises without text is a token too: a control token, or part of
	// a character. But once the answer is over, a count is only the total.
	tokens := cmp.Or(max(event.Generated-t.generated, 0), event.Holds)
	if !text && (tokens == 0 || t.finish != "" || t.closed) {
		return nil
	}
	t.arrivals = append(t.arrivals, arrival{at, tokens, text})
	t.generated += tokens
	t.content, t.reasoning = append(t.content, event.Content...), append(t.reasoning, event.Reasoning...)
	for _, part := range event.Calls {
		t.calls.add(part)
	}
	t.show(event, at, tokens)
	return nil
}

func (t *tally) show(event Event, at time.Duration, tokens int) {
	if t.onChunk == nil {
		return
	}
	fresh := 1
	if tokens > 0 {
		fresh = max(t.generated-t.shown, 0)
	}
	t.shown += fresh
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

	counted, texts := 0, 0
	for _, a := range t.arrivals {
		counted += min(a.tokens, 1)
		if a.text {
			texts++
		}
	}
	switch {
	// An engine may send two events for a token and count only the second; one
	// that counts only its last event gives a total.
	case counted*2 > len(t.arrivals):
		request.Counting, request.Chunks = record.CountedPerChunk, t.countedChunks()
		request.OutputTokens = new(max(t.generated, t.output.Value))
	// A total far below the number of chunks, as a constant 0, is no count.
	case t.output.Known && t.output.Value*2 >= texts:
		request.Counting, request.Chunks = record.CountedInTotal, t.plainChunks()
		request.OutputTokens = t.output.pointer()
	default:
		request.Counting, request.Chunks = record.NotCounted, t.plainChunks()
	}
}

// countedChunks gives chunks whose tokens add up to the engine's total.
func (t *tally) countedChunks() []record.Chunk {
	chunks := make([]record.Chunk, 0, len(t.arrivals)+1)
	var uncounted []arrival
	settle := func(at time.Duration, tokens, keep int) {
		for _, earlier := range uncounted[:min(len(uncounted), tokens-keep)] {
			chunks = append(chunks, record.Chunk{At: earlier.at, Tokens: 1})
			tokens--
		}
		if tokens > 0 {
			chunks = append(chunks, record.Chunk{At: at, Tokens: tokens})
		}
		uncounted = uncounted[:0]
	}
	for _, a := range t.arrivals {
		if a.tokens == 0 {
			uncounted = append(uncounted, a)
		} else {
			settle(a.at, a.tokens, 1)
		}
	}
	// What is left made no text, as the end-of-sequence token.
	settle(max(t.endedAt, t.arrivals[len(t.arrivals)-1].at), max(t.output.Value-t.generated, 0), 0)
	return chunks
}

func (t *tally) plainChunks() []record.Chunk {
	var chunks []record.Chunk
	for _, a := range t.arrivals {
		if a.text {
			chunks = append(chunks, record.Chunk{At: a.at, Tokens: 1})
		}
	}
	return chunks
}
