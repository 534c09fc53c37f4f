package recipe

import (
	"strings"
	"testing"

	"assay/backend/record"
)

const twoArms = "name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n[[arms]]\nname = 'a'\n[[arms]]\nname = 'b'\n[experiment]\n"

func TestWavesCanBeLeftToPlannedLooks(t *testing.T) {
	type design struct {
		waves, cap int
		auto       bool
	}
	for keys, want := range map[string]design{
		"":                              {6, 512, false},
		"waves = 'auto'":                {12, 512, true},
		"waves = 'auto'\nmax_waves = 8": {8, 512, true},
		"waves = 4\nquick = true":       {4, 104, false},
		"quick = true\n[workload]\nmax_tokens = 200":      {6, 200, false},
		"quick = true\n[workload]\nlane = 'long-context'": {6, 512, false},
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
		"max_waves = 8":                 "remove max_waves",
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
