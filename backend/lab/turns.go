package lab

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/record"
)

// turnPolicy is whether an experiment's arms take turns by prompt. What one
// wave finds against it holds for the waves after.
type turnPolicy struct {
	mu       sync.Mutex
	obstacle string
}

func (p *turnPolicy) giveUp(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.obstacle == "" {
		p.obstacle = reason
	}
}

// reason says why turns go by launch; it is empty while nothing speaks against prompts.
func (p *turnPolicy) reason() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.obstacle
}

// asksForTurns says that the plan wants turns by prompt, and has arms to take them.
func asksForTurns(plan record.Plan) bool { return plan.Turns == record.ByPrompt && len(plan.Arms) > 1 }

// runWave runs the steps of one wave. An engine's failure fails only its run;
// the error is a cancellation, a changed file, or that history cannot be written.
func (e *experiment) runWave(ctx context.Context, steps []recipe.Step) error {
	if asksForTurns(e.Plan) && e.turns.reason() == "" {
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
	turns := newRota(sizes)
	var launches []*launch
	for party, step := range steps {
		for i, planned := range step.Launches {
			launches = append(launches, e.newLaunch(step, planned, turns.parties[party][i]))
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

// shares says that the launch was seated with other steps than its own.
func (l *launch) shares() bool { return len(l.seat.rota.parties) > 1 }

// start starts the engine beside those that are up. Where there is no room for
// it, or it fails there, it is started alone once the others are gone. The
// caller calls done after stopping it.
func (l *launch) start(ctx context.Context, setup engine.Launch) (done func(), err error) {
	others := l.seat.resting()
	obstacle := l.crowdedBy(others)
	if obstacle == "" {
		l.server, err = engine.Start(ctx, setup)
		if err == nil || len(others) == 0 || ctx.Err() != nil {
			return func() {}, err
		}
		obstacle = "the engine of " + l.arm.Name + " did not start beside the others"
	}
	l.view.setPhase(phaseWaiting)
	since := time.Now()
	done = l.seat.stepAside()
	l.record.Turns.Waited += time.Since(since)
	l.view.setPhase(phaseLoading)
	if err = context.Cause(ctx); err == nil {
		l.server, err = engine.Start(ctx, setup)
	}
	if err == nil { // or else the fault is the arm's own
		l.experiment.turns.giveUp(obstacle)
		l.record.Turns.Fallback = obstacle
	}
	return done, err
}

// takeTurn waits until the launch may do its next piece of work.
func (l *launch) takeTurn(ctx context.Context, phase record.Phase) error {
	if !l.shares() {
		return context.Cause(ctx)
	}
	l.endTurn()
	l.view.setPhase(phaseWaiting)
	since := time.Now()
	err := l.seat.next(ctx)
	others := l.seat.resting()
	l.idle.begin(ctx, others)
	l.record.Turns.Waited += time.Since(since)
	for _, other := range others {
		if name := other.arm.Name; name != l.arm.Name && !slices.Contains(l.record.Turns.With, name) {
			l.record.Turns.With = append(l.record.Turns.With, name)
		}
	}
	l.telemetry.resume()
	l.view.setPhase(string(phase))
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
	turns.IdleCPUPct, turns.OthersDevicePct = l.idle.cpuPct(), l.telemetry.othersOnDevice()
	if turns.Disturbed() {
		l.experiment.turns.giveUp("an engine kept working while it was another's turn")
	}
}
