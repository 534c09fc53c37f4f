package post

import (
	"fmt"
	"maps"
	"math"
	"regexp"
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

func (s *factSheet) addRun(run analysis.Summary, oneOfMany bool) {
	plain := &origin{id: run.ID, aliases: []string{run.Experiment}, arm: run.Arm, headline: run.Headline, imported: run.Imported != nil}
	s.addSettings(plain, run)

	from := *plain
	from.limits, from.oneOfMany = run.Limits, oneOfMany && !from.imported
	base := fact{origin: from.restingOn(run)}
	s.addScopes(base.origin, run.Metrics, run.HeldOut, run.Workloads)
	s.add(base.ofAnyLaunch().needing(needsLoad), millis, "the load time", run.LoadMs)
	s.add(base.needing(needsFirst), millis, "the first request's TTFT", run.FirstTTFTMs)
	s.add(base.needing(needsLength), millis, "the run's length", new(1000*run.ElapsedS))
	s.add(base.of(analysis.Decode).needing(needsEngine), rate, "the engine's own decode rate", run.EngineDecodeTokS)
	if t := run.Telemetry; t != nil {
		s.add(base.ofAnyLaunch(), watts, "the mean power", t.MeanPowerW)
		s.add(base.ofAnyLaunch().needing(needsExtreme), watts, "the peak power", t.PeakPowerW)
	}
	if c := run.Ceiling; c != nil {
		base := base.ofAnyLaunch()
		s.add(base.needing(needsCeiling), rate, "the estimated ceiling", &c.TokS)
		s.add(base.needing(needsCeiling), percent, "the share of the estimated ceiling", &c.SharePct)
	}
	s.addSoak(base.ofAnyLaunch().origin, run.Soak)
	for _, level := range run.Levels {
		s.addLevel(base, level)
	}
	s.addRequests(base, run.Requests)
	if run.Imported != nil {
		s.addImported(base, run.Imported)
	}
}

func (f fact) of(metric analysis.Metric) fact {
	f.metric = metric
	return f
}

// ofAnyLaunch is for a number of which an arm has no figure of its own.
func (f fact) ofAnyLaunch() fact {
	from := *f.origin
	from.oneOfMany, f.origin = false, &from
	return f
}

func (s *factSheet) addRequests(base fact, requests []analysis.RequestResult) {
	base = base.ofAnyLaunch()
	for _, metric := range []analysis.Metric{analysis.Decode, analysis.TTFT} {
		least, most := math.Inf(1), math.Inf(-1)
		for _, request := range requests {
			if value := request.Value(metric); value != nil {
				least, most = min(least, *value), max(most, *value)
			}
		}
		for _, request := range requests {
			if value := request.Value(metric); value != nil {
				base.request, base.extreme = request.ID, *value == least || *value == most
				s.add(base.of(metric), unitOf(metric), "the "+metric.Spec().Noun+" of request "+request.ID, value)
			}
		}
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
	base.level = where
	s.addMetrics(base, level.Metrics, where)
	s.add(base.of(analysis.Aggregate), rate, "the aggregate rate at "+where, level.AggregateTokS)
	base = base.ofAnyLaunch()
	s.add(base.of(analysis.Aggregate).needing(needsGoodput), rate, "the goodput at "+where, level.GoodputTokS)
	s.add(base.needing(needsGoodput), percent, "the share within target at "+where, times(level.GoodShare, 100))
	s.add(base.of(analysis.TTFT), millis, "the p50 TTFT at "+where, level.TTFT.P50)
	s.add(base.of(analysis.TTFT).needing(needsTail), millis, "the p90 TTFT at "+where, level.TTFT.P90)
	s.add(base.of(analysis.TTFT).needing(needsTail), millis, "the p99 TTFT at "+where, level.TTFT.P99)
	s.add(base.needing(needsGap), millis, "the p50 time between tokens at "+where, level.InterToken.P50)
	s.add(base.needing(needsGap), millis, "the p90 time between tokens at "+where, level.InterToken.P90)
	s.add(base.needing(needsGap), millis, "the p99 time between tokens at "+where, level.InterToken.P99)
}

var (
	needsTail = regexp.MustCompile(`p9\d|percentile|\btail\b`)
	needsGap  = regexp.MustCompile(`between|inter.?token|\bitl\b|tpot|per.token|\bgap`)

	// importedKinds tells by another tool's test and figure which of Assay's metrics is its like.
	importedKinds = []struct {
		pattern *regexp.Regexp
		metric  analysis.Metric
	}{
		{regexp.MustCompile(`ttft|first_token`), analysis.TTFT},
		{regexp.MustCompile(`^(?:ctx_)?pp\d*(?: .*)? (?:avg_ts|speed_pp|pp_\w*throughput)$|prompt_eval_rate`), analysis.Prefill},
		{regexp.MustCompile(`^(?:ctx_)?tg\d*(?: .*)? (?:avg_ts|speed_tg|tg_\w*throughput)$| eval_rate|_tps$`), analysis.Decode},
	}
)

func (s *factSheet) addImported(base fact, imported *record.Imported) {
	said := &origin{id: base.id, aliases: base.aliases}
	s.addQuotes(said, imported.Caveats...)
	for _, figure := range imported.Figures {
		spelled, _ := findUnit(unitAfter, figure.Unit)
		what := imported.Tool + "'s " + figure.Name
		base.metric = ""
		for _, kind := range importedKinds {
			if kind.pattern.MatchString(imported.Test+" "+figure.Name) && unitOf(kind.metric) == spelled.unit {
				base.metric = kind.metric
			}
		}
		s.add(base, spelled.unit, what, times(figure.Value, spelled.factor))
		s.add(base.needing(needsSpread), spelled.unit, "the standard deviation of "+what, times(figure.StdDev, spelled.factor))
		s.addQuotes(said, figure.Name, figure.Definition)
	}
}
