package hardware

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	kfdDir = "sys/class/kfd/kfd"

	// packageDomain joins the CPU, GPU and NPU of one AMD package.
	packageDomain = "amd-package"
	packageScope  = "the whole package: CPU, GPU and NPU together"
)

// kfdNode is a GPU as ROCm sees it.
type kfdNode struct {
	index int // for ROCR_VISIBLE_DEVICES
	gpuID string
	bytes uint64 // what ROCm may allocate; 0 if unknown
}

// describeAMDGPU follows https://docs.kernel.org/gpu/amdgpu/thermal.html.
func describeAMDGPU(t tree, d *device) {
	raw, _ := t.read(d.dir + "/gpu_metrics")
	// Only APUs have tables of format 2 and 3, and a northbridge voltage.
	d.Integrated = d.Integrated || len(raw) > 2 && (raw[2] == 2 || raw[2] == 3) || labelled(t, d.hwmon(), "in", "vddnb") != ""
	d.Firmware = optional(t.line(d.dir + "/vbios_version"))
	readHwmon(t, d, "power1_cap")
	readKFD(t, d)
	readPools(t, d)
	if levels := strings.Split(trim(t.text(d.dir+"/pp_dpm_sclk")), "\n"); len(levels) > 1 {
		_, highest, _ := strings.Cut(levels[len(levels)-1], ":")
		d.MaxClockMHz = leadingNumber(highest)
	}
	table, err := decodeMetrics(raw)
	hasTable := err == nil
	used := []string{d.dir + "/mem_info_vram_used"}
	d.PowerScope = "the GPU's power as its driver reports it"
	if d.Integrated {
		d.PowerDomain, d.PowerScope = packageDomain, packageScope
		d.PowerCapW, d.PowerFilterS = cmp.Or(d.PowerCapW, table.limitW), table.filterS
		reasons(d.Unknown).note(fieldPowerCap, "the firmware sets the package's limit, and the driver does not report it")
		used = append(used, d.dir+"/mem_info_gtt_used")
	}
	vram := labelled(t, d.hwmon(), "temp", "mem")
	d.wire = func(m *meter) {
		m.fast = append(m.fast,
			packagePower(m, d), m.file(temperature, d.hwmon()+"temp1_input", milli),
			m.file(clock, d.hwmon()+"freq1_input", micro), m.file(busy, d.dir+"/gpu_busy_percent", whole))
		m.slow = append(m.slow, m.memoryFiles(used...), m.clientUse())
		if vram != "" {
			m.slow = append(m.slow, m.file(memoryTemperature, vram, milli))
		}
		if hasTable {
			m.fast = append(m.fast, fillFromMetrics(m, d))
			m.slow = append(m.slow, packageThrottle(m, d, record.GPU))
		}
	}
}

// readPools counts GTT as an APU's memory, since its VRAM is only the firmware's carve-out.
// GTT is a limit that may be set above the host's memory, and Vulkan fills both pools where ROCm takes one.
func readPools(t tree, d *device) {
	var sum uint64
	var failure error
	for _, name := range []string{"vram", "gtt"} {
		total, err := t.number(d.dir + "/mem_info_" + name + "_total")
		used, usedErr := t.number(d.dir + "/mem_info_" + name + "_used")
		d.Pools = append(d.Pools, pool{Name: name, Bytes: known(nil, "", total, err), UsedBytes: known(nil, "", used, usedErr)})
		if name == "vram" {
			sum, failure = total, err
		} else if d.Integrated {
			sum, failure = sum+min(total, cmp.Or(hostBytes(t), total)), cmp.Or(failure, err)
		}
	}
	if d.Integrated {
		d.CarveOutBytes = lo.FromPtr(d.Pools[0].Bytes)
		if d.kfd != nil && d.kfd.bytes > 0 && d.kfd.bytes < sum {
			d.VulkanBytes, sum = sum, d.kfd.bytes
		}
	}
	d.MemoryBytes = known(d.Unknown, fieldMemory, sum, failure)
}

// readKFD finds the GPU among ROCm's nodes by its PCI address, which location_id
// packs as bus<<8 | device<<3 | function. Its index counts the GPUs before it.
func readKFD(t tree, d *device) {
	index := 0
	for _, file := range t.glob(kfdDir + "/topology/nodes/*/properties") {
		properties := t.pairs(file, " ")
		number := func(key string) int {
			value, _ := strconv.Atoi(properties[key])
			return value
		}
		if number("simd_count") == 0 && number("gfx_target_version") == 0 {
			continue // a CPU
		}
		location := number("location_id")
		if fmt.Sprintf("%04x:%02x:%02x.%d", number("domain"), location>>8, location>>3&0x1f, location&7) == d.ID {
			d.kfd = &kfdNode{index: index, gpuID: t.line(path.Dir(file) + "/gpu_id")}
			d.kfd.bytes = bankBytes(t, path.Dir(file))
			if target := number("gfx_target_version"); target > 0 {
				d.Architecture = fmt.Sprintf("gfx%d%x%x", target/10000, target/100%100, target%100)
			}
			return
		}
		index++
	}
}

// bankBytes is the memory of a KFD node, or 0.
func bankBytes(t tree, node string) uint64 {
	bytes, _ := strconv.ParseUint(t.pairs(node+"/mem_banks/0/properties", " ")["size_in_bytes"], 10, 64)
	return bytes
}

// hostBytes is the memory that Linux manages, or 0. A carve-out is no part of it.
func hostBytes(t tree) uint64 {
	if total := meminfoValue([]byte(t.text("proc/meminfo")), "MemTotal:"); total != nil {
		return *total
	}
	return bankBytes(t, kfdDir+"/topology/nodes/0")
}

// sharePackage ties the NPU and the CPU to the integrated Radeon beside them:
// they draw on its power budget, and its files hold their readings.
func sharePackage(devices []*device) {
	for _, gpu := range devices {
		if gpu.driver() != "amdgpu" || !gpu.Integrated {
			continue
		}
		for _, d := range devices {
			switch {
			case d.Kind == record.NPU && d.vendor == vendorAMDCPU:
				joinNPU(d, gpu)
			case d.Kind == record.CPU:
				joinCPU(d, gpu)
			default:
				continue
			}
			d.PowerFilterS, d.CarveOutBytes = gpu.PowerFilterS, gpu.CarveOutBytes
		}
		return
	}
}

func joinCPU(cpu, gpu *device) {
	cpu.PowerDomain, cpu.PowerScope = packageDomain, packageScope
	cpu.BandwidthGBs = gpu.BandwidthGBs
	cpu.CPU.packageGPU = gpu
}
