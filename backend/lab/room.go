package lab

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
	// spareBytes is what llama-server wants left free on a device before it offloads less.
	spareBytes = 1 << 30
)

// tenant is a launch as a user of memory.
type tenant struct {
	arm     *readyArm
	devices []record.Device
	bytes   uint64 // 0 if unknown
}

func (l *Lab) tenant(plan record.Plan, arm *readyArm, named []string) tenant {
	t := tenant{arm: arm, devices: arm.expected(l.Machine(), named)}
	if fit := l.fit(plan, arm, named); fit.WeightsBytes > 0 && (fit.CacheBytes > 0 || arm.model.Architecture == "") {
		t.bytes = fit.WeightsBytes + fit.CacheBytes + min(bufferBytes, 2*fit.WeightsBytes)
	}
	return t
}

// meets says that two launches draw on the same memory, as devices of one package do.
func (t tenant) meets(other tenant) bool {
	return slices.ContainsFunc(t.devices, func(a record.Device) bool {
		return slices.ContainsFunc(other.devices, func(b record.Device) bool {
			return a.ID == b.ID || a.PowerDomain != "" && a.PowerDomain == b.PowerDomain
		})
	})
}

// turnObstacle says why a plan's arms cannot take turns by prompt, as far as
// can be told before a launch. It is empty if they can.
func (l *Lab) turnObstacle(plan record.Plan, arms map[string]*readyArm) string {
	if analysis.LaneOf(plan.Workload.Lane).Axis == analysis.ByTime {
		return "a soak keeps its engine working without a pause"
	}
	var tenants []tenant
	addresses := map[string]string{}
	for _, arm := range plan.Arms {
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
				tenants = append(tenants, l.tenant(plan, arms[arm.Name], devices))
			}
		}
	}
	for _, one := range tenants {
		if obstacle := overcrowding(one, tenants); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

func overcrowding(one tenant, all []tenant) string {
	sharers := lo.Filter(all, func(other tenant, _ int) bool { return one.meets(other) })
	if len(sharers) < 2 {
		return ""
	}
	var needed uint64
	for _, other := range sharers {
		// The first launch of a model shows what the next will take.
		if other.bytes == 0 && other.arm.Engine.Model != one.arm.Engine.Model {
			return fmt.Sprintf("the size of %s is not known before it is loaded", other.arm.Engine.Model)
		}
		needed += other.bytes
	}
	switch capacity := hardware.Capacity(one.devices); {
	case capacity == 0:
		return fmt.Sprintf("the memory of %s is not known", one.devices[0].Name)
	case needed+spareBytes > capacity:
		return fmt.Sprintf("together the arms need about %s, too much for the %s of %s",
			format.Bytes(needed), format.Bytes(capacity), one.devices[0].Name)
	}
	return ""
}

// crowdedBy says why the launch has no room beside engines that are up, going
// by what they really hold. It is empty if there is room.
func (l *launch) crowdedBy(others []*launch) string {
	if len(others) == 0 || l.arm.Engine.URL != "" {
		return ""
	}
	lab, plan := l.experiment.lab, l.experiment.Plan
	self := lab.tenant(plan, l.arm, l.devices)
	needed, taken, used, shared := self.bytes, uint64(0), uint64(0), false
	for _, other := range others {
		neighbour := lab.tenant(plan, other.arm, other.devices)
		if other.arm.Engine.URL != "" || !self.meets(neighbour) {
			continue
		}
		var held uint64
		held, used = memoryOn(lab.Machine(), self.devices, other.server.PIDs())
		taken, shared = taken+max(held, neighbour.bytes), true
		if other.arm.Engine.Model == l.arm.Engine.Model {
			needed = max(needed, held)
		}
	}
	capacity := hardware.Capacity(self.devices)
	switch free := capacity - min(max(taken, used), capacity); {
	case !shared:
	case needed == 0:
		return fmt.Sprintf("the memory that %s takes could not be read", l.arm.Engine.Model)
	case needed+spareBytes > free:
		return fmt.Sprintf("%s needs about %s, and only %s was free beside the others",
			l.arm.Name, format.Bytes(needed), format.Bytes(free))
	}
	return ""
}

// memoryOn reads what some processes hold on devices, and what all do. What is unknown counts as 0.
func memoryOn(machine *hardware.Machine, devices []record.Device, pids []int) (held, used uint64) {
	ids := deviceIDs(devices)
	sampler := machine.Sampler(ids, record.StartClock())
	defer sampler.Close()
	for _, sample := range sampler.Sample(pids) {
		if slices.Contains(ids, sample.Device) {
			held, used = held+lo.FromPtr(sample.EngineMemoryBytes), used+lo.FromPtr(sample.MemoryUsedBytes)
		}
	}
	return held, used
}
