package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// Collect judges each experiment, and returns that with the runs.
func Collect(experiments []record.Experiment, runs []Summary) Results {
	results := Results{Runs: append([]Summary{}, runs...), Comparisons: []Comparison{}, Experiments: []Outcome{}}
	results.Fidelity = FidelityOf(runs)
	byExperiment := lo.GroupBy(runs, func(run Summary) string { return run.Experiment })
	for _, experiment := range experiments {
		outcome := Judge(experiment, byExperiment[experiment.ID])
		results.Experiments = append(results.Experiments, outcome)
		results.Comparisons = append(results.Comparisons, outcome.Comparisons...)
	}
	return results
}

// Judge compares each arm of an experiment with its control, paired by prompt,
// wave and slot. The summaries must hold their requests. There is no verdict
// until every wave is there, or until a planned look ends the experiment.
func Judge(experiment record.Experiment, runs []Summary) Outcome {
	sides := armSides(experiment, runs)
	rivals, stop := len(sides)-1, stopOf(experiment, sides)
	// An arm of a finished experiment that has no runs here was left out of the selection.
	if chosen := lo.Filter(sides, func(s side, _ int) bool { return len(s.runs) > 0 }); experiment.State == record.Finished && len(chosen) > 0 {
		sides = chosen
	}
	return judgeSides(experiment, sides, rivals, stop)
}

// CompareArms is Judge for any two arms of an experiment. It corrects for all
// the comparisons that could have been picked instead.
func CompareArms(experiment record.Experiment, runs []Summary, control, candidate string) Outcome {
	all := armSides(experiment, runs)
	sides := lo.Map([]string{control, candidate}, func(name string, _ int) side {
		return lo.FindOrElse(all, side{name: name}, func(s side) bool { return s.name == name })
	})
	return judgeSides(experiment, sides, len(all)-1, stopOf(experiment, all))
}

func armSides(experiment record.Experiment, runs []Summary) []side {
	runs = lo.Filter(runs, func(run Summary, _ int) bool { return run.Experiment == experiment.ID })
	slices.SortFunc(runs, byStart)
	byArm := lo.GroupBy(runs, func(run Summary) string { return run.Arm })
	// An imported experiment may name its arms only in its runs.
	arms := slices.Concat(experiment.Plan.Arms, lo.Map(runs, func(run Summary, _ int) record.Arm { return record.Arm{Name: run.Arm} }))
	return lo.Map(lo.UniqBy(arms, func(arm record.Arm) string { return arm.Name }), func(arm record.Arm, _ int) side {
		return armSide(arm, byArm[arm.Name])
	})
}

func judgeSides(experiment record.Experiment, sides []side, rivals int, stop Stop) Outcome {
	plan := experiment.Plan
	outcome := Outcome{ID: experiment.ID, Name: plan.Name, State: experiment.State, Lane: plan.Workload.Lane, Headline: laneFor(plan.Workload).Headline}
	if len(sides) > 1 {
		if outcome.Withheld = incomparable(sides); stop == "" {
			outcome.Withheld = cmp.Or(outcome.Withheld, unfinished(experiment, sides))
		}
		outcome.Stopped = stop
	}
	if len(plan.Arms) > 0 && !slices.ContainsFunc(sides, func(s side) bool { return s.name == plan.Arms[0].Name }) {
		rivals = rivals * (rivals + 1) / 2 // without the control, any pair could have been picked
	}
	outcome.settle(sides, rulesOf(experiment, sides, rivals))
	return outcome
}

func rulesOf(experiment record.Experiment, sides []side, rivals int) rules {
	plan := experiment.Plan
	return rules{
		experiment: experiment.ID, paired: true, lane: laneFor(plan.Workload), look: lookOf(plan, sides),
		marginPct: cmp.Or(plan.MarginPct, defaultMarginPct), rivals: max(rivals, 1),
		guarded: lo.FilterMap(plan.Guards, func(g record.Guard, _ int) (Metric, bool) { return Metric(g.Metric), g.Metric != "" }),
	}
}

// unfinished says why an experiment cannot have a verdict yet. Stopping when
// it looks good, or picking waves afterwards, makes false wins.
func unfinished(experiment record.Experiment, sides []side) string {
	plan := experiment.Plan
	over := experiment.State == record.Finished || experiment.State == record.Failed
	slots := max(len(plan.Slots), 1)
	done := plan.Waves
	for _, s := range sides {
		// An arm that crashes may have been given up.
		if !over || s.failures() == 0 {
			done = min(done, len(s.counted)/slots)
		}
	}
	waves := fmt.Sprintf("%d of %s%s", done, when(plan.AutoWaves, "at most "), format.Count(plan.Waves, "wave"))
	before := "No verdict before the last wave" + when(plan.AutoWaves, ", or a look that settles it")
	switch {
	case done >= plan.Waves:
		return ""
	case experiment.State == record.Finished:
		return "No verdict on part of an experiment: only " + waves + " are here in full."
	case experiment.State == record.Running || experiment.State == record.Queued:
		return before + ": " + waves + " done."
	}
	return fmt.Sprintf("%s: the experiment %s%s after %s.", before, when(!over, "was "), experiment.State, waves)
}

