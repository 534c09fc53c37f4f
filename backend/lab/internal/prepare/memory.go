package prepare

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/format"
)

// An engine that finds too little memory may move layers to the CPU without
// failing, which would pass for its arm's doing. So the sums here err on the high side.
const (
	// bufferBytes is allowed for each engine's compute buffers and driver context.
	bufferBytes = 768 << 20
	// SpareBytes is what llama-server wants left free on a device before it offloads less.
	SpareBytes = 1 << 30
)

// Footprint is the memory that a launch takes, and where.
type Footprint struct {
	arm     *Arm
	Devices []record.Device
	Bytes   uint64 // 0 if unknown
}

// Footprint estimates what a launch on the named devices will hold.
func (p Preparer) Footprint(plan record.Plan, arm *Arm, named []string) Footprint {
	t := Footprint{arm: arm, Devices: arm.Expected(p.Machine(), named)}
	if fit := p.Fit(plan, arm, named); fit.WeightsBytes > 0 && (fit.CacheBytes > 0 || arm.Model.Architecture == "") {
		t.Bytes = fit.WeightsBytes + fit.CacheBytes + min(bufferBytes, 2*fit.WeightsBytes)
	}
	return t
}

// SharesMemory says that two launches draw on the same memory, as devices of one package do.
func (t Footprint) SharesMemory(other Footprint) bool {
	return slices.ContainsFunc(t.Devices, func(a record.Device) bool {
		return slices.ContainsFunc(other.Devices, func(b record.Device) bool {
			return a.ID == b.ID || a.PowerDomain != "" && a.PowerDomain == b.PowerDomain
		})
	})
}

// TurnObstacle says why a plan's arms cannot take turns by prompt, as far as
// can be told before a launch. It is empty if they can.
func (p Preparer) TurnObstacle(plan record.Plan, arms map[string]*Arm) string {
	if analysis.LaneOf(plan.Workload.Lane).Axis == analysis.ByTime {
		return "a soak keeps its engine working without a pause"
	}
	var footprints []Footprint
	addresses := map[string]string{}
	for _, arm := range plan.Arms {
		if arm.Engine.URL != "" && plan.Turns == record.AutoTurns {
			return "an attached server cannot be shown to be idle"
		}
		address := arm.Engine.URL
		if port := engine.FixedPort(arm.Engine); address == "" && port != 0 {
			address = fmt.Sprint("port ", port)
		}
		if earlier, taken := addresses[address]; taken && address != "" {
			return fmt.Sprintf("%s and %s use the same address", earlier, arm.Name)
		}
		addresses[address] = arm.Name
		for _, devices := range lo.CoalesceSliceOrEmpty(plan.Slots, [][]string{arm.Engine.Devices}) {
			if arm.Engine.URL == "" { // an attached server is up in any case
				footprints = append(footprints, p.Footprint(plan, arms[arm.Name], devices))
			}
		}
	}
	for _, one := range footprints {
		if obstacle := memoryShortage(one, footprints); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

func memoryShortage(one Footprint, all []Footprint) string {
	sharers := lo.Filter(all, func(other Footprint, _ int) bool { return one.SharesMemory(other) })
	if len(sharers) < 2 {
		return ""
	}
	var needed uint64
	for _, other := range sharers {
		// The first launch of a model shows what the next will take.
		if other.Bytes == 0 && other.arm.Engine.Model != one.arm.Engine.Model {
			return fmt.Sprintf("the size of %s is not known before it is loaded", other.arm.Engine.Model)
		}
		needed += other.Bytes
	}
	switch capacity := hardware.Capacity(one.Devices); {
	case capacity == 0:
		return fmt.Sprintf("the memory of %s is not known", one.Devices[0].Name)
	case needed+SpareBytes > capacity:
		return fmt.Sprintf("together the arms need about %s, too much for the %s of %s",
			format.Bytes(needed), format.Bytes(capacity), one.Devices[0].Name)
	}
	return ""
}
