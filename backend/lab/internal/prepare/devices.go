package prepare

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
)

// DeviceID is for lists of devices.
func DeviceID(device record.Device) string { return device.ID }

// DeviceIDs lists the ids of devices.
func DeviceIDs(devices []record.Device) []string {
	return lo.Map(devices, func(device record.Device, _ int) string { return device.ID })
}

// IsAccelerator is true of a GPU or an NPU.
func IsAccelerator(device record.Device) bool { return device.Kind != record.CPU }

// Accelerators leaves out the CPU.
func Accelerators(devices []record.Device) []record.Device {
	return lo.Filter(devices, func(device record.Device, _ int) bool { return IsAccelerator(device) })
}

// DevicesByID is for ids that preflight or the probe has vouched for.
func DevicesByID(machine *hardware.Machine, ids []string) []record.Device {
	if len(ids) == 0 {
		return nil
	}
	devices, _ := machine.Select(ids)
	return devices
}

// Schedule is the recipe's, with launches that share a power budget put one after the other.
func (p Preparer) Schedule(plan record.Plan) []recipe.Step {
	var steps []recipe.Step
	for _, step := range recipe.Schedule(plan) {
		if len(step.Launches) == 1 {
			steps = append(steps, step)
		} else {
			steps = append(steps, splitByPower(step, p.Machine())...)
		}
	}
	return steps
}

func splitByPower(step recipe.Step, machine *hardware.Machine) []recipe.Step {
	var parts []recipe.Step
	var drawn [][]string // the power domains of each part
	for _, planned := range step.Launches {
		domains := lo.FilterMap(DevicesByID(machine, planned.Devices), func(device record.Device, _ int) (string, bool) {
			return device.PowerDomain, device.PowerDomain != ""
		})
		i := slices.IndexFunc(drawn, func(taken []string) bool { return lo.None(taken, domains) })
		if i < 0 {
			i, parts, drawn = len(parts), append(parts, recipe.Step{Wave: step.Wave}), append(drawn, nil)
		}
		parts[i].Launches, drawn[i] = append(parts[i].Launches, planned), append(drawn[i], domains...)
	}
	return parts
}

// candidates is the devices that a launch names, or else the accelerators that its engine may take.
func (a *Arm) candidates(machine *hardware.Machine, named []string) []record.Device {
	switch {
	case engine.IsRemote(a.Engine):
		return nil
	case len(named) > 0:
		return DevicesByID(machine, named)
	case a.backend == "cpu":
		return nil
	default:
		return Accelerators(machine.Devices)
	}
}

// Expected is the candidates, or the CPU where there are none.
func (a *Arm) Expected(machine *hardware.Machine, named []string) []record.Device {
	if devices := a.candidates(machine, named); len(devices) > 0 {
		return devices
	}
	return DevicesByID(machine, []string{record.HostDevice})
}

// Possible is the candidates, with the CPU unless devices are named: any engine may land there.
func (a *Arm) Possible(machine *hardware.Machine, named []string) []record.Device {
	if len(named) > 0 {
		return a.candidates(machine, named)
	}
	return append(a.candidates(machine, nil), DevicesByID(machine, []string{record.HostDevice})...)
}
