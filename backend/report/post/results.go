package post

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// This file lists the findings of a result. Keys are hashed into addresses that posts hold, so none may change.

// restingOn gives an origin the weaknesses of its runs.
func (o origin) restingOn(runs ...analysis.Summary) origin {
	o.weaknesses = nil
	if run, found := lo.Find(runs, func(run analysis.Summary) bool { return run.Curation.Retracted != "" }); found {
		why := fmt.Sprintf("run %s was retracted (%s)", run.ID, run.Curation.Retracted)
		o.weaknesses = append(o.weaknesses, weakness{Retracted, why})
	}
	if run, found := lo.Find(runs, func(run analysis.Summary) bool { return run.Status != analysis.Valid }); found {
		o.weaknesses = append(o.weaknesses, weakness{Diagnostic, fmt.Sprintf("run %s is %s", run.ID, run.Status)})
	}
	return o
}

func unitNamed(text string) spelledUnit {
	spelled, _ := findUnit(unitAfter, text)
	return spelled
}

func levelKey(l record.Level) string {
	return fmt.Sprint(l.Depth, l.Concurrency, l.ArrivalRate, l.NewTokens, l.AnswerTokens, l.Together)
}

func keyOf(f findings.Figure) string {
	place := lo.FromPtr(f.Workload)
	if f.Level != nil {
		place = levelKey(*f.Level)
	}
	return fmt.Sprintf("%s|%s|%s", f.Metric, f.Scope, place)
}

// subjectOf names a figure's metric and work. It spells out the whole scope, lest it be taken for every workload.
func subjectOf(f findings.Figure) string {
	subject := f.Metric.Spec().Noun + f.Where()
	if f.Workload == nil && f.Scope == analysis.Development && f.Where() == "" {
		subject += " averaged over development work"
	}
	return subject
}

func (all *index) addOutcome(from origin, o findings.Outcome, runs map[string]analysis.Summary) {
	// A run that did not finish gives no numbers, unless no other does.
	finished := func(ids []string) []analysis.Summary {
		named := lo.Map(ids, func(id string, _ int) analysis.Summary { return runs[id] })
		return lo.CoalesceSliceOrEmpty(lo.Filter(named, func(run analysis.Summary, _ int) bool {
			return run.Status == analysis.Valid || run.Status == analysis.Diagnostic
		}), named)
	}
	for i, arm := range o.Arms {
		from.arm, from.armIndex, from.limits = arm.Name, i, arm.Limits
		from = from.restingOn(finished(arm.Runs)...)
		all.addArm(finding{origin: from, what: whose(arm.Name)}, o, arm)
		for _, c := range o.Comparisons {
			if c.Candidate == arm.Name && c.DecidedAt == nil { // with DecidedAt, it is a level's copy
				all.addChange(from.restingOn(finished(c.Runs)...), c)
			}
		}
		if len(arm.Runs) == 1 {
			all.addLaunch(finding{origin: from, what: whose(arm.Name)}, runs[arm.Runs[0]])
		}
		all.addFidelity(from, analysis.FidelityOf(finished(arm.Runs)))
	}
}

func (all *index) addFidelity(from origin, rows []analysis.Fidelity) {
	for i, row := range rows {
		f := finding{origin: from, unit: percent, key: fmt.Sprint("same_top|", i)}
		f.what = fmt.Sprintf("the share of top tokens in which %s matches %s, on %s",
			from.arm, row.Reference, lo.FromPtrOr(row.Workload, string(row.Scope)+" text")+row.Where())
		all.addWithInterval(f, row.SameTopPct, row.SameTopLowPct, row.SameTopHighPct)
	}
}

