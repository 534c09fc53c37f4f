package hardware

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"assay/backend/record"
)

// nvidiaCard is a card as NVML or nvidia-smi describes it. Neither needs
// sysfs, which a container may lack.
type nvidiaCard struct {
	address, name, uuid  string
	pciID                string
	driverVersion, vbios string
	architecture         string
	memoryBytes          *uint64
	capW, maxMHz         *float64
	bandwidthGBs         *float64
	link                 *link
	reading              record.Reading
	processes            []process

	wire    func(*meter)              // nil in a capture, where reading is all there is
	holders func() ([]process, error) // asks the driver again; nil in a capture
}

// nvidiaDriver is the cards that the driver lists, or why it lists none.
type nvidiaDriver struct {
	cards   []*nvidiaCard
	problem string
}

// nvidiaThrottles maps the bits of nvmlClocksEventReasons, and the names that
// nvidia-smi gives them, to words. Idling and clocks set on purpose are left out.
var nvidiaThrottles = []struct {
	bit          uint64
	name, reason string
}{
	{0x04, "sw_power_cap", "power limit"},
	{0x08, "hw_slowdown", "hardware slowdown"},
	{0x20, "sw_thermal_slowdown", "temperature"},
	{0x40, "hw_thermal_slowdown", "temperature (hardware)"},
	{0x80, "hw_power_brake_slowdown", "power brake"},
}

// nvidiaThrottle gives nothing for a card at rest, some of which report their power limit as active.
func nvidiaThrottle(bits uint64, busyPct *float64) []string {
	if busyPct != nil && *busyPct == 0 {
		return nil
	}
	var active []string
	for _, throttle := range nvidiaThrottles {
		if bits&throttle.bit != 0 {
			active = append(active, throttle.reason)
		}
	}
	return active
}

// nvidiaPCIID turns the driver's device-then-vendor number into vendor:device.
func nvidiaPCIID(combined string) string {
	combined = strings.TrimPrefix(strings.ToLower(trim(combined)), "0x")
	if len(combined) != 8 || strings.Trim(combined, "0123456789abcdef") != "" {
		return ""
	}
	return combined[4:] + ":" + combined[:4]
}

// pcieSpeeds holds the GT/s of each generation.
var pcieSpeeds = []float64{2.5, 5, 8, 16, 32, 64}

func pcieSpeed(generation int) *float64 {
	if generation < 1 || generation > len(pcieSpeeds) {
		return nil
	}
	return new(pcieSpeeds[generation-1])
}

func findNVIDIA(t tree) nvidiaDriver {
	if !t.live() {
		name := t.first("nvidia-smi*")
		if name == "" {
			return nvidiaDriver{}
		}
		cards, err := parseSMI(t.text(name))
		if err != nil {
			return nvidiaDriver{problem: err.Error()}
		}
		return nvidiaDriver{cards: cards}
	}
	var viaLibrary nvidiaDriver
	if os.Getenv("ASSAY_NVML") != "off" {
		if viaLibrary = nvmlCards(); len(viaLibrary.cards) > 0 {
			return viaLibrary
		}
	}
	viaProgram := smiCards()
	if len(viaProgram.cards) == 0 {
		viaProgram.problem = cmp.Or(viaLibrary.problem, viaProgram.problem)
	}
	return viaProgram
}

// addNVIDIA merges the driver's cards with those of sysfs, and puts all in PCI order.
func addNVIDIA(devices []*device, driver nvidiaDriver) []*device {
	for _, card := range driver.cards {
		id := cmp.Or(card.address, card.uuid)
		at := slices.IndexFunc(devices, func(d *device) bool { return d.ID == id })
		if at < 0 {
			at = len(devices)
			devices = append(devices, &device{Device: record.Device{ID: id, Kind: record.GPU}})
		}
		describeNVIDIA(devices[at], card)
	}
	for _, d := range devices {
		if d.driver() == "nvidia" && d.nvidia == nil {
			d.wire = nil
			for _, field := range []string{fieldMemory, fieldFirmware, fieldPowerCap, fieldTemperature, fieldPower, fieldClock, fieldMemoryUsed, fieldBusy} {
				d.Unknown[field] = "only NVML or nvidia-smi tells it: " + cmp.Or(driver.problem, "neither lists this card")
			}
		}
	}
	slices.SortStableFunc(devices, func(a, b *device) int { return strings.Compare(a.ID, b.ID) })
	return devices
}

func describeNVIDIA(d *device, card *nvidiaCard) {
	d.nvidia, d.vendor, d.node = card, vendorNVIDIA, ""
	d.Unknown = reasons{fieldNUMA: "sysfs ties it to no node"}
	d.PCIID = cmp.Or(optional(card.pciID), d.PCIID)
	d.Name = cmp.Or(card.name, d.Name, "NVIDIA GPU")
	d.Driver, d.DriverVersion, d.Firmware = new("nvidia"), optional(card.driverVersion), optional(card.vbios)
	d.MemoryBytes, d.PowerCapW, d.PowerScope = card.memoryBytes, card.capW, "the whole card"
	d.Architecture, d.MaxClockMHz, d.Link = card.architecture, card.maxMHz, cmp.Or(card.link, d.Link)
	if d.MaxClockMHz != nil && *d.MaxClockMHz == 0 { // how GTX cards say that they do not know
		d.MaxClockMHz = nil
	}
	d.BandwidthGBs = cmp.Or(card.bandwidthGBs, d.BandwidthGBs)
	if specified := lookUpModel(card.pciID, "").bandwidthGBs; d.BandwidthGBs == nil && specified > 0 {
		d.BandwidthGBs = &specified
	}
	d.wire = func(m *meter) {
		m.reading = card.reading
		if card.wire != nil {
			card.wire(m)
		}
	}
}
