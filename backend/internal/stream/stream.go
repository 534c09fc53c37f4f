// Package stream turns the bytes of a streamed answer into a record of its
// tokens. It reads server-sent events, JSON lines and one whole JSON document
// alike. It has no clock: the caller says when each piece arrived.
package stream

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"assay/backend/record"
)

// The limits, far above any real answer.
const (
	maxEventBytes   = 16 << 20
	maxTextBytes    = 64 << 20
	maxChunks       = 2 << 20
	maxCount        = 1 << 30
	maxRefusalBytes = 64 << 10
)

var byteOrderMark = []byte("\uFEFF")

// Reader reads one answer.
type Reader struct {
	decode Decoder
	tally  tally

	line    []byte // the start of a line whose end has not come
	afterCR bool

	// An event that spans lines waits here.
	pending   []byte
	pendingAt time.Duration
	bare      bool // it is plain JSON, not a data field
	failing   bool // it was announced as an error

	at   time.Duration
	done bool
}

// NewReader returns a reader that calls onChunk, if not nil, with each chunk of
// tokens and its text. The text is valid only during the call.
func NewReader(decode Decoder, onChunk func(record.Chunk, []byte)) *Reader {
	return &Reader{decode: decode, tally: tally{onChunk: onChunk}}
}

// Done reports whether the engine has said that nothing follows.
func (r *Reader) Done() bool { return r.done }

// LastToken is when the latest token arrived, if one has.
func (r *Reader) LastToken() (time.Duration, bool) {
	if len(r.tally.arrivals) == 0 {
		return 0, false
	}
	return r.tally.arrivals[len(r.tally.arrivals)-1].at, true
}

// Finished reports whether the engine has given its finish reason, and when its latest event came.
func (r *Reader) Finished() (time.Duration, bool) { return r.tally.latest, r.tally.finish != "" }

// Tokens is the least that the engine has generated so far, and the part of that which is no reasoning.
func (r *Reader) Tokens() (all, answer int) { return r.tally.shown, r.tally.shown - r.tally.thoughts }

// Model is the name under which the engine last answered, or "".
func (r *Reader) Model() string { return unescape(r.tally.model) }

// Feed takes the bytes that arrived at one moment. After an error, feed no more.
func (r *Reader) Feed(data []byte, at time.Duration) error {
	r.at = at
	for len(data) > 0 && !r.done {
		if r.afterCR && data[0] == '\n' {
			r.afterCR, data = false, data[1:]
			continue
		}
		end := lineEnd(data)
		if len(r.line)+len(r.pending)+end > maxEventBytes {
			return fmt.Errorf("an event of the stream is over %d MiB", maxEventBytes>>20)
		}
		if end == len(data) {
			r.line, r.afterCR = append(r.line, data...), false
			return nil
		}
		line := data[:end]
		if len(r.line) > 0 {
			line = append(r.line, line...)
			r.line = line[:0]
		}
		r.afterCR, data = data[end] == '\r', data[end+1:]
		if err := r.readLine(line); err != nil {
			return err
		}
	}
	return nil
}

func lineEnd(data []byte) int {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		return cr
	}
	return end
}

// End reads what is left once the body has ended, and says whether the answer
// was whole. cause is why the body ended early, or nil.
func (r *Reader) End(cause error) error {
	if r.done {
		return nil
	}
	err := r.readLine(r.line)
	if err == nil {
		err = r.flush()
	}
	var refusal *Refusal
	switch {
	case errors.As(err, &refusal):
		return err
	case r.done || r.tally.finished(cause == nil):
		return nil
	case cause != nil:
		return fmt.Errorf("the stream was cut after %d chunks: %w", len(r.tally.arrivals), cause)
	case err != nil:
		return err
	}
	return fmt.Errorf("the stream was cut after %d chunks: %w", len(r.tally.arrivals), ErrUnfinished)
}

// ErrUnfinished is a stream that closed in good order, but too soon.
var ErrUnfinished = errors.New("it ended without a finish reason")

// Record writes what arrived into request, after a failure too.
func (r *Reader) Record(request *record.Request) { r.tally.record(request) }

func (r *Reader) readLine(line []byte) error {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark))
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case len(line) == 0 && r.bare:
		return nil
	case len(line) == 0:
		return r.flush()
	case string(field) == "data":
		return r.readData(value, false)
	case string(field) == "error": // llama-server, before it put errors in data
		return ParseRefusal(0, value)
	case string(field) == "event":
		r.failing = string(value) == "error"
	case line[0] == '{' || r.bare:
		return r.readData(line, true)
	}
	return nil
}

// readData does not wait for the blank line that ends an event, which some
// servers send late or never.
func (r *Reader) readData(data []byte, bare bool) error {
	if len(r.pending) == 0 {
		if err := r.dispatch(data, r.at); !errors.Is(err, errIncomplete) {
			return err
		}
		r.bare = bare
	}
	r.pending, r.pendingAt = append(append(r.pending, data...), '\n'), r.at
	return nil
}

func (r *Reader) flush() error {
	document := r.pending
	r.pending, r.bare = nil, false
	err := r.dispatch(document, r.pendingAt)
	if errors.Is(err, errIncomplete) {
		return fmt.Errorf("the stream holds an event that is not JSON: %s", excerpt(document))
	}
	return err
}

func (r *Reader) dispatch(document []byte, at time.Duration) error {
	switch {
	case len(document) == 0:
		return nil
	case r.failing:
		return ParseRefusal(0, document)
	case string(document) == "[DONE]":
		r.done = true
		return nil
	case document[0] != '{': // a keep-alive such as "data: ping"
		return nil
	}
	event, err := r.decode(document)
	if err != nil {
		return err
	}
	r.done = event.Last
	return r.tally.add(event, at)
}
