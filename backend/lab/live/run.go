package live

import (
	"slices"
	"time"

	"assay/backend/analysis"
	"assay/backend/lab/internal/tail"
	"assay/backend/record"
)

// Run is a run as watchers see it.
type Run struct {
	board   *Board
	tracker *Tracker

	header   RunUpdate // without requests, samples or log
	revision int       // of the header
	watched  bool
	timedAt  time.Time
	efforts  []float64 // of the timed requests, where they differ
	requests []*Request
	samples  tail.Buffer[record.Sample]
	log      tail.Buffer[byte]
}

// Weigh gives the rough cost of each timed request, where they differ.
func (r *Run) Weigh(efforts []float64) { r.board.change(func() { r.efforts = efforts }) }

// SetPhase says what the run is doing.
func (r *Run) SetPhase(phase string) {
	r.board.change(func() {
		r.header.Phase = phase
		r.revision++
		if phase == string(record.Timed) {
			r.timedAt = time.Now()
		}
		r.tracker.advance(r)
	})
}

// Place says which devices do the work.
func (r *Run) Place(devices []record.Device) {
	r.board.change(func() {
		r.header.SharesCPU = slices.ContainsFunc(devices, func(device record.Device) bool {
			return device.Kind == record.CPU
		})
		r.revision++
	})
}

// Judge shows the status, gates and limits so far.
func (r *Run) Judge(summary analysis.Summary) {
	r.board.change(func() {
		r.header.Status, r.header.Gates, r.header.Limits = summary.Status, summary.Gates, summary.Limits
		if summary.Error != nil {
			r.header.Error = analysis.Diagnose(*summary.Error).String()
		}
		r.revision++
	})
}

// AddLog adds to the engine's output.
func (r *Run) AddLog(text []byte) {
	r.board.changeDetail(func() { r.log.Add(liveLogBytes, text...) })
}

// AddSamples adds telemetry.
func (r *Run) AddSamples(samples []record.Sample) {
	r.board.changeDetail(func() { r.samples.Add(liveSamples, samples...) })
}

// WasWatched says whether a page has followed the run.
func (r *Run) WasWatched() bool {
	r.board.mu.Lock()
	defer r.board.mu.Unlock()
	return r.watched
}

// forgetDetail keeps the header alone.
func (r *Run) forgetDetail() {
	r.requests = nil
	r.samples.Forget()
	r.log.Forget()
}

// Request is a request as pages see it. Its chunks and text only grow.
type Request struct {
	run    *Run
	header RequestUpdate
	chunks []record.Chunk
	text   []byte
	result *analysis.RequestResult
}

// Open returns a request that is about to be sent.
func (r *Run) Open(seq int, phase record.Phase, prompt record.Prompt) *Request {
	return &Request{run: r, header: RequestUpdate{Seq: seq, Phase: phase, ID: prompt.ID, Workload: prompt.Workload, HeldOut: prompt.HeldOut}}
}

// Sent shows the request.
func (q *Request) Sent(at time.Duration) {
	q.run.board.changeDetail(func() {
		q.header.SentMs = milliseconds(at)
		// A server that rejects an optional field is asked a second time.
		if !slices.Contains(q.run.requests, q) {
			q.run.requests = append(q.run.requests, q)
		}
	})
}

// Add adds a chunk of the answer.
func (q *Request) Add(chunk record.Chunk, text []byte) {
	q.run.board.changeDetail(func() { q.chunks, q.text = append(q.chunks, chunk), append(q.text, text...) })
}

// Finish shows the result.
func (q *Request) Finish(result analysis.RequestResult) {
	run := q.run
	run.board.change(func() {
		q.result = &result
		if q.header.Phase == record.Timed {
			run.header.RequestsDone++
			run.revision++
		}
		if len(run.requests) > liveRequests {
			if oldest := slices.IndexFunc(run.requests[:len(run.requests)-liveRequests], func(old *Request) bool { return old.result != nil }); oldest >= 0 {
				run.requests = slices.Delete(run.requests, oldest, oldest+1)
			}
		}
		run.tracker.advance(run)
	})
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// HasPage says whether a page is watching.
func (r *Run) HasPage() bool { return r.board.hasPage() }
