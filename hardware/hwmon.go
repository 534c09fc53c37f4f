package hardware

import (
	"cmp"
	"path"
	"strings"
)

// hwmon is the start of a pattern for a device's sensor files:
// https://docs.kernel.org/hwmon/sysfs-interface.html
func (d *device) hwmon() string { return d.dir + "/hwmon/hwmon*/" }

// labelled is the pattern of the input that has the first of the labels, or "".
func labelled(t tree, hwmon, kind string, labels ...string) string {
	files := t.glob(hwmon + kind + "*_label")
	for _, label := range labels {
		for _, file := range files {
			if t.line(file) == label {
				return hwmon + strings.TrimSuffix(path.Base(file), "label") + "input"
			}
		}
	}
	return ""
}

// present is the pattern of the first of the files that exists, else of the first named.
func present(t tree, hwmon string, names ...string) string {
	if found := t.first(prefixed(hwmon, names)...); found != "" {
		return hwmon + path.Base(found)
	}
	return hwmon + names[0]
}

func prefixed(prefix string, names []string) []string {
	full := make([]string, len(names))
	for i, name := range names {
		full[i] = prefix + name
	}
	return full
}

// readHwmon takes the fans and the first power limit that is set; 0 means that one is off.
func readHwmon(t tree, d *device, limits ...string) {
	for _, fan := range t.glob(d.hwmon() + "fan*_input") {
		if rpm, err := t.number(fan); err == nil {
			d.FansRPM = append(d.FansRPM, float64(rpm))
		}
	}
	for _, name := range limits {
		file := t.first(d.hwmon() + name)
		if file == "" {
			continue
		}
		microwatts, err := t.number(file)
		if watts := float64(microwatts) / micro; watts > 0 && power.possible(watts) {
			d.PowerCapW = &watts
			return
		}
		if err != nil {
			reasons(d.Unknown).note(fieldPowerCap, err.Error())
		}
	}
}

// describeGeneric serves any driver that has no file of its own here, i915 and nouveau among them.
func describeGeneric(t tree, d *device) {
	readHwmon(t, d, "power1_cap", "power1_max")
	heat := cmp.Or(labelled(t, d.hwmon(), "temp", "edge", "pkg"), present(t, d.hwmon(), "temp1_input", "temp*_input"))
	watts := present(t, d.hwmon(), "power1_input", "power1_average", "energy1_input")
	frequency, divisor := d.hwmon()+"freq1_input", float64(micro)
	if i915 := d.dir + "/drm/card*/gt_act_freq_mhz"; t.first(i915) != "" {
		frequency, divisor = i915, whole
	}
	d.wire = func(m *meter) {
		if strings.HasSuffix(watts, "energy1_input") {
			m.fast = append(m.fast, m.counters(counter{pattern: watts}))
		} else {
			m.fast = append(m.fast, m.file(power, watts, micro))
		}
		m.fast = append(m.fast, m.file(clock, frequency, divisor))
		m.slow = append(m.slow, m.file(temperature, heat, milli), m.clientUse(), m.clientLoad())
	}
}
