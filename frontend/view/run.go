package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/format"
)

// RunView is one run, raw and summed up.
type RunView struct {
	Run     record.Run
	Summary analysis.Summary
	Arm     int // its place in the plan, or -1
	// These speak for a Run that is too long to hold its events.
	HasRequests, HasTelemetry bool

	Figures []chart.Figure
	Events  any  // for static/run.js
	Thinned bool // Events holds a sample of the run's

	Requests []analysis.RequestResult // one page of them
	Page     int
	More     bool
}

// runRequestMetrics are those that every request has.
var runRequestMetrics = analysis.MetricsWhere(func(m analysis.MetricSpec) bool { return m.Always && m.Of != nil })

// RunRequestView is one request, beside the summary of its run.
type RunRequestView struct {
	Run     analysis.Summary
	Arm     int
	Request record.Request
	HasNext bool
}

func runRequestValues(request analysis.RequestResult) []*float64 {
	return lo.Map(runRequestMetrics, func(metric analysis.Metric, _ int) *float64 { return request.Value(metric) })
}

// metrics leaves energy to its own card.
func (v RunView) metrics() []analysis.Metric {
	return lo.Without(present.RunMetrics(v.Summary), analysis.JoulesPerToken)
}

// measured is false of another tool's result that came without token times.
func (v RunView) measured() bool { return v.Run.Imported == nil || v.hasRequests() }

func (v RunView) hasRequests() bool { return v.HasRequests || len(v.Run.Requests) > 0 }

func (v RunView) title() string { return cmp.Or(v.Run.Name, v.Run.ID) }

func (v RunView) pageLink(page int) string {
	return fmt.Sprintf("%s?page=%d#requests", runPath(v.Run.ID), page)
}

func runRequestPath(runID string, seq int) string {
	return fmt.Sprintf("%s/requests/%d", runPath(runID), seq)
}

func (v RunView) telemetry() analysis.TelemetrySummary { return lo.FromPtr(v.Summary.Telemetry) }

// sensorNote explains a figure from telemetry, or why it is missing.
func (v RunView) sensorNote(known bool, reading, meaning string) string {
	switch {
	case known:
		return meaning
	case !v.HasTelemetry && len(v.Run.Telemetry) == 0:
		return "This run has no telemetry."
	}
	for _, device := range v.Run.Identity.Devices {
		if reason := device.Unknown[reading]; reason != "" {
			return device.Name + ": " + reason
		}
	}
	return "No sensor of the run's devices gave it."
}

func runCount(count *int) string {
	if count == nil {
		return format.Unknown
	}
	return strconv.Itoa(*count)
}

// runOptional writes a count or a setting that is absent at zero.
func runOptional[T comparable](n T, write func(T) string) string {
	if lo.IsEmpty(n) {
		return ""
	}
	return write(n)
}

func runPercent(share *float64) string {
	if share == nil {
		return format.Unknown
	}
	return fmt.Sprintf("%.0f%%", *share*100)
}

func runGiB(bytes *uint64) *float64 {
	if bytes == nil {
		return nil
	}
	return new(float64(*bytes) / (1 << 30))
}

func runWithUnit(value *float64, unit string) string {
	if value == nil {
		return ""
	}
	return format.Number(value) + " " + unit
}

func runPairs[V any](values map[string]V) string {
	return strings.Join(lo.Map(slices.Sorted(maps.Keys(values)), func(key string, _ int) string {
		return fmt.Sprintf("%s = %v", key, values[key])
	}), ", ")
}

func runCommand(engine record.Engine) string { return format.CommandLine(engine.Env, engine.Command) }

func runSampling(sampling record.Sampling) string {
	set := map[string]any{"temperature": sampling.Temperature}
	if sampling.TopP != nil {
		set["top_p"] = *sampling.TopP
	}
	if sampling.TopK != nil {
		set["top_k"] = *sampling.TopK
	}
	if sampling.Seed != nil {
		set["seed"] = *sampling.Seed
	}
	if sampling.Temperature == 0 {
		return "greedy"
	}
	return runPairs(set)
}

func runDeviceFacts(device record.Device) string {
	return dotted(device.ID, strings.TrimSpace(lo.FromPtr(device.Driver)+" "+lo.FromPtr(device.DriverVersion)),
		runOptional(lo.FromPtr(device.Firmware), func(version string) string { return "firmware " + version }),
		runWithUnit(runGiB(device.MemoryBytes), "GiB"), runWithUnit(device.PowerCapW, "W cap"))
}

func runAnswered(run analysis.Summary) string {
	text := format.Count(run.Answered, "timed request") + " answered"
	if run.FailedRequests > 0 {
		text += fmt.Sprintf(", %d failed", run.FailedRequests)
	}
	return text
}

func runDrafted(engine record.EngineTimings) string {
	if engine.Drafted == nil {
		return ""
	}
	return fmt.Sprintf("%s accepted of %d drafted", runCount(engine.Accepted), *engine.Drafted)
}

func runNamed(name string, value *float64) string {
	if value == nil {
		return ""
	}
	return name + " " + format.Number(value)
}

func (v RunView) about() string {
	facts := dotted(analysis.LaneOf(v.Summary.Lane).Label, present.Setup(v.Summary), runDevices(v.Run.Identity))
	if v.Run.Imported != nil {
		return facts
	}
	return dotted("wave "+strconv.Itoa(v.Run.Wave), facts)
}

func (v RunView) resultsAbout() string {
	if len(v.Summary.Levels) > 1 {
		return "Medians over the development workloads, all levels together. " + runAnswered(v.Summary) + " in all."
	}
	return "Medians over the development workloads. " + runAnswered(v.Summary) + " in all."
}

func (v RunView) engineRateNote() string {
	if v.Summary.EngineDecodeTokS == nil {
		return "The engine gave no timings."
	}
	return "Its own timing of the whole answer; Assay measured " + format.Number(v.Summary.Metrics[analysis.DecodeFull].Median) + "."
}

func (v RunView) loadNote() string {
	if v.Run.Identity.Engine.Attached {
		return "Assay attached to a running server."
	}
	return "From the launch until the engine was healthy."
}
