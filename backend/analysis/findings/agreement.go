package findings

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/internal/format"
)

// outputs returns the side's hashed answers, grouped by prompt.
func (s side) outputs() [][]analysis.RequestResult {
	answers := lo.FlatMap(s.counted, func(run analysis.Summary, _ int) []analysis.RequestResult {
		return lo.Filter(run.Requests, func(r analysis.RequestResult, _ int) bool { return r.OutputSHA256 != "" })
	})
	return lo.PartitionBy(answers, analysis.KeyOf)
}

func (s side) sampled() bool {
	return slices.ContainsFunc(s.counted, func(run analysis.Summary) bool { return run.Workload.Sampling.Temperature > 0 })
}

// agree counts the prompts whose answers are all one text; nil for no prompts.
func agree(prompts [][]analysis.RequestResult) *Agreement {
	if len(prompts) == 0 {
		return nil
	}
	a := &Agreement{Compared: len(prompts)}
	for _, answers := range prompts {
		if lo.EveryBy(answers, func(r analysis.RequestResult) bool { return r.OutputSHA256 == answers[0].OutputSHA256 }) {
			a.Identical++
		} else {
			a.Differing = append(a.Differing, answers[0].ID)
		}
	}
	a.Differing = lo.Uniq(a.Differing)
	return a
}

func (a *Agreement) share() string {
	return fmt.Sprintf("%d of %s", a.Identical, format.Count(a.Compared, "prompt"))
}

const sampledText = " Sampling is not greedy, so the text may differ by chance."

func selfAgreement(s side) *Agreement {
	a := agree(lo.Filter(s.outputs(), func(answers []analysis.RequestResult, _ int) bool { return len(answers) > 1 }))
	switch {
	case a == nil:
	case a.Identical == a.Compared:
		a.Text = fmt.Sprintf("%s agrees with itself: the same text every time on %s.", s.name, a.share())
	default:
		a.Text = fmt.Sprintf("%s does not agree with itself: the same text every time on only %s.%s", s.name, a.share(), phrase.When(s.sampled(), sampledText))
	}
	return a
}

func agreement(control, candidate side) *Agreement {
	// Two suites can give one id to different prompts.
	if len(lo.UniqBy(slices.Concat(control.identified(), candidate.identified()), func(run analysis.Summary) string { return run.Identity.Suite.SHA256 })) > 1 {
		return nil
	}
	theirs := lo.KeyBy(candidate.outputs(), func(answers []analysis.RequestResult) analysis.PromptKey { return analysis.KeyOf(answers[0]) })
	a := agree(lo.FilterMap(control.outputs(), func(ours []analysis.RequestResult, _ int) ([]analysis.RequestResult, bool) {
		other, found := theirs[analysis.KeyOf(ours[0])]
		return slices.Concat(ours, other), found
	}))
	if a != nil {
		a.Text = lo.FromPtr(candidate.parity).Reason
	}
	return a
}