// incomparable says why no verdict can ever be given on these runs.
func incomparable(sides []side) string {
	runs := lo.FlatMap(sides, func(s side, _ int) []Summary { return s.runs })
	var lanes, suites []string
	imported, seen := false, map[string]bool{}
	for _, run := range runs {
		peers := PeersOf(run, ByVerdict)
		imported, lanes = imported || peers.Tool != "", append(lanes, string(peers.Lane))
		// A launch that failed early may not have recorded its suite.
		if run.Answered > 0 && !seen[peers.Suite] {
			seen[peers.Suite], suites = true, append(suites, suitePhrase(run.Identity.Suite)+aside(shortHash(peers.Suite)))
		}
	}
	switch lanes = lo.Uniq(lanes); {
	case imported:
		return "No verdict: imported results keep their own tool's definitions, and are never ranked."
	case len(lanes) > 1:
		return "No verdict across lanes: " + list(lanes) + "."
	case len(suites) > 1:
		return "No verdict across suites: " + list(suites) + "."
	case len(lo.Uniq(ids(runs))) < len(runs):
		return "No verdict: the same run is on both sides."
	}
	return ""
}

// CompareRuns compares runs that were not interleaved, by an unpaired test over
// launches. As for Judge, the summaries must hold their requests.
func CompareRuns(a, b []Summary) Outcome {
	a, b = lo.UniqBy(a, func(run Summary) string { return run.ID }), lo.UniqBy(b, func(run Summary) string { return run.ID })
	nameA, nameB := sideName(a), sideName(b)
	if nameA == nameB {
		nameA, nameB = nameA+" (A)", nameB+" (B)"
	}
	sides := []side{newSide(nameA, a), newSide(nameB, b)}
	lane := lo.FirstOrEmpty(slices.Concat(a, b)).Lane
	outcome := Outcome{Name: nameB + " against " + nameA, State: record.Finished, Lane: lane, Headline: HeadlineOf(lane), Withheld: incomparable(sides)}
	if empty, found := lo.Find(sides, func(s side) bool { return len(s.counted) == 0 }); found && outcome.Withheld == "" {
		outcome.Withheld = "No verdict: " + empty.name + " has no run that came to its end."
	}
	outcome.settle(sides, rules{lane: LaneOf(lane), marginPct: defaultMarginPct, rivals: 1})
	return outcome
}

func sideName(runs []Summary) string {
	recipes := lo.Uniq(lo.Map(runs, func(run Summary, _ int) string { return run.Name }))
	arms := lo.Uniq(lo.Map(runs, func(run Summary, _ int) string { return run.Arm }))
	switch {
	case len(recipes) == 1 && len(arms) == 1:
		return recipes[0] + ": " + arms[0]
	case len(recipes) == 1:
		return recipes[0]
	}
	return format.Count(len(runs), "run")
}

// settle fills in the arms and, unless they are withheld, the verdicts.
func (o *Outcome) settle(sides []side, r rules) {
	o.Arms = make([]ArmOutcome, 0, len(sides))
	var contests []contest
	for i, s := range sides {
		arm := s.outcome()
		if i == 0 {
			arm.Outputs = selfAgreement(s)
		} else {
			arm.Differences, arm.Outputs = differences(sides[0], s), agreement(sides[0], s)
		}
		if i > 0 && o.Withheld == "" {
			c := newContest(r, sides[0], s)
			c.size(&arm)
			contests, o.Comparisons = append(contests, c), append(o.Comparisons, c.comparisons...)
		}
		o.Arms = append(o.Arms, arm)
	}
	switch {
	case o.Withheld != "":
		o.Sentence = o.Withheld
	case len(contests) > 0:
		o.Sentence = sentence(contests)
	default:
		o.Sentence = aloneSentence(lo.FirstOrEmpty(sides), o.Headline)
	}
	if remark := LaneOf(o.Lane).remark; remark != nil && o.Withheld == "" {
		shown := lo.FlatMap(sides, func(s side, _ int) []Summary { return s.shown() })
		o.Sentence = strings.Join(append([]string{o.Sentence}, remark(shown)...), " ")
	}
}

// GainPct is the change with its sign turned so that more is better; nil if unknown.
func (c Comparison) GainPct() *float64 {
	if c.ChangePct != nil && c.Metric.LowerIsBetter() {
		return new(-*c.ChangePct)
	}
	return c.ChangePct
}

// Find returns a candidate's comparison of one metric over a whole scope, or nil.
func (o Outcome) Find(candidate string, metric Metric, scope Scope) *Comparison {
	for _, c := range o.Comparisons {
		if c.Candidate == candidate && c.Metric == metric && c.Scope == scope && c.Workload == nil {
			return &c
		}
	}
	return nil
}
