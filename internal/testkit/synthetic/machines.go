package synthetic

import (
	"encoding/binary"
	"fmt"
	"testing"
)

// B70s holds the addresses of FourB70s' cards.
var B70s = []string{"0000:23:00.0", "0000:27:00.0", "0000:43:00.0", "0000:47:00.0"}

// B70Bytes is the memory of each: 31.9 GiB.
const B70Bytes = 34_242_000_000

// The devices of StrixHalo.
const (
	HaloGPU = "0000:c6:00.0"
	HaloNPU = "0000:c7:00.1"
)

// FourB70s is a two-socket host with four Arc Pro B70s, whose card numbers are out of PCI order.
func FourB70s(t testing.TB) Tree {
	tree := Empty(t)
	tree.Host("Synthetic Xeon", 2, 4, 128)
	for i, bus := range []int{0x23, 0x27, 0x43, 0x47} {
		port := tree.PCI("sys/devices/pci0000:00", fmt.Sprintf("0000:00:%02x.0", 0x10+i), "8086:352a", "0x060400", "pcieport")
		upstream := tree.PCI(port, fmt.Sprintf("0000:%02x:00.0", bus-2), "8086:e2ff", "0x060400", "pcieport")
		inner := tree.PCI(upstream, fmt.Sprintf("0000:%02x:01.0", bus-1), "8086:e2f0", "0x060400", "pcieport")
		dir := tree.PCI(inner, B70s[i], "8086:e223", "0x030000", "xe")
		tree.PCIeLink(upstream, 32, 16, 16)
		tree.PCIeLink(inner, 2.5, 1, 1)
		tree.PCIeLink(dir, 2.5, 1, 1)
		tree.Node(dir, fmt.Sprint("drm/card", []int{3, 4, 2, 0}[i]))
		tree.Node(dir, fmt.Sprint("drm/renderD", []int{130, 131, 129, 128}[i]))
		tree.Write(dir, Files{"numa_node": i / 2, "resource": Resource(32 << 30), "serial_number": "SERIAL-B70"})
		tree.Write(dir+"/hwmon/hwmon5", Files{
			"name": "xe", "power1_cap": 275_000_000, "power1_max": 230_000_000, "power1_crit": 550_000_000,
			"energy1_input": 5_000_000_000, "energy1_label": "card", "energy2_input": 4_000_000_000, "energy2_label": "pkg",
			"temp2_input": 50_000 + 1000*i, "temp2_label": "pkg", "temp3_input": 60_000, "temp3_label": "vram", "fan1_input": 1200,
		})
		tree.Write(dir+"/tile0/gt0", Files{
			"freq0/act_freq": 2800, "freq0/max_freq": 2800, "gtidle/idle_residency_ms": 1000,
			"freq0/throttle/status": 0, "freq0/throttle/reason_pl1": 0, "freq0/throttle/reason_thermal": 0,
		})
		firmware := make([]byte, 32)
		firmware[8], firmware[12], firmware[16] = 1, 26, 0
		tree.Write("queries/"+B70s[i], Files{"xe-1": xeRegions(B70Bytes, 1<<30), "xe-7": firmware})
	}
	return tree
}

// Resource is a PCI resource file whose memory window has this size.
func Resource(bytes uint64) string {
	const start = 0x4000000000
	return fmt.Sprintf("0x00000000a0000000 0x00000000a0ffffff 0x140204\n0x0 0x0 0x0\n%#016x %#016x 0x14220c", start, start+bytes-1)
}

// xeRegions is a struct drm_xe_query_mem_regions with system memory, then VRAM.
func xeRegions(total, used uint64) []byte {
	type region struct {
		Class, Instance uint16
		PageBytes       uint32
		Total, Used     uint64
		Rest            [8]uint64
	}
	return encode(struct {
		Count, Pad uint32
		Regions    [2]region
	}{Count: 2, Regions: [2]region{{Total: 128 << 30}, {Class: 1, Instance: 1, Total: total, Used: used}}})
}

