package series

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/format"
)

const stepText = "The two sides of a step were measured at different times: " +
	"whatever else changed, such as heat or other load, is in the difference."

// Trend is the figure of one arm of one recipe over time. Its runs may all be ranked together.
type Trend struct {
	Name   string          `json:"name"` // the recipe's
	Arm    string          `json:"arm"`
	Lane   record.Lane     `json:"lane"`
	Metric analysis.Metric `json:"metric"`
	// Follows names the figure that the points' values are of.
	Follows  string       `json:"follows"`
	LeftOut  []LeftOut    `json:"left_out"`
	Sentence string       `json:"sentence"`
	Points   []TrendPoint `json:"points"` // the oldest first
}

// TrendPoint is a stretch of launches over which the identity stayed the same.
type TrendPoint struct {
	Since    time.Time `json:"since"`
	Build    string    `json:"build"`
	Runs     []string  `json:"runs"`
	Launches int       `json:"launches"`
	// Value is the geometric mean over launches, with its 95% interval. One launch has none.
	Value  *float64 `json:"value"`
	CILow  *float64 `json:"ci_low"`
	CIHigh *float64 `json:"ci_high"`
	// Figures has all that decide or veto.
	Figures []findings.Figure `json:"figures"`
	Limits  []analysis.Limit  `json:"limits"`
	// Step is nil for the first point.
	Step *TrendStep `json:"step"`
	// Summaries are those of Runs.
	Summaries []analysis.Summary `json:"-"`
}

// TrendStep is what changed since the point before. Its interval is unpaired, and corrected for the number of steps.
type TrendStep struct {
	Differences []findings.Difference `json:"differences"`
	Decision    findings.Decision     `json:"decision"`
	// Basis is the comparison that the decision rests on. The fields below it are its own.
	Basis      findings.Comparison `json:"-"`
	ChangePct  *float64            `json:"change_pct"`
	CILowPct   *float64            `json:"ci_low_pct"`
	CIHighPct  *float64            `json:"ci_high_pct"`
	Confidence float64             `json:"confidence"`
	Verdict    findings.Verdict    `json:"verdict"`
	// NewBuild says that the engine's own files differ.
	NewBuild bool `json:"new_build"`
}

// Trends follows each arm of each recipe through history, the most recently measured first.
// inTuning says whether an experiment is a stage of a tuning, which has a result of its own.
func Trends(runs []analysis.Summary, inTuning func(experiment string) bool) []Trend {
	type key struct {
		name, arm string
		peers     findings.Peers
	}
	excluded := func(run analysis.Summary, _ int) Exclusion {
		switch {
		case inTuning(run.Experiment):
			return TuningsStage
		case run.Origin != nil || run.Imported != nil:
			return Elsewhere
		}
		return exclusion(run)
	}
	runs = slices.Clone(runs)
	slices.SortFunc(runs, func(a, b analysis.Summary) int { return analysis.ByStart(b, a) })
	followed, omitted := lo.FilterReject(runs, func(run analysis.Summary, i int) bool { return excluded(run, i) == "" })
	// A launch that failed early knows too little of itself to have peers.
	omittedOf := lo.GroupBy(omitted, func(run analysis.Summary) key { return key{name: run.Name, arm: run.Arm} })

	series := lo.PartitionBy(followed, func(run analysis.Summary) key {
		return key{run.Name, run.Arm, findings.PeersOf(run, findings.ByRecord)}
	})
	return lo.Map(series, func(own []analysis.Summary, _ int) Trend {
		slices.Reverse(own)
		trend := trendOf(own)
		others := omittedOf[key{name: trend.Name, arm: trend.Arm}]
		trend.LeftOut = countLeftOut(lo.Map(others, excluded))
		if len(others) > 0 && others[0].Violated() && analysis.ByStart(others[0], own[len(own)-1]) > 0 {
			trend.Sentence += " Its latest run, " + others[0].ID + ", failed or broke a gate."
		}
		return trend
	})
}

func trendOf(runs []analysis.Summary) Trend {
	var stretches [][]analysis.Summary
	last := ""
	for _, run := range runs {
		if identity := findings.ConfigKey(run); identity != last {
			stretches, last = append(stretches, nil), identity
		}
		stretches[len(stretches)-1] = append(stretches[len(stretches)-1], run)
	}
	trend := Trend{Name: runs[0].Name, Arm: runs[0].Arm, Lane: runs[0].Lane}
	for i, stretch := range stretches {
		point := pointOf(stretch)
		if i > 0 {
			point.Step = stepOf(stretches[i-1], stretch, len(stretches)-1)
			point.Limits = append(point.Limits, analysis.Limit{Code: analysis.LimitNotInterleaved, Text: stepText})
		}
		trend.Points = append(trend.Points, point)
	}
	trend.follow()
	return trend
}

func pointOf(runs []analysis.Summary) TrendPoint {
	return TrendPoint{
		Since: runs[0].Started, Build: findings.BuildName(runs[0].Identity.Engine), Runs: analysis.IDs(runs),
		Figures: lo.Filter(findings.FiguresOf(runs...), func(f findings.Figure, _ int) bool { return f.Role != "" && (f.Workload == nil || f.Level != nil) }),
		Limits:  findings.LimitsOf(runs), Summaries: runs,
	}
}

// stepOf judges a stretch against the one before it, as a comparison of runs from history would.
func stepOf(before, after []analysis.Summary, steps int) *TrendStep {
	was, is := before[0].Identity.Engine, after[0].Identity.Engine
	step := &TrendStep{NewBuild: !findings.SameBuild(was, is)}
	names := [2]string{"the one before", "the last change"}
	if step.NewBuild && findings.BuildName(was) != findings.BuildName(is) {
		names = [2]string{"build " + findings.BuildName(was), "build " + findings.BuildName(is)}
	}
	step.Decision, step.Basis, step.Differences = findings.CompareStretches(before, after, names, steps)
	step.Differences = slices.DeleteFunc(step.Differences, func(d findings.Difference) bool { return d.Field == "live view" })
	step.ChangePct, step.CILowPct, step.CIHighPct = step.Basis.ChangePct, step.Basis.CILowPct, step.Basis.CIHighPct
	step.Confidence, step.Verdict = step.Basis.Confidence, step.Basis.Verdict
	return step
}

// follow gives every point the value of one figure: that on which the latest step is decided, else the headline.
func (t *Trend) follow() {
	last := t.Points[len(t.Points)-1]
	followed, _ := lo.Find(last.Figures, func(f findings.Figure) bool { return f.Headline })
	if step := last.Step; step != nil && step.Verdict != findings.Inconclusive {
		followed = lo.FindOrElse(last.Figures, followed, func(f findings.Figure) bool {
			return f.Metric == step.Basis.Metric && f.Scope == step.Basis.Scope && f.At == step.Basis.At
		})
	}
	t.Metric, t.Follows = followed.Metric, followed.Metric.Spec().Noun+followed.Where()
	for i := range t.Points {
		point := &t.Points[i]
		own, _ := lo.Find(point.Figures, func(f findings.Figure) bool {
			return f.Metric == followed.Metric && f.Scope == followed.Scope && f.At == followed.At
		})
		point.Launches, point.Value, point.CILow, point.CIHigh = own.Launches, own.Value, own.CILow, own.CIHigh
	}

	t.Sentence = fmt.Sprintf("The %s is %s %s. ", t.Follows, format.Number(followed.Value), followed.Unit)
	if last.Step == nil {
		t.Sentence += "Nothing has changed in the engine, its settings or the machine since it was first measured."
		return
	}
	t.Sentence += last.Step.Decision.Sentence
}
