package lab

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/lab/live"
	"assay/backend/recipe"
	"assay/backend/record"
)

// turnPolicy is whether an experiment's arms take turns by prompt. What one
// wave finds against it holds for the waves after.
type turnPolicy struct {
	mu       sync.Mutex
	obstacle string
	checked  map[string]bool // the arms whose engines were looked at between requests
}

func (p *turnPolicy) fallBack(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.obstacle == "" {
		p.obstacle = reason
	}
}

// firstCheck is true once for each arm.
func (p *turnPolicy) firstCheck(arm string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := !p.checked[arm]
	p.checked = lo.Assign(p.checked, map[string]bool{arm: true})
	return first
}

// reason says why turns go by launch; it is empty while nothing speaks against prompts.
func (p *turnPolicy) reason() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.obstacle
}

// runWave runs the steps of one wave. An engine's failure fails only its run;
// the error is a cancellation, a changed file, or that history cannot be written.
func (e *experiment) runWave(ctx context.Context, steps []recipe.Step) error {
	if recipe.AsksForTurns(e.Plan) && e.turns.reason() == "" {
		return e.runTogether(ctx, steps)
	}
	for _, step := range steps {
		if err := e.runTogether(ctx, []recipe.Step{step}); err != nil {
			return err
		}
	}
	return nil
}

// runTogether has the engines of these steps up at once, and lets one step work at a time.
func (e *experiment) runTogether(ctx context.Context, steps []recipe.Step) error {
	unrested, err := e.rest(ctx, steps)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	var sizes []int
	for _, step := range steps {
		sizes = append(sizes, len(step.Launches))
	}
	turns := newRoundRobin(sizes)
	var launches []*launch
	for group, step := range steps {
		for i, planned := range step.Launches {
			launches = append(launches, e.newLaunch(step, planned, turns.groups[group][i]))
		}
	}
	var ended sync.WaitGroup
	errs := make([]error, len(launches))
	for i, l := range launches {
		l.record.Warnings = unrested
		ended.Go(func() { errs[i] = l.run(ctx) })
	}
	ended.Wait()
	return cmp.Or(errs...) // launches that end together mostly fail alike
}

// shares says that the launch takes turns with other steps than its own.
func (l *launch) shares() bool { return len(l.member.robin.groups) > 1 }

// start starts the engine beside those that are up. Where that is ruled out,
// or it fails there, it is started alone once the others are gone. The
// caller calls done after stopping it.
func (l *launch) start(ctx context.Context, setup engine.Launch) (done func(), err error) {
	others := l.member.waiting()
	obstacle := ""
	if len(others) > 0 {
		obstacle = cmp.Or(l.experiment.turns.reason(), l.lacksMemoryBeside(others))
		l.experiment.turns.fallBack(obstacle)
	}
	if obstacle == "" {
		l.server, err = engine.Start(ctx, setup)
		if err == nil || len(others) == 0 || ctx.Err() != nil {
			return func() {}, err
		}
		obstacle = "the engine of " + l.arm.Name + " did not start beside the others"
	}
	l.view.SetPhase(live.Waiting)
	since := time.Now()
	done = l.member.waitToRunAlone()
	l.record.Turns.Waited += time.Since(since)
	l.view.SetPhase(live.Loading)
	if err = context.Cause(ctx); err == nil {
		l.server, err = engine.Start(ctx, setup)
	}
	if err == nil { // or else the fault is the arm's own
		l.experiment.turns.fallBack(obstacle)
		l.record.Turns.Fallback = obstacle
	}
	return done, err
}

// beginTimed lets a step's launches start their timed work at once.
func (l *launch) beginTimed(ctx context.Context) error {
	if l.shares() {
		return nil // each turn does this
	}
	err := l.member.next(ctx)
	l.telemetry.resume()
	return err
}

// splitIntoTurns cuts batches into the work of one turn each. Requests that overlap stay together,
// as do conversations that alternate.
func splitIntoTurns(batches []recipe.Batch, alternating int) []recipe.Batch {
	var turns []recipe.Batch
	for _, batch := range batches {
		// A session's conversations are interleaved.
		if batch.Level.Concurrency > 1 || batch.Level.ArrivalRate > 0 || lo.FirstOrEmpty(batch.Prompts).Order != nil {
			turns = append(turns, batch)
			continue
		}
		for prompts := range slices.Chunk(batch.Prompts, max(alternating, 1)) {
			turns = append(turns, recipe.Batch{Level: batch.Level, Prompts: prompts})
		}
	}
	return turns
}

// takeTurn waits until the launch may do its next piece of work.
func (l *launch) takeTurn(ctx context.Context, phase record.Phase) error {
	if !l.shares() {
		return context.Cause(ctx)
	}
	l.endTurn()
	l.view.SetPhase(live.Waiting)
	since := time.Now()
	err := l.member.next(ctx)
	others := l.member.waiting()
	l.idle.begin(ctx, others)
	l.record.Turns.Waited += time.Since(since)
	for _, other := range others {
		if name := other.arm.Name; name != l.arm.Name && !slices.Contains(l.record.Turns.With, name) {
			l.record.Turns.With = append(l.record.Turns.With, name)
		}
	}
	l.telemetry.resume()
	l.view.SetPhase(string(phase))
	return err
}

func (l *launch) endTurn() {
	l.telemetry.pause()
	l.idle.end()
}

// noteTurns completes the record of how the launch took its turns.
func (l *launch) noteTurns() {
	turns := l.record.Turns
	if turns == nil {
		return
	}
	if len(turns.With) == 0 {
		turns.Fallback = cmp.Or(turns.Fallback, l.experiment.turns.reason(), "no other arm of its wave was up")
	}
	turns.IdleCPUPct, turns.OthersDevicePct = l.idle.cpuPct(), l.telemetry.othersOnDevice()
	if turns.Disturbed() {
		l.experiment.turns.fallBack("an engine kept working while it was another's turn")
	}
}
