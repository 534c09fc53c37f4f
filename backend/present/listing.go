package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// Headline is a run's own figure with its unit and name, or another tool's.
func Headline(r analysis.Summary) string {
	if r.Imported != nil && len(r.Imported.Figures) > 0 {
		figure := r.Imported.Figures[0]
		return withUnit(figure.Value, figure.Unit) + " " + figure.Name
	}
	if level := QuotedLevel(r); level != "" && r.Value() != nil {
		return figureOf(r.Headline, r.Value()) + ", " + level
	}
	return figureOf(r.Headline, r.Value())
}

func figureOf(metric analysis.Metric, value *float64) string {
	if value == nil {
		return format.Unknown
	}
	return withUnit(value, metric.Spec().Unit) + " " + strings.TrimSuffix(metric.Spec().Noun, " rate")
}

// RunList lays history out for the terminal, a launch a row.
func RunList(runs []analysis.Summary) []doc.Block {
	runs = WithoutFalseAlarms(runs...)
	table := tabulate(runs,
		textColumn("Run", func(r run) doc.Text { return doc.Words(r.ID) }),
		textColumn("Started", func(r run) doc.Text { return doc.Words(r.Started.Local().Format(minute)) }),
		textColumn("Recipe", func(r run) doc.Text { return clipped(r.Name, 28) }),
		textColumn("Arm", func(r run) doc.Text { return clipped(r.Arm, 24) }),
		textColumn("Model", func(r run) doc.Text { return clipped(modelName(r.Identity.Model), 32) }),
		textColumn("Build", func(r run) doc.Text { return said(BuildOf(r)) }),
		textColumn("Status", func(r run) doc.Text { return bad(r.Violated(), Standing(r)) }),
		textColumn("Result", func(r run) doc.Text { return doc.Words(Headline(r)) }),
		textColumn("Holds for", func(r run) doc.Text { return slices.Concat(muted(Facts(r)+" "), chips(r.Limits)) }),
		textColumn("Why", func(r run) doc.Text {
			return said(lo.CoalesceOrEmpty(r.Curation.Retracted, r.Curation.Negative))
		}))
	limits := doc.Titled("Limits, in the words of the first result that has each", "", LimitList(limitsOf(runs)))
	return []doc.Block{table, doc.Detail{limits}}
}

func clipped(text string, most int) doc.Text { return doc.Words(lo.Ellipsis(format.Line(text), most)) }

// Listed is one experiment in history.
type Listed struct {
	Experiment record.Experiment
	// Outcome is nil until it has been worked out.
	Outcome *findings.Outcome
	// Runs holds the newest of the launches that were asked for, and More says that others were too.
	Runs []analysis.Summary
	More bool
	// Tuning is set where the experiment stands for all stages of one.
	Tuning *ListedTuning
}

// ListedTuning is what history says of a tuning.
type ListedTuning struct {
	ID, Sentence string
	State        record.State
	Stages       int
	Limits       []analysis.Limit
}

// Launches counts the experiment's launches, or those that are listed until its outcome is known.
func (l Listed) Launches() int {
	if l.Outcome == nil {
		return len(l.Runs)
	}
	return lo.SumBy(l.Outcome.Arms, func(arm findings.ArmOutcome) int { return len(arm.Runs) })
}

// Size counts the launches in words.
func (l Listed) Size() string {
	if l.Tuning != nil {
		return "a tuning in " + format.Count(l.Tuning.Stages, "stage")
	}
	if l.Outcome == nil && l.More {
		return "over " + format.Count(l.Launches(), "launch")
	}
	return format.Count(l.Launches(), "launch")
}

// Foreign says that another tool measured it.
func (l Listed) Foreign() bool { return len(l.Runs) > 0 && l.Runs[0].Imported != nil }

