package present

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
)

// Filter picks the requests behind one row of a comparison. An empty field picks all.
type Filter struct {
	Scope    analysis.Scope
	Workload string
	Level    string // its label
}

func (f Filter) keeps(request analysis.RequestResult) bool {
	return (f.Scope == "" || request.HeldOut == (f.Scope == analysis.HeldOut)) &&
		(f.Workload == "" || request.Workload == f.Workload) &&
		(f.Level == "" || analysis.LevelLabel(request.Level) == f.Level)
}

// Prompt is one prompt, at one level, and what each launch made of it.
type Prompt struct {
	Key      string
	ID       string
	Workload string
	Level    string // empty where the runs have no levels
	HeldOut  bool
	// Answers holds a list for each arm, with one answer for each launch.
	Answers [][]Answer
}

// Answer is one launch's request.
type Answer struct {
	Arm     Arm
	Run     *analysis.Summary
	Request *analysis.RequestResult
}

// Prompts lists the prompts behind a row, up to a number that a page can hold.
// Of a prompt that a soak repeats, each launch gives its first answer.
func Prompts(arms []Arm, runs []analysis.Summary, filter Filter) (prompts []Prompt, more bool) {
	const most = 300
	places := map[string]int{}
	for column, arm := range arms {
		for _, run := range arm.summaries(runs) {
			for i, request := range run.Requests {
				if request.Aborted || !filter.keeps(request) {
					continue
				}
				prompt := newPrompt(request, len(run.Levels) > 1, len(arms))
				place, listed := places[prompt.Key]
				if !listed && len(prompts) == most {
					more = true
					continue
				}
				if !listed {
					place, places[prompt.Key], prompts = len(prompts), len(prompts), append(prompts, prompt)
				}
				if answers := &prompts[place].Answers[column]; lo.LastOrEmpty(*answers).Run != run {
					*answers = append(*answers, Answer{arm, run, &run.Requests[i]})
				}
			}
		}
	}
	return prompts, more
}

func (a Arm) summaries(runs []analysis.Summary) []*analysis.Summary {
	var own []*analysis.Summary
	for i := range runs {
		if slices.Contains(a.Runs, runs[i].ID) {
			own = append(own, &runs[i])
		}
	}
	return own
}

func newPrompt(request analysis.RequestResult, levelled bool, arms int) Prompt {
	prompt := Prompt{Key: request.ID, ID: request.ID, Workload: request.Workload, HeldOut: request.HeldOut,
		Answers: make([][]Answer, arms)}
	if levelled {
		prompt.Level = analysis.LevelLabel(request.Level)
		prompt.Key += " at " + prompt.Level
	}
	return prompt
}

// PromptTable lists prompts with each arm's figure, and says whether their outputs agree.
// address gives the page of a prompt.
func PromptTable(arms []Arm, prompts []Prompt, chosen string, metric analysis.Metric, address func(Prompt) string) doc.Section {
	if metric.Spec().Of == nil { // a single request has no such figure
		metric = analysis.Decode
	}
	columns := []column[Prompt]{
		textColumn("Prompt", func(p Prompt) doc.Text { return linked(p.Key, address(p)) }),
		textColumn("Workload", func(p Prompt) doc.Text { return said(workloadName(p.Workload, p.HeldOut)) }),
	}
	for i, arm := range arms {
		values := numberColumn(arm.Name, "", func(p Prompt) doc.Text {
			value := number(typical(lo.FlatMap(p.Answers[i], func(a Answer, _ int) []float64 {
				return chart.Values(a.Request.Value(metric))
			})))
			failed := lo.CountBy(p.Answers[i], func(a Answer) bool { return a.Request.Error != nil })
			return doc.Join(" ", Tag(doc.Bad, unlessZero(failed, func(n int) string { return fmt.Sprint(n, " failed") })), value)
		})
		columns = append(columns, values)
	}
	table := tabulate(prompts, append(columns, textColumn("Outputs", Prompt.agreement))...)
	for i, prompt := range prompts {
		table.Rows[i].Strong = prompt.Key == chosen
	}
	spec := metric.Spec()
	limits := lo.FlatMap(arms, func(arm Arm, _ int) []analysis.Limit { return arm.Limits })
	return doc.Titled("Requests", fmt.Sprintf("%s in %s: the geometric mean of each arm's launches. One prompt gets no verdict.",
		spec.Label, spec.Unit),
		table, LimitLine("", limits))
}

func (p Prompt) agreement() doc.Text {
	distinct, compared := distinctTexts(slices.Concat(p.Answers...))
	control, _ := distinctTexts(p.Answers[0])
	switch {
	case compared < 2:
		return Tag("", "nothing to compare")
	case distinct == 1:
		return Tag(doc.Good, "identical")
	case control > 1:
		return Tag(doc.Warn, "the control differs from itself")
	}
	return Tag(doc.Warn, "differ")
}

// typical is the geometric mean, as in a comparison.
func typical(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	return new(stat.GeometricMean(values, nil))
}

// distinctTexts counts the different outputs among answers, of those that succeeded and were hashed.
func distinctTexts(answers []Answer) (distinct, compared int) {
	hashes := lo.FilterMap(answers, func(a Answer, _ int) (string, bool) {
		return a.Request.OutputSHA256, a.Request.Error == nil && a.Request.OutputSHA256 != ""
	})
	return len(lo.Uniq(hashes)), len(hashes)
}
