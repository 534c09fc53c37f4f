package lab

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/lab/internal/prepare"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/format"
)

// lacksMemoryBeside says why the launch has no room beside engines that are up, going
// by what they really hold. It is empty if there is room.
func (l *launch) lacksMemoryBeside(others []*launch) string {
	if l.arm.Engine.URL != "" {
		return ""
	}
	lab, plan := l.experiment.lab, l.experiment.Plan
	self := lab.preparer.Footprint(plan, l.arm, l.devices)
	needed, taken, used, shared := self.Bytes, uint64(0), uint64(0), false
	for _, other := range others {
		neighbour := lab.preparer.Footprint(plan, other.arm, other.devices)
		if other.arm.Engine.URL != "" || !self.SharesMemory(neighbour) {
			continue
		}
		var held uint64
		held, used = memoryOn(lab.Machine(), self.Devices, other.server.PIDs())
		taken, shared = taken+max(held, neighbour.Bytes), true
		if other.arm.Engine.Model == l.arm.Engine.Model {
			needed = max(needed, held)
		}
	}
	capacity := hardware.Capacity(self.Devices)
	switch free := capacity - min(max(taken, used), capacity); {
	case !shared:
	case needed == 0:
		return fmt.Sprintf("the memory that %s takes could not be read", l.arm.Engine.Model)
	case needed+prepare.SpareBytes > free:
		return fmt.Sprintf("%s needs about %s, and only %s was free beside the others",
			l.arm.Name, format.Bytes(needed), format.Bytes(free))
	}
	return ""
}

// memoryOn reads what some processes hold on devices, and what all do. What is unknown counts as 0.
func memoryOn(machine *hardware.Machine, devices []record.Device, pids []int) (held, used uint64) {
	ids := prepare.DeviceIDs(devices)
	sampler := machine.Sampler(ids, record.StartClock())
	defer sampler.Close()
	for _, sample := range sampler.Sample(pids) {
		if slices.Contains(ids, sample.Device) {
			held, used = held+lo.FromPtr(sample.EngineMemoryBytes), used+lo.FromPtr(sample.MemoryUsedBytes)
		}
	}
	return held, used
}
