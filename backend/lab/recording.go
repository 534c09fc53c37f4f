package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/internal/stream"
	"assay/backend/lab/internal/proxy"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
)

// Recording is an experiment whose requests come from an agent, by way of a listener.
type Recording struct {
	Listener net.Listener
	// File gets a line for each request that the engine accepts.
	File io.Writer
	// Ready is closed when the agent may begin. Closing Stop ends the recording in good order.
	Ready, Stop chan struct{}
	// OnTurn gets each turn once it is measured, in order.
	OnTurn func(analysis.RequestResult)
}

// ListenForAgent listens on this machine alone: whoever reaches the address uses the engine without its key.
func ListenForAgent(address string) (net.Listener, error) {
	if !proxy.IsLoopback(address) {
		return nil, &fault.Input{
			Key: "--listen", Problem: fmt.Sprintf("%q is not an address of this machine alone", address),
			Fix: "write it like 127.0.0.1:8081",
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, &fault.Input{Key: "--listen", Problem: err.Error(), Fix: "give a free port, or leave the flag out"}
	}
	return listener, nil
}

// Record queues a plan of one launch, whose suite is yet to be recorded.
func (l *Lab) Record(plan record.Plan, recording *Recording) (experimentID string, err error) {
	return l.submit(plan, func(id string) { l.recordings.Store(id, recording) })
}

// refuseRecording keeps the plan of a recording from running without its agent.
func refuseRecording(plan record.Plan) error {
	if !plan.Suite.Recorded || len(plan.Suite.Prompts) > 0 {
		return nil
	}
	return &fault.Input{
		Problem: "this was a recording, whose requests came from an agent",
		Fix:     "replay it with 'assay bench MODEL --suite " + plan.Suite.Path + "'",
	}
}

// agentSender lets an agent send the timed requests.
type agentSender struct {
	conversationSender
	*Recording

	mu      sync.Mutex // guards these, and the file
	session suite.Session
	last    *exchange
	skipped []string // why requests were not recorded

	trails map[string]*trail // for one exchange at a time
	busy   sync.WaitGroup
	fail   context.CancelCauseFunc
}

// prepare leaves the gates without a say: the agent chooses the work, and may hang up or repeat itself.
func (s *agentSender) prepare(context.Context, []recipe.Batch) ([]recipe.Batch, error) {
	s.record.Gates = record.GatePolicy{Waive: lo.Without(analysis.GateNames, analysis.GateCanaries)}
	return []recipe.Batch{{}}, nil
}

func (s *agentSender) sendBatch(ctx context.Context, _ recipe.Batch) error {
	ctx, s.fail = context.WithCancelCause(ctx)
	defer s.fail(nil)
	s.trails = map[string]*trail{}
	watch := func(path string, body []byte) proxy.Tap { return s.watch(ctx, path, body) }
	server := &http.Server{Handler: proxy.New(s.server.Direct, watch), ReadHeaderTimeout: time.Minute}
	s.busy.Go(func() {
		if err := server.Serve(s.Listener); !errors.Is(err, http.ErrServerClosed) {
			s.fail(err)
		}
	})
	close(s.Ready)
	select {
	case <-s.Stop:
	case <-ctx.Done():
	}
	const lastAnswers = time.Second
	closing, cancel := context.WithTimeout(ctx, lastAnswers)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // what is still open ends as the agent's hanging up
	}
	s.busy.Wait()
	for _, same := range lo.PartitionBy(s.skipped, func(reason string) string { return reason }) {
		s.warn(fmt.Sprintf("Of the agent's requests, %d went unrecorded: %s.", len(same), same[0]))
	}
	return context.Cause(ctx)
}

// exchange is one request of the agent's and its answer. It is read and written beside
// the stream, so that the first token waits for neither.
type exchange struct {
	sender  *agentSender
	request record.Request
	reader  *stream.Reader
	failure error
	status  int
	// Each is closed when that has happened. measured comes last, and in the order of the recording.
	answered, written, ended, measured chan struct{}
}

