package lab

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
)

// tracker is one experiment's progress.
type tracker struct {
	live     *live
	progress Progress
	soak     time.Duration
	// The time left goes by this process's own launches, since a resumed experiment has earlier ones.
	resumedAt int
	began     time.Time
	estimated time.Time
}

func (v *live) enqueue(experiment record.Experiment) *tracker {
	plan := experiment.Plan
	t := &tracker{live: v, soak: seconds(plan.Workload.DurationS), progress: Progress{
		Experiment: experiment.ID, Name: plan.Name, State: record.Queued, Lane: plan.Workload.Lane,
		Arms:  lo.Map(plan.Arms, func(arm record.Arm, _ int) string { return arm.Name }),
		Waves: plan.Waves, Launches: countLaunches(recipe.Schedule(plan)), Activity: "Waiting in the queue",
	}}
	if plan.AutoWaves {
		t.progress.LooksAt = analysis.Looks(plan)
	}
	v.change(func() { v.queue = append(v.queue, t) })
	return t
}

func (t *tracker) start() {
	t.live.change(func() { t.progress.State, t.progress.Activity, t.live.runs = record.Running, "Preparing", nil })
}

func (t *tracker) leave() {
	t.live.change(func() { t.live.queue = lo.Without(t.live.queue, t) })
}

func (t *tracker) activity(text string, done, total int64) {
	t.live.change(func() { t.progress.Activity, t.progress.BytesDone, t.progress.BytesTotal = text, done, total })
}

// expect starts the clock on the launches that remain.
func (t *tracker) expect(launches int) {
	t.live.change(func() {
		t.resumedAt, t.began = t.progress.Launches-launches, time.Now()
		t.progress.LaunchesDone, t.progress.BytesDone, t.progress.BytesTotal = t.resumedAt, 0, 0
	})
}

func (t *tracker) begin(run record.Run, devices []string, pane int) *liveRun {
	view := &liveRun{live: t.live, tracker: t, revision: 1, header: RunUpdate{
		ID: run.ID, Experiment: run.Experiment, Arm: run.Arm, Wave: run.Wave, Slot: run.Slot, Devices: append([]string{}, devices...),
		Status: analysis.Running, Phase: phaseLoading, Planned: run.Planned, Pane: pane,
	}}
	t.live.change(func() {
		t.forgetOldDetail()
		t.live.runs = append(t.live.runs, view)
		t.advance(view)
	})
	return view
}

// forgetOldDetail keeps curves only for the control's last run in each slot, which pages draw as a ghost.
func (t *tracker) forgetOldDetail() {
	ghosts := map[int]bool{}
	for _, run := range slices.Backward(t.live.runs) {
		switch header := run.header; {
		case header.Phase != phaseDone:
		case header.Arm == t.progress.Arms[0] && !ghosts[header.Slot]:
			ghosts[header.Slot] = true
		default:
			run.forgetDetail()
		}
	}
}

// advance takes note that a run has moved on. The caller holds the lock.
func (t *tracker) advance(moved *liveRun) {
	p := &t.progress
	p.Wave, p.Activity = moved.header.Wave, describe(moved.header)
	done, partial := 0, 0.0
	for _, run := range t.live.runs {
		if run.header.Phase == phaseDone {
			done++
		} else {
			partial += t.share(run)
		}
	}
	p.LaunchesDone = t.resumedAt + done
	p.Fraction = (float64(p.LaunchesDone) + partial) / float64(p.Launches)
	if made := float64(done) + partial; made > 0 {
		t.estimated = time.Now()
		p.SecondsLeft = new(t.estimated.Sub(t.began).Seconds() / made * (float64(p.Launches-t.resumedAt) - made))
	}
}

// share is how much of a launch is behind it, from 0 to nearly 1.
func (t *tracker) share(run *liveRun) float64 {
	const timedShare = 0.95 // canaries and stopping take the rest
	switch {
	case len(run.efforts) > 0:
		return timedShare * lo.Sum(lo.Slice(run.efforts, 0, run.header.RequestsDone)) / lo.Sum(run.efforts)
	case run.header.Planned > 0:
		return timedShare * float64(run.header.RequestsDone) / float64(run.header.Planned)
	case t.soak > 0 && run.header.RequestsDone > 0:
		return timedShare * min(time.Since(run.timedAt).Seconds()/t.soak.Seconds(), 1)
	default:
		return 0
	}
}

// now is the progress, with the time left counted down since it was estimated.
func (t *tracker) now() Progress {
	progress := t.progress
	if progress.SecondsLeft != nil {
		progress.SecondsLeft = new(max(*progress.SecondsLeft-time.Since(t.estimated).Seconds(), 0))
	}
	return progress
}

func describe(run RunUpdate) string {
	doing := map[string]string{
		phaseLoading: "starting the engine", string(record.Warmup): "warming up", string(record.Canary): "asking the canaries",
		phaseStopping: "stopping the engine", phaseDone: string(run.Status), phaseWaiting: "waiting for its turn",
		phaseFilling: "filling the context",
	}[run.Phase]
	switch {
	case doing != "":
		return run.Arm + ": " + doing
	case run.Planned > 0:
		return fmt.Sprintf("%s: %d of %d requests done", run.Arm, run.RequestsDone, run.Planned)
	default:
		return fmt.Sprintf("%s: %d requests done", run.Arm, run.RequestsDone)
	}
}
