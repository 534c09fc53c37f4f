package hardware

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

func TestUnifiedMemoryIsWhatCanBeHad(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	tree.Write(haloGPU, files{"mem_info_gtt_total": uint64(256 << 30)})
	expect(t, Probe(tree.Root).find(synthetic.HaloGPU), map[string]any{"memory_bytes": 512<<20 + 124<<30})
	tree.Write(kfdDir+"/topology/nodes/1/mem_banks/0", files{"properties": "size_in_bytes 66571993088"})
	gpu := Probe(tree.Root).Preferred()
	equal(t, "for Vulkan", CapacityFor(gpu, "vulkan"), uint64(512<<20+124<<30))
	equal(t, "for ROCm", CapacityFor(gpu, "hip"), uint64(62<<30))
	equal(t, "the carve-out", gpu[0].CarveOutBytes, uint64(512<<20))
}

func TestThrottleIsChargedToThePartThatItHolds(t *testing.T) {
	tree, table := synthetic.StrixHalo(t), synthetic.HaloMetrics()
	for device, want := range map[string][]string{
		synthetic.HaloGPU: {"GPU temperature"}, synthetic.HaloNPU: {}, record.HostDevice: {"CPU temperature"},
	} {
		s := newStepper(t, tree.Root, device)
		s.after(0, device)
		table.Residency[2] += 3 // a package at rest does as much
		table.Residency[4] += 900
		table.Residency[5] += 900
		tree.Write(haloGPU, files{"gpu_metrics": table.Bytes()})
		equal(t, device, s.after(time.Second, device).Throttle, want)
	}
}

func TestLowMemlockIsAdvisedForTheNPU(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	resting := synthetic.HaloMetrics()
	resting.NPUActivity = [8]uint16{}
	tree.Write(haloGPU, files{"gpu_metrics": resting.Bytes()})
	tree.Write("proc/self", files{"limits": "Max locked memory         8388608   8388608   bytes"})
	equal(t, "advice", adviceCodes(Probe(tree.Root)), []string{synthetic.HaloNPU + " low-memlock"})
	survivesCapture(t, Probe(tree.Root))
	tree.Write("proc/self", files{"limits": "Max locked memory         unlimited   unlimited   bytes"})
	equal(t, "advice", Probe(tree.Root).Advice, []Advice{})
}

func TestBusyDevicesAreAdvisedOf(t *testing.T) {
	m := Probe(synthetic.FourB70s(t).Root)
	m.find(record.HostDevice).Telemetry.BusyPct = new(100.0)
	card := m.find(b70[0])
	card.Telemetry.BusyPct, card.Processes = new(90.0), []process{{PID: 7, MemoryBytes: 1 << 20}}
	m.Advice = m.advise("")
	equal(t, "advice", adviceCodes(m), []string{b70[0] + " other-process", " busy-cpu"})
}

func TestDisplayChipsBesideCards(t *testing.T) {
	for id, mask := range map[string]string{"8086:3e92": "1", "8086:8a52": "1", "8086:4680": "2"} {
		tree := synthetic.FourB70s(t)
		tree.Node(tree.PCI("sys/devices/pci0000:00", "0000:00:02.0", id, "0x030000", "i915"), "drm/renderD140")
		tree.PCI("sys/devices/pci0000:00", "0000:03:00.0", "1a03:2000", "0x030000", "ast")
		m := Probe(tree.Root)
		equal(t, "the mask beside "+id, m.Pin(b70[1:2], record.LlamaCpp, "sycl").Env["ZE_AFFINITY_MASK"], mask)
		equal(t, "the capacity", Capacity(m.Preferred()), uint64(4*synthetic.B70Bytes*0.95))
	}
}

func TestMaximumClockOfZeroIsUnknown(t *testing.T) {
	d := &device{}
	describeNVIDIA(d, &nvidiaCard{maxMHz: new(0.0)})
	equal(t, "the clock", d.MaxClockMHz, (*float64)(nil))
}

func TestEveryPinIsAKnownSelector(t *testing.T) {
	for root, id := range map[string]string{synthetic.FourB70s(t).Root: b70[1], synthetic.StrixHalo(t).Root: synthetic.HaloGPU} {
		m := Probe(root)
		for _, backend := range []string{"", "vulkan", "sycl", "hip"} {
			for name := range m.Pin([]string{id}, record.LlamaCpp, backend).Env {
				if !slices.Contains(record.DeviceSelectors, name) {
					t.Errorf("%s pins a launch, and is not among record.DeviceSelectors", name)
				}
			}
		}
	}
}

