package analysis

import (
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
	"assay/internal/flags"
)

// ceiling supposes that each token reads the active weights once. Devices that
// hold different layers take turns, so the fastest of them bounds the rate.
// Only those that share each tensor read at the same time.
func (e *evidence) ceiling(decode *float64) *Ceiling {
	identity := e.run.Identity
	if decode == nil || identity.Engine.Remote || e.fellBack() || e.split().Partial {
		return nil
	}
	var bandwidths []float64
	for _, device := range lo.UniqBy(record.WorkingDevices(identity.Devices), powerDomain) { // a package has one memory
		if device.BandwidthGBs == nil {
			return nil
		}
		bandwidths = append(bandwidths, *device.BandwidthGBs*1e9)
	}
	slices.Sort(bandwidths)
	fastest := bandwidths[len(bandwidths)-readingAtOnce(identity.Engine.Args, len(bandwidths)):]
	most := stats.Ratio(lo.Sum(fastest), float64(identity.Model.ActiveBytes))
	share := stats.Ratio(100**decode, lo.FromPtr(most))
	if share == nil {
		return nil
	}
	return &Ceiling{TokS: *most, SharePct: *share}
}

var splitFlags = flags.Dialect{"-sm": "--split-mode", "-tp": "--tensor-parallel-size"}

// readingAtOnce is how many of the devices share each tensor, by an engine's arguments.
func readingAtOnce(args []string, devices int) int {
	mode, _ := splitFlags.Find(args, "--split-mode")
	if lo.Some(mode.Values, []string{"row", "tensor", "graph"}) {
		return devices
	}
	size, _ := splitFlags.Find(args, "--tensor-parallel-size")
	count, _ := strconv.Atoi(lo.FirstOrEmpty(size.Values)) // none given is one
	return min(max(count, 1), devices)
}
