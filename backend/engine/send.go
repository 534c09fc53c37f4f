package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/engine/internal/wire"
	"assay/backend/internal/stream"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// linger is how long a server may take from its finish reason to its usage and
// [DONE]. Some send neither, and keep the connection open.
const linger = 5 * time.Second

var contextExceeded = regexp.MustCompile(`(?i)exceed_context_size|context[ _](size|length|window)|max(imum)?[ _]model[ _]len`)

// Send sends one prompt and waits for the whole answer. A failure goes in the
// record's Error, beside whatever came before it. Nothing is tried again, but
// for a request whose optional fields the server refuses: see RejectedFields.
func (s *Server) Send(ctx context.Context, call Call) record.Request {
	s.log.started()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.api.Alive, cancel)()

	call.MaxTokens = cmp.Or(call.MaxTokens, s.api.Launch.Workload.MaxTokens)
	size := int64(suite.Bytes(call.Prompt) + bytesPerToken*len(call.Tokens))
	s.unread.Add(size)
	defer s.unread.Add(-size)
	var spoke atomic.Bool
	go s.watchSilence(ctx, &spoke)
	// An engine that fails at this fails at the request too, which then says why.
	_ = s.kind.Settle(ctx, &s.api, (*adapter.Call)(&call))
	s.traffic.begin(ctx)
	chat := s.kind.Chat(&s.api, adapter.Call(call))
	onChunk := func(chunk record.Chunk, text []byte) {
		spoke.Store(true)
		if s.chunks.Add(1); call.OnChunk != nil {
			call.OnChunk(chunk, text)
		}
	}
	var request record.Request
	sent := 0
	err := s.rejected.negotiate(chat, func(fields map[string]any) error {
		sent++
		request = record.Request{Prompt: call.Prompt, Sent: s.clock()}
		reader := stream.NewReader(chat.Decode, onChunk)
		err := s.exchange(ctx, chat.URL, fields, reader, &request, call)
		request.Ended = cmp.Or(request.Ended, s.clock())
		reader.Record(&request)
		request.OtherModel = s.otherModel(reader.Model())
		call.OnSent = nil
		if err != nil && len(request.Chunks) > 0 {
			return midStream{err}
		}
		return err
	})

	request.Finish = trueFinish(request, call.MaxTokens, lo.FromPtr(s.api.Facts.ContextTokens))
	request.Truncated = s.prompts.review(&request) || s.cutByContext(request, call, err)
	switch stuck := s.stuck.Load(); {
	case err != nil && stuck != nil:
		request.Error = (*stuck).Error()
	case err != nil && (ctx.Err() != nil || s.api.Alive.Err() != nil):
		request.Aborted = true
	case err != nil:
		request.Error = s.log.mask(err.Error())
	}
	if chat.Review != nil && !request.Aborted {
		chat.Review(&request, err)
	}
	request.Others = s.traffic.end(ctx, request, sent)
	return request
}

// midStream is a failure after tokens came, which no change of fields mends.
type midStream struct{ error }

func (m midStream) Unwrap() error { return m.error }

func (s *Server) exchange(ctx context.Context, url string, fields map[string]any,
	reader *stream.Reader, result *record.Request, call Call,
) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	request, err := s.api.Request(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	x, err := wire.Send(request, s.dial, s.clock)
	if err != nil {
		return fmt.Errorf("cannot reach the engine: %w", err)
	}
	defer x.End()
	result.Sent = x.Sent
	if call.OnSent != nil {
		call.OnSent(x.Sent)
	}

	x.WaitUntil(s.deadline(x, reader))
	response, err := x.Receive() //nolint:bodyclose // End closes the connection; closing the body would drain it
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return s.timeout(reader)
	case err != nil:
		return fmt.Errorf("the engine closed the connection without an answer: %w", err)
	case response.StatusCode >= http.StatusMultipleChoices:
		x.WaitUntil(s.clock() + adapter.AskTimeout)
		return adapter.Refusal(response)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return errors.New("the server answered with a web page, not a stream: check url")
	}
	if err = s.read(x, response.Body, reader, call.MaxTokens); errors.Is(err, errOverran) {
		result.Overran, err = true, nil
	}
	if err == nil {
		result.Ended = x.Arrived()
	}
	return err
}

