package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/backend/analysis"
	"assay/backend/record"
)

const answerTokens = 121

func rewritten(pieces []piece, old, with string) []piece {
	for i := range pieces {
		pieces[i].text = strings.ReplaceAll(pieces[i].text, old, with)
	}
	return pieces
}

func plain() []piece { return slices.Concat(tokens(answerTokens, 1, word), ending(answerTokens)) }

// opening replaces the first tokens of the plain answer.
func opening(events ...string) []piece {
	pieces := plain()
	for i, event := range events {
		pieces[i].text = event
	}
	return pieces
}

func before(pieces ...piece) []piece { return append(pieces, plain()...) }

func each(step int, event func(int) string) []piece {
	return slices.Concat(tokens(answerTokens, step, event), ending(answerTokens))
}

func llamaTimings(n int) string {
	return fmt.Sprintf(`"timings":{"cache_n":0,"prompt_n":9,"predicted_n":%d}`, n)
}

// Every stream here is one answer: its first token at 250 ms, then 100 a second.
func TestEveryKindOfStreamGivesTheTrueNumbers(t *testing.T) {
	const total, perChunk = record.CountedInTotal, record.CountedPerChunk
	long := strings.Repeat("x", 200<<10)
	cases := []struct {
		name      string
		body      []piece
		counting  record.Counting
		output    string // how it begins
		reasoning string
	}{
		{"usage in a last chunk", plain(), total, "aaa", ""},
		{"usage in every chunk", each(1, func(n int) string { return withField(word(n), usage(n)) }), perChunk, "aaa", ""},
		{"usage never", append(tokens(answerTokens, 1, word), piece{tokenAt(answerTokens), stopEvent + doneEvent}), record.NotCounted, "aaa", ""},
		{"usage null until the end", each(1, func(n int) string { return withField(word(n), `"usage":null`) }), total, "aaa", ""},
		{"usage zero until the end", each(1, func(n int) string { return withField(word(n), usage(0)) }), total, "aaa", ""},
		{"usage on the last token alone", append(tokens(answerTokens-1, 1, word), piece{tokenAt(answerTokens), withField(word(0), usage(answerTokens)) + doneEvent}), total, "aaa", ""},
		{"usage long after the answer", append(tokens(answerTokens, 1, word), piece{time.Minute, ending(answerTokens)[0].text}), total, "aaa", ""},
		{"a role-only first chunk", before(piece{5 * ms, delta(`"role":"assistant","content":null`)}), total, "aaa", ""},
		{"empty deltas", before(piece{5 * ms, delta(`"content":""`) + delta(``) + delta(`"tool_calls":[],"reasoning":""`) + data(`{"choices":[]}`)}), total, "aaa", ""},
		{"reasoning", opening(delta(`"reasoning":"r"`)), total, "aaa", "r"},
		{"reasoning_content", opening(delta(`"reasoning_content":"r"`)), total, "aaa", "r"},
		{"reasoning under both names", opening(delta(`"reasoning":"r","reasoning_content":"r"`)), total, "aaa", "r"},
		{"tool calls", opening(delta(`"tool_calls":[{"id":"1","function":{"name":"f"}}]`), delta(`"tool_calls":[{"function":{"arguments":"{\"k\""}}]`)), total, `f{"k"aaa`, ""},
		{"content in parts", opening(delta(`"content":[{"type":"text","text":"b"}]`)), total, "baa", ""},
		{"a character in raw halves", opening(delta("\"content\":\"\xe2\x82\""), delta("\"content\":\"\xac\"")), total, "€aa", ""},
		{"a character in escaped halves", opening(delta(`"content":"\ud83d"`), delta(`"content":"\ude00"`)), total, "😀aa", ""},
		{"a counted token without text", each(1, func(n int) string {
			return withField(delta(`"content":"`+strings.Repeat("é", 1-n%2)+`"`), usage(n))
		}), perChunk, "éé", ""},
		{"four tokens a chunk, by timings", each(4, func(n int) string { return withField(word(n), llamaTimings(n)) }), perChunk, "aaa", ""},
		{"four tokens a chunk, by ids", each(4, func(n int) string {
			return data(`{"choices":[{"delta":{"content":"a"},"token_ids":[7` + strings.Repeat(",7", min(n-1, 3)) + `]}]}`)
		}), perChunk, "aaa", ""},
		{"four chunks a read", each(4, func(n int) string { return strings.Repeat(word(n), min(n, 4)) }), total, "aaa", ""},
		{"two events for one token", each(1, func(n int) string {
			if n == 1 {
				return delta(`"reasoning_content":"r"`) + withField(word(n), llamaTimings(n))
			}
			return withField(word(n), llamaTimings(n))
		}), perChunk, "aaa", "r"},
		{"comments and keep-alives", before(piece{5 * ms, ": ping\n\n"}, piece{9 * ms, "event: ping\ndata: ping\nid: 4\nretry: 10\n\n\n"}), total, "aaa", ""},
		{"CRLF", rewritten(plain(), "\n", "\r\n"), total, "aaa", ""},
		{"CR", rewritten(plain(), "\n", "\r"), total, "aaa", ""},
		{"no blank lines", rewritten(plain(), "\n\n", "\n"), total, "aaa", ""},
		{"data without the space", rewritten(plain(), "data: ", "data:"), total, "aaa", ""},
		{"an event over two lines", rewritten(plain(), `"delta"`, "\ndata: \"delta\""), total, "aaa", ""},
		{"a byte order mark", opening("\uFEFF" + word(1)), total, "aaa", ""},
		{"a line over 64 KiB", opening(delta(`"content":"` + long + `"`)), total, long + "a", ""},
		{"no [DONE]", rewritten(plain(), doneEvent, ""), total, "aaa", ""},
		{"no finish reason", rewritten(plain(), stopEvent, ""), total, "aaa", ""},
		{"fields of odd types", each(1, func(n int) string { return withField(word(n), `"timings":"fast","metrics":[1],"error":null`) }), total, "aaa", ""},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			request := sendOver(t, Launch{}, &replay{pieces: chunked(c.body, true)})
			if request.Error != "" || request.Counting != c.counting {
				t.Fatalf("error %q, counted %s; want none, %s", request.Error, request.Counting, c.counting)
			}
			result := analysis.Measure(request)
			wantNear(t, "ttft_ms", result.TTFTMs, 250)
			wantNear(t, "decode_tok_s", result.DecodeTokS, 100)
			if got := request.OutputTokens; (got == nil) != (c.counting == record.NotCounted) || got != nil && *got != answerTokens {
				t.Errorf("output tokens = %v", got)
			}
			if !strings.HasPrefix(request.Output, c.output) || request.Reasoning != c.reasoning {
				t.Errorf("output %.20q, reasoning %q; want %.20q, %q", request.Output, request.Reasoning, c.output, c.reasoning)
			}
		})
	}
}

