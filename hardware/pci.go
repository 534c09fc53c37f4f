package hardware

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
)

const (
	pciDevices = "sys/bus/pci/devices"

	vendorIntel  = "8086"
	vendorAMD    = "1002"
	vendorAMDCPU = "1022"
	vendorNVIDIA = "10de"
)

var (
	addressPattern = regexp.MustCompile(`^(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])$`)
	plainName      = regexp.MustCompile(`^[\w.:@-]+$`)
)

// pciAddress spells an address as sysfs does; "" if the text is none.
func pciAddress(text string) string {
	parts := addressPattern.FindStringSubmatch(strings.ToLower(trim(text)))
	if parts == nil {
		return ""
	}
	domain, _ := strconv.ParseUint(parts[1], 16, 32)
	return fmt.Sprintf("%04x:%s", domain, parts[2])
}

// findPCI lists the GPUs and NPUs that sysfs shows, with or without a driver.
// Those of a system on a chip, which have no PCI address, come through their class.
func findPCI(t tree) []*device {
	var devices []*device
	add := func(id, dir string, kind record.DeviceKind) {
		if kind != "" && plainName.MatchString(id) && !slices.ContainsFunc(devices, func(d *device) bool { return d.ID == id }) {
			devices = append(devices, describePCI(t, id, dir, kind))
		}
	}
	for _, dir := range t.glob(pciDevices + "/*") {
		add(pciAddress(path.Base(dir)), dir, pciKind(t, dir))
	}
	for _, dir := range append(t.glob("sys/class/drm/*/device"), t.glob("sys/class/accel/*/device")...) {
		node := path.Base(path.Dir(dir))
		id := cmp.Or(pciAddress(t.pairs(dir+"/uevent", "=")["PCI_SLOT_NAME"]), path.Base(t.resolve(dir, nil)))
		switch {
		case strings.HasPrefix(node, "accel"):
			add(id, dir, record.NPU)
		case strings.Contains(node, "-") || strings.HasPrefix(id, "virtio"):
			// A connector, or the child of a PCI device that is listed already.
		case strings.HasPrefix(node, "renderD") || pciAddress(id) != "":
			add(id, dir, record.GPU)
		}
	}
	return devices
}

func pciKind(t tree, dir string) record.DeviceKind {
	class := t.line(dir + "/class")
	switch {
	case strings.HasPrefix(class, "0x03"):
		return record.GPU
	case strings.HasPrefix(class, "0x1200"):
		return record.NPU
	case strings.HasPrefix(class, "0x1180") && slices.Contains([]string{"1022:17f0", "1022:1502"}, pciID(t, dir)):
		return record.NPU // XDNA calls itself a signal processor
	}
	return ""
}

func hexFile(t tree, name string) string {
	text := strings.TrimPrefix(strings.ToLower(t.line(name)), "0x")
	if _, err := strconv.ParseUint(text, 16, 16); err != nil {
		return ""
	}
	return text
}

func pciID(t tree, dir string) string {
	vendor, product := hexFile(t, dir+"/vendor"), hexFile(t, dir+"/device")
	if vendor != "" && product != "" {
		return vendor + ":" + product
	}
	return printable(strings.ToLower(t.pairs(dir+"/uevent", "=")["PCI_ID"]))
}

func describePCI(t tree, id, dir string, kind record.DeviceKind) *device {
	d := &device{Device: record.Device{ID: id, Kind: kind, Unknown: reasons{}}, dir: dir}
	why := reasons(d.Unknown)
	ids := pciID(t, dir)
	d.PCIID = optional(ids)
	why.note(fieldPCIID, "sysfs gives no PCI vendor and device")
	d.vendor, _, _ = strings.Cut(ids, ":")
	d.Driver = optional(boundDriver(t, dir))
	if d.Driver != nil {
		d.DriverVersion = optional(cmp.Or(t.line("sys/module/"+d.driver()+"/version"), t.line("proc/sys/kernel/osrelease")))
		why.note(fieldDriverVersion, "neither the module nor the kernel gives its version")
	}
	d.model = lookUpModel(ids, hexFile(t, dir+"/revision"))
	d.Name = deviceName(t, d)
	if d.model.bandwidthGBs > 0 {
		d.BandwidthGBs = new(d.model.bandwidthGBs)
	}
	d.Integrated = d.model.integrated || kind == record.NPU || pciAddress(id) == "" || d.vendor == vendorIntel && id == "0000:00:02.0"
	if node, err := t.number(dir + "/numa_node"); err == nil && node < maxCPUs {
		d.NUMANode = new(int(node))
	}
	why.note(fieldNUMA, "the firmware ties it to no node")
	d.node = deviceNode(t, d)

	switch d.driver() {
	case "":
	case "xe":
		describeXe(t, d)
	case "amdgpu":
		describeAMDGPU(t, d)
	case "amdxdna":
		describeXDNA(t, d)
	default:
		describeGeneric(t, d)
	}
	if !d.Integrated {
		d.Link = readLink(t, d)
	}
	return d
}

