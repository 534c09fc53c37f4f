package lab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit"
)

const depthTests = `[gates]
canary_repeats = 0
[workload]
lane = "depth"
depths = [600, 0, 300]
new_tokens = 200
answer_tokens = 8
requests_per_level = 2
`

func gateOf(run analysis.Summary, name string) analysis.Gate {
	found, _ := lo.Find(run.Gates, func(g analysis.Gate) bool { return g.Name == name })
	return found
}

func TestDepthsAreExactOnTheRealEngine(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	engine := fmt.Sprintf("[engine]\nkind = \"llama.cpp\"\nmodel = %q\ncommand = %q\nargs = [\"-t\", \"1\"]\n",
		testkit.TinyModel(t), testkit.Program(t, "llama-server"))
	summary := run(t, l, planOf(t, engine, depthTests, "together = [[150, 4]]\n")).Runs[0]
	if summary.Error != nil || gateOf(summary, "depth").Result != analysis.GatePassed || len(summary.Levels) != 6 {
		t.Fatalf("error %v, gates %+v, %d levels", lo.FromPtr(summary.Error), summary.Gates, len(summary.Levels))
	}
	var fills []string
	for _, r := range lo.Must(l.store.Run(summary.ID)).Requests[1:] {
		prompt, cached, output := *r.PromptTokens, *r.CachedTokens, *r.OutputTokens
		exact := map[string]bool{
			record.PrefillTest: cached == r.Level.Depth && prompt == cached+200 && output == 1,
			record.DecodeTest:  prompt == max(r.Level.Depth, 4) && prompt-cached < 100 && output == 8,
			record.BothTest:    cached == r.Level.Depth && prompt == cached+150 && output == 4,
		}
		if r.Phase != record.Timed {
			fills = append(fills, fmt.Sprint(r.Prompt.ID, " ", cached >= 200))
		} else if !exact[r.Prompt.Workload] {
			t.Errorf("%s: %d prompt tokens, %d of them cached, and %d written", r.Prompt.ID, prompt, cached, output)
		}
	}
	if got, want := strings.Join(fills, ", "), "fill.d300 false, fill.d300 true, fill.d600 true, fill.d600 true"; got != want {
		t.Errorf("each depth is read once, and only its end again after a question: got %s", got)
	}
	for _, trial := range analysis.Trials(summary) {
		if trial.Test != record.DecodeTest && trial.Samples != 2 {
			t.Errorf("%s has %d rates", trial.Name(), trial.Samples)
		}
	}
}

func TestDepthsAreJudgedByTheCountsOfAnEngineWithoutATokenizer(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]analysis.GateResult{
		"--cached=0":   analysis.GateFailed, // it reads the depth again each time
		"--hide-cache": analysis.GateUnchecked,
	} {
		summary := run(t, newLab(t), planOf(t, launched(flag), depthTests)).Runs[0]
		if got := gateOf(summary, "depth"); got.Result != want || len(summary.Warnings) == 0 {
			t.Errorf("%s: %+v, warnings %q", flag, got, summary.Warnings)
		}
		if slices.ContainsFunc(summary.Requests, func(r analysis.RequestResult) bool {
			miss := *r.PromptTokens - r.Level.Depth - 200
			return r.Workload == record.PrefillTest && max(miss, -miss) > 30
		}) {
			t.Errorf("%s: a prompt is far from its length: %+v", flag, summary.Levels)
		}
	}
}

func TestAHybridsReadingRateHoldsNoCheckpointUnlessItSaysSo(t *testing.T) {
	t.Parallel()
	for args, said := range map[string]bool{`"-t", "1"`: false, `"-t", "1", "--ctx-checkpoints", "4"`: true} {
		engine := fmt.Sprintf("[engine]\nkind = \"llama.cpp\"\nmodel = %q\ncommand = %q\nargs = [%s]\n",
			testkit.OddModel(t, testkit.Hybrid), testkit.Program(t, "llama-server"), args)
		summary := run(t, newLab(t), planOf(t, engine, depthTests)).Runs[0]
		if summary.Error != nil || strings.Contains(strings.Join(summary.Warnings, ""), "checkpoints") != said {
			t.Errorf("with %s: error %v, warnings %q", args, lo.FromPtr(summary.Error), summary.Warnings)
		}
	}
}
