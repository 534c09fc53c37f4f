package findings

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

var (
	quiet  = []float64{100, 100.2, 99.9, 100.1}
	faster = []float64{110, 110.5, 109.7, 110}
	slower = []float64{90, 90.5, 89.7, 90}
)

func headlineOf(t *testing.T, outcome Outcome) Comparison {
	t.Helper()
	found, ok := lo.Find(outcome.Comparisons, func(c Comparison) bool { return c.Headline })
	if !ok {
		t.Fatalf("no headline: %s", outcome.Sentence)
	}
	return found
}

func TestALabsBestRunIsNoWin(t *testing.T) {
	a, b := made.Launches("control", 117.584, 124.161, 115.228, 116.737), made.Launches("patch", 116.760, 117.590, 124.444, 115.657)
	outcome := Judge(made.Experiment(4, "control", "patch"), summaries(a, b))
	got := headlineOf(t, outcome)
	// From scipy.stats.ttest_rel and ttest_ind(equal_var=False) on the logs.
	made.Near(t, "change", got.ChangePct, 0.15614)
	made.Near(t, "low", got.CILowPct, -8.20471)
	made.Near(t, "high", got.CIHighPct, 9.27851)
	made.Near(t, "unpaired low", headlineOf(t, CompareRuns(summaries(a), summaries(b))).CILowPct, -5.39020)
	if arm := outcome.Arms[1]; got.Verdict != Inconclusive || got.Pairs != 4 || got.Confidence != 0.95 || arm.SettlePct != 4 || arm.WavesToSettle != 18 {
		t.Errorf("%s on %d pairs at %g; %d waves for %g%%", got.Verdict, got.Pairs, got.Confidence, arm.WavesToSettle, arm.SettlePct)
	}
}

