package analysis

import (
	"strings"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestAReplayThatTheEnginesClockContradictsHasNoRate(t *testing.T) {
	for name, c := range map[string]struct {
		wait     time.Duration
		engineMs float64
		buffered bool
	}{
		"held back by a proxy":       {2 * time.Second, 1980, true},
		"a long prefill":             {2 * time.Second, 198, false},
		"an engine's clock is wrong": {50 * made.Millisecond, 1980, false},
	} {
		request := made.Answer(c.wait, 2*made.Millisecond, made.Repeat(1, 100)...)
		request.Engine.DecodeMs = &c.engineMs
		s := Summarize(made.ValidRun(request))
		if (s.Value() == nil) != c.buffered || (limitText(s.Limits, limitBuffered) != "") != c.buffered {
			t.Errorf("%s: rate %v, limits %v", name, s.Value(), s.Limits)
		}
	}
}

func TestALengthForcedByAFlagIsSynthetic(t *testing.T) {
	run := made.ValidRun(made.AtRate("p", "chat", 50))
	run.Identity.Engine.Args = []string{"--ignore-eos"}
	if s := Summarize(run); s.Status != Diagnostic || limitText(s.Limits, limitSynthetic) == "" {
		t.Errorf("%s, %v", s.Status, s.Limits)
	}
}

func loadedRun(level record.Level, requests ...record.Request) record.Run {
	run := made.ValidRun(requests...)
	run.Workload.Lane = record.Concurrency
	for i := range requests {
		run.Requests[i].Level = level
	}
	return run
}

func TestHeldOutWorkStaysOutOfALevelsGaps(t *testing.T) {
	heldOut := made.Answer(100*made.Millisecond, 50*made.Millisecond, made.Repeat(1, 300)...)
	heldOut.Prompt.HeldOut = true
	s := Summarize(loadedRun(record.Level{Concurrency: 1}, made.Answer(100*made.Millisecond, 20*made.Millisecond, made.Repeat(1, 100)...), heldOut))
	made.Near(t, "median gap", s.Levels[0].InterToken.P50, 20)
}

func TestArrivalsThatOnlyQueuedAreNamed(t *testing.T) {
	var requests []record.Request
	for i := range 6 {
		requests = append(requests, made.Answer(time.Duration(i+1)*time.Second, 5*made.Millisecond, made.Repeat(1, 100)...))
	}
	run := loadedRun(record.Level{ArrivalRate: 20}, requests...)
	if text := limitText(Summarize(run).Limits, limitQueued); text != "" {
		t.Errorf("one after another: %s", text)
	}
	for i := range requests {
		run.Requests[i] = made.SentAt(0, run.Requests[i])
	}
	if text := limitText(Summarize(run).Limits, limitQueued); !strings.Contains(text, "1 of 6") {
		t.Errorf("all at once: %q", text)
	}
}

func TestALaterWaveOnAnAttachedServerIsDiagnosticByChoice(t *testing.T) {
	for wave, violated := range map[int]bool{1: true, 2: false} {
		run := made.Launch("a", wave, 0, made.AtRate("p", "chat", 50))
		run.Identity.Engine.Attached, run.Requests[0].Seen = true, true
		if s := Summarize(run); s.Status != Diagnostic || s.Violated() != violated || limitText(s.Limits, limitWarmed) == "" {
			t.Errorf("wave %d: %s, violated %v", wave, s.Status, s.Violated())
		}
	}
}
