//go:build cgo

package hardware

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"assay/backend/record"
)

// loadNVML runs once. After it has failed, any other NVML call would end the
// process with a symbol lookup error.
var loadNVML = sync.OnceValue(func() nvml.Return { return nvml.Init() })

func nvmlCards() nvidiaDriver {
	switch status := loadNVML(); status {
	case nvml.SUCCESS:
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		return nvidiaDriver{}
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return nvidiaDriver{problem: "NVML and the kernel module differ in version"}
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return nvidiaDriver{problem: "the kernel module is not loaded"}
	default:
		return nvidiaDriver{problem: fmt.Sprintf("NVML does not start (error %d)", int(status))}
	}
	// An older driver lacks the newer functions, and calling one of those is as fatal.
	has := func(symbol string) bool { return nvml.Extensions().LookupSymbol(symbol) == nil }
	version, _ := nvml.SystemGetDriverVersion()
	count, _ := nvml.DeviceGetCount()
	var driver nvidiaDriver
	for i := range count {
		handle, status := nvml.DeviceGetHandleByIndex(i)
		if status != nvml.SUCCESS {
			driver.problem = fmt.Sprintf("NVML cannot open card %d (error %d)", i, int(status))
			continue
		}
		card := newNVMLDevice(handle, has).describe()
		card.driverVersion = version
		driver.cards = append(driver.cards, card)
	}
	return driver
}

// nvmlDevice is a card, with the optional functions that its driver has.
type nvmlDevice struct {
	handle                                  nvml.Device
	memoryV2, eventReasons, busWidth, usage bool
}

func newNVMLDevice(handle nvml.Device, has func(symbol string) bool) nvmlDevice {
	return nvmlDevice{
		handle:       handle,
		memoryV2:     has("nvmlDeviceGetMemoryInfo_v2"),
		eventReasons: has("nvmlDeviceGetCurrentClocksEventReasons"),
		busWidth:     has("nvmlDeviceGetMemoryBusWidth"),
		usage:        has("nvmlDeviceGetProcessUtilization"),
	}
}

func nvmlValue(value uint32, status nvml.Return) *float64 {
	if status != nvml.SUCCESS {
		return nil
	}
	return new(float64(value))
}

func nvmlWatts(milliwatts uint32, status nvml.Return) *float64 {
	if status != nvml.SUCCESS {
		return nil
	}
	return new(float64(milliwatts) / milli)
}

func (n nvmlDevice) describe() *nvidiaCard {
	h := n.handle
	card := &nvidiaCard{wire: n.wire, holders: n.holders}
	card.name, _ = h.GetName()
	card.uuid, _ = h.GetUUID()
	card.vbios, _ = h.GetVbiosVersion()
	if pci, status := h.GetPciInfo(); status == nvml.SUCCESS {
		card.address = fmt.Sprintf("%04x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device)
		card.pciID = nvidiaPCIID(fmt.Sprintf("%08x", pci.PciDeviceId))
	}
	if major, minor, status := h.GetCudaComputeCapability(); status == nvml.SUCCESS {
		card.architecture = fmt.Sprintf("sm_%d%d", major, minor)
	}
	card.memoryBytes, _ = n.memory()
	card.capW = nvmlWatts(h.GetEnforcedPowerLimit())
	card.maxMHz = nvmlValue(h.GetMaxClockInfo(nvml.CLOCK_SM))
	if width, status := h.GetCurrPcieLinkWidth(); status == nvml.SUCCESS && width > 0 {
		generation, _ := h.GetCurrPcieLinkGeneration()
		maxGeneration, _ := h.GetMaxPcieLinkGeneration()
		maxWidth, _ := h.GetMaxPcieLinkWidth()
		card.link = &link{SpeedGTs: pcieSpeed(generation), Width: width, MaxSpeedGTs: pcieSpeed(maxGeneration), MaxWidth: maxWidth}
	}
	if n.busWidth {
		// NVML's memory clock is half the transfer rate, for GDDR and HBM alike.
		bits, mhz := nvmlValue(h.GetMemoryBusWidth()), nvmlValue(h.GetMaxClockInfo(nvml.CLOCK_MEM))
		if bits != nil && mhz != nil && *bits**mhz > 0 {
			card.bandwidthGBs = new(math.Round(*bits / 8 * *mhz * 2 / milli))
		}
	}
	card.processes, _ = n.holders()
	return card
}

// memory prefers the second version, which like nvidia-smi leaves the driver's reserve out of what is used.
func (n nvmlDevice) memory() (total, used *uint64) {
	if n.memoryV2 {
		if info, status := n.handle.GetMemoryInfo_v2(); status == nvml.SUCCESS {
			return &info.Total, &info.Used
		}
	}
	if info, status := n.handle.GetMemoryInfo(); status == nvml.SUCCESS {
		return &info.Total, &info.Used
	}
	return nil, nil
}

func (n nvmlDevice) holders() ([]process, error) {
	compute, status := n.handle.GetComputeRunningProcesses()
	if status != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML lists no processes (error %d)", int(status))
	}
	graphics, _ := n.handle.GetGraphicsRunningProcesses() // Vulkan engines are here
	var processes []process
	for _, info := range append(compute, graphics...) {
		listed := slices.ContainsFunc(processes, func(p process) bool { return p.PID == int(info.Pid) })
		if !listed && info.UsedGpuMemory != math.MaxUint64 {
			processes = append(processes, process{PID: int(info.Pid), MemoryBytes: info.UsedGpuMemory})
		}
	}
	return processes, nil
}