// addArm adds an arm's figures. The base's what says whose they are.
func (all *index) addArm(base finding, o findings.Outcome, arm findings.ArmOutcome) {
	add := func(f finding, figure findings.Figure) {
		f.key, f.what, f.unit = keyOf(figure), f.what+subjectOf(figure), unitNamed(figure.Metric.Spec().Unit).unit
		all.addWithInterval(f, figure.Value, figure.CILow, figure.CIHigh)
	}
	for _, figure := range o.Figures {
		if figure.Arm == arm.Name {
			add(base, figure)
		}
	}
	// A minor metric, which the lane does not compare, has a value but no figure.
	figure, minor := o.HeadlineFigure(arm.Name), base
	minor.group, minor.rank = keyOf(figure), base.rank+1
	for _, metric := range slices.Sorted(maps.Keys(arm.Metrics)) {
		figure.Metric, figure.Value, figure.CILow, figure.CIHigh = metric, arm.Metrics[metric].Value, nil, nil
		add(minor, figure)
	}
	for _, w := range arm.Workloads {
		key := fmt.Sprint("|", w.HeldOut, "|", w.Name)
		all.addOther(base, "acceptance"+key, "draft acceptance on "+w.Name, percent, scaled(w.Acceptance, 100))
		all.addOther(base, "overlap"+key, "overlap with its input on "+w.Name, percent, scaled(w.Overlap, 100))
	}
	base.change = true
	all.addOther(base, "drift", "drift over the soak", percent, lo.FromPtr(arm.Soak).DriftPct)
}

func (all *index) addOther(f finding, key, what string, u unit, value *float64) {
	f.key, f.what, f.unit = key, f.what+what, u
	all.add(f, "", value)
}

func scaled(value *float64, factor float64) *float64 {
	if value == nil {
		return nil
	}
	return new(*value * factor)
}

func (all *index) addChange(from origin, c findings.Comparison) {
	figure := findings.Figure{Metric: c.Metric, Scope: c.Scope, Workload: c.Workload, Level: c.Level, At: c.At}
	f := finding{origin: from, key: "change|" + keyOf(figure), unit: percent, change: true, verdict: c.Verdict}
	f.limits = c.Limits
	f.what = fmt.Sprintf("the change from %s to %s in %s", c.Control, c.Candidate, subjectOf(figure))
	if c.Verdict == findings.Inconclusive {
		f.weaknesses = append(f.weaknesses, weakness{Inconclusive, "the comparison is inconclusive"})
	}
	all.addWithInterval(f, c.ChangePct, c.CILowPct, c.CIHighPct)
}

func (all *index) addRun(run analysis.Summary) {
	from := origin{source: run.ID, experiment: run.Experiment, arm: run.Arm, limits: run.Limits}
	base := finding{origin: from.restingOn(run), rank: 1, what: "in run " + run.ID + " alone, " + whose(run.Arm)}
	if run.Imported == nil {
		alone := record.Experiment{ID: run.Experiment, Plan: record.Plan{Workload: run.Workload}}
		o := findings.Judge(alone, []analysis.Summary{run})
		all.addArm(base, o, lo.FirstOrEmpty(o.Arms))
	}
	all.addLaunch(base, run)
}

// addLaunch adds what a launch has, and an arm of several has not.
func (all *index) addLaunch(base finding, run analysis.Summary) {
	telemetry := lo.FromPtr(run.Telemetry)
	all.addOther(base, "load", "load time", millis, run.LoadMs)
	all.addOther(base, "first_ttft", "time to first token before warm-up", millis, run.FirstTTFTMs)
	all.addOther(base, "mean_power", "mean power", watts, telemetry.MeanPowerW)
	all.addOther(base, "peak_power", "peak power", watts, telemetry.PeakPowerW)
	for _, level := range run.Levels {
		key, at := "|"+levelKey(level.Level), " at "+analysis.LevelLabel(level.Level)
		all.addOther(base, "goodput"+key, "goodput"+at, rate, level.GoodputTokS)
		all.addOther(base, "ttft_p90"+key, "p90 time to first token"+at, millis, level.TTFT.P90)
		all.addOther(base, "ttft_p99"+key, "p99 time to first token"+at, millis, level.TTFT.P99)
		all.addOther(base, "gap_p50"+key, "p50 time between tokens"+at, millis, level.InterToken.P50)
		all.addOther(base, "gap_p99"+key, "p99 time between tokens"+at, millis, level.InterToken.P99)
	}
	for _, figure := range lo.FromPtr(run.Imported).Figures {
		spelled := unitNamed(figure.Unit)
		what := figure.Name + ", as " + run.Imported.Tool + " measured it"
		all.addOther(base, "imported|"+figure.Name, what, spelled.unit, scaled(figure.Value, spelled.factor))
	}
}

// whose gives a name's possessive, before a noun.
func whose(name string) string {
	return name + lo.Ternary(strings.HasSuffix(name, "s"), "' ", "'s ")
}
