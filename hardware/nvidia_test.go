package hardware

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

// twoGTXs is synthetic output of "nvidia-smi -q -x".
const twoGTXs = `<?xml version="1.0" ?>
<nvidia_smi_log><driver_version>580.95</driver_version>
<gpu id="00000000:81:00.0"><product_name>GeForce GTX 1070</product_name><uuid>GPU-bbbb</uuid><serial>SERIAL-GTX</serial>
 <pci><pci_device_id>1B8110DE</pci_device_id></pci>
 <fb_memory_usage><total>8192 MiB</total><used>7000 MiB</used></fb_memory_usage><utilization><gpu_util>99 %</gpu_util></utilization>
 <clocks_throttle_reasons><clocks_throttle_reason_sw_power_cap>Active</clocks_throttle_reason_sw_power_cap></clocks_throttle_reasons>
 <power_readings><power_draw>149.5 W</power_draw><power_limit>151.00 W</power_limit></power_readings>
 <processes><process_info><pid>40</pid><process_name>/opt/R&D/trainer --fast</process_name><used_memory>6900 MiB</used_memory></process_info></processes></gpu>
<gpu id="00000000:0A:00.0"><product_name>GeForce GTX 1070</product_name><uuid>GPU-aaaa</uuid>
 <pci><pci_device_id>1B8110DE</pci_device_id></pci>
 <processes><process_info><pid>40</pid><used_memory>100 MiB</used_memory></process_info></processes></gpu>
</nvidia_smi_log>`

func gtxTree(t *testing.T) synthetic.Tree {
	tree := synthetic.Empty(t)
	tree.Write("", files{"nvidia-smi.xml": twoGTXs})
	return tree
}

func TestNVIDIAIsFoundWithoutSysfsAndMergedWithIt(t *testing.T) {
	tree := gtxTree(t)
	dir := tree.PCI("sys/devices/pci0000:80", "0000:81:00.0", "10de:1b81", "0x030000", "nvidia")
	tree.Write(dir, files{"numa_node": 1})
	m := Probe(tree.Root)
	equal(t, "devices", len(m.Devices), 2)
	expect(t, m.devices[0], map[string]any{"id": "0000:0a:00.0", "numa_node": nil, "telemetry.power_w": nil})
	expect(t, m.devices[1], map[string]any{
		"numa_node": 1, "bandwidth_gb_s": 256, "power_cap_w": 151, "telemetry.power_w": 149.5, "telemetry.throttle": []string{"power limit"},
		"processes": []process{{PID: 40, Name: "trainer", MemoryBytes: 6900 << 20}},
	})
}

func fakeProgram(t *testing.T, name, script string) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("ASSAY_NVML", "off")
}

func TestTheFallbackFollowsOneNvidiaSMI(t *testing.T) {
	fakeProgram(t, smiProgram, `[ "$1" = -q ] && exec cat `+gtxTree(t).Root+`/nvidia-smi.xml
echo 'pci.bus_id, temperature.gpu, power.draw [W], clocks.current.sm [MHz], memory.used [MiB], utilization.gpu [%], clocks_throttle_reasons.active'
while echo '00000000:81:00.0, 83, 140.25 W, [N/A], 7100 MiB, 98 %, 0x0000000000000020'; do sleep 0.05; done`)
	sampler := Probe("").Sampler([]string{"GPU-bbbb"}, record.StartClock())
	defer sampler.Close()
	var got record.Reading
	for deadline := time.Now().Add(time.Minute); got.PowerW == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		got = sampler.Sample(nil)[0].Reading
	}
	equal(t, "reading", got, record.Reading{
		TemperatureC: new(83.0), PowerW: new(140.25), MemoryUsedBytes: new(uint64(7100 << 20)), BusyPct: new(98.0), EnergyJ: new(0.0), Throttle: []string{"temperature"},
	})
}

func TestAFailingDriverCostsOnlyItsCards(t *testing.T) {
	fakeProgram(t, smiProgram, "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
	tree := synthetic.FourB70s(t)
	tree.PCI("sys/devices/pci0000:80", "0000:81:00.0", "10de:1b81", "0x030000", "nvidia")
	m := survey(treeOf(tree), smiCards())
	expect(t, m.find("81:00.0"), map[string]any{"name": "NVIDIA GeForce GTX 1070", "memory_bytes": nil})
	if len(m.Advice) != 1 || !strings.Contains(m.Advice[0].Problem, "version mismatch") || len(m.Devices) != 6 {
		t.Errorf("got %d devices and %+v", len(m.Devices), m.Advice)
	}
}

func treeOf(built synthetic.Tree) tree { return tree(built.Root) }