func TestUnifiedMemoryCountsWhatTheEngineHoldsInPlace(t *testing.T) {
	s := Probe(synthetic.StrixHalo(t).Root).Sampler([]string{synthetic.HaloGPU}, record.StartClock())
	defer s.Close()
	samples := []record.Sample{{Device: synthetic.HaloGPU}, {Device: record.HostDevice}}
	samples[0].EngineMemoryBytes, samples[1].EngineMemoryBytes = new(uint64(1<<30)), new(uint64(60<<30))
	s.creditUnified(samples)
	equal(t, "the engine's memory", *samples[0].EngineMemoryBytes, uint64(60<<30))
}

func TestResidencyThatLeavesTheCeilingAloneIsNoThrottling(t *testing.T) {
	tree, table := synthetic.StrixHalo(t), synthetic.HaloMetrics()
	table.Filter = 1_000_000
	s := newStepper(t, tree.Root, synthetic.HaloGPU)
	step := func(ceiling uint16) []string {
		table.GPUCeiling = ceiling
		table.Residency[2] += 622
		tree.Write(haloGPU, files{"gpu_metrics": table.Bytes()})
		return s.after(time.Second, synthetic.HaloGPU).Throttle
	}
	step(2900)
	equal(t, "at the highest clock", step(2900), []string{})
	equal(t, "under a lowered ceiling", step(2200), []string{"power limit (fast PPT)"})
	for _, d := range Probe(tree.Root).Devices {
		equal(t, d.ID+"'s filter", d.PowerFilterS, 1.0)
	}
}

func radeonClient(address string, id int, lines string) string {
	return fmt.Sprintf("drm-driver:\tamdgpu\ndrm-pdev:\t%s\ndrm-client-id:\t%d\ndrm-engine-gfx:\t0 ns\n%s", address, id, lines)
}

func TestMemoryOffACardIsNotOnIt(t *testing.T) {
	evicted, _ := parseFdinfo(radeonClient("a", 1,
		"drm-total-vram:\t9 GiB\ndrm-resident-vram:\t0\ndrm-resident-gtt:\t9 GiB\namd-evicted-vram:\t9 GiB\n"))
	equal(t, "evicted", []uint64{evicted.memory(false), evicted.inHost(), evicted.evicted()}, []uint64{0, 9 << 30, 9 << 30})

	tree := synthetic.FourB70s(t)
	tree.Process(10, "llama-server", 0, "drm-driver:\txe\ndrm-pdev:\t"+b70[0]+"\ndrm-client-id:\t1\n"+
		"drm-resident-vram0:\t30 GiB\ndrm-resident-gtt:\t4 GiB\ndrm-resident-system:\t1 GiB\n")
	s := newStepper(t, tree.Root, b70[0])
	s.engine = []int{10}
	reading := s.after(0, b70[0])
	equal(t, "a B70", []uint64{*reading.EngineMemoryBytes, reading.EngineHostBytes}, []uint64{30 << 30, 5 << 30})
}

func TestROCmsOwnCountsAreDoubted(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	counter := "vram_" + Probe(tree.Root).find(synthetic.HaloGPU).kfd.gpuID
	tree.Process(10, "engine", 0, radeonClient(synthetic.HaloGPU, 1, "drm-resident-gtt:\t8 GiB\n"))
	tree.Process(20, "other", 0, radeonClient(synthetic.HaloGPU, 2, "drm-resident-gtt:\t1 GiB\n"))
	tree.Write(kfdDir+"/proc/10", files{counter: "18446744073709547520"})
	s := newStepper(t, tree.Root, synthetic.HaloGPU)
	s.engine = []int{10}
	s.after(0, synthetic.HaloGPU)
	reading := s.after(time.Second, synthetic.HaloGPU)
	equal(t, "under a count that went below zero", *reading.EngineMemoryBytes, uint64(8<<30))
	equal(t, "the load of a Vulkan process", reading.OthersBusyPct, new(0.0))
	tree.Write(kfdDir+"/proc/20", files{counter: 1 << 30})
	equal(t, "the load of a ROCm process", s.after(time.Second, synthetic.HaloGPU).OthersBusyPct, (*float64)(nil))
}

func TestASleepingRadeonIsNoMatterOfPermission(t *testing.T) {
	equal(t, "asleep", strings.Contains(fileError("temp1_input", syscall.EPERM).Error(), "sleeps"), true)
	equal(t, "forbidden", fileError("energy_uj", syscall.EACCES).Error(), "no permission to read energy_uj")
}
