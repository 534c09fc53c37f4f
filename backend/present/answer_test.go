package present

import (
	"slices"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/testkit/staged"
)

func printed(results analysis.Results, verbose bool) string {
	return doc.Terminal{Width: 100}.Render(Terminal(results, verbose)...)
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
	if !hasCode(results.Runs[0].Limits, uncheckedOutput) || !hasCode(results.Comparisons[0].Limits, uncheckedOutput) {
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
		outcome, runs := judged(script)
		figures := LevelFigures(outcome, View{Runs: runs})
		if len(figures) == 0 || runs[1].Status != analysis.Failed {
			t.Fatalf("%s has %d charts, and a launch that is %s", lane, len(figures), runs[1].Status)
		}
		holds(t, figures[0].SVG(), ">lookup</text>", "lookup faults at ", `stroke="`+chart.ArmColor(1)+`"`)
		lacks(t, figures[0].SVG(), "plain faults")
	}
}

func TestASweepListsEveryArmThatLost(t *testing.T) {
	script := sweep("off", "on")
	outcome, runs := judged(script)
	table := doc.Terminal{}.Render(OutcomeSections(outcome, runs)[0].Table)
	for _, arm := range script.Arms {
		holds(t, table, arm.Name)
	}
	holds(t, table, "decode rate on all held-out") // where the leaders lose
	if !slices.ContainsFunc(Findings(outcome), func(f Finding) bool { return f.Arm == "-ub 128 -fa off" && f.Verdict == analysis.Worse }) {
		t.Errorf("the findings are %v", Findings(outcome))
	}
}

func TestAVerdictsColourDoesNotComeFromAName(t *testing.T) {
	script := staged.Lookup()
	script.Arms[1] = staged.Arm{Name: "50% faster", Rates: [3]float64{40, 40, 40}}
	outcome, _ := judged(script)
	if found := Findings(outcome); len(found) != 2 || found[0].Verdict != analysis.Worse {
		t.Errorf("the findings are %v", found)
	}
}

func TestAHeadlineNamesALeakALoadAndGoodput(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.Concurrency, []record.Level{{Concurrency: 1}, {Concurrency: 8}}
	script.Change = func(run *record.Run) { run.Workload.TTFTTargetMs = 100 } // every answer takes 200
	outcome, runs := judged(script)
	holds(t, outcome.Sentence, "with 8 chats at once", "goodput, within the latency targets, is 0 tok/s against 0")
	holds(t, sentenceOf(runs[0]), "tok/s with 8 chats at once", "goodput, within the latency targets, is 0 tok/s")

	_, runs = judged(staged.Lookup())
	soak := runs[0]
	soak.Soak = &analysis.SoakSummary{MemoryGrowthBytes: new(float64(3 << 30)), Windows: []analysis.SoakWindow{{MemoryBytes: new(float64(20 << 30))}}}
	holds(t, sentenceOf(soak), "plain's memory grew by 3.0 GiB, which looks like a leak")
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
		if listed := (Listed{Outcome: &results.Experiments[0], Runs: results.Runs}); hasCode(listed.Limits(), uncheckedOutput) != alarm {
			t.Errorf("after the canary's answer %q, history lists %v", output, listed.Limits())
		}
	}
}
