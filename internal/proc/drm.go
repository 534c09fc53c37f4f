package proc

import (
	"slices"
	"strings"
)

// GPUWork is the counters of the work that GPUs have done for the process, where their
// driver shows any. It has no meaning but that it changes while they work.
func (id ID) GPUWork() string {
	var counters strings.Builder
	for _, fd := range slices.Sorted(slices.Values(names(id.path("fdinfo")))) {
		for line := range strings.Lines(id.read("fdinfo/" + fd)) {
			if strings.HasPrefix(line, "drm-engine-") || strings.HasPrefix(line, "drm-cycles-") {
				counters.WriteString(line)
			}
		}
	}
	return counters.String()
}
