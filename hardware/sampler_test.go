package hardware

import (
	"fmt"
	"os"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

const tenth = 100 * time.Millisecond

func powerAndEnergy(t *testing.T, when string, r record.Reading, watts, joules *float64) {
	t.Helper()
	equal(t, "power and energy "+when, []*float64{r.PowerW, r.EnergyJ}, []*float64{watts, joules})
}

func TestPowerComesFromTheEnergyCounter(t *testing.T) {
	tree := synthetic.FourB70s(t)
	s := newStepper(t, tree.Root, b70[0])
	count := func(joules int64) { tree.Write(b70Hwmon, files{"energy1_input": joules * 1e6}) }

	powerAndEnergy(t, "at first", s.after(0, b70[0]), nil, new(0.0))
	count(5020)
	powerAndEnergy(t, "after 20 J", s.after(tenth, b70[0]), new(200.0), new(20.0))
	powerAndEnergy(t, "between the counter's steps", s.after(tenth, b70[0]), new(200.0), new(20.0))
	count(5050)
	powerAndEnergy(t, "at its next step", s.after(tenth, b70[0]), new(150.0), new(50.0))
	count(1)
	powerAndEnergy(t, "when it starts over", s.after(tenth, b70[0]), nil, new(65.0))
	count(11)
	powerAndEnergy(t, "after that", s.after(tenth, b70[0]), new(100.0), new(75.0))
	powerAndEnergy(t, "when it is stuck", s.after(4*time.Second, b70[0]), nil, nil)
}

func TestRAPLWrapsAndSumsItsPackages(t *testing.T) {
	const wrapsAt = 262143328850
	tree := synthetic.FourB70s(t)
	zone := func(id, name string, count int64) {
		tree.Write(raplDir+"/intel-rapl:"+id, files{"name": name, "energy_uj": count, "max_energy_range_uj": wrapsAt, "constraint_0_power_limit_uw": 85_000_000})
	}
	zone("0", "package-0", wrapsAt-4e6)
	zone("0:0", "core", 0)
	zone("1", "package-1", 1e6)
	equal(t, "cap", Probe(tree.Root).find("cpu").PowerCapW, new(170.0))
	s := newStepper(t, tree.Root, "cpu:1")
	s.after(0, "cpu")
	zone("0", "package-0", 6e6)
	zone("0:0", "core", 9e6)
	zone("1", "package-1", 6e6)
	powerAndEnergy(t, "of both", s.after(tenth, "cpu"), new(150.0), new(15.0))
	powerAndEnergy(t, "of the second node", s.after(0, "cpu:1"), new(50.0), new(5.0))
}

func TestADeviceVanishesAndReturns(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	gpu := synthetic.HaloGPU
	s := newStepper(t, tree.Root, gpu)
	vanish := func(hwmon string) {
		tree.Write(haloGPU+hwmon, files{"power1_average": []byte{}, "temp1_input": []byte{}}) // an open file fails, as with ENODEV
		tree.Remove(haloGPU + "/hwmon")
		tree.Write(haloGPU, files{"gpu_metrics": []byte{}})
	}
	s.after(0, gpu)
	before := s.after(time.Second, gpu)

	vanish("/hwmon/hwmon3")
	gone := s.after(tenth, gpu)
	powerAndEnergy(t, "while it is gone", gone, nil, nil)
	equal(t, "temperature while it is gone", gone.TemperatureC, (*float64)(nil))
	powerAndEnergy(t, "of the sample handed out before", before, new(88.5), new(88.5))

	tree.Write(haloGPU+"/hwmon/hwmon9", files{"power1_average": 12_000_000})
	powerAndEnergy(t, "under a new hwmon number", s.after(9*tenth, gpu), new(12.0), new(138.75))

	vanish("/hwmon/hwmon9")
	s.after(time.Minute, gpu)
	tree.Write(haloGPU+"/hwmon/hwmon10", files{"power1_average": 12_000_000})
	powerAndEnergy(t, "after a gap too long to bridge", s.after(time.Second, gpu), new(12.0), nil)
}

func TestThrottleReasons(t *testing.T) {
	tree := synthetic.FourB70s(t)
	s := newStepper(t, tree.Root, b70[0])
	throttle := synthetic.Device(b70[0]) + "/tile0/gt0/freq0/throttle"
	equal(t, "at rest", s.after(0, b70[0]).Throttle, []string{})
	tree.Write(throttle, files{"status": 1, "reason_pl1": 1, "reason_thermal": 1})
	equal(t, "when held down", s.after(tenth, b70[0]).Throttle, []string{"power limit (PL1)", "temperature"})
	tree.Write(throttle, files{"status": 0})
	equal(t, "when let go", s.after(tenth, b70[0]).Throttle, []string{})

	halo, table := synthetic.StrixHalo(t), synthetic.HaloMetrics()
	table.Residency = [7]uint32{28, 1868, 0xfffffff0}
	halo.Write(haloGPU, files{"gpu_metrics": table.Bytes()})
	s = newStepper(t, halo.Root, synthetic.HaloGPU)
	equal(t, "from residency gathered before the run", s.after(0, synthetic.HaloGPU).Throttle, []string{})
	table.Residency[2] = 100
	halo.Write(haloGPU, files{"gpu_metrics": table.Bytes()})
	equal(t, "from residency that grows and wraps", s.after(time.Second, synthetic.HaloGPU).Throttle, []string{"power limit (fast PPT)"})
}

func TestLoadIsSplitBetweenTheEngineAndOthers(t *testing.T) {
	tree := synthetic.FourB70s(t)
	second := func(n uint64) {
		engine := synthetic.XeClient(b70[0], 1, 20_000, 1200*n, 1000*n)
		tree.Process(10, "llama (server) 1", int(100*n), engine, engine) // one client under two descriptors
		tree.Process(11, "replica", int(100*n))
		tree.Process(20, "game", 0, synthetic.XeClient(b70[0], 2, 500, 500*n, 1000*n))
		tree.Write("proc", files{"stat": fmt.Sprintf("cpu  %d 0 0 %d 0 0 0 0 %[1]d 0", 400*n, 400*n)})
	}
	second(1)
	s, replica := newStepper(t, tree.Root, b70[0]), newStepper(t, tree.Root, b70[1])
	s.engine, replica.engine = []int{10}, []int{11}
	replica.after(0, "cpu")
	s.after(0, "cpu")
	second(2)
	gpu, host := s.after(time.Second, b70[0]), s.after(0, "cpu")
	equal(t, "GPU", []any{gpu.BusyPct, gpu.OthersBusyPct, gpu.EngineMemoryBytes}, []any{new(85.0), new(25.0), new(uint64(20_000 << 20))})
	equal(t, "host, where the other slot's engine is no stranger", []*float64{host.BusyPct, host.OthersBusyPct}, []*float64{new(50.0), new(25.0)})

	s.engine = nil
	second(3)
	gpu, host = s.after(time.Second, b70[0]), s.after(0, "cpu")
	equal(t, "others when the engine's processes are unknown", []*float64{gpu.OthersBusyPct, host.OthersBusyPct}, []*float64{nil, nil})
}

func TestANodeIsCreditedWithTheEnginesMemory(t *testing.T) {
	tree := synthetic.FourB70s(t)
	tree.Process(10, "llama-server", 0)
	s := newStepper(t, tree.Root, "cpu:1")
	s.engine = []int{10}
	node := s.after(0, "cpu:1")
	equal(t, "memory", []*uint64{node.EngineMemoryBytes, node.MemoryUsedBytes}, []*uint64{new(uint64(256 * os.Getpagesize())), new(uint64(32 << 30))})
}

func TestASleepingGPUIsIdleAndAWakeOneUnknown(t *testing.T) {
	tree := synthetic.FourB70s(t)
	s := newStepper(t, tree.Root, b70[:2]...)
	s.after(0, b70[0])
	tree.Write(synthetic.Device(b70[0]), files{"tile0/gt0/gtidle/idle_residency_ms": 1999})
	equal(t, "load", []*float64{s.after(time.Second, b70[0]).BusyPct, s.after(0, b70[1]).BusyPct}, []*float64{new(0.0), nil})
}

func TestFdinfoOfEachDriver(t *testing.T) {
	for text, want := range map[string]uint64{
		"drm-memory-vram: 1024 KiB\ndrm-memory-gtt: 3 MiB":                                                    4 << 20,
		"drm-total-gtt: 9 MiB\ndrm-resident-gtt: 3 MiB\ndrm-resident-vram: 4096":                              3<<20 + 4096,
		"drm-total-memory: 90 MiB\ndrm-amdxdna-internal-alloc: 40 MiB\ndrm-amdxdna-external-alloc: 10240 KiB": 50 << 20,
	} {
		info, ok := parseFdinfo("drm-pdev: 0000:c6:00.0\ndrm-client-id: 7\n" + text)
		equal(t, text, []any{info.memory(true), ok}, []any{want, true})
	}
	before, _ := parseFdinfo("drm-engine-gfx: 0 ns\ndrm-engine-compute: 100 ns")
	after, _ := parseFdinfo("drm-engine-gfx: 250000000 ns\ndrm-engine-compute: 100 ns")
	equal(t, "load", after.busySince(before, time.Second), map[string]float64{"gfx": 25, "compute": 0})
}
