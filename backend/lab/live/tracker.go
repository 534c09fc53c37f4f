package live

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
	"assay/backend/record"
)

// Tracker is one experiment's progress.
type Tracker struct {
	board    *Board
	progress Progress
	soak     time.Duration
	// The time left goes by this process's own launches, since a resumed experiment has earlier ones.
	resumedAt int
	began     time.Time
	estimated time.Time
}

// Enqueue adds an experiment to the end of the queue.
func (b *Board) Enqueue(experiment record.Experiment) *Tracker {
	t := &Tracker{board: b, soak: wait.Seconds(experiment.Plan.Workload.DurationS), progress: queued(experiment)}
	b.change(func() { b.queue = append(b.queue, t) })
	return t
}

func queued(experiment record.Experiment) Progress {
	plan := experiment.Plan
	progress := Progress{
		Experiment: experiment.ID, Name: plan.Name, State: record.Queued, Lane: plan.Workload.Lane,
		Arms:  lo.Map(plan.Arms, func(arm record.Arm, _ int) string { return arm.Name }),
		Waves: plan.Waves, Launches: recipe.CountLaunches(recipe.Schedule(plan)), Activity: "Waiting in the queue",
	}
	if plan.AutoWaves {
		progress.LooksAt = findings.Looks(plan)
	}
	return progress
}

// Start shows the experiment as running.
func (t *Tracker) Start() {
	t.board.change(func() { t.progress.State, t.progress.Activity, t.board.runs = record.Running, "Preparing", nil })
}

// Leave takes the experiment out of the queue.
func (t *Tracker) Leave() {
	t.board.change(func() { t.board.queue = lo.Without(t.board.queue, t) })
}

// Activity says what the experiment is doing, with the bytes done and due of a download or a hash.
func (t *Tracker) Activity(text string, done, total int64) {
	t.board.change(func() { t.progress.Activity, t.progress.BytesDone, t.progress.BytesTotal = text, done, total })
}

// Checking says which check of the answers is under way. The launches do not tell how long that takes.
func (t *Tracker) Checking(text string) {
	const unfinished = 0.99
	t.board.change(func() {
		t.progress.Activity, t.progress.SecondsLeft = text, nil
		t.progress.Fraction = min(t.progress.Fraction, unfinished)
	})
}

// Expect starts the clock on the launches that remain.
func (t *Tracker) Expect(launches int) {
	t.board.change(func() {
		t.resumedAt, t.began = t.progress.Launches-launches, time.Now()
		t.progress.LaunchesDone, t.progress.BytesDone, t.progress.BytesTotal = t.resumedAt, 0, 0
	})
}

// Begin adds a run that is loading.
func (t *Tracker) Begin(run record.Run, devices []string, pane int) *Run {
	view := &Run{board: t.board, tracker: t, revision: 1, header: RunUpdate{
		ID: run.ID, Experiment: run.Experiment, Arm: run.Arm, Wave: run.Wave, Slot: run.Slot, Devices: append([]string{}, devices...),
		Status: analysis.Running, Phase: Loading, Planned: run.Planned, Pane: pane,
	}}
	t.board.change(func() {
		t.forgetOldDetail()
		t.board.runs = append(t.board.runs, view)
		t.advance(view)
	})
	return view
}

// forgetOldDetail keeps curves only for the control's last run in each slot, which pages draw as a ghost.
func (t *Tracker) forgetOldDetail() {
	ghosts := map[int]bool{}
	for _, run := range slices.Backward(t.board.runs) {
		switch header := run.header; {
		case header.Phase != Done:
		case header.Arm == t.progress.Arms[0] && !ghosts[header.Slot]:
			ghosts[header.Slot] = true
		default:
			run.forgetDetail()
		}
	}
}

// advance takes note that a run has moved on. The caller holds the lock.
func (t *Tracker) advance(moved *Run) {
	p := &t.progress
	p.Wave, p.Activity = moved.header.Wave, describe(moved.header)
	done, partial := 0, 0.0
	for _, run := range t.board.runs {
		if run.header.Phase == Done {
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
func (t *Tracker) share(run *Run) float64 {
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
func (t *Tracker) now() Progress {
	progress := t.progress
	if progress.SecondsLeft != nil {
		progress.SecondsLeft = new(max(*progress.SecondsLeft-time.Since(t.estimated).Seconds(), 0))
	}
	return progress
}

func describe(run RunUpdate) string {
	doing := map[string]string{
		Loading: "starting the engine", string(record.Warmup): "warming up", string(record.Canary): "asking the canaries",
		Stopping: "stopping the engine", Done: string(run.Status), Waiting: "waiting for its turn",
		Filling: "filling the context",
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

// Show adds the headlines of a planned look.
func (t *Tracker) Show(look findings.Look) {
	t.board.change(func() {
		for _, c := range look.Headlines {
			t.progress.Looks = append(t.progress.Looks,
				LookUpdate{look.Waves, c.Candidate, c.Metric.Spec().Noun, c.ChangePct, c.CILowPct, c.CIHighPct, c.Verdict})
		}
	})
}

// GoFirst follows the home's order, which another process may have changed.
func (t *Tracker) GoFirst() {
	t.board.change(func() {
		t.progress.Behind, t.board.queue = "", append([]*Tracker{t}, lo.Without(t.board.queue, t)...)
	})
}

// WaitBehind names the experiment of another process that this one waits for.
func (t *Tracker) WaitBehind(id string) { t.board.change(func() { t.progress.Behind = id }) }
