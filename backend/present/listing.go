package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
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
	return figureOf(r.Headline, r.Value())
}

func figureOf(metric analysis.Metric, value *float64) string {
	if value == nil {
		return format.Unknown
	}
	return withUnit(value, metric.Spec().Unit) + " " + strings.TrimSuffix(metric.Spec().Noun, " rate")
}

// RunList lays history out for the terminal, a launch a row.
func RunList(runs []analysis.Summary, verbose bool) []doc.Block {
	runs = Calm(runs...)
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
		textColumn("Why", func(r run) doc.Text { return said(lo.CoalesceOrEmpty(r.Curation.Retracted, r.Curation.Negative)) }))
	return append([]doc.Block{table}, listedLimits(limitsOf(runs), verbose)...)
}

func listedLimits(limits []analysis.Limit, verbose bool) []doc.Block {
	if !verbose {
		return nil
	}
	return []doc.Block{doc.Heading{Text: "Limits, in the words of the first result that has each"}, LimitList(limits)}
}

func clipped(text string, most int) doc.Text { return doc.Words(lo.Ellipsis(format.Line(text), most)) }

// Listed is one experiment in history.
type Listed struct {
	Experiment record.Experiment
	// Outcome is nil until it has been worked out.
	Outcome *analysis.Outcome
	// Runs holds the newest of the launches that were asked for, and More says that others were too.
	Runs []analysis.Summary
	More bool
}

// Launches counts the experiment's launches, or those that are listed until its outcome is known.
func (l Listed) Launches() int {
	if l.Outcome == nil {
		return len(l.Runs)
	}
	return lo.SumBy(l.Outcome.Arms, func(arm analysis.ArmOutcome) int { return len(arm.Runs) })
}

// Size counts the launches in words.
func (l Listed) Size() string {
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
	failed := slices.ContainsFunc(lo.FromPtr(l.Outcome).Arms, func(arm analysis.ArmOutcome) bool { return arm.FailedLaunches > 0 })
	switch {
	case l.Experiment.State != record.Finished:
		return string(l.Experiment.State)
	case failed || has(string(analysis.Failed)):
		return string(analysis.Failed)
	case has("retracted"):
		return "retracted"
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
		return limitsOf(Calm(l.Runs...))
	}
	limits := OutcomeLimits(*l.Outcome)
	if len(l.Runs) == l.Launches() && !hasCode(limitsOf(Calm(l.Runs...)), uncheckedOutput) {
		return checked(limits)
	}
	return limits
}

// Apart gives the special limits of a launch that not all of the listed ones have.
func (l Listed) Apart(r analysis.Summary) []analysis.Limit {
	calm := Calm(append([]run{r}, l.Runs...)...)
	return lo.Reject(Special(calm[0].Limits), func(limit analysis.Limit, _ int) bool {
		return lo.EveryBy(calm, func(other run) bool { return hasCode(other.Limits, limit.Code) })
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
	return figureOf(l.Outcome.Headline, l.Outcome.Arms[0].Metrics[l.Outcome.Headline].Median)
}

// ExperimentList lays history out for the terminal, an experiment in a few lines.
func ExperimentList(listed []Listed) []doc.Block {
	var blocks []doc.Block
	for _, l := range listed {
		id, outcome := l.Experiment.ID, lo.FromPtr(l.Outcome)
		if l.Launches() == 1 && len(l.Runs) == 1 {
			id = l.Runs[0].ID
		}
		head := slices.Concat(bold(l.Experiment.Plan.Name), muted(fmt.Sprintf("  %s  %s  %s, ", id,
			l.Experiment.Created.Local().Format(minute), l.Size())),
			bad(l.Standing() == string(analysis.Failed), l.Standing()))
		answer := outcome.Sentence
		if l.Foreign() {
			answer = lo.CoalesceOrEmpty(l.Figure(), answer)
		}
		if arm, found := lo.Find(outcome.Arms, func(arm analysis.ArmOutcome) bool { return arm.Failure != nil }); found {
			answer += " " + lo.CoalesceOrEmpty(arm.Failure.Said, arm.Failure.What)
		}
		blocks = append(blocks, doc.Folded{Blocks: []doc.Block{
			paragraph(head), paragraph(muted(l.Experiment.Plan.Question)), paragraph(doc.Words(answer)),
			paragraph(setting(l.Runs).Text, doc.Words(" "), chips(l.Limits())),
		}})
	}
	return blocks
}
