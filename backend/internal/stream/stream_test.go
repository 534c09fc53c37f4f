package stream

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"assay/backend/record"
)

// readInPieces feeds body in pieces of the sizes that next gives.
func readInPieces(body []byte, next func() int) (request record.Request) {
	reader := NewReader(OpenAI, func(record.Chunk, []byte) {})
	var err error
	for len(body) > 0 && err == nil {
		n := min(next(), len(body))
		err, body = reader.Feed(body[:n], 0), body[n:]
	}
	if err == nil {
		err = reader.End(nil)
	}
	if err != nil {
		request.Error = err.Error()
	}
	reader.Record(&request)
	return request
}

func TestHowAStreamIsSplitIntoReadsChangesNoCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		newline := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline")
		field := rapid.SampledFrom([]string{"data: ", "data:", ": ping" + newline + "data: "}).Draw(t, "field")
		var body, text strings.Builder
		var want []record.Chunk
		total := 0
		for _, piece := range rapid.SliceOfN(rapid.StringN(1, 8, -1), 1, 40).Draw(t, "pieces") {
			tokens := rapid.IntRange(1, 5).Draw(t, "tokens")
			total += tokens
			quoted, _ := json.Marshal(piece)
			fmt.Fprintf(&body, `%s{"choices":[{"delta":{"content":%s}}],"usage":{"completion_tokens":%d}}%s`, field, quoted, total, newline+newline)
			text.WriteString(piece)
			want = append(want, record.Chunk{Tokens: tokens})
		}
		body.WriteString(field + "[DONE]" + newline)

		got := readInPieces([]byte(body.String()), func() int { return rapid.IntRange(1, 200).Draw(t, "read") })
		if got.Error != "" || got.Output != text.String() || *got.OutputTokens != total || !cmp.Equal(got.Chunks, want) {
			t.Fatalf("got %+v, want %d tokens in %v of %q", got, total, want, text.String())
		}
	})
}

func TestAnEndlessAnswerIsRefused(t *testing.T) {
	reader := NewReader(func([]byte) (Event, error) { return Event{Content: make([]byte, 1<<20)}, nil }, nil)
	for range 100 {
		if err := reader.Feed([]byte("data: {}\n\n"), 0); err != nil {
			return
		}
	}
	t.Error("100 MiB of text were accepted")
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		`data: {"choices":[{"delta":{"content":"a\n"}}],"timings":{"predicted_n":2}}` + "\r\n\r\ndata: [DONE]\r\n",
		`data: {"choices":[{"delta":{"tool_calls":[{"id":"1","function":{"name":"f"}}]},"token_ids":[1,2],"finish_reason":"stop"}]}`,
		"data: {\"choices\":\ndata: [],\"usage\":{\"completion_tokens\":3}}\n\n",
		`{"choices":[{"message":{"content":[{"text":"\ud83d"}]}}]}`,
		"event: error\ndata: {\"detail\":{\"error\":\"x\"}}\n\n",
	} {
		f.Add([]byte(seed), uint8(3))
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8) {
		whole := readInPieces(body, func() int { return len(body) })
		if diff := cmp.Diff(whole, readInPieces(body, func() int { return int(size) + 1 })); diff != "" {
			t.Fatalf("the size of the reads matters:\n%s", diff)
		}
		sum := 0
		for _, chunk := range whole.Chunks {
			if sum += chunk.Tokens; chunk.Tokens < 1 {
				t.Fatalf("a chunk holds %d tokens", chunk.Tokens)
			}
		}
		if whole.Counting == record.CountedPerChunk && sum != *whole.OutputTokens {
			t.Fatalf("the chunks hold %d of %d tokens", sum, *whole.OutputTokens)
		}
		if _, err := json.Marshal(whole); err != nil || !utf8.ValidString(whole.Output+whole.Reasoning+whole.Error) {
			t.Fatalf("the record cannot be stored: %v", err)
		}
	})
}

func BenchmarkLlamaServerChunk(b *testing.B) {
	event := []byte(`data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" small"}}],"created":1798176049,` +
		`"id":"chatcmpl-u9P9cKv1kMgahLdfbe3BEuRrLGqVWSi2","model":"tiny.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk",` +
		`"timings":{"cache_n":0,"prompt_n":23,"prompt_ms":16.319,"prompt_per_token_ms":0.7095217391304347,"prompt_per_second":1409.4000857895705,` +
		`"predicted_n":3,"predicted_ms":19.354,"predicted_per_token_ms":6.451333333333333,"predicted_per_second":155.00671695773485}}` + "\n\n")
	b.ReportAllocs()
	var reader *Reader
	for i := 0; b.Loop(); i++ {
		if i%512 == 0 {
			reader = NewReader(OpenAI, nil)
		}
		if err := reader.Feed(event, 0); err != nil {
			b.Fatal(err)
		}
	}
}
