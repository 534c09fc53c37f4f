package hardware

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"assay/backend/record"
)

// Queries of DRM_IOCTL_XE_DEVICE_QUERY.
const (
	xeMemoryRegions   = 1
	xeFirmwareVersion = 7
)

// xeThrottles maps the files in freq0/throttle to words.
var xeThrottles = []struct{ file, reason string }{
	{"reason_pl1", "power limit (PL1)"},
	{"reason_pl2", "power limit (PL2)"},
	{"reason_pl4", "power limit (PL4)"},
	{"reason_thermal", "temperature"},
	{"reason_prochot", "PROCHOT"},
	{"reason_ratl", "average temperature (RATL)"},
	{"reason_vr_tdc", "regulator current"},
	{"reason_vr_thermalert", "regulator temperature"},
}

// describeXe serves Intel's Battlemage cards; see the kernel's
// Documentation/ABI/testing/sysfs-driver-intel-xe-hwmon.
func describeXe(t tree, d *device) {
	// power1_crit is twice the limit, not the limit.
	readHwmon(t, d, "power1_max", "power1_cap", "power2_max", "power2_cap")
	reasons(d.Unknown).note(fieldPowerCap, "this kernel shows neither power1_max nor power1_cap")
	gt := d.dir + "/tile0/gt0/" // gt1 is the media engine
	if mhz, err := t.number(gt + "freq0/max_freq"); err == nil {
		d.MaxClockMHz = new(float64(mhz))
	}
	queryXe(t, d)

	energyFile := xeEnergy(t, d)
	core := cmp.Or(labelled(t, d.hwmon(), "temp", "pkg"), d.hwmon()+"temp2_input")
	vram := cmp.Or(labelled(t, d.hwmon(), "temp", "vram"), d.hwmon()+"temp3_input")
	d.wire = func(m *meter) {
		node := &xeNode{tree: t, device: d}
		m.closers = append(m.closers, node.close)
		m.fast = append(m.fast,
			m.counters(counter{pattern: energyFile}), m.file(clock, gt+"freq0/act_freq", whole),
			m.file(temperature, core, milli), xeThrottle(m, gt+"freq0/throttle/"))
		m.slow = append(m.slow,
			m.file(memoryTemperature, vram, milli), xeMemoryUsed(m, node),
			m.clientUse(), m.clientLoad(), xeAsleep(m, gt+"gtidle/idle_residency_ms"))
	}
}

// xeEnergy prefers the card's counter, which stays at 0 on some kernels.
func xeEnergy(t tree, d *device) string {
	card := cmp.Or(labelled(t, d.hwmon(), "energy", "card"), d.hwmon()+"energy1_input")
	chip := labelled(t, d.hwmon(), "energy", "pkg")
	if count, _ := t.number(t.first(card)); count == 0 && chip != "" {
		d.PowerScope = "the GPU chip alone, without the card's memory and regulators"
		return chip
	}
	d.PowerScope = "the whole card"
	return card
}

func queryXe(t tree, d *device) {
	node := &xeNode{tree: t, device: d}
	defer node.close()
	total, _, err := node.vram()
	d.MemoryBytes = known(d.Unknown, fieldMemory, total, err)
	firmware, err := node.firmware()
	d.Firmware = known(d.Unknown, fieldFirmware, firmware, err)
}

func xeMemoryUsed(m *meter, node *xeNode) sensor {
	return func(_ tick, r *record.Reading) {
		_, used, err := node.vram()
		if err == nil && used == 0 {
			err = errors.New("this kernel tells it only to processes with CAP_PERFMON")
		}
		r.MemoryUsedBytes = known(m.why, fieldMemoryUsed, used, err)
	}
}

