package hardware

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
)

// parseSMI reads the output of "nvidia-smi -q -x", or of --query-gpu with --format=csv.
func parseSMI(text string) ([]*nvidiaCard, error) {
	if start := strings.Index(text, "<nvidia_smi_log"); start >= 0 {
		return parseSMIXML(text[start:])
	}
	var cards []*nvidiaCard
	var header string
	for line := range strings.Lines(text) {
		if isSMIHeader(line) {
			header = line
			continue
		}
		// Of several readings of one card, the first stands.
		card := parseSMIRow(header, line)
		if card != nil && !slices.ContainsFunc(cards, func(c *nvidiaCard) bool { return c.address == card.address }) {
			cards = append(cards, card)
		}
	}
	if len(cards) == 0 {
		return nil, errors.New("the output of nvidia-smi lists no card")
	}
	return cards, nil
}

func isSMIHeader(line string) bool {
	return strings.Contains(line, "pci.bus_id,") && !strings.Contains(line, "--query")
}

// smiFields holds a card's values under the names of --query-gpu.
type smiFields map[string]string

// parseSMIRow is nil for a line that is no row under this header.
func parseSMIRow(header, row string) *nvidiaCard {
	names, values := strings.Split(header, ","), strings.Split(row, ",")
	if len(names) != len(values) {
		return nil
	}
	fields := smiFields{}
	for i, name := range names {
		name, _, _ = strings.Cut(trim(name), " ") // less the unit
		fields[name] = trim(values[i])
	}
	if pciAddress(fields["pci.bus_id"]) == "" {
		return nil
	}
	return fields.card()
}

// text is "" for "N/A" and for the bracketed remarks that stand for a missing value.
func (f smiFields) text(name string) string {
	if value := printable(f[name]); value != "N/A" && !strings.HasPrefix(value, "[") {
		return value
	}
	return ""
}

// number is the first of the named fields that has one.
func (f smiFields) number(names ...string) *float64 {
	for _, name := range names {
		if value := leadingNumber(f[name]); value != nil {
			return value
		}
	}
	return nil
}

func (f smiFields) integer(name string) int {
	return int(min(*cmp.Or(f.number(name), new(0.0)), 1<<20))
}

func mebibytes(text string) *uint64 {
	if value := leadingNumber(text); value != nil && *value < 1<<40 {
		return new(uint64(*value * (1 << 20)))
	}
	return nil
}

func (f smiFields) card() *nvidiaCard {
	card := &nvidiaCard{
		address: pciAddress(f["pci.bus_id"]), name: f.text("name"), uuid: f.text("uuid"), pciID: nvidiaPCIID(f["pci.device_id"]),
		driverVersion: f.text("driver_version"), vbios: f.text("vbios_version"), architecture: f.text("architecture"),
		memoryBytes:  mebibytes(f["memory.total"]),
		capW:         f.number("enforced.power.limit", "power.limit"),
		maxMHz:       f.number("clocks.max.sm"),
		bandwidthGBs: f.number("memory.bandwidth"), // only in a capture of Assay's
		reading: record.Reading{
			TemperatureC: f.number("temperature.gpu"), MemoryTemperatureC: f.number("temperature.memory"),
			PowerW:   f.number("power.draw.instant", "power.draw", "power.draw.average"),
			ClockMHz: f.number("clocks.current.sm", "clocks.sm"), BusyPct: f.number("utilization.gpu"),
			MemoryUsedBytes: mebibytes(f["memory.used"]),
		},
	}
	bits, _ := strconv.ParseUint(cmp.Or(f["clocks_event_reasons.active"], f["clocks_throttle_reasons.active"]), 0, 64)
	card.reading.Throttle = nvidiaThrottle(bits, card.reading.BusyPct)
	if width := f.integer("pcie.link.width.current"); width > 0 {
		card.link = &link{
			SpeedGTs: pcieSpeed(f.integer("pcie.link.gen.current")), Width: width,
			MaxSpeedGTs: pcieSpeed(f.integer("pcie.link.gen.max")), MaxWidth: f.integer("pcie.link.width.max"),
		}
	}
	return card
}

