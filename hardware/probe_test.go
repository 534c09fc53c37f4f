package hardware

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

type files = synthetic.Files

var (
	b70      = synthetic.B70s
	b70Hwmon = synthetic.Device(b70[0]) + "/hwmon/hwmon5"
	haloGPU  = synthetic.Device(synthetic.HaloGPU)
)

func TestSyntheticB70s(t *testing.T) {
	m := Probe(synthetic.FourB70s(t).Root)
	equal(t, "devices", len(m.Devices), 5)
	for i, id := range b70 {
		expect(t, m.devices[i], map[string]any{
			"id": id, "kind": "gpu", "name": "Intel Arc Pro B70", "memory_bytes": synthetic.B70Bytes, "bandwidth_gb_s": 608,
			"driver_version": "6.18.0-synthetic", "firmware": "GuC interface 1.26.0", "numa_node": i / 2, "power_cap_w": 230,
			"pcie":                    link{SpeedGTs: new(32.0), Width: 16, MaxSpeedGTs: new(32.0), MaxWidth: 16},
			"telemetry.temperature_c": 50 + i, "telemetry.memory_used_bytes": 1 << 30, "telemetry.power_w": nil,
		})
	}
	equal(t, "render node", m.devices[0].node, "dev/dri/renderD130")
	equal(t, "host", m.Host, record.Host{OS: "Synthetic Linux", Kernel: "6.18.0-synthetic", CPU: "Synthetic Xeon", Threads: 8, MemoryBytes: new(uint64(128 << 30))})
	equal(t, "advice", m.Advice, []Advice{})
	equal(t, "capacity of two", Capacity(m.Devices[:2]), uint64(2*synthetic.B70Bytes*0.95))
	survivesCapture(t, m)
}

func TestSyntheticStrixHalo(t *testing.T) {
	m := Probe(synthetic.StrixHalo(t).Root)
	expect(t, m.find(synthetic.HaloGPU), map[string]any{
		"name": "AMD Radeon 8060S (Strix Halo)", "architecture": "gfx1151", "memory_bytes": 512<<20 + 112<<30, "power_cap_w": nil,
		"power_domain": packageDomain, "power_scope": packageScope, "telemetry.power_w": 88.5, "telemetry.memory_used_bytes": 256<<20 + 20<<30,
	})
	expect(t, m.find(synthetic.HaloNPU), map[string]any{
		"kind": "npu", "name": "AMD XDNA2 NPU (Strix Halo)", "driver": "amdxdna", "firmware": "1.1.2.65", "memory_bytes": nil, "power_domain": packageDomain,
		"telemetry.power_w": 2.4, "telemetry.busy_pct": 40, "telemetry.clock_mhz": 1800, "telemetry.temperature_c": 55.25,
	})
	expect(t, m.find("cpu"), map[string]any{"power_domain": packageDomain, "telemetry.power_w": 88.5, "bandwidth_gb_s": 256})
	equal(t, "advice", adviceCodes(m), []string{synthetic.HaloNPU + " other-process"}) // its table shows it at work
	equal(t, "shared memory counts once", Capacity(m.Devices), uint64(124<<30))
	equal(t, "the NPU's capacity is unknown", Capacity(m.Devices[1:2]), uint64(0))
	survivesCapture(t, m)
}

func TestGPUMetricsStandInForHwmon(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	table := synthetic.HaloMetrics()
	table.GPUActivity, table.CurrentLimit = 9700, 54_000
	tree.Remove(haloGPU + "/hwmon")
	tree.Remove(haloGPU + "/gpu_busy_percent")
	tree.Write(haloGPU, files{"gpu_metrics": table.Bytes()})
	expect(t, Probe(tree.Root).devices[0], map[string]any{
		"power_cap_w": 54, "telemetry.power_w": 88.5, "telemetry.busy_pct": 97, "telemetry.temperature_c": 61.5, "telemetry.clock_mhz": 2750,
	})
}

func TestAnOddFileCostsOneReading(t *testing.T) {
	tree := synthetic.FourB70s(t)
	name := b70Hwmon + "/temp2_input"
	for reason, spoil := range map[string]func(){
		"is missing":        func() {},
		`holds "hot"`:       func() { tree.Write("", files{name: "hot"}) },
		`holds ""`:          func() { tree.Write("", files{name: []byte{}}) },
		`holds "4294967"`:   func() { tree.Write("", files{name: 4294967}) },
		"not a plain file":  func() { tree.Write(name, files{"inside": 1}) },
		"temp2_input is mi": func() { _ = os.Symlink("temp2_input", filepath.Join(tree.Root, name)) },
	} {
		tree.Remove(name)
		spoil()
		m := Probe(tree.Root)
		expect(t, m.devices[0], map[string]any{"telemetry.temperature_c": nil, "telemetry.clock_mhz": 2800, "telemetry.memory_temperature_c": 60})
		expect(t, m.devices[1], map[string]any{"telemetry.temperature_c": 51})
		if got := m.Devices[0].Unknown[fieldTemperature]; !strings.Contains(got, reason) {
			t.Errorf("the reason is %q, want %q in it", got, reason)
		}
	}
}

