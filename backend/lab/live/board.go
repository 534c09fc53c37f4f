// Package live tells watchers what the lab is doing, in this process and in the others of its home.
package live

import (
	"slices"
	"sync"

	"assay/backend/lab/internal/wait"
	"assay/backend/store"
	"assay/internal/home"
)

// What a page that connects late can still be shown of a run.
const (
	liveRequests = 128 // finished ones
	liveSamples  = 3000
	liveLogBytes = 32 << 10
)

// The phases of a run, beside those of its requests.
const (
	Loading  = "loading"
	Waiting  = "waiting"
	Filling  = "filling"
	Stopping = "stopping"
	Done     = "done"
)

// Board is the present state of the lab. Watchers pull from it at their own
// pace, so a measurement never waits for one.
type Board struct {
	home  home.Dir
	store *store.Store

	mu       sync.Mutex // guards the rest, and every Tracker, Run and Request
	queue    []*Tracker
	runs     []*Run // of the experiment that started last
	watchers []*Watcher
}

// NewBoard returns the board of an idle lab.
func NewBoard(dir home.Dir, history *store.Store) *Board { return &Board{home: dir, store: history} }

// change applies a change that every watcher wants to know.
func (b *Board) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	for _, watcher := range b.watchers {
		wait.Signal(watcher.wake)
	}
}

// changeDetail applies a change that only pages show.
func (b *Board) changeDetail(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	for _, watcher := range b.watchers {
		if watcher.page {
			wait.Signal(watcher.wake)
		}
	}
}

// Busy says whether an experiment of this process is running or waiting.
func (b *Board) Busy() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queue) > 0
}

func (b *Board) hasPage() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.watchers, func(w *Watcher) bool { return w.page })
}

// Holds says whether an experiment is one of those.
func (b *Board) Holds(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.queue, func(t *Tracker) bool { return t.progress.Experiment == id })
}
