package lab

import (
	"context"
	"slices"
	"time"

	"assay/internal/proc"
)

const (
	// settleTime is how long an engine's threads may spin after its answer
	// before the next turn begins regardless. Intel's OpenMP spins for 200 ms.
	settleTime = 300 * time.Millisecond
	settleStep = 2 * time.Millisecond
	// leastWatched keeps one tick of the kernel's CPU clock, 10 ms, from passing for work.
	leastWatched = 500 * time.Millisecond
)

// idleWatch measures the CPU time that resting engines use during a launch's turns.
type idleWatch struct {
	before map[proc.ID]time.Duration // nil outside a turn
	since  time.Time

	spent, watched time.Duration
}

// begin waits for the resting engines to fall quiet, and starts counting.
func (w *idleWatch) begin(ctx context.Context, resting []*launch) {
	var ids []proc.ID
	for _, other := range resting {
		for _, pid := range other.server.PIDs() {
			ids = append(ids, proc.ID(pid))
		}
	}
	if len(ids) == 0 {
		return
	}
	for until := time.Now().Add(settleTime); slices.ContainsFunc(ids, proc.ID.Working) && time.Now().Before(until); {
		if !pause(ctx, settleStep) {
			return
		}
	}
	w.before, w.since = map[proc.ID]time.Duration{}, time.Now()
	for _, id := range ids {
		w.before[id] = id.CPUTime()
	}
}

func (w *idleWatch) end() {
	if w.before == nil {
		return
	}
	for id, before := range w.before {
		w.spent += max(id.CPUTime()-before, 0) // one that is gone reads 0
	}
	w.watched += time.Since(w.since)
	w.before = nil
}

// cpuPct is their load as a share of one core; nil if their processes were not found.
func (w *idleWatch) cpuPct() *float64 {
	if w.watched == 0 {
		return nil
	}
	return new(100 * w.spent.Seconds() / max(w.watched, leastWatched).Seconds())
}
