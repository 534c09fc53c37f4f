package lab

import (
	"context"
	"sync"
	"time"

	"assay/backend/analysis"
	"assay/backend/lab/internal/wait"
	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/backend/store"
)

// samplesPerWrite is how much telemetry may wait for a request to be stored with.
const samplesPerWrite = 200

// recorder stores a run's events. Requests that end together share one
// transaction, and a request shows as finished only once it is stored.
type recorder struct {
	store *store.Store
	runID string
	view  *live.Run
	abort context.CancelCauseFunc

	due     chan struct{}
	writer  sync.WaitGroup
	writing sync.Mutex // guards the two below
	err     error
	judged  time.Time // when the live gates may next be computed

	mu       sync.Mutex
	requests []record.Request
	streams  []*live.Request
	samples  []record.Sample
}

func startRecorder(history *store.Store, runID string, view *live.Run, abort context.CancelCauseFunc) *recorder {
	r := &recorder{store: history, runID: runID, view: view, abort: abort, due: make(chan struct{}, 1)}
	r.writer.Go(func() {
		for range r.due {
			r.flush()
		}
	})
	return r
}

func (r *recorder) addRequest(request record.Request, stream *live.Request) {
	r.mu.Lock()
	r.requests, r.streams = append(r.requests, request), append(r.streams, stream)
	r.mu.Unlock()
	wait.Signal(r.due)
}

func (r *recorder) addSamples(samples []record.Sample) {
	r.view.AddSamples(samples)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.samples = append(r.samples, samples...); len(r.samples) >= samplesPerWrite {
		wait.Signal(r.due)
	}
}

// flush returns when all that was added is stored. A failure aborts the run.
func (r *recorder) flush() {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	requests, streams, samples := r.requests, r.streams, r.samples
	r.requests, r.streams, r.samples = nil, nil, nil
	r.mu.Unlock()
	if r.err != nil || len(requests)+len(samples) == 0 {
		return
	}
	if r.err = r.store.Append(r.runID, requests, samples); r.err != nil {
		r.abort(r.err)
		return
	}
	for i, stream := range streams {
		stream.Finish(analysis.Measure(requests[i]))
	}
	if len(requests) > 0 {
		r.judgeForPages()
	}
}

// judgeForPages refreshes the live gates and limits, in at most 1% of the run's time.
func (r *recorder) judgeForPages() {
	start := time.Now()
	if !r.view.HasPage() || start.Before(r.judged) {
		return
	}
	if summary, err := r.store.Summary(r.runID); err == nil {
		r.view.Judge(summary)
	}
	r.judged = start.Add(100 * time.Since(start))
}

// close stores what is left. Nothing may be added afterwards.
func (r *recorder) close() error {
	close(r.due)
	r.writer.Wait()
	r.flush()
	return r.err
}