func wantNear(t *testing.T, name string, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %g", name, want)
	} else if math.Abs(*got-want) > 1e-6 {
		t.Errorf("%s = %g, want %g", name, *got, want)
	}
}

func TestAFailedRequestKeepsItsCauseAndItsTokens(t *testing.T) {
	five := func(last string) []piece { return append(tokens(5, 1, word), piece{tokenAt(6), last}) }
	status := func(line, body string) []piece {
		return []piece{{ms, fmt.Sprintf("HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s", line, len(body), body)}}
	}
	pings := tokens(5, 1, word)
	for i := range 100 {
		pings = append(pings, piece{time.Duration(i+1) * time.Second, ": ping\n\n"})
	}
	cases := []struct {
		name   string
		conn   replay
		want   string
		chunks int
	}{
		{"an error, then [DONE]", replay{pieces: chunked(five(data(`{"error":{"message":"out of memory"}}`)+doneEvent), true)}, "in its stream: out of memory", 5},
		{"an error as text", replay{pieces: chunked(five(data(`{"error":"boom"}`)), true)}, "boom", 5},
		{"an error object", replay{pieces: chunked(five(data(`{"object":"error","message":"boom"}`)), true)}, "boom", 5},
		{"an error event", replay{pieces: chunked(five("event: error\ndata: overloaded\n\n"), true)}, "overloaded", 5},
		{"an error field", replay{pieces: chunked(five(`error: {"message":"boom"}`+"\n\n"), true)}, "boom", 5},
		{"an aborted answer", replay{pieces: chunked(five(data(`{"choices":[{"delta":{},"finish_reason":"abort"}]}`)+doneEvent), true)}, "abort", 5},
		{"broken JSON", replay{pieces: chunked(five(data(`{"choices":[`)+doneEvent), true)}, "not JSON", 5},
		{"a cut connection", replay{pieces: chunked(five(`data: {"cho`), false)}, "cut after 5 chunks", 5},
		{"a clean end too soon", replay{pieces: chunked(tokens(5, 1, word), true)}, "without a finish reason", 5},
		{"an empty body", replay{pieces: chunked(nil, true)}, "cut after 0 chunks", 0},
		{"a stall", replay{pieces: chunked(tokens(5, 1, word), false), hangs: true}, "no token for 30 s", 5},
		{"a stall behind keep-alives", replay{pieces: chunked(append(pings, ending(5)...), true)}, "no token for 30 s", 5},
		{"no first token", replay{hangs: true}, "no first token within 60 s", 0},
		{"no answer", replay{}, "closed the connection", 0},
		{"429", replay{pieces: status("429 Too Many Requests", `{"detail":"slow down"}`)}, "HTTP 429: slow down", 0},
		{"503", replay{pieces: status("503 Service Unavailable", "")}, "HTTP 503: Service Unavailable", 0},
		{"a redirect", replay{pieces: status("308 Moved\r\nLocation: https://elsewhere/v1", "")}, "redirects to https://elsewhere/v1", 0},
		{"a web page", replay{pieces: status("200 OK\r\nContent-Type: text/html", "<html>")}, "web page", 0},
		{"a line without end", replay{pieces: chunked(five("data: "+strings.Repeat("x", 17<<20)), false), hangs: true}, "over 16 MiB", 5},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			request := sendOver(t, Launch{Workload: record.Workload{StallTimeoutS: 30, FirstTokenTimeoutS: 60}}, &c.conn)
			if !strings.Contains(request.Error, c.want) || len(request.Chunks) != c.chunks || request.Aborted {
				t.Errorf("error %q with %d chunks, want %q with %d", request.Error, len(request.Chunks), c.want, c.chunks)
			}
		})
	}
}

