package lab

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
)

func deviceID(device record.Device) string { return device.ID }

func deviceIDs(devices []record.Device) []string {
	return lo.Map(devices, func(device record.Device, _ int) string { return device.ID })
}

func isAccelerator(device record.Device) bool { return device.Kind != record.CPU }

func accelerators(devices []record.Device) []record.Device {
	return lo.Filter(devices, func(device record.Device, _ int) bool { return isAccelerator(device) })
}

// devicesByID is for ids that preflight or the probe has vouched for.
func devicesByID(machine *hardware.Machine, ids []string) []record.Device {
	if len(ids) == 0 {
		return nil
	}
	devices, _ := machine.Select(ids)
	return devices
}

// schedule is the recipe's, with launches that share a power budget put one after the other.
func (l *Lab) schedule(plan record.Plan) []recipe.Step {
	var steps []recipe.Step
	for _, step := range recipe.Schedule(plan) {
		if len(step.Launches) == 1 {
			steps = append(steps, step)
		} else {
			steps = append(steps, splitByPower(step, l.Machine())...)
		}
	}
	return steps
}

func splitByPower(step recipe.Step, machine *hardware.Machine) []recipe.Step {
	var parts []recipe.Step
	var drawn [][]string // the power domains of each part
	for _, planned := range step.Launches {
		domains := lo.FilterMap(devicesByID(machine, planned.Devices), func(device record.Device, _ int) (string, bool) {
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
func (a *readyArm) candidates(machine *hardware.Machine, named []string) []record.Device {
	switch {
	case engine.IsRemote(a.Engine):
		return nil
	case len(named) > 0:
		return devicesByID(machine, named)
	case a.backend == "cpu":
		return nil
	default:
		return accelerators(machine.Devices)
	}
}

// expected is the candidates, or the CPU where there are none.
func (a *readyArm) expected(machine *hardware.Machine, named []string) []record.Device {
	if devices := a.candidates(machine, named); len(devices) > 0 {
		return devices
	}
	return devicesByID(machine, []string{record.HostDevice})
}

// devicesOf joins the devices that pick gives for each launch on this machine.
func (e *experiment) devicesOf(steps []recipe.Step, pick func(*readyArm, *hardware.Machine, []string) []record.Device) (devices []record.Device) {
	for _, step := range steps {
		for _, planned := range step.Launches {
			if arm := e.arms[planned.Arm]; !engine.IsRemote(arm.Engine) {
				devices = append(devices, pick(arm, e.lab.Machine(), planned.Devices)...)
			}
		}
	}
	return lo.UniqBy(devices, deviceID)
}

// possible is the candidates, with the CPU unless devices are named: any engine may land there.
func (a *readyArm) possible(machine *hardware.Machine, named []string) []record.Device {
	if len(named) > 0 {
		return a.candidates(machine, named)
	}
	return append(a.candidates(machine, nil), devicesByID(machine, []string{record.HostDevice})...)
}

// locate finds where the engine landed, and which devices its numbers belong to.
func (l *launch) locate(ctx context.Context) (record.Placement, []record.Device) {
	placement := l.server.Placement(ctx)
	if l.record.Identity.Engine.Remote {
		return placement, nil
	}
	machine := l.experiment.lab.Machine()
	named := devicesByID(machine, l.devices)
	placement.Wanted = deviceIDs(named)
	if len(named) > 0 {
		placement.AcceleratorAsked = slices.ContainsFunc(named, isAccelerator)
	}
	// Only the engine's own processes can show this: not a container's client, nor a tunnel.
	identified := l.record.Identity.Engine.Binary.SHA256 != ""
	landed, known := machine.Landed(l.server.PIDs())
	switch onAccelerators := lo.Without(landed, record.HostDevice); {
	case len(onAccelerators) > 0:
		placement.Landed, placement.OnCPU = onAccelerators, lo.CoalesceOrEmpty(placement.OnCPU, new(false))
	// The driver knows better than a list of devices, though not than the weights' own buffers.
	case known && identified && (placement.OnCPU == nil || !*placement.OnCPU && placement.Split == nil && len(accelerators(machine.Devices)) > 0):
		placement.OnCPU, placement.Evidence = new(true), "the engine's processes hold no memory on an accelerator"
		l.record.Identity.Engine.Backend = "cpu"
	}
	devices := credited(machine, placement, named, l.arm.Engine.URL == "" || identified)
	if lo.FromPtr(placement.Split).Partial && len(devices) > 0 && lo.EveryBy(devices, isAccelerator) {
		devices = append(devices, devicesByID(machine, []string{record.HostDevice})...)
	}
	return placement, devices
}

// credited is the devices that did the work, as far as the evidence goes.
// local is false for a server that may be at the far end of a tunnel.
func credited(machine *hardware.Machine, placement record.Placement, named []record.Device, local bool) []record.Device {
	onCPU := lo.FromPtr(placement.OnCPU)
	switch {
	case len(placement.Landed) > 0 && !onCPU:
		return devicesByID(machine, placement.Landed)
	case len(named) > 0 && (!onCPU || !placement.AcceleratorAsked):
		return named
	case local && (onCPU || len(accelerators(machine.Devices)) == 0):
		return devicesByID(machine, []string{record.HostDevice})
	default:
		return nil
	}
}