// Standing is the worst that can be said of the experiment, in a word: it is never a success with a failed launch.
func (l Listed) Standing() string {
	has := func(word string) bool {
		return slices.ContainsFunc(l.Runs, func(r run) bool { return standing(r) == word })
	}
	failed := slices.ContainsFunc(lo.FromPtr(l.Outcome).Arms, func(arm findings.ArmOutcome) bool {
		return arm.FailedLaunches > 0
	})
	retracted := lo.CountBy(l.Runs, func(r run) bool { return r.Curation.Retracted != "" })
	switch {
	case l.Tuning != nil:
		return string(l.Tuning.State)
	case l.Experiment.State != record.Finished:
		return string(l.Experiment.State)
	case failed || has(string(analysis.Failed)):
		return string(analysis.Failed)
	case retracted > 0 && retracted == l.Launches():
		return "retracted"
	case retracted > 0:
		return "partly retracted"
	case l.Foreign():
		return "imported"
	case has(string(analysis.Diagnostic)):
		return string(analysis.Diagnostic)
	}
	return string(analysis.Valid)
}

// Limits gives each of the experiment's limits once.
func (l Listed) Limits() []analysis.Limit {
	if l.Outcome == nil {
		return limitsOf(WithoutFalseAlarms(l.Runs...))
	}
	limits := OutcomeLimits(*l.Outcome)
	if len(l.Runs) == l.Launches() && !analysis.HasLimit(limitsOf(WithoutFalseAlarms(l.Runs...)), uncheckedOutput) {
		return checked(limits)
	}
	return limits
}

// Apart gives the special limits of a launch that not all of the listed ones have.
func (l Listed) Apart(r analysis.Summary) []analysis.Limit {
	shown := WithoutFalseAlarms(append([]run{r}, l.Runs...)...)
	return lo.Reject(Special(shown[0].Limits), func(limit analysis.Limit, _ int) bool {
		return lo.EveryBy(shown, func(other run) bool { return analysis.HasLimit(other.Limits, limit.Code) })
	})
}

// Figure is the one number of an experiment that compares nothing; empty for others.
func (l Listed) Figure() string {
	switch {
	case l.Foreign() && l.Launches() == 1:
		return Headline(l.Runs[0])
	case l.Foreign() || l.Outcome == nil || len(l.Outcome.Arms) != 1:
		return ""
	}
	figure := l.Outcome.HeadlineFigure(l.Outcome.Arms[0].Name)
	return figureOf(figure.Metric, figure.Value) + figure.Where()
}

// Answer is what the experiment came to, beside its limits.
func (l Listed) Answer() []doc.Block {
	if l.Tuning != nil {
		return []doc.Block{paragraph(doc.Words(l.Tuning.Sentence)), LimitLine(Facts(l.Runs...), l.Tuning.Limits)}
	}
	blocks := []doc.Block{paragraph(OriginTag(l.Experiment.Origin))}
	if o := l.Outcome; o != nil && !l.Foreign() {
		if ranked := o.Ranked(); len(ranked) > 0 {
			blocks = append(blocks, doc.Detail{paragraph(doc.Join(" ", Badge(ranked[0].Action), bold(ranked[0].Candidate)))})
		}
		blocks = append(blocks, paragraph(doc.Words(cmp.Or(o.Sentence, o.Withheld))))
		blocks = append(blocks, FirstFailure(*o)...)
	}
	return append(blocks, LimitLine(Facts(l.Runs...), l.Limits()))
}

// ExperimentList lays history out, an experiment in a few lines.
func ExperimentList(listed []Listed) []doc.Block {
	return lo.Map(listed, func(l Listed, _ int) doc.Block {
		id := l.Experiment.ID
		if l.Tuning != nil {
			id = l.Tuning.ID
		} else if l.Launches() == 1 && len(l.Runs) == 1 {
			id = l.Runs[0].ID
		}
		about := fmt.Sprintf("  %s  %s  %s, ", id, when(l.Experiment.Created), l.Size())
		figure := lo.Ternary(l.Foreign(), l.Figure(), "")
		return card(append([]doc.Block{
			paragraph(bold(l.Experiment.Plan.Name), muted(about), Badge(l.Standing())),
			paragraph(muted(dotted(l.Experiment.Plan.Question, Setup(l.Runs...)))), paragraph(said(figure)),
		}, l.Answer()...)...)
	})
}

// Standing is a run's status, with what the user has said of it since.
func Standing(r analysis.Summary) string {
	switch {
	case r.Curation.Retracted != "":
		return string(r.Status) + ", retracted"
	case r.Curation.Negative != "":
		return string(r.Status) + ", negative"
	}
	return string(r.Status)
}
