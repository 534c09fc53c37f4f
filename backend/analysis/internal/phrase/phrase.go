// Package phrase words the facts of a run, the same way in every limit and reason.
package phrase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// List joins the first few items as in a sentence.
func List(items []string) string {
	const most = 4
	if len(items) > most {
		items = append(slices.Clone(items[:most-1]), fmt.Sprintf("%d more", len(items)-most+1))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// Aside puts the first line of a foreign text in brackets, shortened.
func Aside(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if line == "" {
		return ""
	}
	return " (" + lo.Ellipsis(strings.TrimSuffix(line, "."), 200) + ")"
}

// When returns words that belong in a sentence only if something holds.
func When(holds bool, words string) string {
	if holds {
		return words
	}
	return ""
}

// ShortHash is enough of a hash to tell files apart.
func ShortHash(sha string) string { return lo.Substring(sha, 0, 12) }

// TokenRange gives a phrase such as "42 to 310 tokens".
func TokenRange(counts []float64) string {
	if len(counts) == 0 {
		return "unknown length"
	}
	if low, high := slices.Min(counts), slices.Max(counts); low != high {
		return fmt.Sprintf("%.0f to %.0f tokens", low, high)
	}
	return format.Count(int(counts[0]), "token")
}

func joinNumbers[N int | float64](numbers []N) string {
	return strings.Join(lo.Map(numbers, func(n N, _ int) string { return fmt.Sprint(n) }), ", ")
}

// Suite names a suite with its version.
func Suite(suite record.SuiteID) string {
	name := cmp.Or(suite.Name, "unnamed")
	if suite.Version != "" {
		name += " v" + strings.TrimPrefix(suite.Version, "v")
	}
	return name
}

// Model names a model with its quantization and hash.
func Model(model record.Model) string {
	return cmp.Or(model.Name, "an unknown model") + Aside(strings.Join(lo.Compact([]string{model.Quantization, ShortHash(model.SHA256)}), ", "))
}

// DeviceNames lists a run's devices, in order of name.
func DeviceNames(identity record.Identity) []string {
	var names []string
	for _, device := range record.WorkingDevices(identity.Devices) {
		names = append(names, cmp.Or(device.Name, string(device.Kind)))
	}
	slices.Sort(names)
	return names
}

// Devices gives the kind and number of a run's devices.
func Devices(identity record.Identity) string {
	names := DeviceNames(identity)
	switch {
	case identity.Engine.Remote:
		return "another host's devices"
	case len(names) == 0:
		return "an unknown device"
	}
	return strings.Join(lo.Map(lo.Uniq(names), func(name string, _ int) string {
		if n := lo.Count(names, name); n > 1 {
			return fmt.Sprintf("%d × %s", n, name)
		}
		return name
	}), " + ")
}

// Sampling is "greedy", or the settings that make it otherwise.
func Sampling(sampling record.Sampling) string {
	if sampling.Temperature == 0 {
		return "greedy"
	}
	phrase := fmt.Sprintf("temperature %g", sampling.Temperature)
	if sampling.TopP != nil {
		phrase += fmt.Sprintf(", top-p %g", *sampling.TopP)
	}
	if sampling.TopK != nil {
		phrase += fmt.Sprintf(", top-k %d", *sampling.TopK)
	}
	return phrase
}

// Load gives the depths, and how many requests are sent at a time.
func Load(workload record.Workload) string {
	var parts []string
	if len(workload.Depths) > 0 {
		parts = append(parts, "depths "+joinNumbers(workload.Depths))
	}
	switch {
	case len(workload.ArrivalRates) > 0:
		parts = append(parts, joinNumbers(workload.ArrivalRates)+" requests/s")
	case len(workload.Concurrency) > 0:
		parts = append(parts, "concurrency "+joinNumbers(workload.Concurrency))
	default:
		parts = append(parts, "concurrency 1")
	}
	if workload.TakeTurns > 1 {
		parts = append(parts, fmt.Sprintf("%d taking turns", workload.TakeTurns))
	}
	if workload.Context > 0 {
		parts = append(parts, fmt.Sprintf("context %d", workload.Context))
	}
	return strings.Join(parts, ", ")
}

// Settings gives the token cap, the sampling and the load.
func Settings(workload record.Workload) string {
	return fmt.Sprintf("cap %d, %s, %s", workload.MaxTokens, Sampling(workload.Sampling), Load(workload))
}

// Distinct joins the values that are not empty, each once, in order.
func Distinct(values []string, separator string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lo.Compact(values)))), separator)
}
