package hardware

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/testkit"
)

// These tests hold the probe to the true values of public captures of real devices.

func TestCapturedSysfsGivesItsTrueValues(t *testing.T) {
	dir := t.TempDir()
	if err := unpack(testkit.Shared(t, "captures/sysfs.tar.gz"), dir); err != nil {
		t.Fatal(err)
	}
	node := func(n int, cpus string, kb uint64, distances ...int) numaNode {
		return numaNode{ID: []string{"cpu:0", "cpu:1"}[n], Node: n, CPUs: cpus, MemoryBytes: new(kb << 10), Distances: distances}
	}
	for name, want := range map[string]map[string]any{
		"intel-b580": {
			"id": "0000:09:00.0", "name": "Intel Arc B580", "pci_id": "8086:e20b", "driver": "xe", "power_cap_w": 190, "power_scope": "the whole card",
			"memory_bytes": nil, "pcie": nil, "numa_node": nil, "max_clock_mhz": 2850, "fans_rpm": []int{1116, 1235, 0},
			"telemetry.temperature_c": 54, "telemetry.memory_temperature_c": 56, "telemetry.clock_mhz": 0,
			"telemetry.power_w": nil, "telemetry.memory_used_bytes": nil, "telemetry.busy_pct": nil,
		},
		"intel-b580-k6.16": {
			"id": "0000:0b:00.0", "power_cap_w": nil, "pcie": nil, "fans_rpm": []int{0, 418, 0},
			"power_scope":             "the GPU chip alone, without the card's memory and regulators",
			"telemetry.temperature_c": 46, "telemetry.memory_temperature_c": 48, "telemetry.clock_mhz": 400, "telemetry.power_w": nil,
		},
		"amd-strixpoint": {
			"id": "0000:c1:00.0", "name": "AMD Strix [Radeon 880M / 890M]", "pci_id": "1002:150e", "driver": "amdgpu", "architecture": "gfx1150",
			"memory_bytes": 16441004032, "power_cap_w": nil, "power_scope": packageScope, "max_clock_mhz": 2900,
			"telemetry.temperature_c": 38, "telemetry.power_w": 9.839, "telemetry.clock_mhz": 848, "telemetry.busy_pct": 3,
			"telemetry.memory_used_bytes": 514580480 + 3946811392,
		},
		"amd-vega56": {
			"id": "0000:0b:00.0", "name": "AMD Radeon RX Vega 56", "pci_id": "1002:687f", "memory_bytes": 8573157376, "power_cap_w": 260, "pcie.width": 16,
			"telemetry.temperature_c": 38, "telemetry.memory_temperature_c": 39, "telemetry.power_w": 8, "telemetry.clock_mhz": 26,
			"telemetry.busy_pct": 0, "telemetry.memory_used_bytes": 16613376,
		},
		"xeon-2s-silver4108": {
			"id": "cpu", "name": "Intel(R) Xeon(R) Silver 4108 CPU @ 1.80GHz", "architecture": "family 6 model 85", "memory_bytes": 97445600 << 10,
			"cpu.sockets": 2, "cpu.cores": 16, "cpu.threads": 32, "cpu.avx512": true, "cpu.amx": false,
			"cpu.numa_nodes": []numaNode{node(0, "0-7,16-23", 47925628, 10, 21), node(1, "8-15,24-31", 49519964, 21, 10)},
		},
		"xeon-2s-e5-2680": {
			"name": "Intel(R) Xeon(R) CPU E5-2680 0 @ 2.70GHz", "architecture": "family 6 model 45", "memory_bytes": 32836008 << 10,
			"cpu.sockets": 2, "cpu.cores": 16, "cpu.threads": 16, "cpu.flags": []string{"avx"}, "cpu.governor": "performance",
			"cpu.numa_nodes": []numaNode{node(0, "0-7", 16747124, 10, 21), node(1, "8-15", 16777216, 21, 10)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := Probe(filepath.Join(dir, "sysfs", name))
			if len(m.devices) != 1 {
				t.Fatalf("found %d devices, want the one that was captured", len(m.devices))
			}
			expect(t, m.devices[0], want)
			if name != "amd-strixpoint" { // its GTT is the kernel's default, half of memory
				equal(t, "advice", m.Advice, []Advice{})
			}
			survivesCapture(t, m)
		})
	}
}

