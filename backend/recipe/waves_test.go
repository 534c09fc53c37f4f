package recipe

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

const twoArms = "name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n[[arms]]\nname = 'a'\n[[arms]]\nname = 'b'\n[experiment]\n"

func TestWavesCanBeLeftToPlannedLooks(t *testing.T) {
	type design struct {
		waves, cap int
		auto       bool
	}
	for keys, want := range map[string]design{
		"":                              {12, 512, true},
		"waves = 'auto'":                {12, 512, true},
		"waves = 'auto'\nmax_waves = 8": {8, 512, true},
		"waves = 4\nquick = true":       {4, 104, false},
		"quick = true\n[workload]\nmax_tokens = 200":      {12, 200, true},
		"quick = true\n[workload]\nlane = 'long-context'": {12, 512, true},
	} {
		plan, err := Parse(twoArms+"turns = 'prompt'\n"+keys, "")
		if got := (design{plan.Waves, plan.Workload.MaxTokens, plan.AutoWaves}); err != nil || got != want {
			t.Fatalf("%q gave %+v, %v", keys, got, err)
		}
		source, _ := Source(plan)
		again, err := Parse(source, "")
		if err != nil || again.Waves != plan.Waves || again.AutoWaves != plan.AutoWaves || again.Quick != plan.Quick || again.Turns != plan.Turns {
			t.Errorf("%q was written again as\n%s%v", keys, source, err)
		}
	}
	for keys, want := range map[string]string{
		"waves = 'many'":                `write waves = "auto"`,
		"waves = 4\nmax_waves = 8":      "remove max_waves",
		"waves = 'auto'\nmax_waves = 2": "max_waves",
	} {
		if _, err := Parse(twoArms+keys, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", keys, err)
		}
	}
}

func TestAQuickPlanSpendsItsLaterWavesOnTheHeadline(t *testing.T) {
	for _, quick := range []bool{true, false} {
		plan, _ := Parse(twoArms, "")
		plan.Quick = quick
		for wave := 1; wave <= 5; wave++ {
			one := ForWave(plan, wave)
			prompts, gates := 18, record.GatePolicy{CanaryRepeats: 1}
			if quick && wave > 1 {
				gates = record.GatePolicy{AskedEarlier: true}
			}
			if quick && wave > 3 {
				prompts = 12
			}
			if got := len(Batches(one)[0].Prompts); got != prompts || one.Gates.CanaryRepeats != gates.CanaryRepeats || one.Gates.AskedEarlier != gates.AskedEarlier {
				t.Errorf("quick %v, wave %d: %d prompts, gates %+v", quick, wave, got, one.Gates)
			}
		}
	}
}

func TestTurnsAreAutomaticUnlessTheRecipeChooses(t *testing.T) {
	for keys, want := range map[string]record.TurnUnit{
		"": record.AutoTurns, "turns = 'launch'": "", "turns = 'prompt'": record.ByPrompt,
	} {
		plan := lo.Must(Parse(twoArms+keys, ""))
		again := lo.Must(Parse(lo.Must(Source(plan)), ""))
		if plan.Turns != want || again.Turns != want {
			t.Errorf("%q gives turns %q, and %q when written again", keys, plan.Turns, again.Turns)
		}
	}
}
