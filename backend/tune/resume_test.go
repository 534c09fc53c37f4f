package tune

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/lab"
	"assay/backend/record"
	"assay/backend/store"
)

func TestAStoppedTuningCarriesOnFromItsStage(t *testing.T) {
	config := configOf(t, "[sweep]\nargs = { \"--interval\" = [\"1ms\"], \"--ttft\" = [\"1ms\"] }\n[experiment]\nwaves = 4\n")
	config.Plan.Arms[0].Engine.Args = []string{"--port", "{port}", "--interval", "20ms"}
	config.Plan.Arms[0].Engine.Env = map[string]string{"MY_TOKEN": "opensesame"}
	ctx, shutDown := context.WithCancelCause(t.Context())
	defer shutDown(nil)
	watcher := config.Lab.Watch(false)
	go func() {
		defer watcher.Close()
		for update, err := watcher.Next(ctx); err == nil; update, err = watcher.Next(ctx) {
			if lo.FirstOrEmpty(update.Queue).LaunchesDone >= 2 {
				shutDown(lab.ErrShutdown)
			}
		}
	}()
	stopped, err := Run(ctx, config)
	must(t, err)
	if stopped.State != record.Cancelled || story(stopped) != "pilot 1×1, confirm 2×4" {
		t.Fatalf("%s after %s", stopped.State, story(stopped))
	}
	// A process that is killed leaves its report as it was.
	stopped.State = record.Running
	must(t, save(config.Store, stopped, stopped.State, nil))
	if state := lo.Must(Load(config.Store, stopped.ID)).State; state != record.Interrupted {
		t.Errorf("a tuning without a process is %s", state)
	}

	if _, err := Resumed(config.Store, stopped.ID); err == nil || !strings.Contains(err.Error(), "MY_TOKEN") {
		t.Errorf("without its secret: %v", err)
	}
	t.Setenv("MY_TOKEN", "opensesame")
	again := lo.Must(Resumed(config.Store, stopped.ID))
	again.Lab = config.Lab
	report, err := Run(t.Context(), again)
	must(t, err)
	experiments := lo.Must(config.Store.Experiments(0, 0))
	if report.ID != stopped.ID || report.State != record.Finished || report.Gain.Pairs != 4 || len(experiments) != 2 {
		t.Errorf("%s with %d experiments: %s", report.State, len(experiments), report.Sentence)
	}
	if left := lo.Must(config.Store.Unfinished()); len(left) > 0 {
		t.Errorf("still unfinished: %v", left)
	}
}

func TestAResumedSearchTakesTheSameCourse(t *testing.T) {
	config := instantConfig(t, sweep+guard, rising)
	whole := lo.Must(Run(t.Context(), config))
	cut := whole
	cut.State, cut.Confirmed, cut.Stages = record.Cancelled, false, whole.Stages[:4]
	must(t, save(config.Store, cut, cut.State, nil))
	again := lo.Must(Resumed(config.Store, whole.ID))
	again.Lab = config.Lab
	report := lo.Must(Run(t.Context(), again))
	if story(report) != story(whole) || report.Winner != whole.Winner || report.Stages[3].Experiment != whole.Stages[3].Experiment {
		t.Errorf("got  %s\nwant %s", story(report), story(whole))
	}
}

func TestARetractedConfirmationConfirmsNothing(t *testing.T) {
	config := instantConfig(t, pair, rising)
	report := lo.Must(Run(t.Context(), config))
	run := lo.Must(config.Store.History(store.Query{Experiment: report.Gain.Experiment})).Runs[0].ID
	for _, reason := range []string{"the fan had stopped", ""} {
		must(t, config.Store.Curate([]string{run}, func(c *record.Curation) { c.Retracted = reason }))
		now := lo.Must(Load(config.Store, report.ID))
		if stands := reason == ""; now.Confirmed != stands || (now.Command != "") != stands || !strings.Contains(now.Sentence, reason) {
			t.Errorf("retracted for %q: confirmed %v, command %q: %s", reason, now.Confirmed, now.Command, now.Sentence)
		}
	}
}

func TestATuningThatStopsBetweenStagesIsUnfinishedUnlessCancelled(t *testing.T) {
	for cause, unfinished := range map[error]bool{lab.ErrShutdown: true, context.Canceled: false} {
		config := instantConfig(t, sweep, rising)
		ctx, stop := context.WithCancelCause(t.Context())
		stop(cause)
		stopped := lo.Must(Run(ctx, config))
		if left := lo.Must(config.Store.Unfinished()); slices.Equal(left, []string{stopped.ID}) != unfinished {
			t.Errorf("after %v, unfinished: %v", cause, left)
		}
	}
}
