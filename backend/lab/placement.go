package lab

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/lab/internal/prepare"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
)

// devicesOf joins the devices that pick gives for each launch on this machine.
func (e *experiment) devicesOf(
	steps []recipe.Step, pick func(*prepare.Arm, *hardware.Machine, []string) []record.Device,
) (devices []record.Device) {
	for _, step := range steps {
		for _, planned := range step.Launches {
			if arm := e.arms[planned.Arm]; !engine.IsRemote(arm.Engine) {
				devices = append(devices, pick(arm, e.lab.Machine(), planned.Devices)...)
			}
		}
	}
	return lo.UniqBy(devices, prepare.DeviceID)
}

// locate finds where the engine landed, and which devices its numbers belong to.
func (l *launch) locate(ctx context.Context) (record.Placement, []record.Device) {
	placement := l.server.Placement(ctx)
	if l.record.Identity.Engine.Remote {
		return placement, nil
	}
	machine := l.experiment.lab.Machine()
	named := prepare.DevicesByID(machine, l.devices)
	placement.Wanted = prepare.DeviceIDs(named)
	if len(named) > 0 {
		placement.AcceleratorAsked = slices.ContainsFunc(named, prepare.IsAccelerator)
	}
	// Only the engine's own processes can show this: not a container's client, nor a tunnel.
	identified := l.record.Identity.Engine.Binary.SHA256 != ""
	landed, known := machine.Landed(l.server.PIDs())
	switch onAccelerators := lo.Without(landed, record.HostDevice); {
	case len(onAccelerators) > 0:
		placement.Landed, placement.OnCPU = onAccelerators, lo.CoalesceOrEmpty(placement.OnCPU, new(false))
	// The driver knows better than a list of devices, though not than the weights' own buffers.
	case known && identified && (placement.OnCPU == nil || !*placement.OnCPU && placement.Split == nil && len(prepare.Accelerators(machine.Devices)) > 0):
		placement.OnCPU, placement.Evidence = new(true), "the engine's processes hold no memory on an accelerator"
		l.record.Identity.Engine.Backend = "cpu"
	}
	devices := credited(machine, placement, named, l.arm.Engine.URL == "" || identified)
	if lo.FromPtr(placement.Split).Partial && len(devices) > 0 && lo.EveryBy(devices, prepare.IsAccelerator) {
		devices = append(devices, prepare.DevicesByID(machine, []string{record.HostDevice})...)
	}
	return placement, devices
}

// credited is the devices that did the work, as far as the evidence goes.
// local is false for a server that may be at the far end of a tunnel.
func credited(
	machine *hardware.Machine, placement record.Placement, named []record.Device, local bool,
) []record.Device {
	onCPU := lo.FromPtr(placement.OnCPU)
	switch {
	case len(placement.Landed) > 0 && !onCPU:
		return prepare.DevicesByID(machine, placement.Landed)
	case len(named) > 0 && (!onCPU || !placement.AcceleratorAsked):
		return named
	case local && (onCPU || len(prepare.Accelerators(machine.Devices)) == 0):
		return prepare.DevicesByID(machine, []string{record.HostDevice})
	default:
		return nil
	}
}
