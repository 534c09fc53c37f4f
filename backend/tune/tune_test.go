package tune

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/lab/preview"
	"assay/backend/record"
	"assay/internal/fault"
)

const (
	sweep = "[sweep]\nargs = { \"--x\" = [1, 2, 3, 4, 5] }\n"
	pair  = "[sweep]\nargs = { \"--x\" = [1, 2] }\n[experiment]\nwaves = 4\n"
	guard = "[[guards]]\nname = \"short\"\nsuite = \"suite.jsonl\"\nmax_tokens = 16\n"
)

// rising gains 5% for each step of the swept value.
func rising(value string, _ record.Plan, _ record.Prompt) float64 {
	step, _ := strconv.Atoi(value)
	return 100 + 5*float64(step)
}

func hasLimit(report Report, code string) bool {
	return analysis.HasLimit(report.Limits, code)
}

func TestOnlyTheConfirmedGainIsReported(t *testing.T) {
	config := instantConfig(t, sweep+guard, func(value string, plan record.Plan, prompt record.Prompt) float64 {
		switch {
		case prompt.HeldOut && plan.Tuning.Stage != Confirm:
			t.Errorf("held-out work was consulted in the %s stage", plan.Tuning.Stage)
		case value == "5" && prompt.ID == "two":
			return 0
		case value == "4" && plan.Tuning.Stage == Search:
			return 150 // luck
		}
		return rising(value, plan, prompt)
	})
	report, err := Run(t.Context(), config)
	must(t, err)
	if got, want := story(report), "pilot 1×1, pilot 1×1, search 6×2, search 4×4, search 3×6, confirm 2×12, guard 2×6"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if gain := *report.Gain.ChangePct; !report.Confirmed || gain < 19.8 || gain > 20.2 || report.HeldOut.Verdict != findings.Better {
		t.Errorf("a gain of %g%%: %s", gain, report.Sentence)
	}
	if !strings.HasSuffix(report.Command, " scripted --port 8080 --x 4") || len(report.Stages[2].Broken) != 1 || report.HeldOutUses != 1 {
		t.Errorf("command %q, broken %q, %d uses", report.Command, report.Stages[2].Broken, report.HeldOutUses)
	}
	stored, err := List(config.Store)
	must(t, err)
	if diff := cmp.Diff([]Report{report}, stored); diff != "" {
		t.Error(diff)
	}
}

func TestAWinnerIsRefused(t *testing.T) {
	for _, c := range []struct {
		because string
		when    func(record.Plan, record.Prompt) bool
		rate    float64
	}{
		{"no arm was ahead", func(record.Plan, record.Prompt) bool { return true }, 90},
		{"no arm came through", func(record.Plan, record.Prompt) bool { return true }, 0},
		{"No difference", func(plan record.Plan, _ record.Prompt) bool { return plan.Tuning.Stage == Confirm }, 100},
		{"slower on held-out work", func(_ record.Plan, prompt record.Prompt) bool { return prompt.HeldOut }, 84},
		{"had failures", func(_ record.Plan, prompt record.Prompt) bool { return prompt.HeldOut }, 0},
		{"guard short rejects", func(plan record.Plan, _ record.Prompt) bool { return plan.Tuning.Stage == Guard }, 98.5},
	} {
		t.Run(c.because, func(t *testing.T) {
			report, err := Run(t.Context(), instantConfig(t, pair+guard, func(value string, plan record.Plan, prompt record.Prompt) float64 {
				if value != "" && c.when(plan, prompt) {
					return c.rate
				}
				return rising(value, plan, prompt)
			}))
			must(t, err)
			if report.State != record.Finished || report.Confirmed || report.Command != "" || !strings.Contains(report.Sentence, c.because) {
				t.Errorf("%s, confirmed %v, command %q: %s", report.State, report.Confirmed, report.Command, report.Sentence)
			}
		})
	}
}

