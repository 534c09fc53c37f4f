package findings

import (
	"math"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestArmsAndRunsFromHistoryGetOneEstimate(t *testing.T) {
	var a, b []record.Run
	for wave, noise := range []float64{1, 1.001, 0.999} {
		a = append(a, made.Launch("a", wave+1, 0, made.AtRate("1", "chat", 100), made.AtRate("2", "code", 100), made.AtRate("3", "math", 100)))
		b = append(b, made.Launch("b", wave+1, 0, made.AtRate("1", "chat", 100*noise), made.AtRate("2", "code", 300*noise), made.AtRate("3", "math", 100*noise)))
	}
	for _, outcome := range []Outcome{Judge(made.Experiment(3, "a", "b"), summaries(a, b)), CompareRuns(summaries(a), summaries(b))} {
		got := headlineOf(t, outcome)
		made.Near(t, "change", got.ChangePct, 100*(math.Cbrt(3)-1))
		if got.Verdict != Better || !strings.Contains(outcome.Sentence, "200% faster on code") {
			t.Errorf("%s: %s", got.Verdict, outcome.Sentence)
		}
	}
}

func TestAPromptThatOneLaunchLostWeighsOnNeitherSide(t *testing.T) {
	both := func(arm string, wave int) record.Run {
		return made.Launch(arm, wave, 0, made.AtRate("1", "chat", 50), made.AtRate("2", "chat", 200))
	}
	lost := both("b", 2)
	lost.Requests[0].Error = "HTTP 500"
	outcome := CompareRuns(summaries([]record.Run{both("a", 1), both("a", 2)}), summaries([]record.Run{both("b", 1), lost}))
	made.Near(t, "change", headlineOf(t, outcome).ChangePct, 0)
}

func TestALadderIsDecidedByOneDepth(t *testing.T) {
	for _, c := range []struct {
		shallow, deep float64 // the candidate's prefill rate over the control's
		depth         int
		verdict       Verdict
		sentence      string
	}{
		{1.5, 0.8, 8192, Worse, "20% slower at depth 8192, though it reads prompts 50% faster at depth 512"},
		{0.7, 0.9, 512, Worse, "Drop b: it reads prompts 30% slower at depth 512."},
		{1.2, 1.1, 8192, Better, "Keep b over a: it reads prompts 10% faster at depth 8192."},
		{1.2, 1, 512, Better, "20% faster at depth 512."},
		{1, 1, 8192, Equivalent, "No difference with b: it is within 1% of a."},
	} {
		var runs []record.Run
		for wave := 1; wave <= 3; wave++ {
			for arm, factors := range map[string][2]float64{"a": {1, 1}, "b": {c.shallow, c.deep}} {
				shallow, deep := made.Answer(made.Seconds(1/factors[0]), made.Millisecond*10, 1, 100), made.Answer(made.Seconds(16/factors[1]), made.Millisecond*10, 1, 100)
				shallow.Level.Depth, deep.Level.Depth = 512, 8192
				runs = append(runs, made.Launch(arm, wave, 0, shallow, deep))
				runs[len(runs)-1].Workload.Lane = record.LongContext
			}
		}
		ladder := made.Experiment(3, "a", "b")
		ladder.Plan.Workload.Lane = record.LongContext
		outcome := Judge(ladder, summaries(runs))
		got := headlineOf(t, outcome)
		if got.Verdict != c.verdict || got.DecidedAt.Depth != c.depth || got.Workload != nil || !strings.Contains(outcome.Sentence, c.sentence) {
			t.Errorf("%+v: %s at %v: %s", c, got.Verdict, got.DecidedAt, outcome.Sentence)
		}
	}
}

func TestAWorkloadsIntervalIsReadableOrLeftOut(t *testing.T) {
	outcome := Judge(made.Experiment(3, "a", "b"), summaries(made.Launches("a", 100, 100, 100), made.Launches("b", 80, 100, 130)))
	for _, c := range outcome.Comparisons {
		if leftOut := c.CILowPct == nil; c.Metric == analysis.Decode && (leftOut != (c.Workload != nil) || leftOut != (limitText(c.Limits, analysis.LimitTooNoisy) != "")) {
			t.Errorf("workload %v: interval from %v, limits %v", c.Workload, c.CILowPct, c.Limits)
		}
	}
}

func TestTheOfferedWavesAllowForTheNoiseThatTwoShowed(t *testing.T) {
	offer := func(changes ...float64) int {
		return WavesToSettle(Comparison{Paired: true, Pairs: len(changes), Confidence: 0.95, PairChangesPct: changes}, 5)
	}
	if calm, two, three := offer(0.1, -0.1), offer(15, -15), offer(15, 0, -15); calm != 6 || two < 100 || three < 60 {
		t.Errorf("%d waves when calm; %d after two noisy waves, %d after three", calm, two, three)
	}
}

func TestAWaveWithoutHeldOutWorkGivesItNoPair(t *testing.T) {
	a, b := made.Launches("a", quiet...), made.Launches("b", faster...)
	a[0] = made.Launch("a", 1, 0, made.AtRate("p", "chat", 100), made.AtRate("h", "explanation", 100))
	b[0] = made.Launch("b", 1, 0, made.AtRate("p", "chat", 110), made.AtRate("h", "explanation", 50))
	for _, outcome := range []Outcome{Judge(made.Experiment(4, "a", "b"), summaries(a, b)), CompareRuns(summaries(a), summaries(b))} {
		got := outcome.Find(outcome.Arms[1].Name, analysis.Decode, analysis.HeldOut)
		if made.Near(t, "change", got.ChangePct, -50); got.Pairs != 1 {
			t.Errorf("%d pairs", got.Pairs)
		}
	}
}
