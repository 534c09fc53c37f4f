package prepare

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/hardware"
)

// Fit estimates an arm's memory on the named devices, or on those that its engine would fill.
func (p Preparer) Fit(plan record.Plan, arm *Arm, named []string) model.Estimate {
	setup, _ := p.EngineLaunch(plan, arm, nil)
	argv, _ := engine.CommandLine(setup)
	settings := model.ReadSettings(adapter.For(arm.Engine.Kind).Flags, argv)
	settings.ContextTokens = cmp.Or(settings.ContextTokens, lo.Max(plan.Workload.Depths))

	devices := arm.Expected(p.Machine(), named)
	if len(named) == 0 && slices.ContainsFunc(devices, IsAccelerator) {
		devices = p.Machine().Preferred()
	}
	estimate := arm.anatomy.WithDraft(arm.Draft).Fit(settings, hardware.CapacityFor(devices, arm.backend))
	if arm.memory != nil {
		return estimate.With(arm.memory.CacheBytes, arm.memory.BuffersBytes)
	}
	return estimate
}

// askMemory lets the engine count an arm's cache and buffers. That starts its
// drivers, so it is spared where the formula leaves plenty of room.
func (p Preparer) askMemory(ctx context.Context, plan record.Plan, arm *Arm) {
	const roomy = 0.6
	fit := p.Fit(plan, arm, lo.FirstOr(plan.Slots, arm.Engine.Devices))
	plenty := fit.Verdict == model.Fits && float64(fit.WeightsBytes+fit.CacheBytes) < roomy*float64(fit.CapacityBytes)
	if !plenty && fit.WeightsBytes > 0 && fit.CapacityBytes > 0 {
		setup, _ := p.EngineLaunch(plan, arm, nil)
		arm.memory = engine.AskMemory(ctx, setup)
	}
}
