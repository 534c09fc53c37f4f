package findings

import (
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

// changed applies a change to every launch of an arm.
func changed(runs []record.Run, change func(*record.Run)) []record.Run {
	for i := range runs {
		change(&runs[i])
	}
	return runs
}

func TestEachCandidateGetsTheFirstActionThatHolds(t *testing.T) {
	asIs := func(*record.Run) {}
	wrongCanary := func(r *record.Run) { r.Requests[1].Output = "41" }
	shared := func(r *record.Run) { r.Requests[0].Others = record.OthersServed }
	quantizedCache := func(r *record.Run) { r.Identity.Engine.Args = []string{"-ctk", "q4_0"} }
	waitsLonger := func(ms float64) func(*record.Run) {
		return func(r *record.Run) {
			r.Requests[0] = made.SentAt(made.Seconds(ms/1000), r.Requests[0])
			r.Requests[0].Sent = 0
		}
	}
	for name, c := range map[string]struct {
		rates              []float64
		control, candidate func(*record.Run)
		action             Action
		code, says         string
		headline           Verdict
	}{
		"a gain":    {faster, asIs, asIs, Keep, ReasonBetter, "10% faster", Better},
		"a loss":    {slower, asIs, asIs, Drop, ReasonWorse, "10% slower", Worse},
		"no change": {quiet, asIs, asIs, Same, ReasonEquivalent, "within 1%", Equivalent},
		"noise": {
			[]float64{90, 112, 95, 108}, asIs, asIs, Open, ReasonInconclusive, "between 14% slower and 19% faster", Inconclusive,
		},
		"a failed gate":     {faster, asIs, wrongCanary, Drop, ReasonGateFailed, "failed the canaries gate", Inconclusive},
		"a broken control":  {faster, wrongCanary, asIs, Open, ReasonControlFailed, "a failed the canaries", Inconclusive},
		"both broken":       {slower, wrongCanary, wrongCanary, Open, ReasonControlFailed, "both arms failed", Inconclusive},
		"a shared engine":   {slower, asIs, shared, Open, ReasonDisturbed, "another client", Inconclusive},
		"a lossy gain":      {faster, asIs, quantizedCache, Open, ReasonLossy, "10% faster, but its KV cache", Better},
		"a lossy loss":      {slower, asIs, quantizedCache, Drop, ReasonWorse, "10% slower", Worse},
		"leaving a loss":    {faster, quantizedCache, asIs, Keep, ReasonBetter, "10% faster", Better},
		"a later first one": {faster, asIs, waitsLonger(20), Keep, ReasonBetter, "first token is 20% longer", Better},
		"a slower request":  {faster, asIs, waitsLonger(400), Drop, ReasonSlowerRequest, "whole request 22% slower", Better},
	} {
		runs := summaries(changed(made.Launches("a", quiet...), c.control), changed(made.Launches("b", c.rates...), c.candidate))
		outcome := Judge(made.Experiment(4, "a", "b"), runs)
		got := outcome.Decisions[0]
		if got.Action != c.action || got.Reasons[0].Code != c.code || !strings.Contains(outcome.Sentence, c.says) {
			t.Errorf("%s: %s for %s: %s", name, got.Action, got.Reasons[0].Code, outcome.Sentence)
		}
		if verdict := headlineOf(t, outcome).Verdict; verdict != c.headline {
			t.Errorf("%s: the headline is %s", name, verdict)
		}
		if blind := c.code == ReasonControlFailed || c.code == ReasonDisturbed; got.Judged == blind {
			t.Errorf("%s: judged is %v", name, got.Judged)
		}
	}
}

func TestAGainFromRememberedAnswersDecidesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		arm          string
		first, again int // drafts accepted
		want         Action
	}{
		"a draft model":     {"b", 60, 62, Keep},
		"a memory":          {"b", 5, 90, Open},
		"a control's":       {"a", 5, 90, Open},
		"a control's model": {"a", 60, 55, Drop},
	} {
		var runs []record.Run
		for wave, rate := range quiet {
			for _, arm := range []string{"a", "b"} {
				first, again := made.AtRate("p", "chat", rate), made.AtRate("p.v1", "chat", rate)
				if arm == c.arm {
					first, again = made.AtRate("p", "chat", 120), made.AtRate("p.v1", "chat", 200)
					first.Engine = record.EngineTimings{Drafted: new(100), Accepted: &c.first}
					again.Engine = record.EngineTimings{Drafted: new(100), Accepted: &c.again}
				}
				runs = append(runs, made.Launch(arm, wave+1, 0, first, again))
			}
		}
		got := Judge(made.Experiment(4, "a", "b"), summaries(runs)).Decisions[0]
		if t.Log(got.Sentence); got.Action != c.want || got.Has(ReasonRemembered) != (c.want == Open) {
			t.Errorf("%s: %s for %+v", name, got.Action, got.Reasons)
		}
	}
}

