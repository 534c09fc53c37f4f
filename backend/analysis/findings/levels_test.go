package findings

import (
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestCountedChunksDecideNoVerdict(t *testing.T) {
	var chunked []record.Run
	for wave := range quiet {
		request := made.Answer(100*made.Millisecond, 30*made.Millisecond, made.Repeat(1, 40)...)
		request.Counting, request.OutputTokens = record.NotCounted, nil
		chunked = append(chunked, made.Launch("b", wave+1, 0, request))
	}
	counted := made.Launches("a", quiet...)
	for i := range counted {
		counted[i].Requests[0].Prompt = chunked[i].Requests[0].Prompt
	}
	got := headlineOf(t, Judge(made.Experiment(len(quiet), "a", "b"), summaries(counted, chunked)))
	if got.Verdict != Inconclusive || *got.CIHighPct > -50 || !strings.Contains(limitText(got.Limits, analysis.LimitEstimated), "Only one side") {
		t.Errorf("%s, %v", got.Verdict, got.Limits)
	}
}

func TestASoaksSentenceTellsItsFaults(t *testing.T) {
	run := made.Launch("a", 1, 0, made.AtRate("p", "chat", 50), made.AtRate("q", "chat", 50))
	run.Workload.Lane, run.Requests[1].Error = record.Soak, "connection reset"
	if got := Judge(made.Experiment(1, "a"), summaries([]record.Run{run})).Sentence; !strings.Contains(got, "the soak had 1 fault") {
		t.Error(got)
	}
}

func TestTheLadderHasFiguresAndVerdictsForEachDepth(t *testing.T) {
	var runs []record.Run
	for wave := range 4 {
		for arm, deepRate := range map[string]float64{"before": 23.7, "after": 47.1} {
			shallow, deep := made.AtRate("p", "ladder", 60), made.AtRate("p", "ladder", deepRate+0.1*float64(wave))
			shallow.Level.Depth, deep.Level.Depth, deep.PromptTokens = 512, 32768, new(32770)
			runs = append(runs, made.Launch(arm, wave+1, 0, deep, shallow))
		}
	}
	levels := analysis.Summarize(runs[0]).Levels
	made.Near(t, "deep prompt", levels[1].PromptTokens, 32770)
	made.Near(t, "deep prefill", levels[1].Metrics[analysis.Prefill].Median, 327700)
	if got := Judge(made.Experiment(4, "before", "after"), summaries(runs)).Sentence; !strings.Contains(got, "98% faster at depth 32768") {
		t.Errorf("got %q", got)
	}
}

func TestLoadCyclesDriftFromLaunchToLaunch(t *testing.T) {
	runs := made.Launches("control", 100, 99, 98, 95)
	for i := range runs {
		runs[i].Workload.Lane = record.Soak
	}
	runs[1].Requests[0].Output = ""
	soak := Judge(made.Experiment(4, "control"), summaries(runs)).Arms[0].Soak
	made.Near(t, "drift", soak.DriftPct, -5)
	if soak.Faults != 1 {
		t.Errorf("%d faults", soak.Faults)
	}
}