// smiElements maps the fields to their places in the XML. Drivers differ in
// where they put power, and the DOCTYPE does not tell which.
var smiElements = map[string][]string{
	"name":                    {"product_name"},
	"architecture":            {"product_architecture"},
	"uuid":                    {"uuid"},
	"vbios_version":           {"vbios_version"},
	"pci.device_id":           {"pci/pci_device_id"},
	"pcie.link.gen.current":   {"pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
	"pcie.link.gen.max":       {"pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
	"pcie.link.width.current": {"pci/pci_gpu_link_info/link_widths/current_link_width"},
	"pcie.link.width.max":     {"pci/pci_gpu_link_info/link_widths/max_link_width"},
	"memory.total":            {"fb_memory_usage/total"},
	"memory.used":             {"fb_memory_usage/used"},
	"utilization.gpu":         {"utilization/gpu_util"},
	"temperature.gpu":         {"temperature/gpu_temp"},
	"temperature.memory":      {"temperature/memory_temp"},
	"power.draw.instant":      {"gpu_power_readings/instant_power_draw"},
	"power.draw":              {"gpu_power_readings/power_draw", "power_readings/power_draw"},
	"power.draw.average":      {"gpu_power_readings/average_power_draw"},
	"enforced.power.limit":    {"gpu_power_readings/current_power_limit", "power_readings/enforced_power_limit"},
	"power.limit":             {"power_readings/power_limit"},
	"clocks.sm":               {"clocks/sm_clock"},
	"clocks.max.sm":           {"max_clocks/sm_clock"},
}

type element struct {
	XMLName  xml.Name
	ID       string    `xml:"id,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func (e element) at(place string) element {
	for name := range strings.SplitSeq(place, "/") {
		i := slices.IndexFunc(e.Children, func(child element) bool { return child.XMLName.Local == name })
		if i < 0 {
			return element{}
		}
		e = e.Children[i]
	}
	return e
}

func parseSMIXML(text string) ([]*nvidiaCard, error) {
	var log element
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false // a process's name may hold a bare ampersand
	if err := decoder.Decode(&log); err != nil {
		return nil, fmt.Errorf("the XML of nvidia-smi is damaged: %w", err)
	}
	var cards []*nvidiaCard
	for _, gpu := range log.Children {
		if gpu.XMLName.Local != "gpu" || pciAddress(gpu.ID) == "" {
			continue
		}
		fields := smiFields{"pci.bus_id": gpu.ID, "driver_version": log.at("driver_version").Text, "clocks_event_reasons.active": gpu.throttleBits()}
		for name, places := range smiElements {
			for _, place := range places {
				fields[name] = cmp.Or(fields.text(name), gpu.at(place).Text)
			}
		}
		card := fields.card()
		card.processes = gpu.processes()
		cards = append(cards, card)
	}
	return cards, nil
}

func (e element) throttleBits() string {
	var bits uint64
	for _, throttle := range nvidiaThrottles {
		for _, prefix := range []string{"clocks_event_reasons/clocks_event_reason_", "clocks_throttle_reasons/clocks_throttle_reason_"} {
			if trim(e.at(prefix+throttle.name).Text) == "Active" {
				bits |= throttle.bit
			}
		}
	}
	return strconv.FormatUint(bits, 10)
}

func (e element) processes() []process {
	var processes []process
	for _, info := range e.at("processes").Children {
		pid, err := strconv.Atoi(trim(info.at("pid").Text))
		if held := mebibytes(info.at("used_memory").Text); err == nil && held != nil {
			program, _, _ := strings.Cut(printable(info.at("process_name").Text), " ")
			_, name := path.Split(program)
			processes = append(processes, process{PID: pid, Name: name, MemoryBytes: *held})
		}
	}
	return processes
}
