package hardware

import (
	"strconv"
	"strings"
	"time"
)

// fdinfo is one reading of a client's /proc/PID/fdinfo file.
type fdinfo struct {
	key    clientKey
	values map[string]uint64 // by key less "drm-"; sizes in bytes
}

func parseFdinfo(text string) (fdinfo, bool) {
	info := fdinfo{values: map[string]uint64{}}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.TrimPrefix(key, "drm-"), trim(value)
		switch key {
		case "pdev":
			info.key.device = value
		case "client-id":
			info.key.id = value
		default:
			digits, unit, _ := strings.Cut(value, " ")
			number, err := strconv.ParseUint(digits, 10, 64)
			counter := strings.Contains(key, "cycles-") || strings.HasPrefix(key, "engine-")
			if err == nil && (counter || number < impossibleBytes>>sizeShifts[unit]) {
				info.values[key] = number << sizeShifts[unit]
			}
		}
	}
	return info, info.key.device != "" && info.key.id != ""
}

// impossibleBytes tells a size from a count that has gone below zero, as those of amdgpu did until October 2025.
const impossibleBytes = 1 << 50

var sizeShifts = map[string]uint{"KiB": 10, "MiB": 20, "GiB": 30}

// memory is what the client holds on the device. System memory counts only
// for a device that has no other: on a card it is what did not fit.
func (f fdinfo) memory(integrated bool) uint64 {
	var allocated uint64
	for key, bytes := range f.values {
		// amdxdna's drm-total-memory counts some buffers twice.
		if strings.HasSuffix(key, "internal-alloc") || strings.HasSuffix(key, "external-alloc") {
			allocated += bytes
		}
	}
	if allocated > 0 {
		return allocated
	}
	regions := []string{"vram", "vram0", "vram1", "local0"}
	if integrated {
		regions = append(regions, "gtt", "system", "system0", "memory")
	}
	return f.resident(regions...)
}

// inHost is what a card's client holds in the host's memory.
func (f fdinfo) inHost() uint64 { return f.resident("gtt", "system", "system0", "cpu") }

// evicted is what amdgpu could not keep on the card.
func (f fdinfo) evicted() uint64 { return f.values["amd-evicted-vram"] }

// resident takes a region's total only from a driver that says no more: it counts where buffers were meant to be.
func (f fdinfo) resident(regions ...string) uint64 {
	var sum uint64
	for _, region := range regions {
		for _, kind := range []string{"resident-", "memory-", "total-"} {
			if bytes, given := f.values[kind+region]; given {
				sum += bytes
				break
			}
		}
	}
	return sum
}

// busySince gives each engine class's percentage, from cycles (xe) or nanoseconds (the others).
func (f fdinfo) busySince(before fdinfo, elapsed time.Duration) map[string]float64 {
	shares := map[string]float64{}
	for key, count := range f.values {
		class, inCycles := strings.CutPrefix(key, "cycles-")
		span := float64(elapsed)
		if inCycles {
			span = float64(f.values["total-cycles-"+class]) - float64(before.values["total-cycles-"+class])
		} else if class, _ = strings.CutPrefix(key, "engine-"); class == key || strings.HasPrefix(class, "capacity-") {
			continue
		}
		if span > 0 && count >= before.values[key] {
			shares[class] = 100 * float64(count-before.values[key]) / span / float64(max(f.values["engine-capacity-"+class], 1))
		}
	}
	return shares
}
