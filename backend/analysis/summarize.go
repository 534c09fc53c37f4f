package analysis

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// Summarize returns every number of a run, with its gates and limits.
func Summarize(run record.Run) Summary {
	return SummarizeStream(run, slices.Values(run.Requests), slices.Values(run.Telemetry))
}

// SummarizeStream is Summarize for a run too long to hold. It reads the
// requests once, in any order, then the samples once, in the order in which
// they were taken, and keeps no chunk, text or sample.
func SummarizeStream(run record.Run, requests iter.Seq[record.Request], samples iter.Seq[record.Sample]) Summary {
	e := gather(run, requests)
	sensors := readSensors(e, samples)
	e.spilled = sensors.spilled(e)
	s := Summary{
		ID: run.ID, Experiment: run.Experiment, Name: run.Name, Arm: run.Arm, Control: run.Control, Wave: run.Wave, Slot: run.Slot,
		Lane: run.Workload.Lane, Started: run.Started, ElapsedS: run.Elapsed.Seconds(), LiveView: run.LiveView,
		Turns: run.Turns, Workload: run.Workload, Identity: run.Identity, Origin: run.Origin, Imported: run.Imported,
		Curation: run.Curation, Warnings: run.Warnings,
		Answered: len(e.timed.answered()), FailedRequests: len(e.timed.failed()), Error: e.firstError(),
		Uncounted: len(e.timed.where((*observation).uncounted)), Lengths: e.timed.answered().lengths(),
	}
	// This comes first: it gives each request its share of the energy.
	s.Telemetry = sensors.summary()
	s.Requests, s.Canaries = e.timed.results(), e.canaries.results()
	e.addMetrics(&s)
	s.quote(e.lane)
	if e.lane.summarize != nil {
		e.lane.summarize(e, sensors, &s)
	}
	if run.Imported != nil {
		s.Answered, s.FailedRequests = lo.FromPtrOr(run.Imported.Completed, s.Answered), lo.FromPtrOr(run.Imported.Failed, s.FailedRequests)
	}
	s.Ceiling = e.ceiling(s.Metrics[Decode].Median)
	s.Fidelity = fidelityOf(run)
	s.Gates = e.gates()
	s.addParity(run)
	s.Status = e.status(s.Gates)
	s.Limits = e.limits(s, sensors)
	return s
}

func (e *evidence) addMetrics(s *Summary) {
	s.Metrics = e.scopeMetrics(false)
	if len(e.timed.scope(true)) > 0 {
		s.HeldOut = e.scopeMetrics(true)
	}
	for _, heldOut := range []bool{false, true} {
		for _, group := range groups(e.timed.scope(heldOut), workloadOf) {
			s.Workloads = append(s.Workloads, WorkloadSummary{
				Name: group[0].Workload, HeldOut: heldOut, Metrics: group.metrics(),
				Overlap: group.overlap(), Acceptance: group.acceptance(), Limits: e.requestLimits(group),
			})
		}
	}
	s.Levels = e.levels()
	s.EngineDecodeTokS = stats.Median(stats.Present(e.timed.scope(false), func(o *observation) *float64 { return o.EngineDecodeTokS }))
	if e.run.Load != nil {
		s.LoadMs = new(milliseconds(*e.run.Load))
	}
	if len(e.warmup) > 0 {
		s.FirstTTFTMs = e.warmup[0].TTFTMs
	}
}

func (e *evidence) scopeMetrics(heldOut bool) Metrics {
	metrics := e.timed.scope(heldOut).metrics()
	if headline := e.lane.Headline.Spec(); headline.ofLoad != nil {
		metrics[headline.Name] = single(headline.ofLoad(e.peakLoad(heldOut)))
	}
	return metrics
}

// single is the Stat of a figure that exists only for a whole group of requests.
func single(value *float64) Stat {
	if value == nil {
		return Stat{}
	}
	return Describe([]float64{*value})
}

func workloadOf(o *observation) string { return o.Workload }

