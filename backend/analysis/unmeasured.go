package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
)

// unmeasured gives the reason for each null that no other limit explains.
func (e *evidence) unmeasured(s Summary, sensors *sensors) Limits {
	answered := e.timed.answered()
	if len(answered) == 0 {
		return nil
	}
	var reasons []string
	note := func(holds bool, reason string) {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	note(len(e.timed.scope(false)) == 0, "development figures (every prompt was held out)")
	unstreamed := func(o *observation) bool { return o.TTFTMs == nil && o.WallTokS == nil && o.tokens >= windowTokens }
	note(slices.ContainsFunc(answered, unstreamed), "times (the engine counted tokens that it did not stream)")
	note(slices.ContainsFunc(answered, func(o *observation) bool {
		return o.TTFTMs != nil && o.PrefillTokS == nil && o.hidden+o.notes == 0 && o.noRate == ""
	}),
		"prefill rate (the engine counted no uncached prompt tokens)")
	note(s.EngineDecodeTokS == nil && s.Metrics[Decode].N > 0, "the engine's own rate (it reports no timings)")
	note(e.run.Load == nil && e.run.Identity.Engine.Attached, "load time (Assay attached to a running server)")
	note(!slices.ContainsFunc(answered, func(o *observation) bool { return o.others != record.OthersUnknown }),
		"requests of other clients (the engine has no key of this launch, and no counts to show them)")
	note(s.Soak != nil && s.Soak.DriftPct == nil, fmt.Sprintf("drift (it takes %d answers)", minDriftRequests))
	note(lo.FromPtr(s.Telemetry).MeanPowerW != nil && slices.ContainsFunc(answered, func(o *observation) bool {
		return o.Level.Sized() && o.PowerW == nil || sensors.filterLag() > 0 && o.JoulesPerToken == nil
	}), fmt.Sprintf("the power of a request under %s (the sensor lags)", max(minPowerStretch, sensors.filterLag())))
	missing := sensors.missing(s)
	note(missing != "", missing)
	var limits Limits
	limits.AddIf(len(reasons) > 0, LimitUnmeasured, "Not measured: %s.", strings.Join(reasons, "; "))
	return limits
}

// missing names the sensor figures that a run lacks, and why.
func (s *sensors) missing(summary Summary) string {
	telemetry := summary.Telemetry
	switch {
	case s.run.Identity.Engine.Remote:
		return "energy and telemetry (the engine is on another host)"
	case telemetry == nil && s.run.Workload.TelemetryHz == 0:
		return "energy and telemetry (sampling was off)"
	case telemetry == nil:
		return "energy and telemetry (no device of the run was sampled during its requests)"
	}
	absent := lo.Compact([]string{
		phrase.When(telemetry.MeanPowerW == nil, "power"),
		phrase.When(telemetry.JoulesPerToken == nil, "energy"),
		phrase.When(telemetry.PeakTemperatureC == nil, "temperature"),
		phrase.When(telemetry.PeakMemoryBytes == nil || (summary.Soak != nil && summary.Soak.MemoryGrowthBytes == nil), "memory"),
	})
	if len(absent) == 0 {
		return ""
	}
	if host := s.find(record.HostDevice); host != nil && host.metered && host.meter.spent == nil {
		return phrase.List(absent) + " (part of the model ran on the CPU, which gave no reading of power)"
	}
	return phrase.List(absent) + " (the devices gave too few readings, or none)"
}
