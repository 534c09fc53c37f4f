package analysis

import (
	"cmp"
	"sort"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

const (
	// minCoverage is the share of a stretch that samples must cover to give it an energy.
	minCoverage = 0.5
	// maxPowerGap is the longest silence across which power readings are joined.
	maxPowerGap = 15 * time.Second
	// minPowerStretch is the shortest request with a power of its own. A card's sensor
	// steps about every 100 ms, so a shorter one would get the power of what came before.
	minPowerStretch = 200 * time.Millisecond
)

// spending is the energy seen during the covered part of a stretch.
type spending struct{ joules, seconds float64 }

// meter spreads one device's energy over the stretches of a run.
type meter struct {
	previous record.Sample
	spent    []spending // nil until the device has given any
	joules   float64
}

func (m *meter) add(sample record.Sample, stretches []stretch) {
	if sample.EnergyJ == nil && sample.PowerW == nil {
		return
	}
	before := m.previous
	m.previous = sample
	watts := meanWatts(before, sample)
	if watts == nil {
		return
	}
	i := sort.Search(len(stretches), func(i int) bool { return stretches[i].to > before.At })
	for ; i < len(stretches) && stretches[i].from < sample.At; i++ {
		if m.spent == nil {
			m.spent = make([]spending, len(stretches))
		}
		shared := (min(stretches[i].to, sample.At) - max(stretches[i].from, before.At)).Seconds()
		m.spent[i].joules += *watts * shared
		m.spent[i].seconds += shared
		m.joules += *watts * shared
	}
}

// meanWatts prefers the energy counter, which misses nothing between two samples.
func meanWatts(before, after record.Sample) *float64 {
	gap := after.At - before.At
	switch {
	case gap <= 0:
		return nil
	case before.EnergyJ != nil && after.EnergyJ != nil && *after.EnergyJ >= *before.EnergyJ:
		return stats.Finite((*after.EnergyJ - *before.EnergyJ) / gap.Seconds())
	case before.PowerW != nil && after.PowerW != nil && gap <= maxPowerGap:
		return stats.Finite((*before.PowerW + *after.PowerW) / 2)
	}
	return nil
}

func powerDomain(device record.Device) string { return cmp.Or(device.PowerDomain, device.ID) }

// meters returns one meter for each power domain: the one that saw the most,
// as an iGPU's reading covers its NPU too.
func (s *sensors) meters() []*meter {
	metered := lo.Filter(s.all, func(one *sensor, _ int) bool { return one.used || one.metered })
	domains := lo.PartitionBy(metered, func(one *sensor) string { return powerDomain(one.device) })
	return lo.Map(domains, func(domain []*sensor, _ int) *meter {
		return &lo.MaxBy(domain, func(a, b *sensor) bool { return a.meter.joules > b.meter.joules }).meter
	})
}

// filterLag is how long the power of the run's devices takes to follow a change, where they filter it.
// A shorter request would get much of the power of what came before, which may be another arm's turn.
func (s *sensors) filterLag() time.Duration {
	const constants = 3
	filters := lo.Map(s.all, func(one *sensor, _ int) float64 { return one.device.PowerFilterS })
	return time.Duration(constants * lo.Max(filters) * float64(time.Second))
}

// shareEnergy gives each answered request its joules per token, and returns
// those of the whole run with its mean power. Simultaneous requests share
// their stretch's energy by tokens. A stretch counts only if every device
// was read during it: a part of the energy would pass for all of it.
func (s *sensors) shareEnergy() (joulesPerToken, meanPowerW *float64) {
	meters := s.meters()
	var total spending
	var productive, tokens float64
	for i, stretch := range s.stretches {
		seconds := (stretch.to - stretch.from).Seconds()
		watts := stats.Present(meters, func(m *meter) *float64 {
			if m.spent == nil || m.spent[i].seconds < minCoverage*seconds {
				return nil
			}
			return stats.Ratio(m.spent[i].joules, m.spent[i].seconds)
		})
		if len(watts) < len(meters) {
			continue
		}
		joules := lo.Sum(watts) * seconds
		total = spending{total.joules + joules, total.seconds + seconds}
		answered := stretch.requests.answered()
		if cost := stats.Ratio(joules, answered.tokens()); cost != nil && len(answered) == len(stretch.requests) {
			productive, tokens = productive+joules, tokens+answered.tokens()
			for _, o := range answered {
				if stretch.to-stretch.from < s.filterLag() {
					continue
				}
				if o.Level.Sized() && stretch.to-stretch.from >= minPowerStretch {
					o.PowerW = stats.Ratio(joules, seconds)
				}
				if !onlyReads(o.Level, o.Workload) {
					o.JoulesPerToken = cost
				}
			}
		}
	}
	return stats.Ratio(productive, tokens), stats.Ratio(total.joules, total.seconds)
}