func (s *agentSender) watch(ctx context.Context, path string, body []byte) proxy.Tap {
	decode := stream.DecoderFor(path)
	if decode == nil || len(body) == 0 {
		return nil
	}
	x := &exchange{
		sender: s, reader: stream.NewReader(decode, nil), request: record.Request{Phase: record.Timed, Sent: s.clock.Now()},
		answered: make(chan struct{}), written: make(chan struct{}), ended: make(chan struct{}), measured: make(chan struct{}),
	}
	s.busy.Go(func() {
		prompt, err := suite.ParseRequest(body)
		<-x.answered
		if err == nil && x.status != http.StatusOK {
			err = fmt.Errorf("the engine did not serve them (HTTP %d)", x.status)
		}
		step, before := s.write(x, prompt, err)
		close(x.written)
		if step.Order > 0 {
			s.measure(ctx, x, before, step, prompt)
		}
	})
	return x
}

// write adds a request to the recording, and returns the exchange that stands before it there.
func (s *agentSender) write(x *exchange, prompt record.Prompt, unfit error) (step suite.Step, before *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if unfit != nil {
		s.skipped = append(s.skipped, unfit.Error())
		return step, nil
	}
	step = s.session.Add(prompt)
	line, err := step.Line()
	if err == nil {
		_, err = io.WriteString(s.File, line)
	}
	if err != nil {
		s.fail(fmt.Errorf("cannot write the recording: %w", err))
	}
	before, s.last = s.last, x
	return step, before
}

func (s *agentSender) measure(ctx context.Context, x, before *exchange, step suite.Step, prompt record.Prompt) {
	defer close(x.measured)
	<-x.ended
	if before != nil {
		<-before.measured
	}
	if step.Number == 1 {
		s.trails[step.Conversation] = &trail{}
	}
	t, request := s.trails[step.Conversation], x.request
	prompt.ID, prompt.Workload = fmt.Sprintf("%s.t%d", step.Conversation, step.Number), suite.SessionWorkload
	request.Seq, request.Prompt, request.PromptSHA256 = int(s.nextSeq.Add(1)-1), prompt, recipe.HashPrompt(prompt)
	request.Turn = &record.TurnFacts{
		Conversation: step.Conversation, Number: step.Number, Recorded: true,
		Edited: step.Number > 1 && suite.Edited(t.last.Prompt, prompt), Cache: s.cache, Between: s.visits.add(step.Conversation),
	}
	t.follow(ctx, s.server, &request)
	shown := s.view.Open(request.Seq, record.Timed, prompt)
	shown.Sent(request.Sent)
	text := []byte(request.Reasoning + request.Output)
	for _, chunk := range request.Chunks {
		shown.Add(chunk, text)
		text = nil
	}
	s.recorder.addRequest(request, shown)
	s.OnTurn(analysis.Measure(request))
}

func (x *exchange) Answered(status int) {
	x.status = status
	close(x.answered)
}

// Read holds back the answer's end until the request is in the file, so that no kill loses an answered one.
func (x *exchange) Read(data []byte, last bool) {
	if x.request.Ended = x.sender.clock.Now(); x.failure == nil {
		x.failure = x.reader.Feed(data, x.request.Ended)
	}
	if last || x.reader.Done() {
		<-x.written
	}
}

func (x *exchange) Close() {
	if x.status == 0 {
		x.Answered(http.StatusBadGateway)
	}
	if x.failure == nil {
		x.failure = x.reader.End(nil)
	}
	x.reader.Record(&x.request)
	// An agent may hang up whenever it likes, and its wait was over with the first token.
	if _, refused := errors.AsType[*stream.Refusal](x.failure); refused {
		x.request.Error = x.failure.Error()
	} else {
		x.request.Aborted = x.failure != nil && len(x.request.Chunks) == 0
	}
	close(x.ended)
}
