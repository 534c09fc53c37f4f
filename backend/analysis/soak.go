package analysis

import (
	"math"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
)

const (
	soakWindows = 60
	// minDriftRequests leaves at least two requests at each end.
	minDriftRequests = 8
)

func (e *evidence) soak(sensors *sensors) *SoakSummary {
	soak := &SoakSummary{Faults: len(e.timed.where((*observation).faulty)), DriftPct: e.timed.drift()}
	byWindow := lo.GroupBy(e.timed, func(o *observation) int { return sensors.window(o.ended) })
	var memory []float64
	for i, held := range sensors.memoryByWindow {
		group := byWindow[i]
		development := group.where(func(o *observation) bool { return !o.HeldOut }) // the two scopes have unlike rates
		window := SoakWindow{
			AtS:        (sensors.from + (sensors.to-sensors.from)/soakWindows*time.Duration(i+1)).Seconds(),
			DecodeTokS: stats.Median(development.values(Decode)), MemoryBytes: held.mean(),
			Faults: len(group.where((*observation).faulty)),
		}
		if window.MemoryBytes != nil {
			memory = append(memory, *window.MemoryBytes)
		}
		if len(group) > 0 || window.MemoryBytes != nil {
			soak.Windows = append(soak.Windows, window)
		}
	}
	if first, last := ends(memory, 10); first != nil && last != nil {
		soak.MemoryGrowthBytes = stats.Finite(*last - *first)
	}
	return soak
}

// Leaks says that memory grew by more than caches and the allocator explain:
// over 64 MiB, and over a twentieth of what was held at first.
func (s SoakSummary) Leaks() bool {
	held := stats.Present(s.Windows, func(w SoakWindow) *float64 { return w.MemoryBytes })
	return lo.FromPtr(s.MemoryGrowthBytes) > max(64<<20, lo.FirstOrEmpty(held)/20)
}

// faulty covers a failed request and the output of a numerical fault.
func (o *observation) faulty() bool {
	return o.failed() || (o.answered() && (o.empty || o.degenerate))
}

// ends returns the medians of the first and the last of so many parts of a series.
func ends(series []float64, parts int) (first, last *float64) {
	if len(series) < 2 {
		return nil, nil
	}
	size := max(len(series)/parts, 1)
	return stats.Median(series[:size]), stats.Median(series[len(series)-size:])
}

// drift compares the last quarter of the requests with the first, prompt by
// prompt where they share any: a change of prompt is not a change of speed.
func (all observations) drift() *float64 {
	rated := all.where(func(o *observation) bool { return o.DecodeTokS != nil })
	if len(rated) < minDriftRequests {
		return nil
	}
	early, late := rated[:len(rated)/4], rated[len(rated)-len(rated)/4:]
	change := func(before, after observations) float64 {
		return math.Log(*stats.Median(after.values(Decode)) / *stats.Median(before.values(Decode)))
	}
	promptOf := func(o *observation) string { return o.ID }
	later := lo.GroupBy(late, promptOf)
	var changes []float64
	for _, before := range groups(early, promptOf) {
		if after := later[before[0].ID]; len(after) > 0 {
			changes = append(changes, change(before, after))
		}
	}
	if len(changes) == 0 {
		return stats.PercentChange(change(early, late))
	}
	return stats.PercentChange(stats.Mean(changes))
}

// SoakOfLaunches sums up a soak of many launches, each as one window.
func SoakOfLaunches(runs []Summary) *SoakSummary {
	soak := &SoakSummary{}
	var windows []SoakWindow
	for _, run := range runs {
		window := SoakWindow{AtS: run.Started.Sub(runs[0].Started).Seconds(), DecodeTokS: run.Value(), Faults: lo.FromPtr(run.Soak).Faults}
		if run.Status == Failed {
			window.Faults = max(window.Faults, 1)
		}
		if peak := lo.FromPtr(run.Telemetry).PeakMemoryBytes; peak != nil {
			window.MemoryBytes = new(float64(*peak))
		}
		soak.Faults += window.Faults
		windows = append(windows, window)
	}
	soak.Windows = windows
	if first, last := ends(stats.Present(windows, func(w SoakWindow) *float64 { return w.DecodeTokS }), 4); first != nil && last != nil {
		soak.DriftPct = stats.PercentChange(math.Log(*last / *first))
	}
	if first, last := ends(stats.Present(windows, func(w SoakWindow) *float64 { return w.MemoryBytes }), 4); first != nil && last != nil {
		soak.MemoryGrowthBytes = stats.Finite(*last - *first)
	}
	return soak
}
