package lab

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/scripted"
)

const twoArms = "[experiment]\nwaves = 2\n[[arms]]\nname = \"a\"\n[[arms]]\nname = \"b\"\n"

func TestArmsAlternateOnFreshLaunches(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	results := run(t, l, planOf(t, launched(), shortDecode, twoArms))
	if got, want := story(results), "1 a valid, 1 b valid, 2 b valid, 2 a valid"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(results.Comparisons) == 0 || results.Comparisons[0].Pairs != 2 {
		t.Errorf("comparisons: %+v", results.Comparisons)
	}
	last, err := l.store.Run(results.Runs[3].ID)
	must(t, err)
	sent := lo.Map(last.Requests, func(request record.Request, _ int) string { return string(request.Phase) })
	if strings.Join(sent, " ") != "warmup timed timed timed" || lo.SomeBy(last.Requests, func(request record.Request) bool { return request.Seen }) {
		t.Errorf("requests: %v", sent)
	}
	if len(last.Telemetry) == 0 || last.Load == nil || !strings.Contains(last.Log, "listening") || last.LiveView {
		t.Errorf("%d samples, load %v, live view %v, log %q", len(last.Telemetry), last.Load, last.LiveView, last.Log)
	}
}

func TestCrashingArmDoesNotStopTheOthers(t *testing.T) {
	t.Parallel()
	results := run(t, newLab(t), planOf(t, launched(), shortDecode, twoArms, `args = ["--die-at", "3"]`))
	if got, want := story(results), "1 a valid, 1 b failed, 2 b failed, 2 a valid"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	crashed := results.Runs[1]
	if crashed.Answered != 1 || crashed.FailedRequests != 1 || !strings.Contains(*crashed.Error, "dying as told") {
		t.Errorf("%d answered, %d failed, error %q", crashed.Answered, crashed.FailedRequests, *crashed.Error)
	}
}

// holding serves a script, but keeps the nth chat request waiting until its client leaves.
func holding(t *testing.T, nth int32) string {
	engine := scripted.New(scripted.Script{Interval: 200 * time.Microsecond})
	var chats atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/chat/completions") && chats.Add(1) == nth {
			scripted.New(scripted.Script{TTFT: time.Hour}).ServeHTTP(w, r)
			return
		}
		engine.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestCancelKeepsWhatWasMeasuredAndResumeRunsTheRest(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	id, err := l.Submit(planOf(t, attached(holding(t, 7)), shortDecode, twoArms))
	must(t, err)
	watchUntil(t, l, func(run live.RunUpdate) bool { return run.Arm == "b" && run.RequestsDone == 1 })
	l.Cancel(id)
	must(t, l.Wait(t.Context(), id))
	results := resultsOf(t, l, id)
	if cut := results.Runs[1]; len(results.Runs) != 2 || cut.Status != analysis.Cancelled || cut.Answered != 1 || cut.FailedRequests != 0 || len(results.Comparisons) > 0 {
		t.Fatalf("%s; %+v", story(results), results.Comparisons)
	}

	must(t, l.Resume(id))
	must(t, l.Wait(t.Context(), id))
	results = resultsOf(t, l, id)
	if len(results.Runs) != 5 || results.Runs[2].Arm != "b" || results.Runs[2].Wave != 1 || len(results.Comparisons) == 0 {
		t.Errorf("after resuming: %s", story(results))
	}
	if err := l.Resume(id); len(fault.Inputs(err)) == 0 {
		t.Errorf("resuming a finished experiment gave %v", err)
	}
}

func TestQueueWaitsItsTurnPastACancelledExperiment(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	plan := planOf(t, attached(holding(t, 3)), shortDecode)
	first, second, third := lo.Must(l.Submit(plan)), lo.Must(l.Submit(plan)), lo.Must(l.Submit(plan))
	watchUntil(t, l, func(run live.RunUpdate) bool { return run.RequestsDone == 1 })
	l.Cancel(second)
	must(t, l.Wait(t.Context(), second))
	state := func(id string) record.State { return lo.Must(l.store.Experiment(id)).State }
	if state(first) != record.Running || state(second) != record.Cancelled || state(third) != record.Queued {
		t.Errorf("states: %s, %s, %s", state(first), state(second), state(third))
	}
	l.Cancel(first)
	must(t, l.Wait(t.Context(), third))
	if state(third) != record.Finished || l.Busy() {
		t.Errorf("the last is %s; busy: %v", state(third), l.Busy())
	}
}

func TestAttachedServerRemembersPromptsAcrossRuns(t *testing.T) {
	t.Parallel()
	results := run(t, newLab(t), planOf(t, attached(holding(t, 0)), shortDecode, "[experiment]\nwaves = 2\n"))
	if hasLimit(results.Runs[0], "warmed") || !hasLimit(results.Runs[1], "warmed") {
		t.Errorf("limits: %v, then %v", results.Runs[0].Limits, results.Runs[1].Limits)
	}
}

func TestImportedExperimentIsNeverResumed(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	foreign := record.Experiment{ID: "e-far", State: record.Interrupted, Plan: planOf(t, launched(), shortDecode), Origin: &record.Origin{Kind: "bundle"}}
	lo.Must(l.store.Merge([]record.Experiment{foreign}, nil))
	if err := l.Resume(foreign.ID); len(fault.Inputs(err)) == 0 || l.Busy() {
		t.Errorf("got %v", err)
	}
}

func TestLanesSendTheirWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workload string
		check    func(analysis.Summary) bool
	}{
		"concurrency": {"lane = \"concurrency\"\nconcurrency = [1, 8]\nmax_tokens = 110\n", func(run analysis.Summary) bool {
			return len(run.Levels) == 2 && run.Levels[0].Reached == 1 && run.Levels[1].Reached > 1 && !hasLimit(run, "warmed")
		}},
		"arrivals": {"lane = \"concurrency\"\narrival_rates = 10\nrequests_per_level = 20\nsuite = \"development.jsonl\"\n", func(run analysis.Summary) bool {
			return run.Answered == 20 && run.Levels[0].ArrivalRate == 10
		}},
		"ladder": {"lane = \"long-context\"\ndepths = [512, 2048]\n", func(run analysis.Summary) bool {
			return len(run.Levels) == 2 && *run.Levels[1].PromptTokens > 3**run.Levels[0].PromptTokens
		}},
		"soak": {"lane = \"soak\"\nsuite = \"suite.jsonl\"\nduration_s = \"2s\"\n", func(run analysis.Summary) bool {
			return run.Soak != nil && run.Answered > 0 && run.ElapsedS >= 2 && run.Status == analysis.Valid
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := run(t, newLab(t), planOf(t, launched(), "[gates]\ncanary_repeats = 0\n[workload]\n", c.workload)).Runs[0]
			if got.Error != nil || !c.check(got) {
				t.Errorf("%s, %d answered, levels %+v, gates %+v", got.Status, got.Answered, got.Levels, got.Gates)
			}
		})
	}
}

func TestFloodedLogKeepsItsEnds(t *testing.T) {
	var log engineLog
	log.echo = func([]byte) {}
	lo.Must(log.Write([]byte("first\n")))
	for range 10_000 {
		lo.Must(log.Write([]byte(strings.Repeat("x", 999) + "\n")))
	}
	lo.Must(log.Write([]byte("last\n")))
	text := log.String()
	if len(text) > 400<<10 || !strings.HasPrefix(text, "first") || !strings.HasSuffix(text, "last\n") || !strings.Contains(text, "left out") {
		t.Errorf("a log of %d bytes", len(text))
	}
}
