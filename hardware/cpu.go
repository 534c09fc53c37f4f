package hardware

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
)

const (
	cpuDir   = "sys/devices/system/cpu"
	nodeDir  = "sys/devices/system/node"
	raplDir  = "sys/class/powercap"
	maxCPUs  = 8192
	nodeName = record.HostDevice + ":" // followed by the node's number
)

// inferenceFlags are the instruction sets by which engines choose their kernels.
var inferenceFlags = []string{
	"avx", "avx2", "fma", "f16c", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "avx512_fp16",
	"amx_tile", "amx_int8", "amx_bf16", "asimd", "asimddp", "i8mm", "sve", "sve2",
}

// processor describes all of a machine's CPUs.
type processor struct {
	Sockets int `json:"sockets,omitempty"`
	Cores   int `json:"cores,omitempty"`
	// FastCores is the performance cores of an Intel CPU that has efficient ones too.
	FastCores int        `json:"fast_cores,omitempty"`
	Threads   int        `json:"threads,omitempty"`
	Flags     []string   `json:"flags"`
	AVX512    *bool      `json:"avx512"`
	AMX       *bool      `json:"amx"`
	Governor  *string    `json:"governor"`
	Nodes     []numaNode `json:"numa_nodes"`

	rapl       map[string]counter // by package number
	packageGPU *device            // the integrated GPU whose files speak for the package
}

// numaNode is a NUMA node, which a recipe can name as a device.
type numaNode struct {
	ID          string  `json:"id"`
	Node        int     `json:"node"`
	CPUs        string  `json:"cpus"`
	MemoryBytes *uint64 `json:"memory_bytes"`
	Distances   []int   `json:"distances,omitempty"`
}

// findCPU is nil for a capture that holds nothing of its CPU.
func findCPU(t tree) *device {
	if !t.live() && !t.exists("proc/cpuinfo") && !t.exists("proc/meminfo") && !t.exists(cpuDir) {
		return nil
	}
	text := t.text("proc/cpuinfo")
	info := splitPairs(text, ":")
	cpu := &processor{Flags: []string{}, Nodes: findNodes(t), Governor: optional(governor(t))}
	cpu.countCores(t, text)
	if efficient := efficientCores(t); efficient > 0 {
		cpu.FastCores = max(cpu.Cores-efficient, 0)
	}
	cpu.readFlags(cmp.Or(info["flags"], info["Features"]))

	d := &device{Device: record.Device{ID: record.HostDevice, Kind: record.CPU, Unknown: reasons{}}, detail: detail{CPU: cpu}}
	d.Name = cmp.Or(printable(strings.Join(strings.Fields(info["model name"]), " ")), "CPU")
	if info["cpu family"] != "" {
		d.Architecture = printable(fmt.Sprintf("family %s model %s", info["cpu family"], info["model"]))
	}
	d.Firmware = optional(printable(info["microcode"]))
	d.MemoryBytes = kibibytes(t.pairs("proc/meminfo", ":")["MemTotal"])
	if khz, err := t.number(cpuDir + "/cpu0/cpufreq/cpuinfo_max_freq"); err == nil {
		d.MaxClockMHz = new(float64(khz) / milli)
	}
	findRAPL(t, d)
	why := reasons(d.Unknown)
	why.note(fieldFirmware, "/proc/cpuinfo gives no microcode revision")
	why.note(fieldMemory, "/proc/meminfo gives no MemTotal")
	why.note(fieldNUMA, "it stands for every node")
	why.note(fieldBandwidth, "it depends on the memory modules, which only root can list")
	d.wire = func(m *meter) { wireHost(m, cpu) }
	return d
}

// countCores prefers the sysfs topology, and falls back on /proc/cpuinfo.
func (p *processor) countCores(t tree, cpuinfo string) {
	var places [][2]string
	for _, dir := range t.glob(cpuDir + "/cpu[0-9]*/topology") {
		if place := [2]string{t.line(dir + "/physical_package_id"), t.line(dir + "/core_id")}; place[0] != "" && place[1] != "" {
			places = append(places, place)
		}
	}
	var listed [][2]string
	for block := range strings.SplitSeq(cpuinfo, "\n\n") {
		if info := splitPairs(block, ":"); info["processor"] != "" {
			p.Threads++
			if info["core id"] != "" {
				listed = append(listed, [2]string{info["physical id"], info["core id"]})
			}
		}
	}
	if len(listed) > len(places) {
		places = listed
	}
	sockets, cores := map[string]bool{}, map[[2]string]bool{}
	for _, place := range places {
		sockets[place[0]], cores[place] = true, true
	}
	p.Sockets, p.Cores, p.Threads = len(sockets), len(cores), max(p.Threads, len(places))
	if p.Threads == 0 && t.live() {
		p.Threads = runtime.NumCPU()
	}
}

