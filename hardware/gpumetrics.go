package hardware

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

const metricsBytes = 264

// packageThrottles names the residency counters, in the table's order, with the one part that each holds down, if not all.
var packageThrottles = [...]struct {
	reason string
	only   record.DeviceKind
}{
	{reason: "PROCHOT"}, {reason: "power limit (SPL)"}, {reason: "power limit (fast PPT)"}, {reason: "power limit (slow PPT)"},
	{"CPU temperature", record.CPU}, {"GPU temperature", record.GPU}, {reason: "SoC temperature"},
}

// heldCountsPerSecond is the growth of a residency that counts as throttling. The firmware adds
// one at each update of its table, taken to be every millisecond, and a package at rest gains a few too.
const heldCountsPerSecond = 100

// loweredShare is the part of its highest clock below which a ceiling holds a part down.
const loweredShare = 0.9

// metrics is what Assay takes from struct gpu_metrics_v3_0, in the kernel's
// drivers/gpu/drm/amd/include/kgd_pp_interface.h.
type metrics struct {
	gpuC, socC       *float64
	gpuBusy, npuBusy *float64
	socketW, npuW    *float64
	limitW           *float64
	gpuMHz, npuMHz   *float64
	// The ceilings are the clocks that the firmware allows at present.
	gpuCeiling, cpuCeiling *float64
	filterS                float64
	residency              [len(packageThrottles)]uint32
}

func decodeMetrics(raw []byte) (metrics, error) {
	if len(raw) >= 4 && (raw[2] != 3 || raw[3] != 0) {
		return metrics{}, fmt.Errorf("gpu_metrics has version %d.%d, and Assay reads 3.0", raw[2], raw[3])
	}
	if len(raw) < metricsBytes {
		return metrics{}, errors.New("gpu_metrics is cut short")
	}
	order := binary.LittleEndian
	// All ones marks a field that the driver left unset.
	field := func(offset int, divisor float64, q quantity) *float64 {
		value := order.Uint16(raw[offset:])
		if scaled := float64(value) / divisor; value != math.MaxUint16 && q.possible(scaled) {
			return &scaled
		}
		return nil
	}
	table := metrics{
		gpuC: field(4, 100, temperature), socC: field(6, 100, temperature),
		gpuBusy: cmp.Or(field(42, whole, busy), field(42, 100, busy)), // old firmware counts hundredths
		npuW:    field(116, milli, power),
		gpuMHz:  field(174, whole, clock), npuMHz: field(180, whole, clock),
		cpuCeiling: field(222, whole, clock), gpuCeiling: field(224, whole, clock),
	}
	if microseconds := order.Uint32(raw[256:]); microseconds != math.MaxUint32 {
		table.filterS = float64(microseconds) / micro
	}
	if watts := float64(order.Uint32(raw[112:])) / milli; power.possible(watts) {
		table.socketW = &watts
	}
	if limit := cmp.Or(field(172, milli, power), field(170, milli, power)); limit != nil && *limit > 0 {
		table.limitW = limit
	}
	var sum, columns float64
	for column := range 8 {
		if share := field(46+2*column, whole, busy); share != nil {
			sum, columns = sum+*share, columns+1
		}
	}
	if columns > 0 {
		table.npuBusy = new(sum / columns)
	}
	for i := range table.residency {
		table.residency[i] = order.Uint32(raw[228+4*i:])
	}
	return table, nil
}

func (m *meter) metrics(gpu *device) func(tick) (metrics, error) {
	file := m.gauge(gpu.dir+"/gpu_metrics", metricsBytes)
	return func(t tick) (metrics, error) {
		raw, err := file.bytes(t)
		if err != nil {
			return metrics{}, err
		}
		return decodeMetrics(raw)
	}
}

// fillFromMetrics supplies what the hwmon files before it could not.
func fillFromMetrics(m *meter, gpu *device) sensor {
	read := m.metrics(gpu)
	return func(t tick, r *record.Reading) {
		if r.TemperatureC != nil && r.ClockMHz != nil && r.BusyPct != nil {
			return
		}
		table, _ := read(t)
		r.TemperatureC = cmp.Or(r.TemperatureC, table.gpuC)
		r.ClockMHz, r.BusyPct = cmp.Or(r.ClockMHz, table.gpuMHz), cmp.Or(r.BusyPct, table.gpuBusy)
	}
}

// packagePower prefers the table, which has milliwatts. On these packages hwmon
// has the whole watts right and little else: 9.087 W beside the table's 9.839.
func packagePower(m *meter, gpu *device) sensor {
	read, fallBack := m.metrics(gpu), m.file(power, present(m.tree, gpu.hwmon(), "power1_average", "power1_input"), micro)
	if !gpu.Integrated {
		return fallBack
	}
	return func(t tick, r *record.Reading) {
		table, _ := read(t)
		if r.PowerW = table.socketW; r.PowerW == nil || *r.PowerW == 0 {
			fallBack(t, r)
		}
	}
}

// packageThrottle reports each limit that held this part down for a real share of the time since the last reading.
// The counters also grow in ordinary use, so the part's ceiling must have come down too.
func packageThrottle(m *meter, gpu *device, part record.DeviceKind) sensor {
	read := m.metrics(gpu)
	var before *metrics
	var then time.Duration
	var highest float64 // ceiling
	if part == record.GPU {
		highest = lo.FromPtr(gpu.MaxClockMHz)
	}
	return func(t tick, r *record.Reading) {
		r.Throttle = nil
		table, err := read(t)
		if err != nil {
			before = nil
			return
		}
		// The NPU has no ceiling of its own.
		ceiling := lo.FromPtr(lo.Ternary(part == record.CPU, table.cpuCeiling, table.gpuCeiling))
		highest = max(highest, ceiling)
		free := ceiling > 0 && ceiling >= loweredShare*highest
		for i, limit := range packageThrottles {
			if before == nil || free || cmp.Or(limit.only, part) != part {
				continue
			}
			// The unsigned difference survives a wrap; a huge one is a counter that started over.
			gained := table.residency[i] - before.residency[i]
			if gained < 1<<24 && float64(gained) > heldCountsPerSecond*(t.now-then).Seconds() {
				r.Throttle = append(r.Throttle, limit.reason)
			}
		}
		before, then = &table, t.now
	}
}