func (all observations) metrics() Metrics {
	metrics := Metrics{}
	workloads := groups(all, workloadOf)
	for _, spec := range MetricSpecs {
		metric := spec.Name
		stat := Describe(all.values(metric))
		if stat.N > 1 {
			logs := lo.Map(spec.PromptLogs(all.each), func(r Reading, _ int) float64 { return r.Value })
			stat.Value = stats.Finite(math.Exp(stats.Mean(logs)))
		}
		stat.Balanced = stats.Median(stats.Present(workloads, func(group observations) *float64 { return stats.Median(group.values(metric)) }))
		if spec.Always || stat.N > 0 {
			metrics[metric] = stat
		}
	}
	return metrics
}

func (all observations) overlap() *float64 {
	return stats.Finite(stats.Mean(stats.Present(all, func(o *observation) *float64 { return o.Overlap })))
}

func (all observations) acceptance() *float64 {
	var drafted, accepted float64
	for _, o := range all {
		if o.Engine.Drafted != nil && o.Engine.Accepted != nil {
			drafted, accepted = drafted+float64(*o.Engine.Drafted), accepted+float64(*o.Engine.Accepted)
		}
	}
	return stats.Finite(accepted / drafted)
}

func (e *evidence) firstError() *string {
	if e.run.Error != "" {
		return new(e.run.Error)
	}
	if faults := e.faults(); len(faults) > 0 {
		return new(faults[0].ID + ": " + *faults[0].Error)
	}
	return nil
}

func (e *evidence) status(gates []Gate) Status {
	switch {
	case e.run.Imported != nil:
		return Diagnostic
	case e.running():
		return Running
	case e.run.State == record.Cancelled:
		return Cancelled
	case e.run.State == record.Interrupted:
		return Interrupted
	case e.run.State != record.Finished || len(e.faults()) > 0:
		return Failed
	case slices.ContainsFunc(gates, func(g Gate) bool { return g.Result != GatePassed && g.Result != GateWaived }):
		return Diagnostic
	}
	return Valid
}

func (e *evidence) running() bool {
	return e.run.State == record.Running || e.run.State == record.Queued
}

// Violated says that the run failed or broke a gate. A run that is diagnostic
// only by the recipe's choice, or for want of evidence, did neither.
func (s Summary) Violated() bool {
	return s.Status == Failed || slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.Result == GateFailed })
}

// Value is the run's headline number: its lane's metric on the development workloads.
func (s Summary) Value() *float64 { return s.Metrics[s.Headline].Value }

// Completed says that the run came to its own end, well or badly.
func (s Summary) Completed() bool {
	return s.Status == Valid || s.Status == Diagnostic || s.Status == Failed
}

// Gate returns one of the run's gates. It has no result if the run has no such gate.
func (s Summary) Gate(name string) Gate { return FindGate(s.Gates, name) }

// FindGate returns the gate of that name, which has no result if there is none.
func FindGate(gates []Gate, name string) Gate {
	found, _ := lo.Find(gates, func(g Gate) bool { return g.Name == name })
	return found
}

// ByStart orders runs from the oldest.
func ByStart(a, b Summary) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) }

// IDs lists the runs' IDs.
func IDs(runs []Summary) []string {
	return lo.Map(runs, func(run Summary, _ int) string { return run.ID })
}

// AskedEarlier says that the run is excused from nothing but canaries that its arm has answered.
func (s Summary) AskedEarlier() bool {
	waived := lo.Filter(s.Gates, func(g Gate, _ int) bool { return g.Result == GateWaived })
	return slices.Equal(waived, []Gate{{GateCanaries, GateWaived, askedEarlierText}})
}

// Describe sums up some values of one metric.
func Describe(values []float64) Stat {
	return Stat{
		Value: stats.GeometricMean(values), Median: stats.Median(values), P10: stats.Percentile(values, 0.1),
		Mean: stats.Finite(stats.Mean(values)), Balanced: stats.Median(values), N: len(values),
	}
}