// wire integrates power and leaves the energy counter alone: Pascal has none,
// and one reading of it costs as much as 300 of power.
func (n nvmlDevice) wire(m *meter) {
	m.fast = append(m.fast, n.power(), n.state)
	m.slow = append(m.slow, n.use(), func(_ tick, r *record.Reading) { _, r.MemoryUsedBytes = n.memory() })
}

// power prefers the instant reading: from Ampere on, the plain one is a one-second mean.
func (n nvmlDevice) power() sensor {
	instant := true
	return func(_ tick, r *record.Reading) {
		if instant {
			field := []nvml.FieldValue{{FieldId: nvml.FI_DEV_POWER_INSTANT}}
			if n.handle.GetFieldValues(field) == nvml.SUCCESS && nvml.Return(field[0].NvmlReturn) == nvml.SUCCESS {
				r.PowerW = new(float64(binary.NativeEndian.Uint32(field[0].Value[:])) / milli)
				return
			}
		}
		r.PowerW = nvmlWatts(n.handle.GetPowerUsage())
		instant = instant && r.PowerW == nil
	}
}

func (n nvmlDevice) state(_ tick, r *record.Reading) {
	h := n.handle
	r.TemperatureC = nvmlValue(h.GetTemperature(nvml.TEMPERATURE_GPU))
	r.ClockMHz = nvmlValue(h.GetClockInfo(nvml.CLOCK_SM))
	rates, status := h.GetUtilizationRates()
	r.BusyPct = nvmlValue(rates.Gpu, status)
	var bits uint64
	if n.eventReasons {
		bits, _ = h.GetCurrentClocksEventReasons()
	} else {
		bits, _ = h.GetCurrentClocksThrottleReasons()
	}
	r.Throttle = nvidiaThrottle(bits, r.BusyPct)
}

const (
	// loadWindow is how far back the load of other processes is asked for.
	loadWindow = time.Second
	// loadSettles allows for the driver's own sampling, which lags.
	loadSettles = loadWindow + 500*time.Millisecond
)

// use is a sensor for the engine's memory and the load of others, which takes milliseconds to read.
func (n nvmlDevice) use() sensor {
	var due time.Duration
	return func(t tick, r *record.Reading) {
		if len(t.engine) == 0 || t.now < due && r.EngineMemoryBytes != nil {
			return
		}
		due = t.now + searchEvery
		processes, _ := n.holders()
		r.EngineMemoryBytes, r.OthersBusyPct = heldBy(processes, t.engine), nil
		switch {
		case r.EngineMemoryBytes == nil: // in a container the driver may know the engine by another number
		case !slices.ContainsFunc(processes, func(p process) bool { return !slices.Contains(t.engine, p.PID) }):
			r.OthersBusyPct = new(0.0)
		case t.now < t.since+loadSettles: // the driver would still tell of the time before, such as another arm's turn
			due = t.since + loadSettles
		case n.usage:
			r.OthersBusyPct = n.othersLoad(t.engine)
		}
	}
}

func (n nvmlDevice) othersLoad(engine []int) *float64 {
	samples, status := n.handle.GetProcessUtilization(uint64(time.Now().Add(-loadWindow).UnixMicro()))
	if status != nvml.SUCCESS {
		return nil
	}
	var sum float64
	for _, sample := range samples {
		if !slices.Contains(engine, int(sample.Pid)) {
			sum += float64(sample.SmUtil)
		}
	}
	return new(min(sum, 100))
}