func TestTheBudgetIsKept(t *testing.T) {
	config := instantConfig(t, sweep, rising)
	config.Budget = 200 * time.Second
	report, err := Run(t.Context(), config)
	must(t, err)
	if got, want := story(report), "pilot 1×1, search 4×1, confirm 2×4"; got != want || report.SpentS > report.BudgetS {
		t.Errorf("%s in %g s, want %s", got, report.SpentS, want)
	}
	if !report.Confirmed || !hasLimit(report, "untried") || !hasLimit(report, "search-cut") {
		t.Errorf("%s %v", report.Sentence, report.Limits)
	}

	config.Budget = time.Minute
	report, err = Run(t.Context(), config)
	if err != nil || report.State != record.Finished || !strings.HasSuffix(report.Sentence, "About 5m would.") {
		t.Errorf("%v after %s: %s", err, story(report), report.Sentence)
	}
}

func TestHeldOutWorkGoesStaleUnderAnyName(t *testing.T) {
	config := instantConfig(t, "[sweep]\nargs = { \"--x\" = [1] }\n[experiment]\nwaves = 4\n", rising)
	for use := 1; use <= 4; use++ {
		config.Plan.Name = "attempt " + strconv.Itoa(use)
		report, err := Run(t.Context(), config)
		must(t, err)
		if report.HeldOutUses != use || hasLimit(report, "held-out-stale") != (use == 4) {
			t.Errorf("use %d was counted as %d, with limits %v", use, report.HeldOutUses, report.Limits)
		}
	}
}

func TestABrokenControlStopsTheTuningAtOnce(t *testing.T) {
	report, err := Run(t.Context(), instantConfig(t, sweep, func(string, record.Plan, record.Prompt) float64 { return 0 }))
	if err == nil || !strings.Contains(err.Error(), "out of memory") || report.State != record.Failed || story(report) != "pilot 1×1" {
		t.Errorf("%v: %s after %s", err, report.State, story(report))
	}
}

func TestWhatCannotBeTunedIsBadInput(t *testing.T) {
	attached := configOf(t, pair).Plan
	attached.Arms[1].Engine.URL = "http://127.0.0.1:8080"
	for problem, err := range map[string]error{
		"nothing to tune": Check(configOf(t, "").Plan, time.Hour),
		"the budget is":   Check(configOf(t, pair).Plan, 0),
		"attaches":        Check(attached, time.Hour),
	} {
		if len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}

func TestCancellingEndsATuningInARealLab(t *testing.T) {
	config := configOf(t, "[sweep]\nargs = { \"--interval\" = [\"1h\", \"2h\"] }\n")
	config.Plan.Arms[0].Engine.Args = []string{"--port", "{port}", "--interval", "50ms"}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config.OnReport = func(report Report) {
		if len(report.Stages) == 2 {
			cancel()
		}
	}
	report, err := Run(ctx, config)
	must(t, err)
	if report.State != record.Cancelled || story(report) != "pilot 1×1, search 3×2" {
		t.Errorf("%s after %s", report.State, story(report))
	}
}

func TestAnArmThatHangsCannotOutlastTheSearch(t *testing.T) {
	config := configOf(t, "[sweep]\nargs = { \"--interval\" = [\"1h\", \"2h\"] }\n")
	searching := &tuner{Config: config, report: Report{BudgetS: 0.5}, costs: costs{search: 0.1}, waves: 4}
	winner, err := searching.search(t.Context(), config.Plan.Arms[1:])
	must(t, err)
	if winner != nil || !hasLimit(searching.report, "untried") {
		t.Errorf("winner %v, limits %v", winner, searching.report.Limits)
	}
}

func TestTheCommandLineSurvivesAShell(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "chat.jinja"), nil, 0o600))
	got := commandLine(record.EngineSpec{Kind: record.VLLM, Dir: dir, Args: []string{"--template=chat.jinja"}}, preview.Arm{
		Command: []string{"vllm", "my model", "--port", "{port}", "$(id)"},
		Env:     map[string]string{"ONEAPI_DEVICE_SELECTOR": "level_zero:*"},
	})
	if want := "cd " + dir + ` && env ONEAPI_DEVICE_SELECTOR=level_zero:\* vllm 'my model' --port 8000 \$\(id\)`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