func TestNoHiddenTimeoutCutsALongPrefill(t *testing.T) {
	body := plain()
	for i := range body {
		body[i].at += 3 * time.Hour
	}
	request := sendOver(t, Launch{Workload: record.Workload{StallTimeoutS: 30}}, &replay{pieces: chunked(body, true)})
	wantNear(t, "ttft_ms", analysis.Measure(request).TTFTMs, 3*3600*1000+250)
}

func TestAServerThatKeepsTheConnectionDoesNotHangTheRun(t *testing.T) {
	request := sendOver(t, Launch{}, &replay{pieces: chunked(rewritten(plain(), doneEvent, ""), false), hangs: true})
	if request.Error != "" || request.Ended != tokenAt(answerTokens) {
		t.Errorf("error %q, ended at %v", request.Error, request.Ended)
	}
}

func TestAnswersWithoutADecodeRate(t *testing.T) {
	var all strings.Builder
	for _, p := range plain() {
		all.WriteString(p.text)
	}
	document := "{\n \"choices\": [{\"message\": {\"content\": \"a b\"},\n\n \"finish_reason\": \"stop\"}],\n" + usage(2) + "\n}"
	for name, c := range map[string]struct {
		body   []piece
		tokens int
	}{
		"no token":                      {ending(0), 0},
		"one token":                     {slices.Concat(tokens(1, 1, word), ending(1)), 1},
		"a proxy that holds everything": {[]piece{{time.Second, all.String()}}, answerTokens},
		"a server that does not stream": {[]piece{{time.Second, document}}, 2},
	} {
		request := sendOver(t, Launch{}, &replay{pieces: chunked(c.body, true)})
		if request.Error != "" || request.OutputTokens == nil || *request.OutputTokens != c.tokens {
			t.Errorf("%s: error %q, tokens %v; want %d", name, request.Error, request.OutputTokens, c.tokens)
		}
		if result := analysis.Measure(request); result.DecodeTokS != nil || (result.TTFTMs == nil) != (c.tokens == 0) {
			t.Errorf("%s: decode %v, TTFT %v", name, result.DecodeTokS, result.TTFTMs)
		}
	}
}

func TestTheEndOfSequenceTokenIsCountedWhenItCame(t *testing.T) {
	body := append(tokens(2, 1, func(n int) string { return withField(word(n), llamaTimings(n)) }),
		piece{tokenAt(3), stopEvent}, piece{time.Second, data(`{"choices":[],`+usage(3)+`}`) + doneEvent})
	request := sendOver(t, Launch{}, &replay{pieces: chunked(body, true)})
	want := []record.Chunk{{At: tokenAt(1), Tokens: 1}, {At: tokenAt(2), Tokens: 1}, {At: tokenAt(3), Tokens: 1}}
	if !slices.Equal(request.Chunks, want) {
		t.Errorf("chunks = %v, want %v", request.Chunks, want)
	}
}

func TestOllamaStreams(t *testing.T) {
	launch := Launch{Spec: record.EngineSpec{Kind: record.Ollama}}
	line := func(n int) string {
		if n == 1 {
			return `{"message":{"content":"","thinking":"r"},"done":false}` + "\n"
		}
		return `{"message":{"content":"a"},"done":false}` + "\n"
	}
	last := `{"message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":121,"eval_duration":1200000000}` + "\n"
	request := sendOver(t, launch, &replay{pieces: chunked(append(tokens(answerTokens, 1, line), piece{tokenAt(answerTokens), last}), true)})
	wantNear(t, "decode_tok_s", analysis.Measure(request).DecodeTokS, 100)
	wantNear(t, "its own decode time", request.Engine.DecodeMs, 1200)
	if request.CachedTokens != nil || request.Reasoning != "r" || *request.PromptTokens != 9 {
		t.Errorf("cached %v, reasoning %q, prompt %d", request.CachedTokens, request.Reasoning, *request.PromptTokens)
	}

	last = strings.Replace(last, `"eval_count"`, `"prompt_eval_cached_count":4,"eval_count"`, 1)
	request = sendOver(t, launch, &replay{pieces: chunked([]piece{{ms, line(2) + last}}, true)})
	if request.CachedTokens == nil || *request.CachedTokens != 4 {
		t.Errorf("a newer version's cached tokens: %v", request.CachedTokens)
	}

	for tail, want := range map[string]string{"\n": "repeats one token", `{"error":"runner died"}` + "\n": "runner died"} {
		request = sendOver(t, launch, &replay{pieces: chunked(append(tokens(31, 1, line), piece{time.Second, tail}), true)})
		if !strings.Contains(request.Error, want) {
			t.Errorf("error = %q, want %q", request.Error, want)
		}
	}
}
