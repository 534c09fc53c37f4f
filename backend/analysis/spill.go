package analysis

import (
	"cmp"
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

const limitSpilled = "spilled"

// spill is the most that an engine was seen to hold for one card, on it and off it.
type spill struct{ onCard, used, inHost, evicted uint64 }

func (s *spill) watch(reading record.Reading) {
	s.onCard = max(s.onCard, lo.FromPtr(reading.EngineMemoryBytes))
	s.used = max(s.used, s.onCard, lo.FromPtr(reading.MemoryUsedBytes))
	s.inHost, s.evicted = max(s.inHost, reading.EngineHostBytes), max(s.evicted, reading.EngineEvictedBytes)
}

// spilled says how much of what the engine meant for its cards was in the host's memory, or is "".
// Only amdgpu says so itself. An engine also keeps buffers there on purpose, so elsewhere
// it takes weights that are missing from the cards, or more than those buffers beside a full card.
func (s *sensors) spilled(e *evidence) string {
	const noticeable, buffers, full = 64 << 20, 1 << 30, 0.9
	var all spill
	var names []string
	crowded := false
	for _, one := range s.used() {
		all.onCard, all.inHost = all.onCard+one.spill.onCard, all.inHost+one.spill.inHost
		all.evicted += one.spill.evicted
		if size := lo.FromPtr(one.device.MemoryBytes); size > 0 && float64(one.spill.used) >= full*float64(size) {
			crowded = crowded || one.spill.inHost >= noticeable
		}
		if max(one.spill.inHost, one.spill.evicted) >= noticeable {
			names = append(names, one.device.Name)
		}
	}
	meant := uint64(lo.Sum(lo.Values(e.split().Held)))
	missing := meant - min(meant, all.onCard)
	keptBack := uint64(e.run.Identity.Model.Bytes) / 10 // the embeddings, where the engine does not say
	if meant > 0 {
		keptBack = uint64(max(e.run.Identity.Model.Bytes-int64(meant), 0))
	}
	bytes := all.evicted
	switch {
	case bytes >= noticeable:
	case missing >= noticeable && all.inHost >= missing, crowded && all.inHost > keptBack+buffers:
		bytes = all.inHost
	default:
		return ""
	}
	return fmt.Sprintf("The model spilled out of %s: the driver kept %s of the engine's memory in the host's.",
		cmp.Or(phrase.List(lo.Uniq(names)), "its cards"), format.Bytes(bytes))
}

func (e *evidence) spillLimits() Limits {
	var limits Limits
	limits.AddIf(e.spilled != "", limitSpilled,
		"%s That is read over the bus, and slowly. Shorten the context, or put fewer layers on the card.", e.spilled)
	return limits
}
