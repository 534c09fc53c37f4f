package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/internal/wait"
	"assay/backend/record"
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

// errNotIdle ends a launch's first try, before any timed work: its engine must not be up beside the others.
var errNotIdle = errors.New("the engine may not be idle")

// requireIdle looks at a warmed-up engine in each arm's first launch, before turns by prompt rest on its being idle.
// Where the recipe itself asks for them, only an engine that is seen to work rules them out.
func (l *launch) requireIdle(ctx context.Context) error {
	e := l.experiment
	if !l.shares() || l.arm.Engine.URL != "" || e.turns.reason() != "" || !e.turns.firstCheck(l.arm.Name) {
		return nil
	}
	began := time.Now()
	cpu, device := l.idleCPUPct(ctx), l.idleDevicePct(ctx)
	l.noteWait(time.Since(began))
	switch {
	case lo.FromPtr(cpu) > record.IdleCPUPct:
		e.turns.fallBack(fmt.Sprintf("the engine of %s keeps using the CPU between requests", l.arm.Name))
	case lo.FromPtr(device) > record.IdleDevicePct:
		e.turns.fallBack(fmt.Sprintf("the device of %s stays busy between requests", l.arm.Name))
	case (cpu == nil || device == nil) && e.Plan.Turns == record.AutoTurns:
		e.turns.fallBack(fmt.Sprintf("the load of %s between requests cannot be read", l.arm.Name))
	default:
		return nil
	}
	if len(l.member.waiting()) > 0 {
		return errNotIdle
	}
	return nil // it is the first, so the others will wait for its end
}

// idleCPUPct is the engine's load without a request, as a share of one core; nil if its processes are hidden.
func (l *launch) idleCPUPct(ctx context.Context) *float64 {
	const glance = 200 * time.Millisecond
	if l.record.Identity.Engine.Binary.SHA256 == "" {
		return nil // a container's client is idle whatever the engine does
	}
	var watch idleWatch
	for _, length := range []time.Duration{glance, 2 * leastWatched} {
		watch = idleWatch{}
		watch.begin(ctx, []*launch{l})
		wait.For(ctx, length)
		watch.end()
		if watch.spent == 0 {
			break
		}
	}
	return watch.cpuPct()
}

// idleDevicePct is the load of the launch's busiest accelerator without a request; nil if one gives no reading.
// A driver's reading lags, so a high one is given some time to fall.
func (l *launch) idleDevicePct(ctx context.Context) (load *float64) {
	const readings, every = 12, 250 * time.Millisecond
	ids := prepare.DeviceIDs(prepare.Accelerators(l.record.Identity.Devices))
	if len(ids) == 0 {
		return lo.Ternary(len(l.record.Identity.Devices) > 0, new(0.0), nil)
	}
	sampler := l.experiment.lab.Machine().Sampler(ids, l.clock)
	defer sampler.Close()
	sampler.Sample(nil) // a load is a difference between two readings
	for range readings {
		wait.For(ctx, every)
		sampler.Hasten()
		loads := lo.FilterMap(sampler.Sample(nil), func(sample record.Sample, _ int) (float64, bool) {
			busy := lo.CoalesceOrEmpty(sample.BusyPct, sample.OthersBusyPct)
			return lo.FromPtr(busy), busy != nil && slices.Contains(ids, sample.Device)
		})
		if len(loads) < len(ids) {
			return nil
		}
		load = new(slices.Max(loads))
		if *load <= record.IdleDevicePct {
			break
		}
	}
	return load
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
		if !wait.For(ctx, settleStep) {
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