func TestAComparisonHoldsItsArmsFigures(t *testing.T) {
	var runs []record.Run
	for wave, noise := range []float64{1, 1.01, 0.98} {
		runs = append(runs,
			made.Launch("a", wave+1, 0, made.AtRate("1", "chat", 50), made.AtRate("2", "chat", 60), made.AtRate("3", "code", 400*noise)),
			made.Launch("b", wave+1, 0, made.AtRate("1", "chat", 55*noise), made.AtRate("2", "chat", 58), made.AtRate("3", "code", 900)))
	}
	outcome := Judge(made.Experiment(3, "a", "b"), summaries(runs))
	a, b, headline := outcome.HeadlineFigure("a"), outcome.HeadlineFigure("b"), headlineOf(t, outcome)
	made.Near(t, "the control's value", headline.ControlValue, *a.Value)
	made.Near(t, "the arm's value", outcome.Arms[1].Metrics[analysis.Decode].Value, *b.Value)
	made.Near(t, "the change", headline.ChangePct, 100*(*b.Value / *a.Value - 1))
	if !b.Quotable || b.Launches != 3 || *b.CILow > *b.Value || *b.CIHigh < *b.Value || b.Compare(a) >= 0 {
		t.Errorf("%+v", b)
	}
}

func TestAGainWaitsForALossThatMoreWavesWouldShow(t *testing.T) {
	stop := func(heldOut ...float64) Stop {
		var runs []record.Run
		for wave, rate := range heldOut {
			runs = append(runs,
				made.Launch("a", wave+1, 0, made.AtRate("p", "chat", 100), made.AtRate("h", "explanation", 100)),
				made.Launch("b", wave+1, 0, made.AtRate("p", "chat", 150+float64(wave)), made.AtRate("h", "explanation", rate)))
		}
		auto := made.Experiment(12, "a", "b")
		auto.Plan.AutoWaves = true
		return LookAt(auto, summaries(runs), 3).Stop
	}
	if losing, level := stop(82, 88, 85), stop(97, 103, 101); losing != "" || level != Settled {
		t.Errorf("with a held-out loss of 15%% the look says %q, and with none %q", losing, level)
	}
}

func TestAnotherModelsTextIsNotCalledIdentical(t *testing.T) {
	other := changed(made.Launches("b", faster...), func(r *record.Run) {
		r.Identity.Model.SHA256, r.Identity.Model.Quantization = "another", "Q4_0"
		r.TextCheck = &record.TextCheck{Reference: "b", Answers: 1, Followed: 1, Tokens: 100}
	})
	said := Judge(made.Experiment(4, "a", "b"), summaries(made.Launches("a", quiet...), other)).Sentence
	if !strings.HasSuffix(said, "has not been judged. Its text is what it writes when asked alone.") {
		t.Error(said)
	}
}

func TestALibraryIsTheSameUnderAnyOfItsVersionsNames(t *testing.T) {
	with := func(arm string, files ...record.File) []record.Run {
		return changed(made.Launches(arm, quiet...), func(r *record.Run) { r.Identity.Engine.Libraries = files })
	}
	kept := with("a", record.File{Path: "/k/libllama.so.0", SHA256: "aa"}, record.File{Path: "/k/libggml.so.0", SHA256: "bb"})
	built := with("b", record.File{Path: "/b/libllama.so.0.1", SHA256: "aa"}, record.File{Path: "/b/libggml.so.0.12", SHA256: "cc"})
	got := differences(newSide("a", summaries(kept)), newSide("b", summaries(built)))
	if len(got) != 1 || got[0].Field != "library libggml.so.0" {
		t.Errorf("%+v", got)
	}
}
