package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

const stepText = "The two sides of a step were measured at different times: " +
	"whatever else changed, such as heat or other load, is in the difference."

// Trend is the figure of one arm of one recipe over time. Its runs may all be ranked together.
type Trend struct {
	Name     string       `json:"name"` // the recipe's
	Arm      string       `json:"arm"`
	Lane     record.Lane  `json:"lane"`
	Metric   Metric       `json:"metric"`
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
	Limits []Limit  `json:"limits"`
	// Step is nil for the first point.
	Step *TrendStep `json:"step"`
	// Summaries are those of Runs.
	Summaries []Summary `json:"-"`
}

// TrendStep is what changed since the point before. Its interval is unpaired, and corrected for the number of steps.
type TrendStep struct {
	Differences []Difference `json:"differences"`
	ChangePct   *float64     `json:"change_pct"`
	CILowPct    *float64     `json:"ci_low_pct"`
	CIHighPct   *float64     `json:"ci_high_pct"`
	Confidence  float64      `json:"confidence"`
	Verdict     Verdict      `json:"verdict"`
	// NewBuild says that the engine's own files differ.
	NewBuild bool `json:"new_build"`
}

// Trends follows each arm of each recipe through history, the most recently measured first.
// It leaves out what failed, broke a gate, was retracted, or was measured elsewhere.
func Trends(runs []Summary) []Trend {
	type key struct {
		name, arm string
		peers     Peers
	}
	runs = lo.Filter(runs, func(run Summary, _ int) bool {
		sound := run.completed() && !run.Violated() && run.Curation.Retracted == ""
		return sound && run.Origin == nil && run.Imported == nil && lo.FromPtr(run.Value()) > 0
	})
	slices.SortFunc(runs, func(a, b Summary) int { return byStart(b, a) })
	series := lo.PartitionBy(runs, func(run Summary) key { return key{run.Name, run.Arm, PeersOf(run, ByRecord)} })
	return lo.Map(series, func(own []Summary, _ int) Trend {
		slices.Reverse(own)
		return trendOf(own)
	})
}

func trendOf(runs []Summary) Trend {
	var stretches [][]Summary
	last := ""
	for _, run := range runs {
		if identity := digest(byField(configFacts(run))); identity != last {
			stretches, last = append(stretches, nil), identity
		}
		stretches[len(stretches)-1] = append(stretches[len(stretches)-1], run)
	}
	trend := Trend{Name: runs[0].Name, Arm: runs[0].Arm, Lane: runs[0].Lane, Metric: runs[0].Headline}
	for i, stretch := range stretches {
		point := pointOf(stretch)
		if i > 0 {
			point.Step = stepOf(stretches[i-1], stretch, alpha/float64(len(stretches)-1))
			point.Limits = append(point.Limits, Limit{limitNotInterleaved, stepText})
		}
		trend.Points = append(trend.Points, point)
	}
	trend.Sentence = trend.sentence()
	return trend
}

func launchValueLogs(runs []Summary) []float64 {
	return byProcess(runs, lo.Map(runs, func(run Summary, _ int) float64 { return math.Log(*run.Value()) }))
}

func pointOf(runs []Summary) TrendPoint {
	logs := launchValueLogs(runs)
	point := TrendPoint{
		Since: runs[0].Started, Build: BuildName(runs[0].Identity.Engine), Runs: ids(runs), Launches: len(logs),
		Value: finite(math.Exp(mean(logs))), Limits: newSide("", runs).limits(row{}), Summaries: runs,
	}
	if n := float64(len(logs)); n > 1 {
		reach := criticalT(alpha, n-1) * math.Sqrt(variance(logs)/n)
		point.CILow, point.CIHigh = finite(math.Exp(mean(logs)-reach)), finite(math.Exp(mean(logs)+reach))
	}
	return point
}

func stepOf(before, after []Summary, errorRate float64) *TrendStep {
	c := Comparison{Metric: after[0].Headline}
	welch(launchValueLogs(before), launchValueLogs(after)).fill(&c, errorRate)
	changes := differences(newSide("", before), newSide("", after))
	return &TrendStep{
		Differences: slices.DeleteFunc(changes, func(d Difference) bool { return d.Field == "live view" }),
		ChangePct:   c.ChangePct, CILowPct: c.CILowPct, CIHighPct: c.CIHighPct,
		Confidence: 1 - errorRate, Verdict: verdictOf(c, defaultMarginPct),
		NewBuild: !SameBuild(before[0].Identity.Engine, after[0].Identity.Engine),
	}
}

// BuildName is an engine's version, else its commit, else the beginning of its hash.
func BuildName(engine record.Engine) string {
	return cmp.Or(engine.Version, engine.Checkout.String(), lo.Substring(engine.Binary.SHA256, 0, 7), format.Unknown)
}

// SameBuild compares two engines' own files by content, wherever they lie.
func SameBuild(a, b record.Engine) bool {
	hashes := func(engine record.Engine) string {
		return distinct(lo.Map(engine.OwnFiles(), func(file record.File, _ int) string { return file.SHA256 }), " ")
	}
	return a.Version == b.Version && hashes(a) == hashes(b)
}

// sentence answers for the latest step.
func (t Trend) sentence() string {
	last, spec := t.Points[len(t.Points)-1], t.Metric.Spec()
	now := fmt.Sprintf("The %s is %s %s", spec.Noun, format.Number(last.Value), spec.Unit)
	step := last.Step
	if step == nil {
		return now + ". Nothing has changed in the engine, its settings or the machine since it was first measured."
	}
	since := "the last change"
	if step.NewBuild {
		since = "the build changed to " + last.Build
	}
	interval := fmt.Sprintf("%s (%s to %s)",
		format.Change(step.ChangePct), format.Change(step.CILowPct), format.Change(step.CIHighPct))
	var finding string
	switch {
	case step.CILowPct == nil:
		finding = format.Change(step.ChangePct) + " since " + since + ", but a verdict takes two launches on each side"
	case step.Verdict == Inconclusive:
		finding = "not shown to differ since " + since + ", at " + interval
	default:
		finding = strings.Replace(string(step.Verdict), string(Equivalent), "the same", 1) + " since " + since + ", at " + interval
	}
	return now + ": " + finding + "."
}
