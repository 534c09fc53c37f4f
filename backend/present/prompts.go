package present

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
)

// Filter picks the requests behind one row of a board. An empty field picks all.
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
	// Answers holds a list for each arm of the board, with one answer for each launch.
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
func Prompts(b Board, runs []analysis.Summary, filter Filter) (prompts []Prompt, more bool) {
	const most = 300
	places := map[string]int{}
	for column, arm := range b.Arms {
		for _, run := range arm.summaries(runs) {
			for i, request := range run.Requests {
				if request.Aborted || !filter.keeps(request) {
					continue
				}
				prompt := newPrompt(request, len(run.Levels) > 1, len(b.Arms))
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
	prompt := Prompt{Key: request.ID, ID: request.ID, Workload: request.Workload, HeldOut: request.HeldOut, Answers: make([][]Answer, arms)}
	if levelled {
		prompt.Level = analysis.LevelLabel(request.Level)
		prompt.Key += " at " + prompt.Level
	}
	return prompt
}

// Median is the metric's median over one arm's answers. Failed requests have no value.
func Median(answers []Answer, metric analysis.Metric) *float64 {
	return median(lo.FlatMap(answers, func(a Answer, _ int) []float64 {
		if metric.Spec().Of == nil {
			return chart.Values(a.Request.DecodeTokS)
		}
		return chart.Values(a.Request.Value(metric))
	}))
}

// median sorts its values.
func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return new((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}

// Texts counts the different outputs among answers, of those that succeeded and were hashed.
func Texts(answers []Answer) (distinct, compared int) {
	hashes := lo.FilterMap(answers, func(a Answer, _ int) (string, bool) {
		return a.Request.OutputSHA256, a.Request.Error == nil && a.Request.OutputSHA256 != ""
	})
	return len(lo.Uniq(hashes)), len(hashes)
}