func TestCapturedNvidiaSMIGivesItsTrueValues(t *testing.T) {
	for name, want := range map[string]struct {
		name, id                string
		pciID, driver           any
		celsius                 int
		watts, cap              any
		totalMiB, usedMiB, busy int
	}{
		"gtx-1070-ti.xml":                          {"GeForce GTX 1070 Ti", "0000:01:00.0", nil, nil, 39, nil, nil, 4096, 42, 0},
		"gtx-1660-ti.xml":                          {"Graphics Device", "0000:43:00.0", "10de:2184", "418.43", 40, 8.93, 130, 5912, 0, 0},
		"quadro-p2000-v12.xml":                     {"Quadro P2000", "0000:17:00.0", "10de:1c30", "525.125.06", 34, 4.61, 75, 5120, 1, 0},
		"quadro-p400.xml":                          {"Quadro P400", "0000:43:00.0", "10de:1cb3", "418.43", 33, nil, nil, 1998, 0, 0},
		"rtx-3060-v12.xml":                         {"NVIDIA GeForce RTX 3060", "0000:2d:00.0", "10de:2487", "570.124.04", 42, 11.63, 170, 12288, 116, 0},
		"rtx-3080-v13.xml":                         {"NVIDIA GeForce RTX 3080", "0000:0c:00.0", "10de:2216", "595.58.03", 27, 142.33, 320, 10240, 9184, 65},
		"rtx-2080-super-595.71.05-all-queries.txt": {"NVIDIA GeForce RTX 2080 SUPER", "0000:0c:00.0", "10de:1e81", "595.71.05", 40, 39.32, 250, 8192, 214, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m, done, err := ProbeCapture(testkit.Shared(t, "captures/nvidia-smi/"+name))
			if err != nil {
				t.Fatal(err)
			}
			defer done()
			expect(t, m.find(want.id), map[string]any{
				"name": want.name, "pci_id": want.pciID, "driver_version": want.driver, "power_cap_w": want.cap, "memory_bytes": want.totalMiB << 20,
				"telemetry.temperature_c": want.celsius, "telemetry.power_w": want.watts,
				"telemetry.memory_used_bytes": want.usedMiB << 20, "telemetry.busy_pct": want.busy,
			})
			equal(t, "throttle", m.Devices[0].Telemetry.Throttle, []string{})
			survivesCapture(t, m)
		})
	}
}

func sharedFile(t *testing.T, name string) []byte {
	raw, err := os.ReadFile(testkit.Shared(t, "captures/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestCapturedRowUnderLoad(t *testing.T) {
	lines := strings.Split(string(sharedFile(t, "nvidia-smi/rtx-2080-super-595.71.05-all-queries.txt")), "\n")
	now := parseSMIRow(lines[2031], lines[2032]).reading
	equal(t, "temperature, power and load", []float64{*now.TemperatureC, *now.PowerW, *now.BusyPct}, []float64{45, 111.5, 8})
	equal(t, "memory", *now.MemoryUsedBytes, uint64(819<<20))
}

func TestCapturedGPUMetrics(t *testing.T) {
	table, err := decodeMetrics(sharedFile(t, "gpu_metrics/v3.0-strixpoint.bin"))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "readings",
		[]*float64{table.gpuC, table.socC, table.socketW, table.npuW, table.gpuBusy, table.npuBusy, table.gpuMHz, table.npuMHz, table.limitW},
		[]*float64{new(38.12), new(40.62), new(9.839), new(0.0), new(3.0), new(0.0), new(849.0), new(12.0), nil})
	equal(t, "residency", table.residency, [...]uint32{28, 1868, 92382, 257, 1795, 0, 0})
	for _, other := range []string{"v2.1-phoenix.bin", "v1.3-rx7800xt.bin"} {
		if _, err := decodeMetrics(sharedFile(t, "gpu_metrics/"+other)); err == nil || !strings.Contains(err.Error(), other[1:4]) {
			t.Errorf("%s: got %v, want a refusal that names its version", other, err)
		}
	}
}

func TestCapturedVulkanListKeepsLlvmpipesPlace(t *testing.T) {
	gpu := &device{vendor: vendorAMD}
	gpu.ID, gpu.PCIID = "0000:c6:00.0", new("1002:1586")
	twin := *gpu
	twin.ID = "0000:03:00.0"
	order := vulkanOrder(string(sharedFile(t, "strix-halo/vulkaninfo-summary.txt")), []*device{&twin, gpu})
	if len(order) != 2 || order[0] != gpu || order[1] != nil {
		t.Errorf("got %v, want the GPU on bus c6 and then a stranger", order)
	}
}
