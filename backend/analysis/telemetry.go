package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// A condition is a blip unless it holds in this many samples, and this share of them.
const (
	throttledSamples = 3
	throttledShare   = 0.05
	busySamples      = 5
	busyShare        = 0.2
	// busyPct is the load of other processes from which a sample counts as busy.
	busyPct = 15
)

// tally is a running mean.
type tally struct {
	sum float64
	n   int
}

func (t *tally) add(value float64) { t.sum, t.n = t.sum+value, t.n+1 }
func (t tally) mean() *float64     { return stats.Finite(t.sum / float64(t.n)) }

// sensor follows one device through a run.
type sensor struct {
	metered bool // its energy counts, though its other readings do not
	device  record.Device
	used    bool // its power and memory are the run's; the host of a GPU is only watched
	meter   meter
	spill   spill

	samples, throttled int
	reasons            []string
	others             tally
	busy               int
	sawEngine          bool
}

// sensors digests a run's samples as they pass.
type sensors struct {
	run       record.Run
	all       []*sensor
	stretches []stretch
	from, to  time.Duration // of the timed requests

	round                      []record.Sample // at most one of each used device
	power, memory, temperature *float64        // the peaks
	memoryByWindow             [soakWindows]tally
}

func readSensors(e *evidence, samples iter.Seq[record.Sample]) *sensors {
	s := &sensors{run: e.run, stretches: e.timed.stretches()}
	s.from, s.to = e.timed.span()
	// An engine on another host is never credited with this machine's devices.
	if e.run.Identity.Engine.Remote {
		return s
	}
	used := record.WorkingDevices(e.run.Identity.Devices)
	for _, device := range used {
		s.all = append(s.all, &sensor{device: device, used: true})
	}
	if s.find(record.HostDevice) == nil {
		s.all = append(s.all, &sensor{device: record.Device{ID: record.HostDevice, Name: "the CPU"}})
	}
	// With part of the model on the CPU, a card's joules are only part of a token's.
	if host, ok := lo.Find(e.run.Identity.Devices, func(d record.Device) bool { return d.ID == record.HostDevice }); ok && e.split().Partial {
		s.find(host.ID).device, s.find(host.ID).metered = host, true
	}
	for sample := range samples {
		s.add(sample)
	}
	s.closeRound()
	return s
}

func (s *sensors) find(id string) *sensor {
	found, _ := lo.Find(s.all, func(one *sensor) bool { return one.device.ID == id })
	return found
}

func (s *sensors) add(sample record.Sample) {
	one := s.find(sample.Device)
	if one == nil {
		return
	}
	if one.used || one.metered {
		one.meter.add(sample, s.stretches)
	}
	if len(s.stretches) == 0 || sample.At < s.from || sample.At > s.to {
		return
	}
	one.watch(sample.Reading)
	if one.used {
		if slices.ContainsFunc(s.round, func(other record.Sample) bool { return other.Device == sample.Device }) {
			s.closeRound()
		}
		s.round = append(s.round, sample)
	}
}

func (one *sensor) watch(reading record.Reading) {
	one.samples++
	one.spill.watch(reading)
	one.sawEngine = one.sawEngine || reading.EngineMemoryBytes != nil
	if len(reading.Throttle) > 0 {
		one.throttled++
		one.reasons = lo.Union(one.reasons, reading.Throttle)
	}
	if load := reading.OthersBusyPct; load != nil {
		one.others.add(*load)
		if *load >= busyPct {
			one.busy++
		}
	}
}

// closeRound adds up one reading of each device, for peaks that span devices.
func (s *sensors) closeRound() {
	var power, memory tally
	for _, domain := range lo.PartitionBy(s.round, func(sample record.Sample) string { return powerDomain(s.find(sample.Device).device) }) {
		if watts := stats.Present(domain, func(sample record.Sample) *float64 { return sample.PowerW }); len(watts) > 0 {
			power.add(slices.Max(watts))
		}
	}
	for _, sample := range s.round {
		if held := cmp.Or(sample.EngineMemoryBytes, sample.MemoryUsedBytes); held != nil {
			memory.add(float64(*held))
		}
		if sample.TemperatureC != nil {
			raise(&s.temperature, *sample.TemperatureC)
		}
	}
	if power.n > 0 {
		raise(&s.power, power.sum)
	}
	if memory.n > 0 {
		raise(&s.memory, memory.sum)
		s.memoryByWindow[s.window(s.round[0].At)].add(memory.sum)
	}
	s.round = s.round[:0]
}

func raise(peak **float64, value float64) {
	if *peak == nil || value > **peak {
		*peak = cmp.Or(stats.Finite(value), *peak)
	}
}

// window places a moment in one of the equal parts of the timed requests.
func (s *sensors) window(at time.Duration) int {
	share := lo.FromPtr(stats.Ratio(float64(at-s.from), float64(s.to-s.from)))
	return min(int(min(share, 1)*soakWindows), soakWindows-1)
}

func (s *sensors) used() []*sensor {
	return lo.Filter(s.all, func(one *sensor, _ int) bool { return one.used })
}

// summary is nil for a run whose devices were not sampled.
func (s *sensors) summary() *TelemetrySummary {
	if !slices.ContainsFunc(s.used(), func(one *sensor) bool { return one.samples > 0 || one.meter.spent != nil }) {
		return nil
	}
	summary := &TelemetrySummary{PeakTemperatureC: s.temperature}
	if s.memory != nil {
		summary.PeakMemoryBytes = new(uint64(min(*s.memory, 1<<63)))
	}
	summary.JoulesPerToken, summary.MeanPowerW = s.shareEnergy()
	if summary.MeanPowerW != nil {
		summary.PeakPowerW = s.power
		scopes := lo.Map(s.used(), func(one *sensor, _ int) string { return one.device.PowerScope })
		summary.PowerScope = strings.Join(lo.Uniq(lo.Compact(scopes)), "; ")
	}
	return summary
}

func (s *sensors) limits() []Limit {
	var throttled, busy []string
	for _, one := range s.all {
		name := cmp.Or(one.device.Name, one.device.ID)
		if share := float64(one.throttled) / float64(one.samples); one.throttled >= throttledSamples && share >= throttledShare {
			throttled = append(throttled, fmt.Sprintf("%s in %.0f%% of samples (%s)", name, 100*share, strings.Join(one.reasons, ", ")))
		}
		// Where an attached engine's processes are unknown, its own load looks like another's.
		separable := one.sawEngine || !s.run.Identity.Engine.Attached
		if separable && one.busy >= busySamples && float64(one.busy) >= busyShare*float64(one.others.n) {
			busy = append(busy, fmt.Sprintf("%.0f%% of %s", lo.FromPtr(one.others.mean()), name))
		}
	}
	var limits Limits
	limits.AddIf(len(throttled) > 0, limitThrottled, "The clock was held down on %s.", phrase.List(throttled))
	limits.AddIf(len(busy) > 0, limitBusyMachine, "Other processes used on average %s during the timed requests.", phrase.List(busy))
	return limits
}

func (e *evidence) speculated() bool {
	return e.run.Identity.Engine.Speculation != "" || e.run.Identity.Draft != nil ||
		slices.ContainsFunc(e.timed, func(o *observation) bool { return lo.FromPtr(o.Engine.Drafted) > 0 })
}
