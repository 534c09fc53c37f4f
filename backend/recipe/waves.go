package recipe

import (
	"fmt"
	"slices"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/format"
	"assay/internal/suggest"
)

const (
	autoWaves       = "auto"
	wavesToCompare  = 6
	defaultMaxWaves = 12
	// quickTokens is just past token 100, where the headline decode rate ends.
	quickTokens = 104
)

func readWaves(t table, plan *record.Plan) {
	written := t.get("waves")
	_, isNumber := written.Number()
	isAuto := suggest.Fold(written.String()) == autoWaves
	switch {
	case isAuto:
		plan.Waves, plan.AutoWaves = t.whole("max_waves", defaultMaxWaves, analysis.FirstLook, maxWaves), true
		if len(plan.Arms) < 2 { // there is nothing to settle
			plan.Waves, plan.AutoWaves = 1, false
		}
	case !isNumber && written.Scalar():
		t.fail("waves", fmt.Sprintf("waves is %q", written.String()), `give a number, or write waves = "auto"`)
	case t.has("max_waves"):
		t.fail("max_waves", "max_waves has no meaning with a fixed number of waves", `write waves = "auto", or remove max_waves`)
	case len(plan.Arms) > 1:
		plan.Waves = t.whole("waves", wavesToCompare, 1, maxWaves)
	default:
		plan.Waves = t.whole("waves", 1, 1, maxWaves)
	}
}

// quickCap stops a quick plan's answers soon after the window of the decode
// rate, unless something reads the rest: the lane, or a known answer.
func quickCap(plan record.Plan) int {
	lane := analysis.LaneOf(plan.Workload.Lane)
	known := slices.ContainsFunc(plan.Suite.Prompts, func(p record.Prompt) bool { return p.Expect != nil })
	if lane.Headline != analysis.Decode || lane.Axis != analysis.NoAxis || known {
		return plan.Workload.MaxTokens
	}
	return quickTokens
}

// Waves says how many waves a plan runs, such as "6 waves" or "3 to 12 waves".
func Waves(plan record.Plan) string {
	if soonest := analysis.Looks(plan)[0]; soonest < plan.Waves {
		return fmt.Sprintf("%d to %d waves", soonest, plan.Waves)
	}
	return format.Count(plan.Waves, "wave")
}

// ForWave returns the plan as one of its waves runs it.
func ForWave(plan record.Plan, wave int) record.Plan {
	if plan.Quick && wave > 1 && plan.Gates.CanaryRepeats > 0 {
		plan.Gates.CanaryRepeats, plan.Gates.AskedEarlier = 0, true
	}
	if plan.Quick && wave > analysis.FirstLook {
		plan.SkipHeldOut = slices.ContainsFunc(plan.Suite.Prompts, func(p record.Prompt) bool { return !p.HeldOut })
	}
	return plan
}
