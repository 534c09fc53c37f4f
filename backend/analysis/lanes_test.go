package analysis

import (
	"strings"
	"testing"
	"time"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

// chats is four requests sent together, 101 tokens each at 100 tok/s, that the engine serves slots at a time.
func chats(slots int) record.Run {
	run := made.ValidRun()
	run.Workload.Lane, run.Workload.TTFTTargetMs, run.Planned = record.Concurrency, 500, 4
	for i := range 4 {
		request := made.Answer(100*made.Millisecond+time.Duration(i/slots)*999*made.Millisecond, 10*made.Millisecond, made.Repeat(1, 101)...)
		request.Seq, request.Level = i+1, record.Level{Concurrency: 4}
		run.Requests = append(run.Requests, request)
	}
	return run
}

func TestConcurrencyReportsWhatWasReallyReached(t *testing.T) {
	together := Summarize(chats(4))
	made.Near(t, "aggregate", together.Value(), 404/1.1)
	made.Near(t, "per user", together.Levels[0].Metrics[Decode].Median, 100)
	made.Near(t, "inter-token p99", together.Levels[0].InterToken.P99, 10)
	if together.Status != Valid || together.Levels[0].Reached != 4 || limitText(together.Limits, limitQueued) != "" {
		t.Errorf("%s, reached %d, limits %v", together.Status, together.Levels[0].Reached, together.Limits)
	}

	run := chats(2)
	run.Identity.Engine.Slots = new(2)
	queued := Summarize(run)
	made.Near(t, "aggregate", queued.Value(), 404/2.099)
	made.Near(t, "goodput", queued.Levels[0].GoodputTokS, 202/2.099)
	made.Near(t, "good share", queued.Levels[0].GoodShare, 0.5)
	made.Near(t, "TTFT p50", queued.Levels[0].TTFT.P50, 599.5)
	want := "At most 2 of 4 requests were generating at once: the engine has 2 slots, and queued the others."
	if got := limitText(queued.Limits, limitQueued); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHeldOutRequestsStayOutOfTheAggregate(t *testing.T) {
	run := chats(4)
	later := made.SentAt(time.Minute, made.AtRate("h", "explanation", 10))
	later.Seq, later.Level = 9, record.Level{Concurrency: 4}
	run.Requests = append(run.Requests, later)
	s := Summarize(run)
	made.Near(t, "development", s.Value(), 404/1.1)
	made.Near(t, "held out", s.HeldOut[Aggregate].Median, 101/10.1)
}

func TestSoakDriftIsNotAChangeOfPrompt(t *testing.T) {
	var requests []record.Request
	for i := range 44 { // 11 requests a quarter, so the two ends hold the prompts in other shares
		slowed := map[bool]float64{false: 1, true: 0.9}[i >= 22]
		requests = append(requests, made.AtRate([]string{"slow", "fast"}[i%2], "chat", []float64{20, 200}[i%2]*slowed))
	}
	requests[20].Output = strings.Repeat("!", 200)
	run := made.ValidRun(requests...)
	run.Workload.Lane = record.Soak
	sample(&run, made.Card.ID, func(at time.Duration) record.Reading {
		return record.Reading{EngineMemoryBytes: new(map[bool]uint64{false: 1000, true: 1500}[at > time.Minute])}
	})
	soak := Summarize(run).Soak
	made.Near(t, "drift", soak.DriftPct, -10)
	made.Near(t, "memory growth", soak.MemoryGrowthBytes, 500)
	if soak.Faults != 1 || len(soak.Windows) != soakWindows {
		t.Errorf("%d faults, %d windows", soak.Faults, len(soak.Windows))
	}
}

func TestASoaksWindowsHoldDevelopmentWorkAlone(t *testing.T) {
	var requests []record.Request
	for i := range 40 {
		request := made.AtRate("one", "chat", []float64{50, 20}[i%2])
		request.Prompt.HeldOut = i%2 == 1
		requests = append(requests, request)
	}
	run := made.ValidRun(requests...)
	run.Workload.Lane = record.Soak
	rates := stats.Present(Summarize(run).Soak.Windows, func(w SoakWindow) *float64 { return w.DecodeTokS })
	if len(rates) == 0 {
		t.Fatal("no window has a rate")
	}
	for _, rate := range rates {
		made.Near(t, "a window's rate", &rate, 50)
	}
}