func TestTheSentenceGivesTheLossBesideTheGain(t *testing.T) {
	// Lookup decoding on a GTX 1070.
	var runs []record.Run
	for wave, noise := range []float64{1, 1.001, 0.999, 1} {
		runs = append(runs,
			made.Launch("control", wave+1, 0, made.AtRate("s", "summarization", 50.27), made.AtRate("p", "prose", 49.75), made.AtRate("h", "explanation", 50.16)),
			made.Launch("Lookup", wave+1, 0, made.AtRate("s", "summarization", 82.19*noise), made.AtRate("p", "prose", 48.84*noise), made.AtRate("h", "explanation", 42.07*noise)))
	}
	outcome := Judge(made.Experiment(4, "control", "Lookup"), summaries(runs))
	want := "Drop Lookup: it writes 16% slower on held-out work, though it writes 27% faster. " +
		"Note that it writes 63% faster on summarization."
	if outcome.Sentence != want {
		t.Errorf("got  %s\nwant %s", outcome.Sentence, want)
	}
	heldOut := outcome.Find("Lookup", analysis.Decode, analysis.HeldOut)
	made.Near(t, "held-out control", heldOut.ControlValue, 50.16)
	made.Near(t, "held-out change", heldOut.ChangePct, -16.1284)
	for _, c := range outcome.Comparisons {
		// There are three workloads, and three vetoes: held-out work, and the whole request in each scope.
		shared := c.Workload != nil || c.Role == Vetoes || c.Metric == analysis.Wall
		made.Near(t, "confidence", &c.Confidence, map[bool]float64{false: 0.95, true: 1 - 0.05/3}[shared])
		if limitText(c.Limits, analysis.LimitWorkload) == "" || limitText(c.Limits, analysis.LimitSingleLaunch) != "" {
			t.Errorf("limits %v", c.Limits)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		metric    analysis.Metric
		want      Verdict
	}{
		{0.2, 0.9, analysis.Decode, Equivalent}, {0.2, 1.1, analysis.Decode, Better}, {-9, -0.1, analysis.Decode, Worse},
		{-9, -0.1, analysis.TTFT, Better}, {2, 3, analysis.JoulesPerToken, Worse}, {-0.1, 9, analysis.Decode, Inconclusive},
	} {
		if got := verdictOf(Comparison{Metric: c.metric, CILowPct: &c.low, CIHighPct: &c.high}, 1); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestManyArmsShareOneErrorRate(t *testing.T) {
	all := summaries(made.Launches("control", quiet...), made.Launches("up", faster...), made.Launches("down", slower...), made.Launches("same", quiet...))
	sweep := made.Experiment(4, "control", "same", "down", "up")
	outcome := Judge(sweep, all)
	if want := "Keep up: it writes 10% faster. Its text is identical. Of the other 2: 1 the same and 1 to drop."; outcome.Sentence != want {
		t.Errorf("got %q", outcome.Sentence)
	}
	if diff := cmp.Diff(*outcome.Find("up", analysis.Decode, analysis.Development), headlineOf(t, CompareArms(sweep, all, "control", "up"))); diff != "" {
		t.Error(diff)
	}
	made.Near(t, "against the control", &outcome.Comparisons[0].Confidence, 1-0.05/3)
	made.Near(t, "between two candidates", &CompareArms(sweep, all, "down", "up").Comparisons[0].Confidence, 1-0.05/6)
}

func TestCrossingOverCancelsADevicesOffset(t *testing.T) {
	var runs []record.Run
	for wave := range 3 {
		for slot, speed := range []float64{121.6, 113.6} {
			runs = append(runs, made.Launch("a", wave+1, slot, made.AtRate("p", "chat", speed)), made.Launch("b", wave+1, slot, made.AtRate("p", "chat", speed*1.02)))
		}
	}
	crossed := made.Experiment(3, "a", "b")
	crossed.Plan.Slots = [][]string{{"one"}, {"two"}}
	got := headlineOf(t, Judge(crossed, summaries(runs)))
	made.Near(t, "low", got.CILowPct, 2)
	if got.Pairs != 3 || len(got.ControlLaunches) != 6 {
		t.Errorf("%d pairs of %d launches", got.Pairs, len(got.ControlLaunches))
	}
}

func TestNoVerdictBeforeTheLastWave(t *testing.T) {
	all := summaries(made.Launches("a", quiet...), made.Launches("b", faster...))
	for _, state := range []record.State{record.Running, record.Cancelled, record.Interrupted, record.Failed, record.Finished} {
		partial := made.Experiment(6, "a", "b")
		partial.State = state
		if got := Judge(partial, all); len(got.Comparisons) > 0 || !strings.Contains(got.Withheld, "4 of 6 waves") {
			t.Errorf("%s: %d comparisons, withheld %q", state, len(got.Comparisons), got.Withheld)
		}
	}
}

func TestAnInterruptedRunYieldsToItsRepeat(t *testing.T) {
	cut := made.Launch("b", 2, 0, made.AtRate("p", "chat", 5))
	cut.ID, cut.State, cut.Started = "cut", record.Interrupted, cut.Started.Add(-time.Minute)
	got := headlineOf(t, Judge(made.Experiment(4, "a", "b"), summaries(made.Launches("a", quiet...), made.Launches("b", faster...), []record.Run{cut})))
	if got.Verdict != Better || slices.Contains(got.Runs, "cut") {
		t.Errorf("%s on %v", got.Verdict, got.Runs)
	}
}

func TestAnArmCannotWinOnItsSurvivors(t *testing.T) {
	for want, rates := range map[Verdict][]float64{Inconclusive: faster, Worse: slower} {
		b := made.Launches("b", rates...)
		b[3].Requests[0].Error = "HTTP 500"
		outcome := Judge(made.Experiment(4, "a", "b"), summaries(made.Launches("a", quiet...), b))
		got := headlineOf(t, outcome)
		if got.Verdict != want || got.Pairs != 3 || limitText(got.Limits, analysis.LimitSurvivors) == "" || !strings.Contains(outcome.Sentence, "failures in 1 of 4 launches") {
			t.Errorf("%s on %d pairs, want %s: %s", got.Verdict, got.Pairs, want, outcome.Sentence)
		}
	}
}

func TestVisitsToAnAttachedServerCannotAverageOutItsLuck(t *testing.T) {
	for factor, want := range map[float64]Verdict{1.03: Inconclusive, 1.2: Better} {
		runs := slices.Concat(made.Launches("a", quiet...), made.Launches("b", slices.Repeat([]float64{100 * factor}, 4)...))
		for i := range runs {
			runs[i].Identity.Engine.Attached, runs[i].Identity.Engine.Process = true, runs[i].Arm
		}
		all := summaries(runs)
		outcome := Judge(made.Experiment(4, "a", "b"), all)
		got := headlineOf(t, outcome)
		if got.Verdict != want || got.Pairs != 1 || outcome.Arms[0].Launches != 1 || !strings.Contains(outcome.Sentence, "two server processes only") ||
			limitText(got.Limits, analysis.LimitAttached) == "" || limitText(got.Limits, analysis.LimitSingleLaunch) == "" {
			t.Errorf("%s on %d pairs, want %s: %s %v", got.Verdict, got.Pairs, want, outcome.Sentence, got.Limits)
		}
		if unpaired := headlineOf(t, CompareRuns(all[:4], all[4:])); unpaired.CILowPct != nil {
			t.Errorf("visits that were not interleaved have an interval from %g", *unpaired.CILowPct)
		}
	}
}

func TestRunsFromHistoryNameTheirDifferences(t *testing.T) {
	a, b := made.Launches("a", quiet...), made.Launches("b", slower...)
	for i := range b {
		a[i].Identity.Engine.Args = []string{"-fa", "on", "-ub", "512"}
		b[i].Identity.Engine.Args = []string{"-ub", "1024", "-fa", "on", "--mlock"}
		b[i].Identity.Model = record.Model{Name: "xl.gguf", SHA256: "m2", Quantization: "UD-Q8_K_XL"}
		b[i].Requests[0].OutputSHA256 = "other"
	}
	a[0].Requests[0].OutputSHA256 = "by chance"
	outcome := CompareRuns(summaries(a), summaries(b))
	want := []Difference{
		{"model file", "m.gguf (m1)", "xl.gguf (m2)", true}, {"quantization", "Q8_0", "UD-Q8_K_XL", true},
		{"-ub", "512", "1024", false}, {"--mlock", "none", "given", false},
	}
	if diff := cmp.Diff(want, outcome.Arms[1].Differences); diff != "" {
		t.Error(diff)
	}
	if got := headlineOf(t, outcome); got.Verdict != Worse || got.Limits[0].Code != analysis.LimitDiffers || limitText(got.Limits, analysis.LimitNotInterleaved) == "" {
		t.Errorf("%s, limits %v", got.Verdict, got.Limits)
	}
	if want := "Drop b of recipe: it writes 10% slower. Note that it has a different model file and quantization."; outcome.Sentence != want {
		t.Errorf("got %q", outcome.Sentence)
	}
	if outputs := outcome.Arms[1].Outputs; outputs.Identical != 0 || !strings.Contains(outputs.Text, "could not be checked") {
		t.Errorf("%+v", outputs)
	}
}

func TestUnlikeRunsGetNoVerdict(t *testing.T) {
	for reason, change := range map[string]func(*record.Run){
		"lanes":     func(r *record.Run) { r.Workload.Lane = record.Soak },
		"suites":    func(r *record.Run) { r.Identity.Suite.SHA256 = "s2" },
		"imported":  func(r *record.Run) { r.Imported = &record.Imported{} },
		"its end":   func(r *record.Run) { r.State = record.Cancelled },
		"cap 64":    func(r *record.Run) { r.Workload.MaxTokens = 64 },
		"greedy":    func(r *record.Run) { r.Workload.Sampling.Temperature = 0.7 },
		"4 at once": func(r *record.Run) { r.Requests[0].Level.Concurrency = 4 },
		"both":      func(r *record.Run) { r.ID = "a-1-0" },
	} {
		b := made.Launches("b", 110)
		change(&b[0])
		if got := CompareRuns(summaries(made.Launches("a", quiet...)), summaries(b)); len(got.Comparisons) > 0 || !strings.Contains(got.Withheld, reason) {
			t.Errorf("%s: withheld %q", reason, got.Withheld)
		}
	}
}

func TestNothingCollectsToEmptyLists(t *testing.T) {
	if got := made.Marshal(t, Collect(nil, nil)); got != `{"runs":[],"decisions":[],"figures":[],"comparisons":[]}` {
		t.Error(got)
	}
}
