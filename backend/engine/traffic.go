package engine

import (
	"context"
	"sync"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
)

// trafficWatch notices other clients of an engine that no key keeps to us. It reads the engine's
// counts before and after each stretch of our requests, never during one, and takes ours away.
type trafficWatch struct {
	read func(context.Context) (adapter.Traffic, bool)

	mu       sync.Mutex
	inFlight int
	// before is the counts at the start of the stretch, if known, and own what we have asked for since.
	before, own adapter.Traffic
	known       bool
	// due is what the counts will reach through our own requests: an engine may count a moment late.
	due adapter.Traffic
	// unsure is how many more stretches may hold work of ours that we have no count of.
	unsure int
}

// watchTraffic is nil for an engine that serves us alone.
func (s *Server) watchTraffic(ctx context.Context) *trafficWatch {
	if s.locked(ctx) {
		return nil
	}
	if s.process != nil && s.kind.RequestLine != nil {
		return &trafficWatch{read: func(context.Context) (adapter.Traffic, bool) {
			logged := int(s.log.requests.Load())
			return adapter.Traffic{Requests: logged}, logged > 0
		}}
	}
	_, counts := s.kind.Traffic(ctx, &s.api)
	return &trafficWatch{read: func(ctx context.Context) (adapter.Traffic, bool) {
		if !counts {
			return adapter.Traffic{}, false
		}
		return s.kind.Traffic(ctx, &s.api)
	}}
}

// begin comes before a request is sent.
func (w *trafficWatch) begin(ctx context.Context) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inFlight == 0 {
		w.before, w.known = w.read(ctx)
		w.own = adapter.Traffic{}
	}
	w.inFlight++
}

// end comes after a request that was sent so many times. The last of a stretch gets what was seen during all of it.
func (w *trafficWatch) end(ctx context.Context, request record.Request, sent int) record.OtherClients {
	if w == nil {
		return ""
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.own.Requests += sent
	w.own.Read += lo.FromPtr(request.PromptTokens)
	w.own.Written += lo.FromPtr(request.OutputTokens)
	if request.PromptTokens == nil || request.OutputTokens == nil || request.Error != "" || request.Overran {
		w.unsure = 2 // the engine may go on for a moment after we hang up
	}
	w.inFlight--
	if w.inFlight > 0 {
		return ""
	}
	w.due = adapter.Traffic{
		Written:  max(w.due.Written, w.before.Written) + w.own.Written,
		Requests: max(w.due.Requests, w.before.Requests) + w.own.Requests,
	}
	after, known := w.read(ctx)
	sure := w.unsure == 0
	w.unsure = max(w.unsure-1, 0)
	switch {
	case !known || !w.known || !sure:
		return record.OthersUnknown
	case w.servedOthers(after):
		return record.OthersServed
	}
	return ""
}

func (w *trafficWatch) servedOthers(after adapter.Traffic) bool {
	const miscount = 8 // tokens of a request, as of a last draft
	slack := miscount * w.own.Requests
	tasks := len(lo.Without(after.Tasks, w.before.Tasks...))
	return w.before.Busy || after.Busy || tasks > w.own.Requests || after.Requests > w.due.Requests ||
		after.Written > w.due.Written+slack || after.Read > w.before.Read+w.own.Read+slack
}