func TestLinksNeverLeadOutOfACapture(t *testing.T) {
	tree := synthetic.Empty(t)
	outside := synthetic.FourB70s(t).Root
	for name, target := range map[string]string{"sys": outside + "/sys", "proc": strings.Repeat("../", 30) + outside + "/proc"} {
		if err := os.Symlink(target, filepath.Join(tree.Root, name)); err != nil {
			t.Fatal(err)
		}
	}
	m := Probe(tree.Root)
	equal(t, "devices", m.Devices, []record.Device{})
	equal(t, "host", m.Host, record.Host{})
}

func TestOtherGPUsGetWhatHwmonGives(t *testing.T) {
	tree := synthetic.Empty(t)
	dir := tree.PCI("sys/devices/pci0000:00", "0000:05:00.0", "1ed5:0100", "0x030000", "other")
	tree.Write(dir+"/hwmon/hwmon1", files{"temp1_input": 41_500, "power1_input": 30_000_000, "power1_cap": 120_000_000})
	tree.Write("usr/share/misc", files{"pci.ids": "1ed4  Before\n\t0100  Wrong\n1ed5  Maker\n# note\n\t0100  Card \x1b[31mOne\n1ed6  After"})
	m := Probe(tree.Root)
	expect(t, m.find("05:00.0"), map[string]any{
		"name": "Maker Card [31mOne", "power_cap_w": 120, "memory_bytes": nil, "telemetry.temperature_c": 41.5, "telemetry.power_w": 30, "telemetry.clock_mhz": nil,
	})
	survivesCapture(t, m)
}

func TestAdviceNamesEachFault(t *testing.T) {
	first := synthetic.Device(b70[0])
	for want, spoil := range map[string]func(synthetic.Tree){
		b70[0] + " no-driver":     func(tree synthetic.Tree) { tree.Remove(first + "/driver") },
		b70[0] + " no-permission": func(tree synthetic.Tree) { tree.Write("dev/dri", files{"renderD130": deniedMark}) },
		b70[0] + " narrow-link":   func(tree synthetic.Tree) { tree.PCIeLink(synthetic.Device("0000:21:00.0"), 32, 4, 16) },
		b70[0] + " small-bar":     func(tree synthetic.Tree) { tree.Write(first, files{"resource": synthetic.Resource(256 << 20)}) },
		b70[1] + " other-process": func(tree synthetic.Tree) { tree.Process(77, "blender", 0, synthetic.XeClient(b70[1], 1, 900, 0, 0)) },
		"cpu powersave": func(tree synthetic.Tree) {
			tree.Write(cpuDir+"/cpu3/cpufreq", files{"scaling_governor": "powersave"})
		},
	} {
		tree := synthetic.FourB70s(t)
		spoil(tree)
		equal(t, "advice", adviceCodes(Probe(tree.Root)), []string{want})
	}

	halo := synthetic.StrixHalo(t)
	halo.Write(haloGPU, files{"mem_info_gtt_total": uint64(62 << 30)})
	halo.Remove(synthetic.Device(synthetic.HaloNPU) + "/driver")
	halo.Write(cpuDir+"/cpu0/cpufreq", files{"scaling_governor": "powersave", "energy_performance_preference": "performance"})
	m := Probe(halo.Root)
	equal(t, "advice", adviceCodes(m), []string{synthetic.HaloGPU + " small-gtt", synthetic.HaloNPU + " no-driver"})
	if fixes := m.Advice[0].Fix + m.Advice[1].Fix; !strings.Contains(fixes, "ttm.pages_limit=28311552") || !strings.Contains(fixes, "amd_iommu=off") {
		t.Errorf("the fixes are %q", fixes)
	}
}

func TestLiveMachineHasACPU(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	m := Probe("")
	cpu := m.Devices[len(m.Devices)-1]
	if cpu.ID != "cpu" || m.Host.Threads < runtime.NumCPU() || cpu.MemoryBytes == nil || cpu.Telemetry.MemoryUsedBytes == nil {
		t.Errorf("got %+v on %+v", cpu, m.Host)
	}
	if len(m.accelerators()) == 0 {
		landed, known := m.Landed([]int{os.Getpid()})
		equal(t, "this test's own placement", []any{landed, known}, []any{[]string{"cpu"}, true})
	}
}