// XeClient is the fdinfo of a process that holds VRAM and has run some of the GPU's cycles.
func XeClient(address string, id int, mebibytes, cycles, totalCycles uint64) string {
	return fmt.Sprintf("drm-driver:\txe\ndrm-client-id:\t%d\ndrm-pdev:\t%s\ndrm-total-gtt:\t512 MiB\ndrm-total-vram0:\t%d MiB\n"+
		"drm-resident-vram0:\t%[3]d MiB\ndrm-cycles-ccs:\t%d\ndrm-total-cycles-ccs:\t%d\ndrm-engine-capacity-ccs:\t2", id, address, mebibytes, cycles, totalCycles)
}

// Metrics is struct gpu_metrics_v3_0, field by field, so that it checks the offsets that the probe uses.
type Metrics struct {
	Size                                     uint16
	Format, Content                          uint8
	GPUTemperature, SoCTemperature           uint16
	CoreTemperatures                         [16]uint16
	Skin, GPUActivity, VideoActivity         uint16
	NPUActivity                              [8]uint16
	CoreActivity                             [16]uint16
	Traffic                                  [4]uint16
	_                                        uint16
	Time                                     uint64
	SocketPower                              uint32
	NPUPower, _                              uint16
	APUPower, GPUPower, CardPower, CorePower uint32
	CorePowers                               [16]uint16
	SystemPower, Limit, CurrentLimit         uint16
	GPUClock, SoCClock, VPEClock, NPUClock   uint16
	OtherClocks                              [4]uint16
	CoreClocks                               [16]uint16
	CoreCeiling, GPUCeiling, _               uint16
	Residency                                [7]uint32
	Filter, _                                uint32
}

// HaloMetrics is a table with half of the NPU's columns at work, and the limits unset as the driver leaves them.
func HaloMetrics() Metrics {
	return Metrics{
		Size: 264, Format: 3, GPUTemperature: 6150, SoCTemperature: 5525, GPUActivity: 97, NPUActivity: [8]uint16{80, 80, 80, 80},
		SocketPower: 88_500, NPUPower: 2400, Limit: 0xffff, CurrentLimit: 0xffff, GPUClock: 2750, NPUClock: 1800,
	}
}

// Bytes is the table as the file holds it.
func (m Metrics) Bytes() []byte { return encode(m) }

func encode(value any) []byte {
	raw, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err) // only for a type without a fixed size
	}
	return raw
}

// StrixHalo is a 128 GiB Ryzen AI Max+ with its Radeon 8060S and its NPU.
func StrixHalo(t testing.TB) Tree {
	tree := Empty(t)
	tree.Host("Synthetic Ryzen AI Max+", 1, 4, 124)
	gpu := tree.PCI("sys/devices/pci0000:00", HaloGPU, "1002:1586", "0x038000", "amdgpu")
	tree.Node(gpu, "drm/renderD128")
	tree.Write(gpu, Files{
		"revision": "0xc1", "vbios_version": "113-SYNTHETIC-001", "gpu_busy_percent": 6, "gpu_metrics": HaloMetrics().Bytes(), "unique_id": "SERIAL-HALO",
		"mem_info_vram_total": 512 << 20, "mem_info_vram_used": 256 << 20, "mem_info_gtt_total": uint64(112 << 30), "mem_info_gtt_used": uint64(20 << 30),
		"hwmon/hwmon3/power1_average": 88_000_000, "hwmon/hwmon3/temp1_input": 61_000, "hwmon/hwmon3/freq1_input": uint64(2_700_000_000),
	})
	tree.Write("sys/class/kfd/kfd/topology/nodes", Files{
		"0/properties": "simd_count 0\ngfx_target_version 0",
		"1/properties": "simd_count 80\ngfx_target_version 110501\nlocation_id 50688\ndomain 0\nunique_id SERIAL-KFD", "1/gpu_id": 4242,
	})
	npu := tree.PCI("sys/devices/pci0000:00", HaloNPU, "1022:17f0", "0x118000", "amdxdna")
	tree.Node(npu, "accel/accel0")
	tree.Write(npu, Files{"revision": "0x11", "vbnv": "RyzenAI-npu5", "fw_version": "1.1.2.65"})
	return tree
}
