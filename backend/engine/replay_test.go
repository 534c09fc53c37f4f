package engine

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"assay/backend/adapter"
	"assay/backend/engine/internal/wire"
	"assay/backend/record"
)

const ms = time.Millisecond

// piece is bytes that arrive together, so long after the request.
type piece struct {
	at   time.Duration
	text string
}

// replay is a connection that delivers pieces on a clock of its own, so that
// tests of timing are exact and take no time.
type replay struct {
	net.Conn
	pieces        []piece
	hangs         bool // after the last piece, instead of closing
	now, deadline time.Duration
	arrived       time.Duration
}

func (r *replay) Read(p []byte) (int, error) {
	if len(r.pieces) == 0 && !r.hangs {
		return 0, io.EOF
	}
	if len(r.pieces) == 0 || r.deadline != 0 && r.pieces[0].at > r.deadline {
		r.now = r.deadline
		return 0, os.ErrDeadlineExceeded
	}
	next := &r.pieces[0]
	r.now, r.arrived = next.at, next.at
	n := copy(p, next.text)
	if next.text = next.text[n:]; next.text == "" {
		r.pieces = r.pieces[1:]
	}
	return n, nil
}

func (r *replay) Write(p []byte) (int, error)      { return len(p), nil }
func (r *replay) Close() error                     { return nil }
func (r *replay) Arrived() time.Duration           { return r.arrived }
func (r *replay) WaitUntil(deadline time.Duration) { r.deadline = deadline }
func (r *replay) Batch()                           {}
func (r *replay) Interrupt()                       {}

// chunked frames a body as HTTP does. The head comes at once, long before any token.
func chunked(body []piece, whole bool) []piece {
	framed := []piece{{ms, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"}}
	for _, p := range body {
		framed = append(framed, piece{p.at, fmt.Sprintf("%x\r\n%s\r\n", len(p.text), p.text)})
	}
	if whole {
		framed = append(framed, piece{framed[len(framed)-1].at, "0\r\n\r\n"})
	}
	return framed
}

func question(text string) Call {
	return Call{Prompt: record.Prompt{ID: "p", Messages: []record.Message{{Role: "user", Content: text}}}, MaxTokens: 200}
}

func sendOver(t *testing.T, l Launch, conn *replay) record.Request {
	return sendCall(t, l, conn, question("hello"))
}

func sendCall(t *testing.T, l Launch, conn *replay, call Call) record.Request {
	s := newServer(l)
	s.api.Endpoint, _ = adapter.ParseEndpoint("http://127.0.0.1:1")
	s.clock = func() time.Duration { return conn.now }
	s.dial = func(context.Context, string, wire.Clock) (wire.Conn, error) { return conn, nil }
	return s.Send(t.Context(), call)
}

func data(document string) string { return "data: " + document + "\n\n" }

func delta(fields string) string {
	return data(`{"choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}]}`)
}

func withField(event, field string) string {
	return strings.TrimSuffix(event, "}\n\n") + "," + field + "}\n\n"
}

func usage(n int) string { return fmt.Sprintf(`"usage":{"prompt_tokens":9,"completion_tokens":%d}`, n) }

const (
	stopEvent = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	doneEvent = "data: [DONE]\n\n"
)

// tokenAt is when token n, from 1, is generated: the first at 250 ms, then 100 a second.
func tokenAt(n int) time.Duration { return 250*ms + time.Duration(n-1)*10*ms }

// tokens sends an event for each of the first n tokens, or for every step of them after the first.
func tokens(n, step int, event func(n int) string) []piece {
	var pieces []piece
	for i := 1; i <= n; i += step {
		pieces = append(pieces, piece{tokenAt(i), event(i)})
	}
	return pieces
}

func word(int) string { return delta(`"content":"a"`) }

func ending(n int) []piece {
	return []piece{{tokenAt(n), stopEvent + data(`{"choices":[],`+usage(n)+`}`) + doneEvent}}
}
