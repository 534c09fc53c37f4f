package hardware

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// A capture holds only what these lists name. None has a serial number, a
// UUID, a host name or a process, and none acts on a device when read.
var (
	hostFiles = slices.Concat(
		[]string{"proc/cpuinfo", "proc/meminfo", "proc/sys/kernel/osrelease", "proc/sys/kernel/arch", nodeDir + "/online", cpuDir + "/online"},
		prefixed(cpuDir+"/cpu[0-9]*/", []string{
			"topology/physical_package_id", "topology/core_id", "topology/thread_siblings_list",
			"cpufreq/scaling_governor", "cpufreq/scaling_driver", "cpufreq/scaling_cur_freq",
			"cpufreq/cpuinfo_max_freq", "cpufreq/energy_performance_preference",
		}),
		prefixed(nodeDir+"/node[0-9]*/", []string{"cpulist", "meminfo", "distance"}),
		prefixed(raplDir+"/intel-rapl:*/", []string{"name", "energy_uj", "max_energy_range_uj", "constraint_*_power_limit_uw"}),
		prefixed(kfdDir+"/topology/nodes/*/", []string{"gpu_id", "name", "properties", "mem_banks/*/properties"}),
	)
	bridgeFiles = []string{"vendor", "device", "class", "*_link_speed", "*_link_width"}
	hwmonFiles  = []string{"name", "*_input", "*_label", "*_average", "*_cap", "*_max", "*_crit"}
	deviceFiles = slices.Concat(bridgeFiles, prefixed("hwmon/hwmon*/", hwmonFiles), []string{
		"revision", "subsystem_vendor", "subsystem_device", "uevent", "numa_node", "local_cpulist", "resource", "power/runtime_status",
		"drm/*/dev", "drm/card*/gt_*_freq_mhz", "accel/*/dev",
		"tile*/gt*/freq0/*_freq", "tile*/gt*/freq0/throttle/*", "tile*/gt*/gtidle/*",
		"product_name", "vbios_version", "gpu_metrics", "*_busy_percent", "mem_info_*", "pp_dpm_*", "power_dpm_force_performance_level",
		"vbnv", "fw_version", "device_type", "npu_*",
	})
)

// snapshot is a capture in memory.
type snapshot struct {
	tree  tree
	files map[string][]byte
	links map[string]string
}

func (m *Machine) snapshot() *snapshot {
	t := m.tree
	s := &snapshot{tree: t, files: map[string][]byte{}, links: map[string]string{}}
	s.copyAll("", hostFiles...)
	for _, name := range cpuHwmons(t) {
		s.copyAll(path.Dir(name), hwmonFiles...)
	}
	if first, _, _ := strings.Cut(t.text("proc/stat"), "\n"); first != "" {
		s.files["proc/stat"] = []byte(first + "\n")
	}
	if limit := memlock(t); limit != "" {
		s.files[ownLimits] = []byte(memlockName + " " + limit + "\n")
	}
	if m.Host.OS != "" {
		s.files["etc/os-release"] = fmt.Appendf(nil, "PRETTY_NAME=\"%s\"\n", m.Host.OS)
	}
	for _, class := range append(t.glob("sys/class/drm/*/device"), t.glob("sys/class/accel/*/device")...) {
		if !strings.Contains(path.Base(path.Dir(class)), "-") {
			s.follow(class)
		}
	}
	for _, d := range m.accelerators() {
		s.addDevice(d)
	}
	s.addNames(m.accelerators())
	s.addNVIDIA(m.accelerators())
	return s
}

// follow keeps the links on the way to a name, made relative so that they stay
// inside the capture, and returns where they lead.
func (s *snapshot) follow(name string) string {
	return s.tree.resolve(name, func(link, target string) {
		if path.IsAbs(target) {
			target = strings.Repeat("../", strings.Count(link, "/")) + target[1:]
		}
		s.links[link] = target
	})
}

func (s *snapshot) copyAll(dir string, patterns ...string) {
	for _, pattern := range patterns {
		for _, name := range s.tree.glob(path.Join(dir, pattern)) {
			if raw, err := s.tree.read(name); err == nil {
				s.files[s.follow(name)] = withoutSerials(name, raw)
			}
		}
	}
}

// withoutSerials drops the lines that identify one unit: a board's serial in
// /proc/cpuinfo, and a GPU's in the KFD properties.
func withoutSerials(name string, raw []byte) []byte {
	if base := path.Base(name); base != "cpuinfo" && base != "properties" {
		return raw
	}
	var kept []byte
	for line := range strings.Lines(string(raw)) {
		if !lo.SomeBy([]string{"serial", "unique_id", "hive_id"}, func(key string) bool { return strings.HasPrefix(strings.ToLower(line), key) }) {
			kept = append(kept, line...)
		}
	}
	return kept
}

