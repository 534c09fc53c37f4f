package recipe

import (
	"fmt"
	"slices"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/format"
	"assay/internal/suggest"
)

const (
	autoWaves       = "auto"
	defaultMaxWaves = 12
	// quickTokens is just past token 100, where the headline decode rate ends.
	quickTokens = 104
)

func readWaves(t table, plan *record.Plan) {
	written := t.get("waves")
	_, isNumber := written.Number()
	isAuto := written == nil || suggest.Fold(written.String()) == autoWaves
	switch {
	case isAuto:
		plan.Waves, plan.AutoWaves = t.whole("max_waves", defaultMaxWaves, findings.FirstLook, maxWaves), true
		if len(plan.Arms) < 2 { // there is nothing to settle
			plan.Waves, plan.AutoWaves = 1, false
		}
	case !isNumber && written.Scalar():
		t.fail("waves", fmt.Sprintf("waves is %q", written.String()), `give a number, or write waves = "auto"`)
	case t.has("max_waves"):
		t.fail("max_waves", "max_waves has no meaning with a fixed number of waves", `write waves = "auto", or remove max_waves`)
	default:
		plan.Waves = t.whole("waves", 1, 1, maxWaves)
	}
}

// readTurns gives a plan the empty unit for turns by launch, as stored plans have it.
func readTurns(t table, arms int) record.TurnUnit {
	units := []string{string(record.AutoTurns), string(record.ByLaunch), string(record.ByPrompt)}
	switch unit := record.TurnUnit(t.choice(t.get("turns"), "way to take turns", units)); {
	case unit == record.ByPrompt:
		return unit
	case unit == record.ByLaunch || arms < 2:
		return ""
	default:
		return record.AutoTurns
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
	if soonest := findings.Looks(plan)[0]; soonest < plan.Waves {
		return fmt.Sprintf("%d to %d waves", soonest, plan.Waves)
	}
	return format.Count(plan.Waves, "wave")
}

// ForWave returns the plan as one of its waves runs it.
func ForWave(plan record.Plan, wave int) record.Plan {
	if plan.Quick && wave > 1 && plan.Gates.CanaryRepeats > 0 {
		plan.Gates.CanaryRepeats, plan.Gates.AskedEarlier = 0, true
	}
	if plan.Quick && wave > findings.FirstLook {
		plan.SkipHeldOut = slices.ContainsFunc(plan.Suite.Prompts, func(p record.Prompt) bool { return !p.HeldOut })
	}
	return plan
}

// AsksForTurns says that the plan wants turns by prompt, and has arms to take them.
func AsksForTurns(plan record.Plan) bool {
	return (plan.Turns == record.ByPrompt || plan.Turns == record.AutoTurns) && len(plan.Arms) > 1
}
