package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/record"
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
	a, b := launches("control", 117.584, 124.161, 115.228, 116.737), launches("patch", 116.760, 117.590, 124.444, 115.657)
	outcome := Judge(experiment(4, "control", "patch"), summaries(a, b))
	got := headlineOf(t, outcome)
	// From scipy.stats.ttest_rel and ttest_ind(equal_var=False) on the logs.
	near(t, "change", got.ChangePct, 0.15614)
	near(t, "low", got.CILowPct, -8.20471)
	near(t, "high", got.CIHighPct, 9.27851)
	near(t, "unpaired low", headlineOf(t, CompareRuns(summaries(a), summaries(b))).CILowPct, -5.39020)
	if arm := outcome.Arms[1]; got.Verdict != Inconclusive || got.Pairs != 4 || got.Confidence != 0.95 || arm.SettlePct != 4 || arm.WavesToSettle != 18 {
		t.Errorf("%s on %d pairs at %g; %d waves for %g%%", got.Verdict, got.Pairs, got.Confidence, arm.WavesToSettle, arm.SettlePct)
	}
}

func TestTheSentenceGivesTheLossBesideTheGain(t *testing.T) {
	// Lookup decoding on a GTX 1070.
	var runs []record.Run
	for wave, noise := range []float64{1, 1.001, 0.999, 1} {
		runs = append(runs,
			launch("control", wave+1, 0, atRate("s", "summarization", 50.27), atRate("p", "prose", 49.75), atRate("h", "explanation", 50.16)),
			launch("Lookup", wave+1, 0, atRate("s", "summarization", 82.19*noise), atRate("p", "prose", 48.84*noise), atRate("h", "explanation", 42.07*noise)))
	}
	outcome := Judge(experiment(4, "control", "Lookup"), summaries(runs))
	want := "Lookup is 27% faster on development work, 63% faster on summarization, 1.8% slower on prose, and 16% slower on held-out work."
	if outcome.Sentence != want {
		t.Errorf("got  %s\nwant %s", outcome.Sentence, want)
	}
	heldOut := outcome.Find("Lookup", Decode, HeldOut)
	near(t, "held-out control", heldOut.ControlValue, 50.16)
	near(t, "held-out change", heldOut.ChangePct, -16.1284)
	for _, c := range outcome.Comparisons {
		near(t, "confidence", &c.Confidence, map[bool]float64{true: 0.95, false: 1 - 0.05/3}[c.Workload == nil])
		if limitText(c.Limits, limitWorkload) == "" || limitText(c.Limits, limitSingleLaunch) != "" {
			t.Errorf("limits %v", c.Limits)
		}
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		metric    Metric
		want      Verdict
	}{
		{0.2, 0.9, Decode, Equivalent}, {0.2, 1.1, Decode, Better}, {-9, -0.1, Decode, Worse},
		{-9, -0.1, TTFT, Better}, {2, 3, JoulesPerToken, Worse}, {-0.1, 9, Decode, Inconclusive},
	} {
		if got := verdictOf(Comparison{Metric: c.metric, CILowPct: &c.low, CIHighPct: &c.high}, 1); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestManyArmsShareOneErrorRate(t *testing.T) {
	all := summaries(launches("control", quiet...), launches("up", faster...), launches("down", slower...), launches("same", quiet...))
	sweep := experiment(4, "control", "same", "down", "up")
	outcome := Judge(sweep, all)
	if want := "up is 10% faster on chat. Of the other 2 arms: 1 worse (down by 10%), 1 equivalent."; outcome.Sentence != want {
		t.Errorf("got %q", outcome.Sentence)
	}
	if diff := cmp.Diff(*outcome.Find("up", Decode, Development), headlineOf(t, CompareArms(sweep, all, "control", "up"))); diff != "" {
		t.Error(diff)
	}
	near(t, "against the control", &outcome.Comparisons[0].Confidence, 1-0.05/3)
	near(t, "between two candidates", &CompareArms(sweep, all, "down", "up").Comparisons[0].Confidence, 1-0.05/6)
}

func TestCrossingOverCancelsADevicesOffset(t *testing.T) {
	var runs []record.Run
	for wave := range 3 {
		for slot, speed := range []float64{121.6, 113.6} {
			runs = append(runs, launch("a", wave+1, slot, atRate("p", "chat", speed)), launch("b", wave+1, slot, atRate("p", "chat", speed*1.02)))
		}
	}
	crossed := experiment(3, "a", "b")
	crossed.Plan.Slots = [][]string{{"one"}, {"two"}}
	got := headlineOf(t, Judge(crossed, summaries(runs)))
	near(t, "low", got.CILowPct, 2)
	if got.Pairs != 3 || len(got.ControlLaunches) != 6 {
		t.Errorf("%d pairs of %d launches", got.Pairs, len(got.ControlLaunches))
	}
}

func TestNoVerdictBeforeTheLastWave(t *testing.T) {
	all := summaries(launches("a", quiet...), launches("b", faster...))
	for _, state := range []record.State{record.Running, record.Cancelled, record.Interrupted, record.Failed, record.Finished} {
		partial := experiment(6, "a", "b")
		partial.State = state
		if got := Judge(partial, all); len(got.Comparisons) > 0 || !strings.Contains(got.Withheld, "4 of 6 waves") {
			t.Errorf("%s: %d comparisons, withheld %q", state, len(got.Comparisons), got.Withheld)
		}
	}
}

func TestAnInterruptedRunYieldsToItsRepeat(t *testing.T) {
	cut := launch("b", 2, 0, atRate("p", "chat", 5))
	cut.ID, cut.State, cut.Started = "cut", record.Interrupted, cut.Started.Add(-time.Minute)
	got := headlineOf(t, Judge(experiment(4, "a", "b"), summaries(launches("a", quiet...), launches("b", faster...), []record.Run{cut})))
	if got.Verdict != Better || slices.Contains(got.Runs, "cut") {
		t.Errorf("%s on %v", got.Verdict, got.Runs)
	}
}

func TestAnArmCannotWinOnItsSurvivors(t *testing.T) {
	for want, rates := range map[Verdict][]float64{Inconclusive: faster, Worse: slower} {
		b := launches("b", rates...)
		b[3].Requests[0].Error = "HTTP 500"
		outcome := Judge(experiment(4, "a", "b"), summaries(launches("a", quiet...), b))
		got := headlineOf(t, outcome)
		if got.Verdict != want || got.Pairs != 3 || limitText(got.Limits, limitSurvivors) == "" || !strings.Contains(outcome.Sentence, "failures in 1 of 4 launches") {
			t.Errorf("%s on %d pairs, want %s: %s", got.Verdict, got.Pairs, want, outcome.Sentence)
		}
	}
}

func TestVisitsToAnAttachedServerCannotAverageOutItsLuck(t *testing.T) {
	for factor, want := range map[float64]Verdict{1.03: Inconclusive, 1.2: Better} {
		runs := slices.Concat(launches("a", quiet...), launches("b", slices.Repeat([]float64{100 * factor}, 4)...))
		for i := range runs {
			runs[i].Identity.Engine.Attached, runs[i].Identity.Engine.Process = true, runs[i].Arm
		}
		all := summaries(runs)
		outcome := Judge(experiment(4, "a", "b"), all)
		got := headlineOf(t, outcome)
		if got.Verdict != want || got.Pairs != 1 || outcome.Arms[0].Launches != 1 || !strings.Contains(outcome.Sentence, "two processes only") ||
			limitText(got.Limits, limitAttached) == "" || limitText(got.Limits, limitSingleLaunch) == "" {
			t.Errorf("%s on %d pairs, want %s: %s %v", got.Verdict, got.Pairs, want, outcome.Sentence, got.Limits)
		}
		if unpaired := headlineOf(t, CompareRuns(all[:4], all[4:])); unpaired.CILowPct != nil {
			t.Errorf("visits that were not interleaved have an interval from %g", *unpaired.CILowPct)
		}
	}
}

func TestRunsFromHistoryNameTheirDifferences(t *testing.T) {
	a, b := launches("a", quiet...), launches("b", slower...)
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
	if got := headlineOf(t, outcome); got.Verdict != Worse || got.Limits[0].Code != limitDiffers || limitText(got.Limits, limitNotInterleaved) == "" {
		t.Errorf("%s, limits %v", got.Verdict, got.Limits)
	}
	if want := "With a different model file and quantization, recipe: b is 10% slower on chat."; outcome.Sentence != want {
		t.Errorf("got %q", outcome.Sentence)
	}
	if outputs := outcome.Arms[1].Outputs; outputs.Identical != 0 || !strings.Contains(outputs.Text, "does not agree with itself") {
		t.Errorf("%+v", outputs)
	}
}

func TestUnlikeRunsGetNoVerdict(t *testing.T) {
	for reason, change := range map[string]func(*record.Run){
		"lanes":    func(r *record.Run) { r.Workload.Lane = record.Soak },
		"suites":   func(r *record.Run) { r.Identity.Suite.SHA256 = "s2" },
		"imported": func(r *record.Run) { r.Imported = &record.Imported{} },
		"its end":  func(r *record.Run) { r.State = record.Cancelled },
		"both":     func(r *record.Run) { r.ID = "a-1-0" },
	} {
		b := launches("b", 110)
		change(&b[0])
		if got := CompareRuns(summaries(launches("a", quiet...)), summaries(b)); len(got.Comparisons) > 0 || !strings.Contains(got.Withheld, reason) {
			t.Errorf("%s: withheld %q", reason, got.Withheld)
		}
	}
}

func TestNothingCollectsToEmptyLists(t *testing.T) {
	if got := marshal(t, Collect(nil, nil)); got != `{"runs":[],"comparisons":[]}` {
		t.Error(got)
	}
}