// read is the only work done for each token.
func (s *Server) read(x *wire.Exchange, body io.Reader, reader *stream.Reader, maxTokens int) error {
	buffer := make([]byte, 16<<10)
	waitingUntil := s.deadline(x, reader)
	for !reader.Done() {
		n, err := body.Read(buffer)
		if err := reader.Feed(buffer[:n], x.Arrived()); err != nil {
			return err
		}
		deadline := s.deadline(x, reader)
		switch {
		case errors.Is(err, io.EOF):
			return reader.End(nil)
		case overran(reader, maxTokens):
			return errOverran
		// Keep-alives end a read, but are no sign of progress.
		case errors.Is(err, os.ErrDeadlineExceeded) || deadline != 0 && x.Arrived() > deadline:
			if reader.End(os.ErrDeadlineExceeded) == nil {
				return nil // the answer was whole; the server only kept the connection
			}
			return s.timeout(reader)
		case err != nil:
			return reader.End(err)
		case deadline != waitingUntil:
			x.WaitUntil(deadline)
			waitingUntil = deadline
		}
	}
	return nil
}

var errOverran = errors.New("the engine ignores the token cap")

// overran leaves room for a last draft, and more for reasoning, which some servers do not hold to the cap.
func overran(reader *stream.Reader, maxTokens int) bool {
	const draft, reasoning = 32, 512
	all, answer := reader.Tokens()
	_, finished := reader.Finished()
	return maxTokens > 0 && !finished && !reader.Done() && (answer > maxTokens+draft || all > 2*maxTokens+reasoning)
}

// deadline is when the next token is due, or 0 if the recipe waits for ever.
func (s *Server) deadline(x *wire.Exchange, reader *stream.Reader) time.Duration {
	since, limit := x.Sent, s.api.Launch.Workload.FirstTokenTimeoutS
	if last, ok := reader.LastToken(); ok {
		since, limit = last, s.api.Launch.Workload.StallTimeoutS
	}
	if at, ok := reader.Finished(); ok {
		return at + linger
	}
	if limit <= 0 {
		return 0
	}
	return since + seconds(limit)
}

func (s *Server) timeout(reader *stream.Reader) error {
	if _, ok := reader.LastToken(); ok {
		return fmt.Errorf("the stream stalled: no token for %g s (stall_timeout_s)", s.api.Launch.Workload.StallTimeoutS)
	}
	return fmt.Errorf("no first token within %g s (first_token_timeout_s)", s.api.Launch.Workload.FirstTokenTimeoutS)
}

// trueFinish goes by the counts, since ik_llama.cpp says "stop" of every answer. A limit of 0 is none.
func trueFinish(request record.Request, maxTokens, contextTokens int) string {
	written := lo.FromPtr(request.OutputTokens)
	capped := maxTokens > 0 && written >= maxTokens
	full := contextTokens > 0 && lo.FromPtr(request.PromptTokens)+written >= contextTokens
	return lo.Ternary(request.Finish == "stop" && (capped || full), "length", request.Finish)
}

// cutByContext tells a full context from max_tokens: both finish with "length".
func (s *Server) cutByContext(request record.Request, call Call, err error) bool {
	if refused, ok := errors.AsType[*stream.Refusal](err); ok {
		return contextExceeded.MatchString(refused.Kind + " " + refused.Message)
	}
	if analysis.Overflows(request, s.api.Facts.ContextTokens) {
		return true
	}
	if request.Finish != "length" || request.OutputTokens == nil {
		return false
	}
	// Some servers count a token or two less than they made; a draft that no longer fits ends the answer a little early.
	const miscount, slack = 2, 64
	generated := *request.OutputTokens + lo.FromPtr(request.Tally).Uncounted
	if size := s.api.Facts.ContextTokens; size != nil && request.PromptTokens != nil {
		return generated < call.MaxTokens && *request.PromptTokens+generated+slack >= *size
	}
	return generated+miscount < call.MaxTokens
}
