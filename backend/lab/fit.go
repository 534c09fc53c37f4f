package lab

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

// fit estimates an arm's memory on the named devices, or on those that its engine would fill.
func (l *Lab) fit(plan record.Plan, arm *readyArm, named []string) model.Estimate {
	setup, _ := l.engineLaunch(plan, arm, nil)
	argv, _ := engine.CommandLine(setup)
	settings := model.ReadSettings(adapter.For(arm.Engine.Kind).Flags, argv)
	settings.ContextTokens = cmp.Or(settings.ContextTokens, lo.Max(plan.Workload.Depths))

	devices := arm.expected(l.Machine(), named)
	if len(named) == 0 && slices.ContainsFunc(devices, isAccelerator) {
		devices = l.Machine().Preferred()
	}
	needed := arm.anatomy
	needed.Bytes += lo.FromPtr(arm.draft).Bytes
	estimate := needed.Fit(settings, hardware.Capacity(devices))
	if arm.memory != nil {
		return estimate.With(arm.memory.CacheBytes, arm.memory.BuffersBytes)
	}
	return estimate
}

// askMemory lets the engine count an arm's cache and buffers. That starts its
// drivers, so it is spared where the formula leaves plenty of room.
func (l *Lab) askMemory(ctx context.Context, plan record.Plan, arm *readyArm) {
	const roomy = 0.6
	fit := l.fit(plan, arm, lo.FirstOr(plan.Slots, arm.Engine.Devices))
	plenty := fit.Verdict == model.Fits && float64(fit.WeightsBytes+fit.CacheBytes) < roomy*float64(fit.CapacityBytes)
	if !plenty && fit.WeightsBytes > 0 && fit.CapacityBytes > 0 {
		setup, _ := l.engineLaunch(plan, arm, nil)
		arm.memory = engine.AskMemory(ctx, setup)
	}
}
