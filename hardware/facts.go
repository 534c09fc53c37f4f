package hardware

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// Fact is one line about a device, in words. An unknown has no Value, and its reason as the Note.
type Fact struct {
	Label, Value, Note string
}

// Sheet is all that the probe can say of a device, for the terminal and the page alike.
type Sheet struct {
	Device   record.Device
	Facts    []Fact // what it is
	Readings []Fact // how it was at the probe
}

// Sheets describes each device.
func (m *Machine) Sheets() []Sheet {
	return lo.Map(m.devices, func(d *device, _ int) Sheet {
		sheet := Sheet{Device: d.Device, Readings: d.readings()}
		if d.Kind == record.CPU {
			sheet.Facts = d.cpuFacts()
		} else {
			sheet.Facts = d.acceleratorFacts()
		}
		return sheet
	})
}

type factList struct {
	unknown map[string]string
	facts   []Fact
}

// add lists a fact whether or not it is known.
func (l *factList) add(label, field, value, note string) {
	if value == "" {
		note = l.unknown[field]
	}
	l.facts = append(l.facts, Fact{Label: label, Value: value, Note: note})
}

// addIfKnown is for a fact that only some devices have.
func (l *factList) addIfKnown(label, value, note string) {
	if value != "" {
		l.add(label, "", value, note)
	}
}

// amount keeps one decimal at most, which is all that a sensor is good for.
func amount(value *float64, unit string) string {
	if value == nil {
		return ""
	}
	return strings.TrimSuffix(strconv.FormatFloat(*value, 'f', 1, 64), ".0") + unit
}

func size(bytes *uint64) string {
	if bytes == nil {
		return ""
	}
	return format.Bytes(*bytes)
}

func labelledIfKnown(label, value string) string { return textIf(value != "", label+value) }

func textIf(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func (d *device) acceleratorFacts() []Fact {
	list := factList{unknown: d.Unknown}
	list.add("PCI id", fieldPCIID, lo.FromPtr(d.PCIID), d.Architecture)
	list.add("Driver", fieldDriver, trim(d.driver()+" "+lo.FromPtr(d.DriverVersion)), labelledIfKnown("/", d.node))
	list.add("Firmware", fieldFirmware, lo.FromPtr(d.Firmware), "")
	var pools string
	if d.Integrated && len(d.Pools) == 2 {
		pools = fmt.Sprintf("%s carve-out and %s GTT", size(d.Pools[0].Bytes), size(d.Pools[1].Bytes))
	}
	if d.VulkanBytes > 0 {
		pools += "; Vulkan can fill " + format.Bytes(d.VulkanBytes)
	}
	list.add("Memory", fieldMemory, size(d.MemoryBytes), pools)
	list.add("Bandwidth", fieldBandwidth, amount(d.BandwidthGBs, " GB/s"), "by specification")
	if d.Link != nil {
		list.add("PCIe link", fieldLink, describeLink(d.Link.Width, d.Link.SpeedGTs), labelledIfKnown("at most ", describeLink(d.Link.MaxWidth, d.Link.MaxSpeedGTs)))
	} else if d.Unknown[fieldLink] != "" {
		list.add("PCIe link", fieldLink, "", "")
	}
	list.add("NUMA node", fieldNUMA, textIf(d.NUMANode != nil, strconv.Itoa(lo.FromPtr(d.NUMANode))), "")
	list.add("Power cap", fieldPowerCap, amount(d.PowerCapW, " W"), textIf(d.PowerDomain != "", "of the whole package"))
	return list.facts
}

func describeLink(width int, speed *float64) string {
	if width == 0 {
		return ""
	}
	return fmt.Sprintf("x%d%s", width, labelledIfKnown(", ", amount(speed, " GT/s")))
}

func (d *device) cpuFacts() []Fact {
	cpu := d.CPU
	list := factList{unknown: lo.Assign(d.Unknown, map[string]string{
		"cores": "the kernel shows no topology", "flags": "/proc/cpuinfo lists no flags", "governor": "the kernel shows no cpufreq files",
	})}
	var counts []string
	for i, n := range []int{cpu.Sockets, cpu.Cores, cpu.Threads} {
		if n > 0 {
			counts = append(counts, format.Count(n, []string{"socket", "core", "thread"}[i]))
		}
	}
	list.add("Cores", "cores", strings.Join(counts, ", "), d.Architecture)
	list.add("Memory", fieldMemory, size(d.MemoryBytes), "")
	list.addIfKnown("Bandwidth", amount(d.BandwidthGBs, " GB/s"), "by specification")
	for _, node := range cpu.Nodes {
		list.add("NUMA node "+strconv.Itoa(node.Node), "",
			cmp.Or(labelledIfKnown("threads ", node.CPUs), "no threads")+labelledIfKnown(", ", size(node.MemoryBytes)),
			textIf(len(cpu.Nodes) > 1, "id "+node.ID))
	}
	var vectors string
	if cpu.AVX512 != nil {
		vectors = textIf(!*cpu.AVX512, "no ") + "AVX-512, " + textIf(!*cpu.AMX, "no ") + "AMX"
	}
	list.add("Instructions", "flags", vectors, strings.Join(cpu.Flags, " "))
	list.add("Governor", "governor", lo.FromPtr(cpu.Governor), "")
	list.addIfKnown("Microcode", lo.FromPtr(d.Firmware), "")
	list.add("Power cap", fieldPowerCap, amount(d.PowerCapW, " W"), "")
	return list.facts
}

func (d *device) readings() []Fact {
	list, now := factList{unknown: d.Unknown}, d.Telemetry
	list.add("Temperature", fieldTemperature, amount(now.TemperatureC, " °C"), labelledIfKnown("memory ", amount(now.MemoryTemperatureC, " °C")))
	list.add("Power", fieldPower, amount(now.PowerW, " W"), d.PowerScope)
	list.add("Clock", fieldClock, amount(now.ClockMHz, " MHz"), labelledIfKnown("at most ", amount(d.MaxClockMHz, " MHz")))
	list.add("Memory used", fieldMemoryUsed, size(now.MemoryUsedBytes), "")
	list.add("Busy", fieldBusy, amount(now.BusyPct, "%"), "")
	list.addIfKnown("Throttled by", strings.Join(now.Throttle, ", "), "")
	list.addIfKnown("Fans", strings.Join(lo.Map(d.FansRPM, func(rpm float64, _ int) string { return amount(&rpm, " rpm") }), ", "), "")
	return list.facts
}
