package post

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// restingOn weakens an origin by what is wrong with one of its runs.
func (o *origin) restingOn(run analysis.Summary) *origin {
	if run.Status != analysis.Valid {
		o = o.weakened(markDiagnostic, fmt.Sprintf("run %s is %s", run.ID, run.Status))
	}
	if reason := run.Curation.Retracted; reason != "" {
		o = o.weakened(markRetracted, fmt.Sprintf("run %s was retracted (%s)", run.ID, reason))
	}
	return o
}

func (s *factSheet) addRun(run analysis.Summary) {
	plain := &origin{id: run.ID, aliases: []string{run.Experiment}, arm: run.Arm, headline: run.Headline}
	s.addSettings(plain, run)

	from := *plain
	from.limits = run.Limits
	base := fact{origin: from.restingOn(run)}
	s.addScopes(base.origin, run.Metrics, run.HeldOut, run.Workloads)
	s.add(base, millis, "the load time", run.LoadMs)
	s.add(base, millis, "the first request's TTFT", run.FirstTTFTMs)
	s.add(base.needing(needsLength), millis, "the run's length", new(1000*run.ElapsedS))
	s.add(base.needing(needsEngine), rate, "the engine's own decode rate", run.EngineDecodeTokS)
	if t := run.Telemetry; t != nil {
		s.add(base, watts, "the mean power", t.MeanPowerW)
		s.add(base, watts, "the peak power", t.PeakPowerW)
	}
	if c := run.Ceiling; c != nil {
		s.add(base.needing(needsCeiling), rate, "the estimated ceiling", &c.TokS)
		s.add(base.needing(needsCeiling), percent, "the share of the estimated ceiling", &c.SharePct)
	}
	s.addSoak(base.origin, run.Soak)
	for _, level := range run.Levels {
		s.addLevel(base, level)
	}
	for _, request := range run.Requests {
		s.add(base.needing(needsRequest), rate, "the decode rate of request "+request.ID, request.DecodeTokS)
		s.add(base.needing(needsRequest), millis, "the TTFT of request "+request.ID, request.TTFTMs)
	}
	if run.Imported != nil {
		s.addImported(base, run.Imported)
	}
}

// addSettings adds what was set or said rather than measured, which no failed gate spoils.
func (s *factSheet) addSettings(from *origin, run analysis.Summary) {
	base := fact{origin: from}
	for _, device := range run.Identity.Devices {
		s.add(base, watts, "the power cap of "+device.Name, device.PowerCapW)
	}
	s.add(base.needing(needsGoodput), millis, "the TTFT target", lo.EmptyableToPtr(run.Workload.TTFTTargetMs))
	s.add(base.needing(needsGoodput), millis, "the target for the time between tokens", lo.EmptyableToPtr(run.Workload.TPOTTargetMs))
	s.add(base.needing(needsDrift), millis, "the soak's planned length", lo.EmptyableToPtr(1000*run.Workload.DurationS))

	s.addQuotes(from, run.Name, run.Arm, lo.FromPtr(run.Error), run.Identity.Notes, run.Curation.Note, run.Curation.Negative, run.Curation.Retracted)
	s.addQuotes(from, slices.Concat(limitTexts(run.Limits), run.Warnings, slices.Sorted(maps.Values(run.Identity.Pins)))...)
	for _, gate := range run.Gates {
		s.addQuotes(from, gate.Reason)
	}
	for _, workload := range run.Workloads {
		s.addQuotes(from, limitTexts(workload.Limits)...)
	}
}

func (s *factSheet) addSoak(from *origin, soak *analysis.SoakSummary) {
	s.add(fact{origin: from, change: true, needs: needsDrift}, percent, "the soak's drift", lo.FromPtr(soak).DriftPct)
}

func (s *factSheet) addLevel(base fact, level analysis.LevelSummary) {
	where := analysis.LevelLabel(level.Level)
	s.addMetrics(base, level.Metrics, where)
	s.add(base, rate, "the aggregate rate at "+where, level.AggregateTokS)
	s.add(base, rate, "the goodput at "+where, level.GoodputTokS)
	s.add(base.needing(needsGoodput), percent, "the share within target at "+where, times(level.GoodShare, 100))
	s.addPercentiles(base, "TTFT at "+where, level.TTFT)
	s.addPercentiles(base, "time between tokens at "+where, level.InterToken)
}

func (s *factSheet) addPercentiles(base fact, what string, p analysis.Percentiles) {
	s.add(base, millis, "the p50 "+what, p.P50)
	s.add(base, millis, "the p90 "+what, p.P90)
	s.add(base, millis, "the p99 "+what, p.P99)
}

func (s *factSheet) addImported(base fact, imported *record.Imported) {
	said := &origin{id: base.id, aliases: base.aliases}
	s.addQuotes(said, imported.Caveats...)
	for _, figure := range imported.Figures {
		spelled, _ := findUnit(unitAfter, figure.Unit)
		what := imported.Tool + "'s " + figure.Name
		s.add(base, spelled.unit, what, times(figure.Value, spelled.factor))
		s.add(base, spelled.unit, "the standard deviation of "+what, times(figure.StdDev, spelled.factor))
		s.addQuotes(said, figure.Name, figure.Definition)
	}
}
