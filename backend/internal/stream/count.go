package stream

import (
	"bytes"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

// count squares the chunks with the engine's count, and says how far they can be trusted.
func (t *tally) count(request *record.Request) {
	counted := lo.CountBy(t.arrivals, func(a arrival) bool { return a.tokens > 0 })
	// The opening is reasoning that came before any count.
	opening := len(t.arrivals) - len(lo.DropWhile(t.arrivals, func(a arrival) bool { return a.reasoning && a.tokens == 0 }))
	var facts record.Tally
	if len(t.reasoning) == 0 && !strings.Contains(request.Output, "think>") {
		facts.Hidden = t.reasoned.Value
	}
	// An engine may send two events for a token and count only the second; one
	// that counts only its last event gives a total.
	if counted*2 > len(t.arrivals) || counted > 1 && counted*2 > len(t.arrivals)-opening {
		request.Counting, request.Chunks = record.CountedPerChunk, t.countedChunks(opening, &facts)
		request.OutputTokens = new(max(t.generated, t.output.Value))
	} else {
		t.countInTotal(request, opening, &facts)
	}
	if facts.Hidden+facts.Uncounted+len(facts.ChunkBytes) > 0 {
		request.Tally = &facts
	}
}

// countedChunks gives chunks whose tokens add up to the engine's total, but for what facts explains.
func (t *tally) countedChunks(opening int, facts *record.Tally) []record.Chunk {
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
	// The first count may catch up with the opening, if it has that much to spare.
	if first := t.arrivals[opening]; opening > 1 && opening >= first.tokens-first.laterWords {
		facts.Uncounted = opening
	}
	for i, a := range t.arrivals {
		switch {
		case i < facts.Uncounted:
			settle(a.at, 1, 1)
		case a.tokens == 0:
			uncounted = append(uncounted, a)
		default:
			settle(a.at, a.tokens, 1)
		}
	}
	// What is left made no text, as the end-of-sequence token. More than a few that took no time came earlier, unseen.
	const few = 2
	first, last := t.arrivals[0].at, t.arrivals[len(t.arrivals)-1].at
	left := max(t.output.Value-t.generated, 0)
	if pace := (last - first) / time.Duration(t.generated); left-len(uncounted) > few && t.endedAt-last < time.Duration(left)*pace/2 {
		facts.Hidden, left = left-len(uncounted), len(uncounted)
	}
	settle(max(t.endedAt, last), left, 0)
	return chunks
}

func (t *tally) countInTotal(request *record.Request, opening int, facts *record.Tally) {
	var lengths []int
	for _, a := range t.arrivals {
		if a.text {
			request.Chunks, lengths = append(request.Chunks, record.Chunk{At: a.at, Tokens: 1}), append(lengths, a.bytes)
		}
	}
	words := lo.SumBy(t.arrivals, func(a arrival) int { return a.laterWords })
	chunks, total := len(request.Chunks), t.output.Value
	if total-facts.Hidden >= chunks {
		total -= facts.Hidden
	}
	// The count may have the token that ends the answer, which has no chunk.
	if surplus := chunks - total; total > 0 && surplus > 1 && surplus <= opening {
		if facts.Uncounted = surplus; surplus == opening-1 && t.finish != "length" {
			facts.Uncounted = opening
		}
		total += facts.Uncounted
	}
	// A total far below the number of chunks, as a constant 0, is no count. Nor is one below the number of words.
	if !t.output.Known || total*2 < chunks || chunks+words > max(total, chunks)+1 {
		request.Counting, facts.Uncounted = record.NotCounted, 0
		return
	}
	request.Counting, request.OutputTokens = record.CountedInTotal, t.output.pointer()
	if total > chunks+1 {
		facts.ChunkBytes = lengths
		const markers = 4 // <think> and </think>, each with its line break
		if len(t.reasoning) > 0 && words == 0 {
			facts.Markers = min(total-chunks, markers)
		}
	}
}

// laterWords counts the words of a text that follow another.
func laterWords(text []byte) (count int) {
	text = bytes.TrimLeft(text, " ")
	for i := 1; i < len(text); i++ {
		if letter := text[i] | ('a' - 'A'); text[i-1] == ' ' && 'a' <= letter && letter <= 'z' {
			count++
		}
	}
	return count
}
