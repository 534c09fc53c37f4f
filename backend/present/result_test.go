package present

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/testkit/staged"
)

func printed(results findings.Results, verbose bool) string {
	return doc.Terminal{Width: 100, Verbose: verbose}.Render(Results(results, verbose)...)
}

func lacks(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(got, text) {
			t.Errorf("%q is in:\n%s", text, got)
		}
	}
}

func TestTheFactsStandForTheRoutineLimits(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) { run.Requests[0].PromptTokens = new(63) }
	_, runs := judged(script)
	if got, want := Facts(runs...), "3 prompts of 63–256 tokens · first 100 tokens · greedy · 1 chat · cold · CPU"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	brief := printed(script.Stage().Results(), false)
	if lines := strings.Count(brief, "\n"); lines > 24 {
		t.Errorf("%d lines do not fit a screen", lines)
	}
	lacks(t, brief, "decode-only", LimitsTitle)
	holds(t, printed(script.Stage().Results(), true), "decode-only", "TTFT", runs[0].ID)

	script.Change = func(run *record.Run) { run.Requests[0].CachedTokens = new(9) }
	brief = printed(script.Stage().Results(), false)
	holds(t, brief, "cached", "diagnostic")
	lacks(t, brief, "· cold")
}

func TestWaivedCanariesThatPassedRaiseNoAlarm(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) { run.Gates.Waive = []string{"canaries"} }
	results := script.Stage().Results()
	lacks(t, printed(results, false), uncheckedOutput)
	if !analysis.HasLimit(results.Runs[0].Limits, uncheckedOutput) || !analysis.HasLimit(results.Comparisons[0].Limits, uncheckedOutput) {
		t.Error("JSON has lost the code")
	}
	script.Change = func(run *record.Run) {
		if run.Gates.Waive = []string{"canaries"}; run.Arm == "lookup" && run.Wave == 2 {
			run.Requests[3].Output = "wrong"
		}
	}
	holds(t, printed(script.Stage().Results(), false), uncheckedOutput+"  lookup: ")
}

func TestAFaultHidesNoLaunchFromItsCharts(t *testing.T) {
	for lane, levels := range map[record.Lane][]record.Level{
		record.Soak:        nil,
		record.LongContext: {{Depth: 512}, {Depth: 4096}},
		record.Concurrency: {{Concurrency: 1}, {Concurrency: 8}},
	} {
		script := staged.Lookup()
		script.Lane, script.Levels, script.Waves = lane, levels, 1
		script.Change = func(run *record.Run) {
			if run.Arm == "lookup" {
				run.Requests[1].Error = "the engine hung up"
			}
		}
		result := onPage(script)
		figures, runs := chartsOf(result.levelCharts()), result.Runs
		if len(figures) == 0 || runs[1].Status != analysis.Failed {
			t.Fatalf("%s has %d charts, and a launch that is %s", lane, len(figures), runs[1].Status)
		}
		holds(t, figures[0].SVG(), ">lookup</text>", "lookup faults at ", `stroke="`+chart.ArmColor(1)+`"`)
		lacks(t, figures[0].SVG(), "plain faults")
	}
}

func TestAnArmKeepsItsColourByDepth(t *testing.T) {
	arms := []Arm{{ArmOutcome: findings.ArmOutcome{Name: "a"}}, {ArmOutcome: findings.ArmOutcome{Name: "b"}, Index: 1}}
	reads := func(arm string, tokens int) (one trial) {
		one.Arm, one.Test, one.Level = arm, record.PrefillTest, record.Level{NewTokens: tokens}
		return one
	}
	lines := trialSeries([]int{0}, arms, []trial{reads("a", 64), reads("a", 512), reads("b", 64)})
	if lines[1].Color != chart.ArmColor(0) || lines[2].Color != chart.ArmColor(1) || lines[1].Dash == lines[0].Dash {
		t.Errorf("%+v", lines)
	}
}

func TestASweepSaysWhyEachArmIsDropped(t *testing.T) {
	script := sweep("off", "on")
	table := doc.Terminal{}.Render(NewResult(judged(script)).ranking())
	for _, arm := range script.Arms {
		holds(t, table, arm.Name)
	}
	// The leader gains on development work, and loses on the rest.
	if !regexp.MustCompile(`-ub 1024 -fa on .* better +drop +It writes \d+% slower on held-out work`).MatchString(table) {
		t.Error(table)
	}
}

func TestAHeadlineNamesALeakALoadAndGoodput(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.Concurrency, []record.Level{{Concurrency: 1}, {Concurrency: 8}}
	script.Change = func(run *record.Run) { run.Workload.TTFTTargetMs = 100 } // every answer takes 200
	outcome, runs := judged(script)
	holds(t, outcome.Sentence, "with 8 chats at once", "goodput, within the latency targets, is 0 tok/s against 0")
	holds(t, sentenceOf(runs[0]), "with 8 chats at once", "goodput, within the latency targets, is 0 tok/s")

	_, runs = judged(staged.Lookup())
	soak := runs[0]
	soak.Soak = &analysis.SoakSummary{MemoryGrowthBytes: new(float64(3 << 30)), Windows: []analysis.SoakWindow{{MemoryBytes: new(float64(20 << 30))}}}
	holds(t, sentenceOf(soak), "memory grew by 3.0 GiB with plain, which looks like a leak")
	soak.Soak.MemoryGrowthBytes = new(float64(100 << 20))
	lacks(t, sentenceOf(soak), "leak")
}

func TestCanariesThatPassedInTheFirstWaveVouchForAQuickExperiment(t *testing.T) {
	for output, alarm := range map[string]bool{"The answer.": false, "wrong": true} {
		script := staged.Lookup()
		script.Change = func(run *record.Run) {
			run.Gates.Waive, run.Requests[3].Output = []string{"canaries"}, output
			if run.Wave > 1 {
				run.Gates.AskedEarlier, run.Requests = true, run.Requests[:3]
			}
		}
		results := script.Stage().Results()
		if got := printed(results, false); strings.Contains(got, uncheckedOutput) != alarm {
			t.Errorf("after the canary's answer %q:\n%s", output, got)
		}
		if listed := (Listed{Outcome: &results.Experiments[0], Runs: results.Runs}); analysis.HasLimit(listed.Limits(), uncheckedOutput) != alarm {
			t.Errorf("after the canary's answer %q, history lists %v", output, listed.Limits())
		}
	}
}

func TestAShortPostCarriesTheDivergenceAndTheOutputsThatDiffered(t *testing.T) {
	set := staged.Set(staged.Lookup().Stage())
	results := set.Results()
	scored := slices.IndexFunc(results.Runs, func(r run) bool { return r.Arm == "lookup" })
	results.Runs[scored].Fidelity = []analysis.Fidelity{{Arm: "lookup", Reference: "plain", KLDMean: new(0.0312)}}
	post, err := Short(set, results)
	if lines := strings.Count(post.Markdown(), "\n"); err != nil || lines > 15 {
		t.Errorf("%d lines: %v", lines, err)
	}
	holds(t, post.Markdown(), "lookup has a mean KLD of 0.031 from plain, and unchecked text")
}
