package record

import (
	"slices"
	"time"
)

// DeviceKind is gpu, npu or cpu.
type DeviceKind string

// The kinds of device.
const (
	GPU DeviceKind = "gpu"
	NPU DeviceKind = "npu"
	CPU DeviceKind = "cpu"
)

// HostDevice is the id of the CPU, whose samples stand for the host.
const HostDevice = "cpu"

// Device is one device as the probe found it.
type Device struct {
	ID          string     `json:"id"` // stable: the PCI address where there is one
	Kind        DeviceKind `json:"kind"`
	Name        string     `json:"name"`
	PCIID       *string    `json:"pci_id"`
	Driver      *string    `json:"driver"`
	MemoryBytes *uint64    `json:"memory_bytes"`

	DriverVersion *string  `json:"driver_version"`
	Firmware      *string  `json:"firmware"`
	NUMANode      *int     `json:"numa_node"`
	PowerCapW     *float64 `json:"power_cap_w"`
	BandwidthGBs  *float64 `json:"bandwidth_gb_s"` // of its memory, by specification
	// CarveOutBytes is the part of an integrated GPU's memory that the firmware keeps from the host.
	// VulkanBytes is what Vulkan can fill, where that is more than MemoryBytes.
	CarveOutBytes uint64 `json:"carve_out_bytes,omitempty"`
	VulkanBytes   uint64 `json:"vulkan_bytes,omitempty"`
	// PowerFilterS is the time constant with which the device smooths its power reading.
	PowerFilterS float64 `json:"power_filter_s,omitempty"`

	// PowerDomain is equal for devices that share one power budget and one
	// power reading, which must then be counted once.
	PowerDomain string `json:"power_domain,omitempty"`
	// PowerScope says in words what the power reading covers.
	PowerScope string `json:"power_scope,omitempty"`

	Telemetry Reading `json:"telemetry"`
	// Unknown gives the reason for each null, by JSON name.
	Unknown map[string]string `json:"unknown,omitempty"`
}

// Reading is a device's sensors at one moment.
type Reading struct {
	TemperatureC    *float64 `json:"temperature_c"`
	PowerW          *float64 `json:"power_w"`
	ClockMHz        *float64 `json:"clock_mhz"`
	MemoryUsedBytes *uint64  `json:"memory_used_bytes"`
	BusyPct         *float64 `json:"busy_pct"`

	MemoryTemperatureC *float64 `json:"memory_temperature_c,omitempty"`
	// EnergyJ counts up from the run's first sample, with wraps undone.
	EnergyJ *float64 `json:"energy_j,omitempty"`
	// Throttle lists what holds the clock down; idling is not such a reason.
	Throttle []string `json:"throttle,omitempty"`
	// OthersBusyPct is the load of processes other than the engine and Assay.
	OthersBusyPct *float64 `json:"others_busy_pct,omitempty"`
	// EngineMemoryBytes is what the engine's own processes hold on the device.
	EngineMemoryBytes *uint64 `json:"engine_memory_bytes,omitempty"`
	// EngineHostBytes is what a card's driver holds for them in the host's memory, on purpose or for want of room.
	// EngineEvictedBytes is the part that was meant for the card, where the driver says.
	EngineHostBytes    uint64 `json:"engine_host_bytes,omitempty"`
	EngineEvictedBytes uint64 `json:"engine_evicted_bytes,omitempty"`
}

// Sample is a reading on the run's clock.
type Sample struct {
	At     time.Duration `json:"at_ns"`
	Device string        `json:"device"`
	Reading
}

// DeviceSelectors are the variables that pin a launch. A run records them. They
// say which of several like devices ran it, which is no part of a configuration.
var DeviceSelectors = []string{
	"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
	"ONEAPI_DEVICE_SELECTOR", "ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER",
	"GGML_VK_VISIBLE_DEVICES", "MESA_VK_DEVICE_SELECT", "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE", "DRI_PRIME",
}

// WorkingDevices returns the accelerators among a run's devices, or else its CPU.
func WorkingDevices(devices []Device) []Device {
	accelerators := slices.DeleteFunc(slices.Clone(devices), func(d Device) bool { return d.Kind == CPU })
	if len(accelerators) > 0 {
		return accelerators
	}
	return devices
}
