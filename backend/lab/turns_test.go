package lab

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

const byPrompt = "[experiment]\nwaves = 2\nturns = \"prompt\"\n[[arms]]\nname = \"a\"\n[[arms]]\nname = \"b\"\n"

// needsProc skips where an engine's memory and CPU time cannot be read.
func needsProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	t.Parallel()
}

func TestRoundRobinRunsOneStepAtATimeInMirroredOrder(t *testing.T) {
	turns := newRoundRobin([]int{2, 2, 2})
	var order []string
	var mu sync.Mutex
	var all sync.WaitGroup
	for group, members := range turns.groups {
		for _, s := range members {
			all.Go(func() {
				defer s.leave()
				for range []int{4, 2, 4}[group] {
					_ = s.next(t.Context())
					mu.Lock()
					order = append(order, "abc"[group:group+1])
					mu.Unlock()
				}
			})
		}
	}
	all.Wait()
	if got, want := strings.Join(order, ""), "aabbcc"+"ccbbaa"+"aacc"+"ccaa"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// It runs alone: its servers are this process, so other tests' engines would count as their busy children.
func TestArmsAlternateByPrompt(t *testing.T) {
	var order []string
	var mu sync.Mutex
	serve := func(name string) string {
		engine := scripted.New(scripted.Script{Interval: 200 * time.Microsecond})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/chat/completions") {
				mu.Lock()
				order = append(order, name)
				mu.Unlock()
			}
			engine.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	run(t, newLab(t), planOf(t, attached(serve("a")), shortDecode, byPrompt, fmt.Sprintf("url = %q", serve("b"))))
	// In each wave the warm-up comes first, then three prompts.
	if got, want := strings.Join(order, ""), "ab"+"baabba"+"ba"+"abbaab"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTurnsKeepLaunchesFreshAndTelemetryApart(t *testing.T) {
	needsProc(t)
	l := newLab(t)
	plan := planOf(t, launched(), shortDecode, byPrompt)
	if preview := lo.Must(l.Outline(t.Context(), plan)); preview.Turns != record.ByPrompt {
		t.Errorf("the plan takes turns by %q: %v", preview.Turns, preview.Warnings)
	}
	results := run(t, l, plan)
	if got, want := story(results), "1 a valid, 1 b valid, 2 b valid, 2 a valid"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	type event struct {
		at   time.Time
		arm  string
		step int // 1 for a request sent, -1 for its end, 0 for a sample
	}
	var events []event
	for _, summary := range results.Runs {
		stored := lo.Must(l.store.Run(summary.ID))
		if turns := stored.Turns; len(turns.With) != 1 || turns.IdleCPUPct == nil || turns.Waited == 0 || stored.Load == nil {
			t.Errorf("turns: %+v, load %v", turns, stored.Load)
		}
		for _, request := range stored.Requests {
			events = append(events, event{stored.Started.Add(request.Sent), stored.Arm, 1},
				event{stored.Started.Add(request.Ended), stored.Arm, -1})
		}
		for _, sample := range stored.Telemetry {
			events = append(events, event{stored.Started.Add(sample.At), stored.Arm, 0})
		}
		if len(stored.Telemetry) < 2*3 || hasLimit(summary, "turns-by-launch") {
			t.Errorf("%d samples, limits %v", len(stored.Telemetry), summary.Limits)
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(a.at.Compare(b.at), a.step-b.step) })
	working := ""
	for _, e := range events {
		if working != "" && e.arm != working {
			t.Fatalf("%s did something (%d) during a request of %s", e.arm, e.step, working)
		}
		working = map[int]string{1: e.arm, 0: working}[e.step]
	}
}

func TestOneArmsEndLeavesTheOtherItsTurns(t *testing.T) {
	needsProc(t)
	for _, args := range []string{`args = ["--die-at", "3"]`, `args = ["--no-such-flag"]`} {
		results := run(t, newLab(t), planOf(t, launched(), shortDecode, byPrompt, args))
		if got, want := story(results), "1 a valid, 1 b failed, 2 b failed, 2 a valid"; got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestSeveralArmsTakeTurnsByPromptUnlessOneKeepsWorking(t *testing.T) {
	needsProc(t)
	const spins = "args = ['--spin']\n"
	for name, c := range map[string]struct {
		a, b   string
		shared bool
	}{"both idle": {"", "", true}, "the first spins": {spins, "", false}, "the second spins": {"", spins, false}} {
		arms := "[experiment]\nwaves = 2\n[[arms]]\nname = 'a'\n" + c.a + "[[arms]]\nname = 'b'\n" + c.b
		results := run(t, newLab(t), planOf(t, launched(), shortDecode, arms))
		if got, want := story(results), "1 a valid, 1 b valid, 2 b valid, 2 a valid"; got != want {
			t.Fatalf("%s: got %s, want %s", name, got, want)
		}
		for _, run := range results.Runs {
			shared := len(lo.FromPtr(run.Turns).With) > 0
			if shared != c.shared || hasLimit(run, "turns-by-launch") != (!c.shared && run.Wave == 1) {
				t.Errorf("%s: %s in wave %d has the turns %+v", name, run.Arm, run.Wave, run.Turns)
			}
		}
	}
}

func TestAResumeNeverRunsOneArmOfASharedWaveAloneUnmarked(t *testing.T) {
	t.Parallel()
	for state, want := range map[record.State]string{
		record.Finished: "1 a interrupted, 1 b interrupted, 1 a shared, 1 b shared",
		record.Failed:   "1 a failed, 1 b interrupted, 1 b marked",
	} {
		l := newLab(t)
		plan := planOf(t, attached(holding(t, 0)), shortDecode, byPrompt, fmt.Sprintf("url = %q", holding(t, 0)))
		plan.Waves = 1
		first := run(t, l, plan)
		// History is put as a kill leaves it, between the ends of the two launches.
		for i, state := range []record.State{state, record.Interrupted} {
			stored := lo.Must(l.store.Run(first.Runs[i].ID))
			stored.State = state
			lo.Must(l.store.Update(stored))
		}
		id := first.Experiments[0].ID
		must(t, l.enqueue(lo.Must(l.store.Reopen(lo.Must(l.store.Experiment(id))))))
		must(t, l.Wait(t.Context(), id))
		results := resultsOf(t, l, id)
		for i, run := range results.Runs {
			if run.Status == analysis.Interrupted || run.Status == analysis.Failed {
				continue
			}
			results.Runs[i].Status = "alone"
			if len(run.Turns.With) > 0 {
				results.Runs[i].Status = "shared"
			} else if hasLimit(run, "turns-by-launch") {
				results.Runs[i].Status = "marked"
			}
		}
		if got := story(results); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCancelledTurnsResume(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	// The cancellation must come while the third request is held, or the resumed run would meet the hold.
	held, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(scripted.New(scripted.Script{Interval: 200 * time.Microsecond, Status: func(n int) int {
		if n == 3 {
			close(held)
			<-release
		}
		return 0
	}}))
	defer server.Close()
	defer close(release)
	id, err := l.Submit(planOf(t, attached(server.URL), shortDecode, byPrompt, fmt.Sprintf("url = %q", holding(t, 0))))
	must(t, err)
	<-held
	l.Cancel(id)
	must(t, l.Wait(t.Context(), id))
	if got, want := story(resultsOf(t, l, id)), "1 a cancelled, 1 b cancelled"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	must(t, l.Resume(id))
	must(t, l.Wait(t.Context(), id))
	results := resultsOf(t, l, id)
	if len(results.Runs) != 6 || results.Runs[2].Status == analysis.Cancelled || len(results.Runs[2].Turns.With) != 1 {
		t.Errorf("after resuming: %s", story(results))
	}
}

func TestPlanSaysWhyTurnsGoByLaunch(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for reason, tables := range map[string][]string{
		"a soak":           {launched(), "[workload]\nduration_s = 5\n", byPrompt},
		"the same address": {attached("http://127.0.0.1:1"), shortDecode, byPrompt},
		"is not known":     {launched(), shortDecode, byPrompt, `model = "other"`},
	} {
		preview := lo.Must(l.Outline(t.Context(), planOf(t, tables...)))
		if preview.Turns != record.ByLaunch || !strings.Contains(strings.Join(preview.Warnings, ""), reason) {
			t.Errorf("%s: turns by %q, warnings %q", reason, preview.Turns, preview.Warnings)
		}
	}
}
