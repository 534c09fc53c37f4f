package hardware

import "assay/backend/record"

// The JSON names under which a null has its reason.
const (
	fieldPCIID         = "pci_id"
	fieldDriver        = "driver"
	fieldDriverVersion = "driver_version"
	fieldFirmware      = "firmware"
	fieldMemory        = "memory_bytes"
	fieldNUMA          = "numa_node"
	fieldPowerCap      = "power_cap_w"
	fieldBandwidth     = "bandwidth_gb_s"
	fieldLink          = "pcie"
	fieldTemperature   = "temperature_c"
	fieldPower         = "power_w"
	fieldClock         = "clock_mhz"
	fieldMemoryUsed    = "memory_used_bytes"
	fieldBusy          = "busy_pct"
)

const oneReading = "a rate needs two readings, and a capture holds one"

// reasons says why values are unknown. A nil one drops what it is told, which
// is how a run samples without paying for words.
type reasons map[string]string

// note keeps the first reason given for a field.
func (r reasons) note(field, reason string) {
	if _, has := r[field]; r != nil && !has {
		r[field] = reason
	}
}

// known turns a value and its error into an optional value and its reason.
func known[T any](why reasons, field string, value T, err error) *T {
	if err != nil {
		if why != nil {
			why.note(field, err.Error())
		}
		return nil
	}
	return &value
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// explainNulls leaves a device with exactly one reason for each null.
func explainNulls(d *device) {
	general := "the driver does not report it"
	switch {
	case d.Kind == record.CPU:
		general = "does not apply to a CPU"
	case d.Driver == nil:
		general = "no driver is bound"
	}
	why := reasons(d.Unknown)
	why.note(fieldBandwidth, "Assay has no specification for this model")
	for field, null := range map[string]bool{
		fieldPCIID:         d.PCIID == nil,
		fieldDriver:        d.Driver == nil,
		fieldDriverVersion: d.DriverVersion == nil,
		fieldFirmware:      d.Firmware == nil,
		fieldMemory:        d.MemoryBytes == nil,
		fieldNUMA:          d.NUMANode == nil,
		fieldPowerCap:      d.PowerCapW == nil,
		fieldBandwidth:     d.BandwidthGBs == nil,
		fieldLink:          d.Link == nil && d.Kind == record.GPU && !d.Integrated,
		fieldTemperature:   d.Telemetry.TemperatureC == nil,
		fieldPower:         d.Telemetry.PowerW == nil,
		fieldClock:         d.Telemetry.ClockMHz == nil,
		fieldMemoryUsed:    d.Telemetry.MemoryUsedBytes == nil,
		fieldBusy:          d.Telemetry.BusyPct == nil,
	} {
		if null {
			why.note(field, general)
		} else {
			delete(why, field)
		}
	}
}
