package analysis

import (
	"strings"
	"testing"
	"time"

	"assay/backend/record"
)

// chats is four requests sent together, 101 tokens each at 100 tok/s, that the engine serves slots at a time.
func chats(slots int) record.Run {
	run := validRun()
	run.Workload.Lane, run.Workload.TTFTTargetMs, run.Planned = record.Concurrency, 500, 4
	for i := range 4 {
		request := answer(100*ms+time.Duration(i/slots)*999*ms, 10*ms, repeat(1, 101)...)
		request.Seq, request.Level = i+1, record.Level{Concurrency: 4}
		run.Requests = append(run.Requests, request)
	}
	return run
}

func TestConcurrencyReportsWhatWasReallyReached(t *testing.T) {
	together := Summarize(chats(4))
	near(t, "aggregate", together.Value(), 404/1.1)
	near(t, "per user", together.Levels[0].Metrics[Decode].Median, 100)
	near(t, "inter-token p99", together.Levels[0].InterToken.P99, 10)
	if together.Status != Valid || together.Levels[0].Reached != 4 || limitText(together.Limits, limitQueued) != "" {
		t.Errorf("%s, reached %d, limits %v", together.Status, together.Levels[0].Reached, together.Limits)
	}

	run := chats(2)
	run.Identity.Engine.Slots = new(2)
	queued := Summarize(run)
	near(t, "aggregate", queued.Value(), 404/2.099)
	near(t, "goodput", queued.Levels[0].GoodputTokS, 202/2.099)
	near(t, "good share", queued.Levels[0].GoodShare, 0.5)
	near(t, "TTFT p50", queued.Levels[0].TTFT.P50, 599.5)
	want := "At most 2 of 4 requests were generating at once: the engine has 2 slots, and queued the others."
	if got := limitText(queued.Limits, limitQueued); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHeldOutRequestsStayOutOfTheAggregate(t *testing.T) {
	run := chats(4)
	later := sentAt(time.Minute, atRate("h", "explanation", 10))
	later.Seq, later.Level = 9, record.Level{Concurrency: 4}
	run.Requests = append(run.Requests, later)
	s := Summarize(run)
	near(t, "development", s.Value(), 404/1.1)
	near(t, "held out", s.HeldOut[Aggregate].Median, 101/10.1)
}

func TestTheLadderHasFiguresAndVerdictsForEachDepth(t *testing.T) {
	var runs []record.Run
	for wave := range 4 {
		for arm, deepRate := range map[string]float64{"before": 23.7, "after": 47.1} {
			shallow, deep := atRate("p", "ladder", 60), atRate("p", "ladder", deepRate+0.1*float64(wave))
			shallow.Level.Depth, deep.Level.Depth, deep.PromptTokens = 512, 32768, new(32770)
			runs = append(runs, launch(arm, wave+1, 0, deep, shallow))
		}
	}
	levels := Summarize(runs[0]).Levels
	near(t, "deep prompt", levels[1].PromptTokens, 32770)
	near(t, "deep prefill", levels[1].Metrics[Prefill].Median, 327700)
	if got := Judge(experiment(4, "before", "after"), summaries(runs)).Sentence; !strings.Contains(got, "98% faster at depth 32768") {
		t.Errorf("got %q", got)
	}
}

func TestSoakDriftIsNotAChangeOfPrompt(t *testing.T) {
	var requests []record.Request
	for i := range 44 { // 11 requests a quarter, so the two ends hold the prompts in other shares
		slowed := map[bool]float64{false: 1, true: 0.9}[i >= 22]
		requests = append(requests, atRate([]string{"slow", "fast"}[i%2], "chat", []float64{20, 200}[i%2]*slowed))
	}
	requests[20].Output = strings.Repeat("!", 200)
	run := validRun(requests...)
	run.Workload.Lane = record.Soak
	sample(&run, card.ID, func(at time.Duration) record.Reading {
		return record.Reading{EngineMemoryBytes: new(map[bool]uint64{false: 1000, true: 1500}[at > time.Minute])}
	})
	soak := Summarize(run).Soak
	near(t, "drift", soak.DriftPct, -10)
	near(t, "memory growth", soak.MemoryGrowthBytes, 500)
	if soak.Faults != 1 || len(soak.Windows) != soakWindows {
		t.Errorf("%d faults, %d windows", soak.Faults, len(soak.Windows))
	}
}

func TestLoadCyclesDriftFromLaunchToLaunch(t *testing.T) {
	runs := launches("control", 100, 99, 98, 95)
	for i := range runs {
		runs[i].Workload.Lane = record.Soak
	}
	runs[1].Requests[0].Output = ""
	soak := Judge(experiment(4, "control"), summaries(runs)).Arms[0].Soak
	near(t, "drift", soak.DriftPct, -5)
	if soak.Faults != 1 {
		t.Errorf("%d faults", soak.Faults)
	}
}
