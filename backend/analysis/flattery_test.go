package analysis

import (
	"strings"
	"testing"
	"time"

	"assay/backend/record"
)

func TestAReplayThatTheEnginesClockContradictsHasNoRate(t *testing.T) {
	for name, c := range map[string]struct {
		wait     time.Duration
		engineMs float64
		buffered bool
	}{
		"held back by a proxy":       {2 * time.Second, 1980, true},
		"a long prefill":             {2 * time.Second, 198, false},
		"an engine's clock is wrong": {50 * ms, 1980, false},
	} {
		request := answer(c.wait, 2*ms, repeat(1, 100)...)
		request.Engine.DecodeMs = &c.engineMs
		s := Summarize(validRun(request))
		if (s.Value() == nil) != c.buffered || (limitText(s.Limits, limitBuffered) != "") != c.buffered {
			t.Errorf("%s: rate %v, limits %v", name, s.Value(), s.Limits)
		}
	}
}

func TestALengthForcedByAFlagIsSynthetic(t *testing.T) {
	run := validRun(atRate("p", "chat", 50))
	run.Identity.Engine.Args = []string{"--ignore-eos"}
	if s := Summarize(run); s.Status != Diagnostic || limitText(s.Limits, limitSynthetic) == "" {
		t.Errorf("%s, %v", s.Status, s.Limits)
	}
}

func TestCountedChunksDecideNeitherAVerdictNorARecord(t *testing.T) {
	var chunked []record.Run
	for wave := range quiet {
		request := answer(100*ms, 30*ms, repeat(1, 40)...)
		request.Counting, request.OutputTokens = record.NotCounted, nil
		chunked = append(chunked, launch("b", wave+1, 0, request))
	}
	counted := launches("a", quiet...)
	for i := range counted {
		counted[i].Requests[0].Prompt = chunked[i].Requests[0].Prompt
	}
	got := headlineOf(t, Judge(experiment(len(quiet), "a", "b"), summaries(counted, chunked)))
	if got.Verdict != Inconclusive || *got.CIHighPct > -50 || !strings.Contains(limitText(got.Limits, limitEstimated), "Only one side") {
		t.Errorf("%s, %v", got.Verdict, got.Limits)
	}
	if entry := Ledger(summaries(chunked))[0]; entry.Record != nil {
		t.Errorf("a record of %v", *entry.Record.Value)
	}
}

func loadedRun(level record.Level, requests ...record.Request) record.Run {
	run := validRun(requests...)
	run.Workload.Lane = record.Concurrency
	for i := range requests {
		run.Requests[i].Level = level
	}
	return run
}

func TestHeldOutWorkStaysOutOfALevelsGaps(t *testing.T) {
	heldOut := answer(100*ms, 50*ms, repeat(1, 300)...)
	heldOut.Prompt.HeldOut = true
	s := Summarize(loadedRun(record.Level{Concurrency: 1}, answer(100*ms, 20*ms, repeat(1, 100)...), heldOut))
	near(t, "median gap", s.Levels[0].InterToken.P50, 20)
}

func TestArrivalsThatOnlyQueuedAreNamed(t *testing.T) {
	var requests []record.Request
	for i := range 6 {
		requests = append(requests, answer(time.Duration(i+1)*time.Second, 5*ms, repeat(1, 100)...))
	}
	run := loadedRun(record.Level{ArrivalRate: 20}, requests...)
	if text := limitText(Summarize(run).Limits, limitQueued); text != "" {
		t.Errorf("one after another: %s", text)
	}
	for i := range requests {
		run.Requests[i] = sentAt(0, run.Requests[i])
	}
	if text := limitText(Summarize(run).Limits, limitQueued); !strings.Contains(text, "1 of 6") {
		t.Errorf("all at once: %q", text)
	}
}

func TestALaterWaveOnAnAttachedServerIsDiagnosticByChoice(t *testing.T) {
	for wave, violated := range map[int]bool{1: true, 2: false} {
		run := launch("a", wave, 0, atRate("p", "chat", 50))
		run.Identity.Engine.Attached, run.Requests[0].Seen = true, true
		if s := Summarize(run); s.Status != Diagnostic || s.Violated() != violated || limitText(s.Limits, limitWarmed) == "" {
			t.Errorf("wave %d: %s, violated %v", wave, s.Status, s.Violated())
		}
	}
}

func TestASoaksSentenceTellsItsFaults(t *testing.T) {
	run := launch("a", 1, 0, atRate("p", "chat", 50), atRate("q", "chat", 50))
	run.Workload.Lane, run.Requests[1].Error = record.Soak, "connection reset"
	if got := Judge(experiment(1, "a"), summaries([]record.Run{run})).Sentence; !strings.Contains(got, "the soak had 1 fault") {
		t.Error(got)
	}
}