// xeThrottle reads the reasons only while the one status file says that there are some.
func xeThrottle(m *meter, dir string) sensor {
	status := m.gauge(dir+"status", numberBytes)
	causes := make([]*gauge, len(xeThrottles))
	for i, throttle := range xeThrottles {
		causes[i] = m.gauge(dir+throttle.file, numberBytes)
	}
	return func(t tick, r *record.Reading) {
		if on, err := status.number(t); err != nil || on == 0 {
			r.Throttle = nil
			return
		}
		if r.Throttle != nil && !t.slow {
			return
		}
		r.Throttle = nil
		for i, cause := range causes {
			if on, _ := cause.number(t); on == 1 {
				r.Throttle = append(r.Throttle, xeThrottles[i].reason)
			}
		}
		if r.Throttle == nil {
			r.Throttle = []string{"a reason that the driver does not name"}
		}
	}
}

// xeAsleep knows the load of a GPU that slept throughout. Time awake is not
// load, so it says nothing otherwise.
func xeAsleep(m *meter, pattern string) sensor {
	residency := m.gauge(pattern, numberBytes)
	var before, at time.Duration
	return func(t tick, r *record.Reading) {
		ms, err := residency.number(t)
		asleep := time.Duration(ms) * time.Millisecond
		if err == nil && before > 0 && r.BusyPct == nil && asleep-before >= (t.now-at)*98/100 {
			r.BusyPct = new(0.0)
		}
		before, at = asleep, t.now
	}
}

// xeNode asks the driver what sysfs does not tell. A capture holds the replies as files.
type xeNode struct {
	tree   tree
	device *device
	file   *os.File
}

func xeReplyFile(id string, query uint32) string { return fmt.Sprintf("queries/%s/xe-%d", id, query) }

func (n *xeNode) query(query uint32) ([]byte, error) {
	if !n.tree.live() {
		reply, err := n.tree.read(xeReplyFile(n.device.ID, query))
		if err != nil {
			return nil, errors.New("it is not in sysfs, and the capture holds no reply of the render node")
		}
		return reply, nil
	}
	reply, err := n.ask(query)
	if err != nil {
		n.close()
		return nil, fmt.Errorf("only the render node tells it: %w", err)
	}
	return reply, nil
}

func (n *xeNode) ask(query uint32) (reply []byte, err error) {
	if n.device.node == "" {
		return nil, errors.New("the device has none")
	}
	if n.file == nil {
		if n.file, err = os.OpenFile(n.tree.path(n.device.node), os.O_RDWR, 0); err != nil {
			return nil, err
		}
	}
	size, err := xeIoctl(n.file, query, nil)
	if err != nil {
		return nil, err
	}
	reply = make([]byte, size)
	_, err = xeIoctl(n.file, query, reply)
	return reply, err
}

func (n *xeNode) close() {
	if n.file != nil {
		_ = n.file.Close()
		n.file = nil
	}
}

func (n *xeNode) vram() (total, used uint64, err error) {
	reply, err := n.query(xeMemoryRegions)
	if err != nil {
		return 0, 0, err
	}
	return decodeXeRegions(reply)
}

// decodeXeRegions sums the VRAM in a struct drm_xe_query_mem_regions.
func decodeXeRegions(reply []byte) (total, used uint64, err error) {
	const headerBytes, regionBytes, classVRAM = 8, 88, 1
	order := binary.LittleEndian
	if len(reply) < headerBytes || uint64(len(reply)-headerBytes) < uint64(order.Uint32(reply))*regionBytes {
		return 0, 0, errors.New("the driver's list of memory regions is cut short")
	}
	for i := range int(order.Uint32(reply)) {
		if region := reply[headerBytes+i*regionBytes:]; order.Uint16(region) == classVRAM {
			total, used = total+order.Uint64(region[8:]), used+order.Uint64(region[16:])
		}
	}
	if total == 0 {
		return 0, 0, errors.New("it has no memory of its own")
	}
	return total, used, nil
}

// firmware decodes a struct drm_xe_query_uc_fw_version, whose type 0 is the GuC's submission interface.
func (n *xeNode) firmware() (string, error) {
	reply, err := n.query(xeFirmwareVersion)
	if err != nil {
		return "", err
	}
	if len(reply) < 20 {
		return "", errors.New("the driver's reply is cut short")
	}
	order := binary.LittleEndian
	return fmt.Sprintf("GuC interface %d.%d.%d", order.Uint32(reply[8:]), order.Uint32(reply[12:]), order.Uint32(reply[16:])), nil
}
