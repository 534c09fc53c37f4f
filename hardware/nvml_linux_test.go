//go:build cgo

package hardware

import (
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"assay/backend/record"
)

// pascal answers as a GTX 1070 on an old driver. A call that such a driver lacks panics, as it would crash.
type pascal struct{ nvml.Device }

func (pascal) GetFieldValues([]nvml.FieldValue) nvml.Return { return nvml.ERROR_NOT_SUPPORTED }
func (pascal) GetPowerUsage() (uint32, nvml.Return)         { return 149_500, nvml.SUCCESS }
func (pascal) GetTemperature(nvml.TemperatureSensors) (uint32, nvml.Return) {
	return 0, nvml.ERROR_GPU_IS_LOST
}
func (pascal) GetClockInfo(nvml.ClockType) (uint32, nvml.Return) { return 1850, nvml.SUCCESS }
func (pascal) GetUtilizationRates() (nvml.Utilization, nvml.Return) {
	return nvml.Utilization{Gpu: 97}, nvml.SUCCESS
}
func (pascal) GetMemoryInfo() (nvml.Memory, nvml.Return) {
	return nvml.Memory{Total: 8 << 30, Used: 7 << 30}, nvml.SUCCESS
}
func (pascal) GetCurrentClocksThrottleReasons() (uint64, nvml.Return) {
	return 0x01 | 0x04, nvml.SUCCESS
}
func (pascal) GetComputeRunningProcesses() ([]nvml.ProcessInfo, nvml.Return) {
	return []nvml.ProcessInfo{{Pid: 40, UsedGpuMemory: 6 << 30}}, nvml.SUCCESS
}
func (p pascal) GetGraphicsRunningProcesses() ([]nvml.ProcessInfo, nvml.Return) {
	return p.GetComputeRunningProcesses()
}

func TestPascalsEnergyIsIntegratedFromItsPower(t *testing.T) {
	m := &meter{}
	newNVMLDevice(pascal{}, func(string) bool { return false }).wire(m)
	m.read(tick{slow: true, engine: []int{40}})
	equal(t, "reading", m.read(tick{now: 2 * tenth}), record.Reading{
		PowerW: new(149.5), EnergyJ: new(29.9), ClockMHz: new(1850.0), BusyPct: new(97.0), Throttle: []string{"power limit"},
		MemoryUsedBytes: new(uint64(7 << 30)), EngineMemoryBytes: new(uint64(6 << 30)), OthersBusyPct: new(0.0),
	})
}

// shared is a card on which process 41 was at work within the last second.
type shared struct{ pascal }

func (shared) GetGraphicsRunningProcesses() ([]nvml.ProcessInfo, nvml.Return) {
	return []nvml.ProcessInfo{{Pid: 41, UsedGpuMemory: 1 << 30}}, nvml.SUCCESS
}
func (shared) GetProcessUtilization(uint64) ([]nvml.ProcessUtilizationSample, nvml.Return) {
	return []nvml.ProcessUtilizationSample{{Pid: 40, SmUtil: 50}, {Pid: 41, SmUtil: 18}}, nvml.SUCCESS
}

func TestTheTurnBeforeIsNotChargedToOtherProcesses(t *testing.T) {
	m := &meter{}
	newNVMLDevice(shared{}, func(symbol string) bool { return symbol == "nvmlDeviceGetProcessUtilization" }).wire(m)
	load := func(now time.Duration) *float64 {
		return m.read(tick{now: now, since: 100 * tenth, slow: true, engine: []int{40}}).OthersBusyPct
	}
	equal(t, "as the turn begins", load(100*tenth), (*float64)(nil))
	equal(t, "a second into it", load(110*tenth), (*float64)(nil))
	equal(t, "two seconds into it", load(120*tenth), new(18.0))
}

func TestNVMLAgreesWithNvidiaSMIOnARealCard(t *testing.T) {
	library, program := nvmlCards().cards, smiCards().cards
	if len(library) == 0 || len(program) == 0 {
		t.Skip("this machine has no NVIDIA card")
	}
	facts := func(card *nvidiaCard) []any {
		return []any{card.address, card.name, card.uuid, card.pciID, card.driverVersion, card.vbios, card.capW, card.maxMHz, *card.memoryBytes >> 20}
	}
	equal(t, "the first card", facts(library[0]), facts(program[0]))
}
