package analysis

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/internal/format"
)

// outputs returns the side's hashed answers, grouped by prompt.
func (s side) outputs() [][]RequestResult {
	answers := lo.FlatMap(s.counted, func(run Summary, _ int) []RequestResult {
		return lo.Filter(run.Requests, func(r RequestResult, _ int) bool { return r.OutputSHA256 != "" })
	})
	return lo.PartitionBy(answers, keyOf)
}

func (s side) sampled() bool {
	return slices.ContainsFunc(s.counted, func(run Summary) bool { return run.Workload.Sampling.Temperature > 0 })
}

// agree counts the prompts whose answers are all one text; nil for no prompts.
func agree(prompts [][]RequestResult) *Agreement {
	if len(prompts) == 0 {
		return nil
	}
	a := &Agreement{Compared: len(prompts)}
	for _, answers := range prompts {
		if lo.EveryBy(answers, func(r RequestResult) bool { return r.OutputSHA256 == answers[0].OutputSHA256 }) {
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
	a := agree(lo.Filter(s.outputs(), func(answers []RequestResult, _ int) bool { return len(answers) > 1 }))
	switch {
	case a == nil:
	case a.Identical == a.Compared:
		a.Text = fmt.Sprintf("%s agrees with itself: the same text every time on %s.", s.name, a.share())
	default:
		a.Text = fmt.Sprintf("%s does not agree with itself: the same text every time on only %s.%s", s.name, a.share(), when(s.sampled(), sampledText))
	}
	return a
}

func agreement(control, candidate side) *Agreement {
	// Two suites can give one id to different prompts.
	if len(lo.UniqBy(slices.Concat(control.identified(), candidate.identified()), func(run Summary) string { return run.Identity.Suite.SHA256 })) > 1 {
		return nil
	}
	theirs := lo.KeyBy(candidate.outputs(), func(answers []RequestResult) promptKey { return keyOf(answers[0]) })
	a := agree(lo.FilterMap(control.outputs(), func(ours []RequestResult, _ int) ([]RequestResult, bool) {
		other, found := theirs[keyOf(ours[0])]
		return slices.Concat(ours, other), found
	}))
	if a == nil {
		return nil
	}
	a.Text = fmt.Sprintf("The outputs of %s and %s were identical on %s.", candidate.name, control.name, a.share())
	switch own := selfAgreement(control); {
	case a.Identical == a.Compared:
	case control.sampled() || candidate.sampled():
		a.Text += sampledText
	case own == nil:
		a.Text += " One launch cannot show whether " + control.name + " agrees with itself."
	case own.Identical < own.Compared:
		a.Text += " That says little: " + control.name + " does not agree with itself either."
	}
	return a
}
