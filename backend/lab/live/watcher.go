package live

import (
	"context"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/lab/internal/wait"
	"assay/backend/record"
)

const updateEvery = 100 * time.Millisecond

// Watcher follows the lab. One goroutine may use it at a time.
type Watcher struct {
	board *Board
	page  bool
	wake  chan struct{}
	last  time.Time
	runs  map[*Run]*runCursor
}

// runCursor is how much of a run a watcher has been given.
type runCursor struct {
	revision, samples, log int
	requests               map[*Request]requestCursor
}

type requestCursor struct {
	chunks, tokens, text int
	finished             bool
}

// Watch starts a watcher. One for a page also gets tokens, telemetry and the
// log, and the runs that it sees record that a live view was open.
func (b *Board) Watch(page bool) *Watcher {
	w := &Watcher{board: b, page: page, wake: make(chan struct{}, 1)}
	wait.Signal(w.wake)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watchers = append(b.watchers, w)
	return w
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	w.board.watchers = lo.Without(w.board.watchers, w)
}

// Next waits for a change, and returns all that changed. It returns at most ten times a second.
func (w *Watcher) Next(ctx context.Context) (Update, error) {
	if !wait.For(ctx, updateEvery-time.Since(w.last)) {
		return Update{}, ctx.Err()
	}
	select {
	case <-w.wake:
	case <-ctx.Done():
		return Update{}, ctx.Err()
	}
	w.last = time.Now()
	return w.Now(), nil
}

// Now returns what changed, without waiting.
func (w *Watcher) Now() Update {
	update, copyDetail := w.collect()
	for _, fill := range copyDetail {
		fill()
	}
	return update
}

// collect holds the lock only to take slices. Copying from them is left to the
// functions that it returns, so that no stream waits for it.
func (w *Watcher) collect() (update Update, copyDetail []func()) {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	update.Queue = lo.Map(w.board.queue, func(t *Tracker, _ int) Progress { return t.now() })
	if w.runs == nil && len(update.Queue) == 0 {
		return update, nil // runs that ended before this watcher came are history
	}
	cursors := make(map[*Run]*runCursor, len(w.board.runs))
	update.Runs = make([]RunUpdate, 0, len(w.board.runs)) // never moves, as copyDetail points into it
	for _, run := range w.board.runs {
		cursor := lo.CoalesceOrEmpty(w.runs[run], &runCursor{})
		cursors[run] = cursor
		changed := cursor.revision != run.revision
		cursor.revision = run.revision
		var detail runDetail
		if w.page {
			run.watched = run.watched || run.header.Phase != Done
			detail = cursor.advance(run)
		}
		if changed || !detail.empty() {
			update.Runs = append(update.Runs, run.header)
			into := &update.Runs[len(update.Runs)-1]
			copyDetail = append(copyDetail, func() { detail.fill(into) })
		}
	}
	w.runs = cursors
	return update, copyDetail
}

// runDetail is the new part of a run, as slices of what the run holds.
type runDetail struct {
	requests []requestDetail
	samples  []record.Sample
	log      []byte
}

type requestDetail struct {
	RequestUpdate
	tokensBefore int
	chunks       []record.Chunk
	text         []byte
}

func (c *runCursor) advance(run *Run) runDetail {
	detail := runDetail{samples: run.samples.Since(&c.samples), log: run.log.Since(&c.log)}
	cursors := make(map[*Request]requestCursor, len(run.requests))
	for _, request := range run.requests {
		before, known := c.requests[request]
		news := requestDetail{request.header, before.tokens, request.chunks[before.chunks:], request.text[before.text:]}
		now := requestCursor{
			chunks: len(request.chunks), text: len(request.text), finished: request.result != nil,
			tokens: before.tokens + lo.SumBy(news.chunks, func(chunk record.Chunk) int { return chunk.Tokens }),
		}
		if cursors[request] = now; !known || now != before {
			news.Result = request.result
			detail.requests = append(detail.requests, news)
		}
	}
	c.requests = cursors
	return detail
}

func (d runDetail) empty() bool { return len(d.requests)+len(d.samples)+len(d.log) == 0 }

func (d runDetail) fill(run *RunUpdate) {
	run.Samples, run.Log = d.samples, string(d.log)
	for _, news := range d.requests {
		request, tokens := news.RequestUpdate, news.tokensBefore
		for _, chunk := range news.chunks {
			tokens += chunk.Tokens
			request.AtMs, request.Tokens = append(request.AtMs, milliseconds(chunk.At)), append(request.Tokens, tokens)
		}
		request.Text = string(news.text)
		if request.Result != nil {
			request.Figures = map[analysis.Metric]*float64{}
			for _, metric := range analysis.MetricsWhere(func(m analysis.MetricSpec) bool { return m.Live != "" }) {
				request.Figures[metric] = request.Result.Value(metric)
			}
		}
		run.Requests = append(run.Requests, request)
	}
}
