package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Scale maps values to places along an axis.
type Scale struct {
	min, max float64
	log      bool
	ticks    []float64
}

// FromZero covers zero and every value, as the axis of a bar must.
func FromZero(values ...float64) Scale {
	low, high := extent(append(slices.Clone(values), 0))
	return rounded(low, high)
}

// AroundZero is for changes in percent. It leaves room on both sides of zero,
// and spans a few percent at least, so that a trifle does not look large.
func AroundZero(values ...float64) Scale {
	const leastPct = 2
	low, high := extent(append(slices.Clone(values), -leastPct, leastPct))
	span := high - low
	low, high = min(low-span*0.04, -span*0.15), max(high+span*0.04, span*0.15)
	step := roundStep((high - low) / 4.4) // few enough for a narrow column
	// A tick that lies just outside is let in.
	low, high = min(low, math.Round(low/step)*step), max(high, math.Round(high/step)*step)
	return Scale{min: low, max: high, ticks: multiples(low, high, step)}
}

// doubling is a logarithmic scale with a tick at each value, for depths and concurrency levels.
func doubling(values []float64) Scale {
	low, high := extent(values)
	if low <= 0 {
		return FromZero(values...)
	}
	pad := math.Pow(max(high/low, 2), 0.05)
	ticks := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !finite(v) })
	slices.Sort(ticks)
	return Scale{min: low / pad, max: high * pad, log: true, ticks: slices.Compact(ticks)}
}

func rounded(low, high float64) Scale {
	if high-low < 1e-9 {
		high = low + 1
	}
	step := roundStep((high - low) / 5)
	low, high = math.Floor(low/step)*step, math.Ceil(high/step)*step
	return Scale{min: low, max: high, ticks: multiples(low, high, step)}
}

func extent(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if finite(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	if low > high {
		return 0, 0
	}
	return low, high
}

// roundStep is the least of 1, 2 and 5 times a power of ten that is at least raw.
func roundStep(raw float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(raw)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= raw {
			return factor * power
		}
	}
	return 10 * power
}

func multiples(low, high, step float64) []float64 {
	const most = 12
	var ticks []float64
	for i := math.Ceil(low/step - 1e-9); i*step <= high+step*1e-9 && len(ticks) < most; i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// share is how far along the axis v lies, from 0 to 1. Values beyond it stop at its ends.
func (s Scale) share(v float64) float64 {
	share := (v - s.min) / (s.max - s.min)
	if s.log {
		share = math.Log(v/s.min) / math.Log(s.max/s.min)
	}
	if math.IsNaN(share) {
		return 0
	}
	return min(max(share, 0), 1)
}

func (s Scale) holds(v float64) bool { return v >= s.min && v <= s.max }

// tickLabel writes a tick briefly: 0.25, 1500, 32K for 32768, 20k for 20000.
func tickLabel(v float64) string {
	switch size := math.Abs(v); {
	case size < 1e-12:
		return "0"
	case size >= 1e6:
		return strconv.FormatFloat(v/1e6, 'g', 4, 64) + "M"
	case size >= 1e4 && math.Mod(v, 1000) == 0:
		return strconv.FormatFloat(v/1e3, 'f', -1, 64) + "k"
	case size >= 1024 && math.Mod(v, 1024) == 0:
		return strconv.FormatFloat(v/1024, 'f', -1, 64) + "K"
	}
	return strings.Replace(strconv.FormatFloat(v, 'g', 6, 64), "-", "−", 1)
}

func changeLabel(v float64) string {
	switch label := tickLabel(v); {
	case label == "0":
		return label
	case v > 0:
		return "+" + label + "%"
	default:
		return label + "%"
	}
}

// Filled runs from zero to just past the largest value, for bars that print their values and have no ticks.
func Filled(values ...float64) Scale {
	_, high := extent(values)
	return Scale{max: max(high*1.02, 1e-9)}
}
