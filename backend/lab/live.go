package lab

import (
	"slices"
	"sync"
	"time"

	"assay/backend/analysis"
	"assay/backend/record"
)

// What a page that connects late can still be shown of a run.
const (
	liveRequests = 128 // finished ones
	liveSamples  = 3000
	liveLogBytes = 32 << 10
)

const (
	phaseLoading  = "loading"
	phaseWaiting  = "waiting"
	phaseFilling  = "filling"
	phaseStopping = "stopping"
	phaseDone     = "done"
)

// live is the present state of the lab. Watchers pull from it at their own
// pace, so a measurement never waits for one.
type live struct {
	mu       sync.Mutex // guards all of it, and every tracker, liveRun and liveRequest
	queue    []*tracker
	runs     []*liveRun // of the experiment that started last
	watchers []*Watcher
}

func newLive() *live { return &live{} }

// change applies a change that every watcher wants to know.
func (v *live) change(apply func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	apply()
	for _, watcher := range v.watchers {
		signal(watcher.wake)
	}
}

// changeDetail applies a change that only pages show.
func (v *live) changeDetail(apply func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	apply()
	for _, watcher := range v.watchers {
		if watcher.page {
			signal(watcher.wake)
		}
	}
}

func (v *live) busy() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.queue) > 0
}

func (v *live) hasPage() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.ContainsFunc(v.watchers, func(w *Watcher) bool { return w.page })
}

// liveRun is a run as watchers see it.
type liveRun struct {
	live    *live
	tracker *tracker

	header   RunUpdate // without requests, samples or log
	revision int       // of the header
	watched  bool
	timedAt  time.Time
	efforts  []float64 // of the timed requests, where they differ
	requests []*liveRequest
	samples  recent[record.Sample]
	log      recent[byte]
}

func (r *liveRun) weigh(efforts []float64) { r.live.change(func() { r.efforts = efforts }) }

func (r *liveRun) setPhase(phase string) {
	r.live.change(func() {
		r.header.Phase = phase
		r.revision++
		if phase == string(record.Timed) {
			r.timedAt = time.Now()
		}
		r.tracker.advance(r)
	})
}

func (r *liveRun) place(devices []record.Device) {
	r.live.change(func() {
		r.header.SharesCPU = slices.ContainsFunc(devices, func(device record.Device) bool { return device.Kind == record.CPU })
		r.revision++
	})
}

func (r *liveRun) judge(summary analysis.Summary) {
	r.live.change(func() {
		r.header.Status, r.header.Gates, r.header.Limits = summary.Status, summary.Gates, summary.Limits
		if summary.Error != nil {
			r.header.Error = analysis.Diagnose(*summary.Error).String()
		}
		r.revision++
	})
}

func (r *liveRun) addLog(text []byte) {
	r.live.changeDetail(func() { r.log.add(liveLogBytes, text...) })
}

func (r *liveRun) addSamples(samples []record.Sample) {
	r.live.changeDetail(func() { r.samples.add(liveSamples, samples...) })
}

func (r *liveRun) wasWatched() bool {
	r.live.mu.Lock()
	defer r.live.mu.Unlock()
	return r.watched
}

// forgetDetail keeps the header alone.
func (r *liveRun) forgetDetail() {
	r.requests = nil
	r.samples.forget()
	r.log.forget()
}

// liveRequest is a request as pages see it. Its chunks and text only grow.
type liveRequest struct {
	run    *liveRun
	header RequestUpdate
	chunks []record.Chunk
	text   []byte
	result *analysis.RequestResult
}

func (r *liveRun) open(seq int, phase record.Phase, prompt record.Prompt) *liveRequest {
	return &liveRequest{run: r, header: RequestUpdate{Seq: seq, Phase: phase, ID: prompt.ID, Workload: prompt.Workload, HeldOut: prompt.HeldOut}}
}

func (q *liveRequest) sent(at time.Duration) {
	q.run.live.changeDetail(func() {
		q.header.SentMs = milliseconds(at)
		// A server that rejects an optional field is asked a second time.
		if !slices.Contains(q.run.requests, q) {
			q.run.requests = append(q.run.requests, q)
		}
	})
}

func (q *liveRequest) add(chunk record.Chunk, text []byte) {
	q.run.live.changeDetail(func() { q.chunks, q.text = append(q.chunks, chunk), append(q.text, text...) })
}

func (q *liveRequest) finish(result analysis.RequestResult) {
	run := q.run
	run.live.change(func() {
		q.result = &result
		if q.header.Phase == record.Timed {
			run.header.RequestsDone++
			run.revision++
		}
		if len(run.requests) > liveRequests {
			if oldest := slices.IndexFunc(run.requests[:len(run.requests)-liveRequests], func(old *liveRequest) bool { return old.result != nil }); oldest >= 0 {
				run.requests = slices.Delete(run.requests, oldest, oldest+1)
			}
		}
		run.tracker.advance(run)
	})
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
