package findings

import (
	"slices"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

func automatic(arms ...string) record.Experiment {
	e := made.Experiment(12, arms...)
	e.Plan.AutoWaves = true
	return e
}

func TestLooksArePlanned(t *testing.T) {
	for most, want := range map[int][]int{3: {3}, 4: {3, 4}, 12: {3, 4, 6, 8, 12}, 20: {3, 4, 6, 8, 12, 16, 20}} {
		if got := Looks(record.Plan{Waves: most, AutoWaves: true}); !slices.Equal(got, want) {
			t.Errorf("looks up to %d waves are %v", most, got)
		}
	}
	if got := Looks(record.Plan{Waves: 6}); !slices.Equal(got, []int{6}) {
		t.Errorf("a fixed design has the looks %v", got)
	}
}

func TestALookStopsOnlyWhenThereIsNoMoreToLearn(t *testing.T) {
	level := slices.Repeat([]float64{100}, 6)
	for _, c := range []struct {
		rates   []float64
		stop    Stop
		verdict Verdict
	}{
		{faster[:3], Settled, Better},
		{slower[:3], Settled, Worse},
		{[]float64{100.05, 99.95, 100}, Settled, Equivalent},
		{[]float64{108, 110, 112}, "", ""}, // a fixed design would call this better
		{[]float64{105, 95, 104, 96, 103, 97}, Futile, Inconclusive},
		{[]float64{108, 98, 107, 99, 106, 100}, "", ""},
		{[]float64{110, 110, 110, 110, 110}, "", ""}, // five is no planned look
	} {
		waves := len(c.rates)
		all := summaries(made.Launches("a", level[:waves]...), made.Launches("b", c.rates...))
		cancelled := automatic("a", "b")
		cancelled.State = record.Cancelled
		outcome := Judge(cancelled, all)
		if look := LookAt(automatic("a", "b"), all, waves); look.Stop != c.stop || outcome.Stopped != c.stop {
			t.Errorf("%v: the look says %q and the outcome %q, want %q", c.rates, look.Stop, outcome.Stopped, c.stop)
		}
		if c.stop == "" {
			if len(outcome.Comparisons) > 0 || !strings.Contains(outcome.Withheld, "of at most 12 waves") {
				t.Errorf("%v: %s", c.rates, outcome.Sentence)
			}
		} else if got := headlineOf(t, outcome); got.Verdict != c.verdict || got.Pairs != waves || limitText(got.Limits, analysis.LimitStoppedEarly) == "" {
			t.Errorf("%v: %s on %d pairs, limits %v", c.rates, got.Verdict, got.Pairs, got.Limits)
		}
	}
}

// An earlier release stopped by the headline alone.
func TestAnExperimentThatFinishedAtAPlannedLookStands(t *testing.T) {
	outcome := Judge(automatic("a", "b"), summaries(made.Launches("a", 100, 100, 100), made.Launches("b", 108, 110, 112)))
	if outcome.Stopped != Ended || outcome.Decisions[0].Action != Open || !outcome.Decisions[0].Judged {
		t.Errorf("%s: %s", outcome.Stopped, outcome.Sentence)
	}
}

func TestOneOpenCandidateKeepsAllGoing(t *testing.T) {
	e := automatic("a", "up", "other")
	a, up := made.Launches("a", quiet[:3]...), made.Launches("up", faster[:3]...)
	if look := LookAt(e, summaries(a, up, made.Launches("other", 95, 110, 104)), 3); look.Stop != "" || len(look.Headlines) != 2 {
		t.Errorf("stop %q with %d headlines", look.Stop, len(look.Headlines))
	}
	// Two arms of a finished experiment can be compared without the third.
	down := made.Launches("other", 80, 80.2, 79.9)
	if got := headlineOf(t, CompareArms(e, summaries(a, up), "a", "up")); got.Verdict != Better {
		t.Errorf("against the control: %s", got.Verdict)
	}
	if got := headlineOf(t, CompareArms(e, summaries(up, down), "up", "other")); got.Verdict != Worse {
		t.Errorf("between candidates: %s", got.Verdict)
	}
}

func TestAnArmThatFailsIsNotRunToTheLastWave(t *testing.T) {
	b := made.Launches("b", faster[:3]...)
	b[1].Requests[0].Error = "HTTP 500"
	if look := LookAt(automatic("a", "b"), summaries(made.Launches("a", quiet[:3]...), b), 3); look.Stop != Settled {
		t.Errorf("stop %q", look.Stop)
	}
}

func TestTheFirstWavesCanariesVouchForAQuickArm(t *testing.T) {
	runs := made.Launches("a", quiet...)
	for i := 1; i < len(runs); i++ {
		runs[i].Gates, runs[i].Requests = record.GatePolicy{AskedEarlier: true}, runs[i].Requests[:1]
	}
	all := summaries(runs)
	if text := limitText(Judge(made.Experiment(4, "a"), all).Arms[0].Limits, analysis.LimitUncheckedOutput); text != "" || all[1].Status != analysis.Valid {
		t.Errorf("%s: %s", all[1].Status, text)
	}
	if limitText(CompareRuns(all[1:2], all[2:]).Arms[0].Limits, analysis.LimitUncheckedOutput) == "" {
		t.Error("a later launch passes for checked without the first")
	}
}