func boundDriver(t tree, dir string) string {
	name := t.pairs(dir+"/uevent", "=")["DRIVER"]
	if target := t.target(dir + "/driver"); target != "" {
		name = path.Base(target)
	}
	if !plainName.MatchString(name) {
		return ""
	}
	return name
}

// deviceNode finds the render or accel node by the device's own folder, since
// the numbers in /dev follow no order.
func deviceNode(t tree, d *device) string {
	for _, class := range []struct{ pattern, folder string }{{"drm/renderD*", "dev/dri/"}, {"accel/accel*", "dev/accel/"}} {
		if node := t.first(d.dir + "/" + class.pattern); node != "" {
			return class.folder + path.Base(node)
		}
		for _, node := range t.glob("sys/class/" + class.pattern) {
			if path.Base(t.resolve(node+"/device", nil)) == d.ID {
				return class.folder + path.Base(node)
			}
		}
	}
	return ""
}

// link is a card's PCIe link to its slot.
type link struct {
	SpeedGTs    *float64 `json:"speed_gt_s"`
	Width       int      `json:"width"`
	MaxSpeedGTs *float64 `json:"max_speed_gt_s"`
	MaxWidth    int      `json:"max_width,omitempty"`
}

// readLink looks past the switch that Arc and newer Radeon cards carry: the
// GPU's own files describe only the hop to that switch.
func readLink(t tree, d *device) *link {
	parent := path.Dir(t.resolve(d.dir, nil))
	grandparent := path.Dir(parent)
	own, bridge := linkAt(t, d.dir), pciID(t, parent)
	arcHop := d.vendor == vendorIntel && (own == nil || own.Width == 1 && own.MaxWidth <= 1)
	radeonHop := d.vendor == vendorAMD && (strings.HasPrefix(bridge, vendorAMD) || bridge == "1022:1471")
	if !arcHop && !radeonHop {
		reasons(d.Unknown).note(fieldLink, "sysfs gives no link width")
		return own
	}
	reasons(d.Unknown).note(fieldLink, "the GPU reports only the link inside the card, and the card's bridge is not visible")
	if pciAddress(path.Base(grandparent)) == "" {
		return nil
	}
	return linkAt(t, grandparent)
}

func linkAt(t tree, dir string) *link {
	width := func(name string) int {
		if lanes, err := t.number(dir + name); err == nil && lanes <= 32 {
			return int(lanes)
		}
		return 0
	}
	if width("/current_link_width") == 0 {
		return nil
	}
	return &link{
		SpeedGTs: leadingNumber(t.line(dir + "/current_link_speed")), Width: width("/current_link_width"),
		MaxSpeedGTs: leadingNumber(t.line(dir + "/max_link_speed")), MaxWidth: width("/max_link_width"),
	}
}

var numberPrefix = regexp.MustCompile(`^\d{1,15}(\.\d+)?`)

// leadingNumber reads "16.0 GT/s", "16x" or "42 MiB"; nil for "N/A" and the like.
func leadingNumber(text string) *float64 {
	value, err := strconv.ParseFloat(numberPrefix.FindString(trim(text)), 64)
	if err != nil {
		return nil
	}
	return &value
}

// largestBAR is the widest window that the CPU has on a device; 0 if unknown.
func largestBAR(t tree, d *device) uint64 {
	const ordinaryBARs = 6 // later lines are the ROM and virtual functions
	var largest uint64
	lines := strings.Split(t.text(d.dir+"/resource"), "\n")
	for _, line := range lines[:min(len(lines), ordinaryBARs)] {
		var start, end uint64
		if _, err := fmt.Sscanf(line, "0x%x 0x%x", &start, &end); err == nil && end > start {
			largest = max(largest, end-start+1)
		}
	}
	return largest
}