// efficientCores counts Intel's E-cores, which have one thread each, from a list such as 16-23,30.
func efficientCores(t tree) (count int) {
	for part := range strings.SplitSeq(t.line("sys/devices/cpu_atom/cpus"), ",") {
		var first, last int
		if n, _ := fmt.Sscanf(part, "%d-%d", &first, &last); n > 0 {
			count += max(last-first, 0) + 1
		}
	}
	return count
}

func (p *processor) readFlags(line string) {
	all := strings.Fields(line)
	if len(all) == 0 {
		return
	}
	for _, flag := range inferenceFlags {
		if slices.Contains(all, flag) {
			p.Flags = append(p.Flags, flag)
		}
	}
	p.AVX512, p.AMX = new(slices.Contains(all, "avx512f")), new(slices.Contains(all, "amx_tile"))
}

// governor lists each governor in use once.
func governor(t tree) string {
	var names []string
	for _, file := range t.glob(cpuDir + "/cpu[0-9]*/cpufreq/scaling_governor") {
		if name := t.line(file); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func findNodes(t tree) []numaNode {
	nodes := []numaNode{}
	for _, dir := range t.glob(nodeDir + "/node[0-9]*") {
		number, err := strconv.Atoi(strings.TrimPrefix(path.Base(dir), "node"))
		if err != nil {
			continue
		}
		node := numaNode{ID: nodeName + strconv.Itoa(number), Node: number}
		if list := trim(t.text(dir + "/cpulist")); strings.Trim(list, "0123456789,-") == "" {
			node.CPUs = list
		}
		node.MemoryBytes = meminfoValue([]byte(t.text(dir+"/meminfo")), "MemTotal:")
		for field := range strings.FieldsSeq(t.line(dir + "/distance")) {
			if distance, err := strconv.Atoi(field); err == nil {
				node.Distances = append(node.Distances, distance)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func kibibytes(text string) *uint64 {
	if value := leadingNumber(text); value != nil {
		return new(uint64(*value) << 10)
	}
	return nil
}

// findRAPL takes the packages alone: "core" lies inside one, and "psys" around it.
func findRAPL(t tree, d *device) {
	d.CPU.rapl = map[string]counter{}
	var watts float64
	for _, dir := range t.glob(raplDir + "/intel-rapl:*") {
		number, ok := strings.CutPrefix(t.line(dir+"/name"), "package-")
		if !ok {
			continue
		}
		wrapsAt, _ := strconv.ParseInt(t.line(dir+"/max_energy_range_uj"), 10, 64)
		d.CPU.rapl[number] = counter{pattern: dir + "/energy_uj", wrapsAt: wrapsAt}
		limit, _ := t.number(dir + "/constraint_0_power_limit_uw")
		watts += float64(limit) / micro
		d.PowerScope = "the CPU packages, without memory"
	}
	if watts > 0 && power.possible(watts) {
		d.PowerCapW = &watts
	}
	reasons(d.Unknown).note(fieldPowerCap, "RAPL shows no package limit")
}

// nodeDevice is one NUMA node as a device of its own.
func nodeDevice(t tree, cpu *device, node numaNode) *device {
	d := &device{Device: record.Device{
		ID: node.ID, Kind: record.CPU, Name: cpu.Name + ", one NUMA node", NUMANode: &node.Node,
		MemoryBytes: node.MemoryBytes, Firmware: cpu.Firmware, Unknown: reasons{},
	}}
	d.CPU = &processor{Nodes: []numaNode{node}}
	if len(cpu.CPU.Nodes) == 1 {
		d.PowerDomain = cpu.PowerDomain
	}
	// A package's counter speaks for a node only where the two are the same thing.
	firstCPU, _, _ := strings.Cut(strings.ReplaceAll(node.CPUs, ",", "-"), "-")
	rapl, hasRAPL := cpu.CPU.rapl[t.line(cpuDir+"/cpu"+firstCPU+"/topology/physical_package_id")]
	if hasRAPL = hasRAPL && len(cpu.CPU.Nodes) == cpu.CPU.Sockets; hasRAPL {
		d.PowerScope = "the node's CPU package, without memory"
	}
	d.wire = func(m *meter) {
		if hasRAPL {
			m.fast = append(m.fast, m.counters(rapl))
		}
		m.slow = append(m.slow, nodeMemory(m, node))
	}
	for _, field := range []string{fieldTemperature, fieldPower, fieldClock, fieldMemoryUsed, fieldBusy, fieldPowerCap} {
		d.Unknown[field] = "the probe reads it for the CPU as a whole"
	}
	explainNulls(d)
	return d
}
