package lab

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/home"
)

func watchHomeUntil(t *testing.T, l *Lab, done func(live.Update) bool) {
	t.Helper()
	watcher := l.WatchHome(true)
	defer watcher.Close()
	for !done(lo.Must(watcher.Next(t.Context()))) {
		continue
	}
}

func TestProcessesOfOneHomeShareOneQueue(t *testing.T) {
	t.Parallel()
	dir := home.Dir(filepath.Join(t.TempDir(), strings.Repeat("too-long-for-a-socket-", 5)))
	terminal, window := labIn(t, dir), labIn(t, dir)
	plan := planOf(t, attached(holding(t, 3)), shortDecode)
	first, second, third := lo.Must(terminal.Submit(plan)), lo.Must(window.Submit(plan)), lo.Must(terminal.Submit(plan))
	watchUntil(t, terminal, func(live.RunUpdate) bool { return true }) // until it runs, the first could be passed too
	must(t, window.store.Move(third, 1))

	tokens := 0
	watchHomeUntil(t, window, func(update live.Update) bool {
		for _, run := range update.Runs {
			tokens += lo.SumBy(run.Requests, func(request live.RequestUpdate) int { return len(request.Tokens) })
		}
		order := lo.Map(update.Queue, func(p live.Progress, _ int) string { return p.Experiment })
		if !slices.Equal(order, []string{first, third, second}) {
			t.Fatalf("the window sees %v, want %s, %s, %s", order, first, third, second)
		}
		return strings.Contains(update.Queue[0].Activity, "1 of 3")
	})
	if tokens == 0 {
		t.Error("the window saw none of the terminal's tokens")
	}

	must(t, window.CancelAnywhere(first))
	must(t, window.Wait(t.Context(), second))
	cancelled, moved, last := resultsOf(t, window, first), resultsOf(t, window, third), resultsOf(t, window, second)
	if cancelled.Experiments[0].State != record.Cancelled || story(moved) != "1 control valid" || !moved.Runs[0].Started.Before(last.Runs[0].Started) {
		t.Errorf("first: %s; moved: %s; last: %s", story(cancelled), story(moved), story(last))
	}
}

func TestAShutdownLeavesUnfinishedWorkAndACancelDoesNot(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	before, after := labIn(t, dir), labIn(t, dir)
	plan := planOf(t, attached(holding(t, 7)), shortDecode, twoArms)
	running, unwanted, waiting := lo.Must(before.Submit(plan)), lo.Must(before.Submit(plan)), lo.Must(before.Submit(plan))
	watchUntil(t, before, func(run live.RunUpdate) bool { return run.Arm == "b" && run.RequestsDone == 1 })
	before.Cancel(unwanted)
	before.Close()
	if got := lo.Must(after.store.Unfinished()); !slices.Equal(got, []string{running, waiting}) {
		t.Fatalf("unfinished: %v, want %s and %s", got, running, waiting)
	}
	if earlier := lo.Must(after.board.EndedRuns(running)); len(earlier) != 1 || earlier[0].Arm != "a" || earlier[0].Status != "valid" {
		t.Errorf("Live would draw these as finished: %+v", earlier)
	}
}

func TestHomesTakeTurnsOnTheCPUThoughNoDeviceIsNamed(t *testing.T) {
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	one, other := newLab(t), newLab(t)
	one.lock, other.lock = hardware.Lock, hardware.Lock
	plan := planOf(t, attached(holding(t, 3)), shortDecode)
	first := lo.Must(one.Submit(plan))
	watchUntil(t, one, func(run live.RunUpdate) bool { return run.RequestsDone == 1 })
	second := lo.Must(other.Submit(plan))
	watchHomeUntil(t, other, func(update live.Update) bool {
		if len(update.Runs) > 0 || len(update.Queue) == 0 {
			t.Fatal("both measure at once")
		}
		return strings.Contains(update.Queue[0].Activity, "Waiting for a device")
	})
	one.Cancel(first)
	must(t, other.Wait(t.Context(), second))
}
