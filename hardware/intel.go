package hardware

import (
	"slices"
	"strings"
)

// oldIntelGraphics holds the first byte of the PCI device ids of Intel's graphics up to Gen11.
var oldIntelGraphics = []string{
	"01", "04", "0a", "0c", "0d", "0f", // Sandy Bridge to Haswell
	"16", "22", // Gen8
	"19", "1a", "31", "3e", "59", "5a", "87", "9b", // Gen9
	"45", "4e", "8a", // Gen11
}

// inLevelZero reports whether the runtime that drives Arc cards counts a GPU. It
// starts at Gen12: older graphics have a legacy runtime, with indexes of its own.
func inLevelZero(d *device) bool {
	if d.vendor != vendorIntel || d.PCIID == nil {
		return false
	}
	return !slices.ContainsFunc(oldIntelGraphics, func(family string) bool {
		return strings.HasPrefix(*d.PCIID, vendorIntel+":"+family)
	})
}
