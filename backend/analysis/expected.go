package analysis

import (
	"slices"

	"assay/backend/adapter"
	"assay/backend/analysis/internal/phrase"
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
		limits.Add(LimitUncheckedOutput, "The recipe runs no canaries, so no run can become a record.")
	case len(plan.Gates.Waive) > 0:
		limits.Add(LimitUncheckedOutput, "The recipe waives %s: a run that fails them stays valid, but cannot become a record.", phrase.List(plan.Gates.Waive))
	}
	limits.AddIf(plan.Workload.MaxTokens < windowTokens, limitShortOutput, "With a cap of %d, every answer ends before token 100.", plan.Workload.MaxTokens)
	for _, engine := range adapter.All {
		used := some(func(spec record.EngineSpec) bool { return spec.Kind == engine.Kind })
		limits.AddIf(used && engine.HidesCache, limitCacheUnknown, "%s always reuses the beginning of a prompt, and its older versions do not say so.", engine.Label)
	}
	limits.AddIf(attached, limitIdentity, "The binary, flags or model file of an attached server may stay unknown.")
	limits.AddIf(LaneOf(plan.Workload.Lane).Cache == Repeated || (attached && plan.Waves > 1), limitWarmed, "One engine process will see the same prompts more than once.")
	limits.AddIf(attached && len(plan.Arms) > 1, LimitAttached, "An attached server counts as one launch: the comparison will hold for those processes only, and cannot settle a change of a few percent.")
	limits.AddIf(plan.Fidelity != nil, limitLowerBound,
		"Fidelity will be a lower bound. It takes one more launch of each arm and of the reference, which the expected time leaves out.")
	limits.Add(LimitWorkload, "Will hold for suite %s (%s), with these model files on these devices.", phrase.Suite(plan.Suite.SuiteID), phrase.Settings(plan.Workload))
	limits.Add(limitDecodeOnly, decodeOnlyText)
	limits.AddIf(plan.Waves <= 1 || attached, LimitSingleLaunch, singleLaunchText)
	return limits
}
