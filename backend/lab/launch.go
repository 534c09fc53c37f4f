package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"assay/backend/engine"
	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/live"
	"assay/backend/lab/preview"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/version"
)

// launch is one run while it happens.
type launch struct {
	experiment *experiment
	arm        *prepare.Arm
	devices    []string
	// alone is false when other engines run at the same time, in other slots.
	alone  bool
	member *member

	record   record.Run
	clock    record.Clock
	log      *engineLog
	server   *engine.Server
	recorder *recorder
	view     *live.Run
	sent     *promptSet
	nextSeq  atomic.Int64
	probes   probes
	stalled  atomic.Bool // in untimed work, since the device was last woken

	telemetry *telemetry
	idle      idleWatch
}

func (e *experiment) newLaunch(step recipe.Step, planned recipe.Launch, place *member) *launch {
	arm, plan := e.arms[planned.Arm], recipe.ForWave(e.Plan, step.Wave)
	l := &launch{
		experiment: e,
		arm:        arm,
		devices:    planned.Devices,
		alone:      len(step.Launches) == 1,
		member:     place,
		sent:       newPromptSet(),
		record: record.Run{
			Experiment: e.ID, Name: plan.Name, Arm: arm.Name, Wave: step.Wave, Slot: planned.Slot,
			Control: arm.Name == plan.Arms[0].Name, Setup: prepare.SetupKey(plan, arm.Arm), State: record.Running,
			Workload: plan.Workload, Gates: plan.Gates, Planned: recipe.PlannedRequests(plan),
			Limits: plan.Limits, Curation: record.Curation{Tags: plan.Tags},
			Identity: record.Identity{
				Model: arm.Model, Draft: arm.Draft, Suite: plan.Suite.SuiteID,
				Pins: plan.Pins, Notes: plan.Notes, Assay: version.String(), HeldStill: arm.HoldStill,
			},
		},
	}
	// Falling back is worth a remark where the recipe itself asks for turns by prompt.
	if reason := e.turns.reason(); recipe.AsksForTurns(plan) && (reason == "" || plan.Turns == record.ByPrompt) {
		l.record.Turns = &record.Turns{Fallback: reason}
	}
	place.launch = l
	return l
}

// pane is where Live shows the launch: engines that are up together each have their own.
func (l *launch) pane() int {
	plan := l.experiment.Plan
	if !l.shares() {
		return l.record.Slot
	}
	arm := slices.IndexFunc(plan.Arms, func(arm record.Arm) bool { return arm.Name == l.arm.Name })
	return arm*max(1, len(plan.Slots)) + l.record.Slot
}

// run makes the launch and stores it, whatever the engine does. The error is
// a cancellation, a changed file, or that history cannot be written.
func (l *launch) run(ctx context.Context) error {
	defer l.member.leave()
	if err := l.member.next(ctx); err != nil {
		return err
	}
	lab := l.experiment.lab
	setup, warnings := lab.preparer.EngineLaunch(l.experiment.Plan, l.arm, l.devices)
	l.record.Warnings = slices.Concat(l.record.Warnings, warnings, lab.preparer.Warnings(l.experiment.Plan, l.arm, l.devices))
	l.record.Identity.Engine = plannedEngine(setup)
	if !engine.IsRemote(l.arm.Engine) {
		l.record.Identity.Host = lab.Machine().Host
	}
	if err := l.checkFiles(ctx, setup); err != nil {
		return err
	}
	l.record.Started, l.clock = time.Now().UTC(), record.StartClock()
	if err := lab.store.Begin(&l.record); err != nil {
		return err
	}
	l.view = l.experiment.progress.Begin(l.record, l.devices, l.pane())
	l.view.Weigh(preview.Efforts(l.record.Workload, l.experiment.batches))
	l.log = &engineLog{echo: l.view.AddLog}
	setup.Clock, setup.Log = l.clock, l.log

	work, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	l.recorder = startRecorder(lab.store, l.record.ID, l.view, abort)
	failure := l.measure(work, abort, setup)
	if errors.Is(failure, errNotIdle) {
		l.sent = newPromptSet()
		failure = l.measure(work, abort, setup) // a new process, once the others are gone
	}
	halt := l.recorder.close()
	if changed, ok := errors.AsType[changedError](failure); ok {
		halt = cmp.Or[error](halt, changed) // no fault of the arm, so it is repeated on resuming
	}

	switch {
	case failure == nil && halt == nil:
		l.record.State = record.Finished
	case halt != nil:
		l.record.State, l.record.Error = record.Interrupted, halt.Error()
	case ctx.Err() != nil:
		l.record.State, halt = record.Cancelled, ctx.Err()
	default:
		l.record.State, l.record.Error = record.Failed, failure.Error()
	}
	saveErr := l.save(live.Done)
	if halt != nil {
		return halt
	}
	return saveErr
}

// measure takes the engine from start to stop.
func (l *launch) measure(ctx context.Context, abort context.CancelCauseFunc, setup engine.Launch) (err error) {
	done, err := l.start(ctx, setup)
	defer done()
	if err != nil {
		return err
	}
	defer func() {
		l.view.SetPhase(live.Stopping)
		l.record.Identity.Engine.RejectedFields = l.server.RejectedFields()
		l.server.Stop()
	}()
	defer l.abortOnExit(abort)()
	l.record.Load = l.server.Load()
	if err := inOrder(ctx, l.warmUp, l.identify, l.requireIdle); err != nil {
		return err
	}
	l.telemetry = l.newTelemetry()
	defer func() {
		l.endTurn()
		l.telemetry.close()
		l.noteTurns()
	}()
	return inOrder(ctx, l.sendTimed, l.sendProbes, l.sendCanaries)
}

// inOrder stops at the first stage that fails or is cut short, and returns the cause.
func inOrder(ctx context.Context, stages ...func(context.Context) error) error {
	for _, stage := range stages {
		err := stage(ctx)
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// abortOnExit ends the launch's work if the engine dies before stop is called.
func (l *launch) abortOnExit(abort context.CancelCauseFunc) (stop func()) {
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		select {
		case <-l.server.Exited():
			abort(engineDied{l.server.ExitError()})
		case <-stopped:
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

// engineDied tells an engine's end from the user's cancelling, as the cause of a context's.
type engineDied struct{ error }

// save stores the run's facts so far, and shows watchers what they come to.
func (l *launch) save(phase string) error {
	l.record.Elapsed, l.record.Log, l.record.LiveView = l.clock.Now(), l.log.String(), l.view.WasWatched()
	summary, err := l.experiment.lab.store.Update(l.record)
	if err == nil {
		l.view.Judge(summary)
	}
	l.view.SetPhase(phase)
	return err
}

func (l *launch) warn(text string) { l.record.Warnings = append(l.record.Warnings, text) }
