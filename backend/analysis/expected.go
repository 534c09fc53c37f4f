package analysis

import (
	"slices"

	"assay/backend/adapter"
	"assay/backend/record"
)

// ExpectedLimits returns the limits that a plan's results will carry, as far as the plan alone tells.
func ExpectedLimits(plan record.Plan) []Limit {
	limits := setupLimits(plan.Workload, record.Identity{Suite: plan.Suite.SuiteID})
	some := func(holds func(record.EngineSpec) bool) bool {
		return slices.ContainsFunc(plan.Arms, func(arm record.Arm) bool { return holds(arm.Engine) })
	}
	attached := some(func(spec record.EngineSpec) bool { return spec.URL != "" })
	switch {
	case plan.Gates.CanaryRepeats == 0:
		limits.add(limitUncheckedOutput, "The recipe runs no canaries, so no run can become a record.")
	case len(plan.Gates.Waive) > 0:
		limits.add(limitUncheckedOutput, "The recipe waives %s: a run that fails them stays valid, but cannot become a record.", list(plan.Gates.Waive))
	}
	limits.addIf(plan.Workload.MaxTokens < windowTokens, limitShortOutput, "With a cap of %d, every answer ends before token 100.", plan.Workload.MaxTokens)
	for _, engine := range adapter.All {
		used := some(func(spec record.EngineSpec) bool { return spec.Kind == engine.Kind })
		limits.addIf(used && engine.HidesCache, limitCacheUnknown, "%s does not say whether it reused prompt tokens.", engine.Label)
	}
	limits.addIf(attached, limitIdentity, "The binary, flags or model file of an attached server may stay unknown.")
	limits.addIf(LaneOf(plan.Workload.Lane).Cache == Repeated || (attached && plan.Waves > 1), limitWarmed, "One engine process will see the same prompts more than once.")
	limits.addIf(attached && len(plan.Arms) > 1, limitAttached, "An attached server counts as one launch: the comparison will hold for those processes only, and cannot settle a change of a few percent.")
	limits.addIf(plan.Fidelity != nil, limitLowerBound,
		"Fidelity will be a lower bound. It takes one more launch of each arm and of the reference, which the expected time leaves out.")
	limits.add(limitWorkload, "Will hold for suite %s (%s), with these model files on these devices.", suitePhrase(plan.Suite.SuiteID), settingsPhrase(plan.Workload))
	limits.add(limitDecodeOnly, decodeOnlyText)
	limits.addIf(plan.Waves <= 1 || attached, limitSingleLaunch, singleLaunchText)
	return limits
}
