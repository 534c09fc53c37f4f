package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

// Judge compares each arm of an experiment with its control, paired by prompt,
// wave and slot. The summaries must hold their requests. There is no verdict
// until every wave is there, or until a planned look ends the experiment.
func Judge(experiment record.Experiment, runs []analysis.Summary) Outcome {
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
func CompareArms(experiment record.Experiment, runs []analysis.Summary, control, candidate string) Outcome {
	all := armSides(experiment, runs)
	sides := lo.Map([]string{control, candidate}, func(name string, _ int) side {
		return lo.FindOrElse(all, side{name: name}, func(s side) bool { return s.name == name })
	})
	return judgeSides(experiment, sides, len(all)-1, stopOf(experiment, all))
}

func armSides(experiment record.Experiment, runs []analysis.Summary) []side {
	runs = lo.Filter(runs, func(run analysis.Summary, _ int) bool { return run.Experiment == experiment.ID })
	slices.SortFunc(runs, analysis.ByStart)
	byArm := lo.GroupBy(runs, func(run analysis.Summary) string { return run.Arm })
	// An imported experiment may name its arms only in its runs.
	arms := slices.Concat(experiment.Plan.Arms, lo.Map(runs, func(run analysis.Summary, _ int) record.Arm { return record.Arm{Name: run.Arm} }))
	return lo.Map(lo.UniqBy(arms, func(arm record.Arm) string { return arm.Name }), func(arm record.Arm, _ int) side {
		return armSide(arm, byArm[arm.Name])
	})
}

func judgeSides(experiment record.Experiment, sides []side, rivals int, stop Stop) Outcome {
	plan := experiment.Plan
	outcome := Outcome{ID: experiment.ID, Name: plan.Name, State: experiment.State, Lane: plan.Workload.Lane}
	if len(sides) > 1 {
		if outcome.Withheld = incomparable(sides); stop == "" {
			outcome.Withheld = cmp.Or(outcome.Withheld, unfinished(experiment, sides))
		}
		outcome.Stopped = stop
	}
	if len(plan.Arms) > 0 && !slices.ContainsFunc(sides, func(s side) bool { return s.name == plan.Arms[0].Name }) {
		rivals = rivals * (rivals + 1) / 2 // without the control, any pair could have been picked
	}
	outcome.settle(textRulesOf(plan).judge(sides), rulesOf(experiment, sides, rivals))
	return outcome
}

func rulesOf(experiment record.Experiment, sides []side, rivals int) rules {
	plan := experiment.Plan
	r := newRules(plan.Workload.Lane, sides)
	r.experiment, r.paired, r.look = experiment.ID, true, lookOf(plan, sides)
	r.marginPct, r.rivals = cmp.Or(plan.MarginPct, defaultMarginPct), max(rivals, 1)
	r.guarded = lo.FilterMap(plan.Guards, func(g record.Guard, _ int) (analysis.Metric, bool) { return analysis.Metric(g.Metric), g.Metric != "" })
	return r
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
	waves := fmt.Sprintf("%d of %s%s", done, phrase.When(plan.AutoWaves, "at most "), format.Count(plan.Waves, "wave"))
	before := "No verdict before the last wave" + phrase.When(plan.AutoWaves, ", or a look that settles it")
	switch {
	case done >= plan.Waves:
		return ""
	case experiment.State == record.Finished:
		return "No verdict on part of an experiment: only " + waves + " are here in full."
	case experiment.State == record.Running || experiment.State == record.Queued:
		return before + ": " + waves + " done."
	}
	return fmt.Sprintf("%s: the experiment %s%s after %s.", before, phrase.When(!over, "was "), experiment.State, waves)
}

// incomparable says why no verdict can ever be given on these runs.
func incomparable(sides []side) string {
	runs := lo.FlatMap(sides, func(s side, _ int) []analysis.Summary { return s.runs })
	var lanes, suites []string
	imported, seen := false, map[string]bool{}
	for _, run := range runs {
		peers := PeersOf(run, ByVerdict)
		imported, lanes = imported || peers.Tool != "", append(lanes, string(peers.Lane))
		// A launch that failed early may not have recorded its suite.
		if run.Answered > 0 && !seen[peers.Suite] {
			seen[peers.Suite], suites = true, append(suites, phrase.Suite(run.Identity.Suite)+phrase.Aside(phrase.ShortHash(peers.Suite)))
		}
	}
	switch lanes = lo.Uniq(lanes); {
	case imported:
		return "No verdict: imported results keep their own tool's definitions, and are never ranked."
	case len(lanes) > 1:
		return "No verdict across lanes: " + phrase.List(lanes) + "."
	case len(suites) > 1:
		return "No verdict across suites: " + phrase.List(suites) + "."
	case len(lo.Uniq(analysis.IDs(runs))) < len(runs):
		return "No verdict: the same run is on both sides."
	}
	return ""
}

// CompareRuns compares runs that were not interleaved, by an unpaired test over
// launches. As for Judge, the summaries must hold their requests.
func CompareRuns(a, b []analysis.Summary) Outcome {
	a, b = lo.UniqBy(a, func(run analysis.Summary) string { return run.ID }), lo.UniqBy(b, func(run analysis.Summary) string { return run.ID })
	nameA, nameB := sideName(a), sideName(b)
	if nameA == nameB {
		nameA, nameB = nameA+" (A)", nameB+" (B)"
	}
	sides := []side{newSide(nameA, a), newSide(nameB, b)}
	lane := lo.FirstOrEmpty(slices.Concat(a, b)).Lane
	outcome := Outcome{Name: nameB + " against " + nameA, State: record.Finished, Lane: lane}
	outcome.Withheld = cmp.Or(incomparable(sides), unlikeWork(sides[0], sides[1]))
	if empty, found := lo.Find(sides, func(s side) bool { return len(s.counted) == 0 }); found && outcome.Withheld == "" {
		outcome.Withheld = "No verdict: " + empty.name + " has no run that came to its end."
	}
	outcome.settle(textRules{stored: true}.judge(sides), newRules(lane, sides))
	return outcome
}

// unlikeWork says how two sides were asked for different work; "" if some level of it is the same.
func unlikeWork(control, candidate side) string {
	a, b := control.identified(), candidate.identified()
	if len(a) == 0 || len(b) == 0 {
		return ""
	}
	levels := func(runs []analysis.Summary) []string {
		labels := lo.Map(analysis.LevelsOf(runs...), func(level record.Level, _ int) string { return analysis.LevelLabel(level) })
		return lo.CoalesceSliceOrEmpty(labels, []string{analysis.LevelLabel(record.Level{})})
	}
	ours, theirs := lo.UniqMap(a, workPhrase), lo.UniqMap(b, workPhrase)
	if len(lo.Union(ours, theirs)) == 1 {
		if ours, theirs = levels(a), levels(b); len(lo.Intersect(ours, theirs)) > 0 {
			return ""
		}
	}
	return fmt.Sprintf("No verdict across unlike work: %s against %s.", strings.Join(theirs, " or "), strings.Join(ours, " or "))
}

// workPhrase is equal for runs whose requests of one level are the same work.
func workPhrase(run analysis.Summary, _ int) string {
	w := run.Workload
	parts := []string{
		phrase.When(!analysis.LaneOf(run.Lane).HoldsLength, fmt.Sprintf("cap %d", w.MaxTokens)+phrase.When(w.IgnoreEOS, " (forced)")),
		phrase.Sampling(w.Sampling),
		phrase.When(w.TakeTurns > 1, fmt.Sprintf("%d taking turns", w.TakeTurns)),
		phrase.When(w.Context > 0, fmt.Sprintf("context %d", w.Context)),
	}
	return strings.Join(lo.Compact(parts), ", ")
}

func sideName(runs []analysis.Summary) string {
	recipes := lo.Uniq(lo.Map(runs, func(run analysis.Summary, _ int) string { return run.Name }))
	arms := lo.Uniq(lo.Map(runs, func(run analysis.Summary, _ int) string { return run.Arm }))
	switch {
	case len(recipes) == 1 && len(arms) == 1:
		return lo.Ternary(arms[0] == defaultArmName, recipes[0], arms[0]+" of "+recipes[0])
	case len(recipes) == 1:
		return recipes[0]
	}
	return format.Count(len(runs), "run")
}

// settle fills in the arms, their figures and, unless they are withheld, the verdicts.
func (o *Outcome) settle(sides []side, r rules) {
	o.Headline, o.Arms = r.lane.Headline, make([]ArmOutcome, 0, len(sides))
	rows := rowsOf(shownOf(sides))
	for i, s := range sides {
		arm := s.outcome()
		o.Figures = append(o.Figures, s.figures(r, rows)...)
		if i == 0 {
			arm.Outputs = selfAgreement(s)
		} else {
			arm.Differences, arm.Outputs = differences(sides[0], s), agreement(sides[0], s)
			o.judge(r, sides[0], s, &arm)
		}
		o.Arms = append(o.Arms, arm)
	}

	switch {
	case o.Withheld != "":
		o.Sentence = o.Withheld
		return
	case len(sides) > 1:
		o.Sentence = o.sentence()
	default:
		o.Sentence = aloneSentence(lo.FirstOrEmpty(sides), o.Figures) + lo.FirstOrEmpty(sides).aloneTextWords()
	}
	if r.lane.Remark != nil {
		remarks := r.lane.Remark(shownOf(sides))
		if alone := lo.FirstOrEmpty(sides); len(sides) == 1 && len(remarks) > 1 && alone.sound() && alone.launches() > 0 {
			o.Sentence = strings.Join(remarks, " ") + alone.aloneTextWords() // they have the figure
			return
		}
		o.Sentence = strings.Join(slices.Insert(remarks, lo.Ternary(len(sides) > 1, 0, len(remarks)), o.Sentence), " ")
	}
}

func (o *Outcome) judge(r rules, control, candidate side, arm *ArmOutcome) {
	if o.Withheld != "" {
		o.Decisions = append(o.Decisions, undecided(r, control, candidate, o.Withheld))
		return
	}
	c := newContest(r, control, candidate)
	c.size(arm)
	o.Comparisons = append(o.Comparisons, c.comparisons...)
	decision := c.decide()
	if decision.Action != Drop {
		decision.Sentence += candidate.textWords()
	}
	o.Decisions = append(o.Decisions, decision)
}

// Find returns a candidate's comparison of one metric over a whole scope, or nil.
func (o Outcome) Find(candidate string, metric analysis.Metric, scope analysis.Scope) *Comparison {
	for _, c := range o.Comparisons {
		if c.Candidate == candidate && c.Metric == metric && c.Scope == scope && c.Workload == nil {
			return &c
		}
	}
	return nil
}

// CompareStretches judges one of so many steps in a series of runs. It also returns the comparison that
// the decision rests on, and what changed. The runs need no requests.
func CompareStretches(before, after []analysis.Summary, names [2]string, steps int) (Decision, Comparison, []Difference) {
	sides := []side{newSide(names[0], before), newSide(names[1], after)}
	r := newRules(after[0].Lane, sides)
	r.rivals = steps
	c := newContest(r, sides[0], sides[1])
	decision, basis := c.decideOn()
	return decision, basis, c.differences
}