func (s *snapshot) addDevice(d *device) {
	if d.dir == "" {
		return
	}
	s.copyAll(d.dir, lo.Filter(deviceFiles, func(pattern string, _ int) bool {
		return d.driver() != "amdxdna" || !strings.HasPrefix(pattern, "hwmon/") // see describeXDNA
	})...)
	s.follow(d.dir + "/driver")
	if d.Driver != nil {
		s.copyAll("sys/module/"+d.driver(), "version")
	}
	for bridge := path.Dir(s.follow(d.dir)); pciAddress(path.Base(bridge)) != ""; bridge = path.Dir(bridge) {
		s.copyAll(bridge, bridgeFiles...)
	}
	for _, node := range d.nodes() {
		s.files[node] = []byte{}
		if s.tree.denied(node) {
			s.files[node] = []byte(deniedMark)
		}
	}
	if d.driver() == "xe" {
		node := &xeNode{tree: s.tree, device: d}
		defer node.close()
		for _, query := range []uint32{xeMemoryRegions, xeFirmwareVersion} {
			if reply, err := node.query(query); err == nil {
				s.files[xeReplyFile(d.ID, query)] = reply
			}
		}
	}
}

// addNames keeps the lines of pci.ids that name these devices.
func (s *snapshot) addNames(devices []*device) {
	for vendorID, alike := range lo.GroupBy(devices, func(d *device) string { return d.vendor }) {
		var section string
		for _, d := range alike {
			vendor, product := listedNames(s.tree, lo.FromPtr(d.PCIID))
			if section == "" && vendor != "" {
				section = vendorID + "  " + vendor + "\n"
			}
			if product != "" {
				section += "\t" + strings.TrimPrefix(*d.PCIID, vendorID+":") + "  " + product + "\n"
			}
		}
		if section != "" {
			s.files[pciLists[0]] = append(s.files[pciLists[0]], section...)
		}
	}
}

// addNVIDIA writes what the driver said in the CSV of nvidia-smi, less the UUIDs.
func (s *snapshot) addNVIDIA(devices []*device) {
	var rows []string
	for _, d := range devices {
		if d.nvidia == nil {
			continue
		}
		fields := smiFieldsOf(d)
		names := slices.Sorted(maps.Keys(fields))
		if len(rows) == 0 {
			rows = append(rows, strings.Join(names, ", "))
		}
		rows = append(rows, strings.Join(lo.Map(names, func(name string, _ int) string { return fields[name] }), ", "))
	}
	if len(rows) > 0 {
		s.files["nvidia-smi.csv"] = []byte(strings.Join(rows, "\n") + "\n")
	}
}

// smiNumber writes a value in the given unit as nvidia-smi does.
func smiNumber[N uint64 | float64](value *N, unit float64) string {
	if value == nil {
		return "[N/A]"
	}
	return fmt.Sprint(float64(*value) / unit)
}

func smiFieldsOf(d *device) smiFields {
	number := func(value *float64) string { return smiNumber(value, whole) }
	size := func(bytes *uint64) string { return smiNumber(bytes, 1<<20) }
	generation := func(speed *float64) string { return fmt.Sprint(slices.Index(pcieSpeeds, lo.FromPtr(speed)) + 1) }
	vendor, product, _ := strings.Cut(lo.FromPtr(d.PCIID), ":")
	pcie, now := lo.FromPtr(d.Link), d.Telemetry
	var bits uint64
	for _, throttle := range nvidiaThrottles {
		if slices.Contains(now.Throttle, throttle.reason) {
			bits |= throttle.bit
		}
	}
	return smiFields{
		"pci.bus_id": d.ID, "pci.device_id": product + vendor, "name": strings.ReplaceAll(d.Name, ",", ""), "architecture": d.Architecture,
		"driver_version": d.nvidia.driverVersion, "vbios_version": d.nvidia.vbios,
		"memory.total": size(d.MemoryBytes), "memory.used": size(now.MemoryUsedBytes), "memory.bandwidth": number(d.BandwidthGBs),
		"power.limit": number(d.PowerCapW), "power.draw": number(now.PowerW),
		"clocks.max.sm": number(d.MaxClockMHz), "clocks.sm": number(now.ClockMHz),
		"temperature.gpu": number(now.TemperatureC), "temperature.memory": number(now.MemoryTemperatureC),
		"utilization.gpu": number(now.BusyPct), "clocks_event_reasons.active": fmt.Sprintf("%#x", bits),
		"pcie.link.gen.current": generation(pcie.SpeedGTs), "pcie.link.gen.max": generation(pcie.MaxSpeedGTs),
		"pcie.link.width.current": fmt.Sprint(pcie.Width), "pcie.link.width.max": fmt.Sprint(pcie.MaxWidth),
	}
}

// each visits the files, then the links, in a fixed order.
func (s *snapshot) each(file func(name string, raw []byte) error, link func(name, target string) error) error {
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if err := file(name, s.files[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.links)) {
		if err := link(name, s.links[name]); err != nil {
			return err
		}
	}
	return nil
}
