package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// Each of these words is one token for common tokenizers, so that tools which
// count tokens from the text get the true count too.
var words = strings.Fields(`the river runs past a small town where people keep old boats and
talk about weather while children play near green fields under open sky every morning brings
fresh bread from one corner shop then work begins at mill or farm until light fades behind hills`)

// chunkHead begins each chunk of an answer.
func chunkHead(name string) string {
	model, _ := json.Marshal(name) // a string always encodes
	return `data: {"id":"chatcmpl-scripted","object":"chat.completion.chunk","created":1,"model":` + string(model) + `,"choices":[`
}

// answer is the reply to one request.
type answer struct {
	Script
	tokens       []string
	head, finish string
	promptTokens int
}

func (s *Server) compose(truth Truth, maxTokens int) answer {
	a := answer{Script: s.script, finish: "stop", promptTokens: truth.PromptTokens}
	if a.Answer != nil {
		if text := a.Answer(truth.Prompt); text != "" {
			a.tokens, a.Reasoning = strings.SplitAfter(text, " "), 0
		}
	}
	if a.tokens == nil {
		a.tokens = prose(truth.Prompt, a.Tokens)
	}
	if maxTokens > 0 && len(a.tokens) >= maxTokens {
		a.tokens, a.finish = a.tokens[:maxTokens], "length"
	}
	return a
}

func prose(prompt string, n int) []string {
	seed := fnv.New64a()
	seed.Write([]byte(prompt))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	tokens := make([]string, n)
	for i := range tokens {
		tokens[i] = " " + words[random.IntN(len(words))]
	}
	return tokens
}

func (a answer) whole() any {
	message := map[string]string{"role": "assistant", "content": strings.Join(a.tokens, "")}
	return map[string]any{
		"object":  "chat.completion",
		"choices": []any{map[string]any{"index": 0, "message": message, "finish_reason": a.finish}},
		"usage":   json.RawMessage(a.usage(len(a.tokens))),
	}
}

// stream sends the tokens on a schedule fixed from start, so that one late
// write does not delay the rest. It returns when each token was written.
func (a answer) stream(ctx context.Context, w http.ResponseWriter, start time.Time) []time.Time {
	w.Header().Set("Content-Type", "text/event-stream")
	send(w, []byte(a.head+`{"index":0,"delta":{"role":"assistant"},"finish_reason":null}]}`+"\n\n"))

	written := make([]time.Time, 0, len(a.tokens))
	timer := time.NewTimer(0)
	defer timer.Stop()
	var burst []byte
	for sent := 0; sent < len(a.tokens); {
		timer.Reset(time.Until(start.Add(a.TTFT + time.Duration(sent)*a.Interval)))
		burst = burst[:0]
		for n := 0; n < a.Burst && sent < len(a.tokens); n++ {
			next := min(sent+a.PerChunk, len(a.tokens))
			burst = a.appendChunk(burst, sent, next)
			sent = next
		}
		select {
		case <-timer.C:
		case <-ctx.Done():
			return written
		}
		for now := time.Now(); len(written) < sent; {
			written = append(written, now)
		}
		send(w, burst)
	}
	return written
}

func (a answer) appendChunk(out []byte, from, to int) []byte {
	field := "content"
	if from < a.Reasoning {
		field = "reasoning_content"
	}
	text, _ := json.Marshal(strings.Join(a.tokens[from:to], "")) // a string always encodes
	out = fmt.Appendf(out, `%s{"index":0,"delta":{"%s":%s},"finish_reason":null}]`, a.head, field, text)
	if a.Usage == UsageEvery {
		out = fmt.Appendf(out, `,"usage":%s`, a.usage(to))
	}
	return append(out, "}\n\n"...)
}

func (a answer) end(w http.ResponseWriter) {
	out := fmt.Appendf(nil, `%s{"index":0,"delta":{},"finish_reason":%q}]}`+"\n\n", a.head, a.finish)
	if a.Usage != UsageNever {
		out = fmt.Appendf(out, `%s],"usage":%s}`+"\n\n", a.head, a.usage(len(a.tokens)))
	}
	send(w, append(out, "data: [DONE]\n\n"...))
}

func (a answer) usage(generated int) string {
	cache := ""
	if !a.HideCache {
		cache = fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, a.CachedTokens)
	}
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d%s}`,
		a.promptTokens, generated, a.promptTokens+generated, cache)
}

// send ignores errors: a client that has left cancels the request's context.
func send(w http.ResponseWriter, events []byte) {
	_, _ = w.Write(events)
	_ = http.NewResponseController(w).Flush()
}
