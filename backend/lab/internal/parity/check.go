package parity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

const (
	// openingTokens is what is followed of every answer before any is followed further.
	openingTokens, leastOpening = 16, 4
	// leastShare keeps the rest of the budget from being spent mostly on reading prompts again.
	leastShare = 64
	mostPlaces = 12
	// So many partings beyond a margin end the check, since more could not change its verdict.
	glaringPartings, glaringMargin = 3, 6.0
	// The calibration takes the prompts with the worst partings, for at least so many tokens each.
	calibrationPrompts, calibrationTokens = 4, 96
)

// Job is what is to be checked of one arm.
type Job struct {
	// Due are the answers that are not known to be the reference's text, those most in doubt first.
	Due    []*Answer
	Tokens int
	// Time is how long the check may take, once it has followed enough for a verdict.
	Time time.Duration
}

// Check adds to a record what the reference makes of an arm's answers. What it found before an error stays there.
func (r *Reference) Check(ctx context.Context, job Job, into *record.TextCheck) error {
	if !r.engine.Follows() {
		return r.compare(ctx, job, into)
	}
	followers := lo.Map(job.Due, func(answer *Answer, _ int) *follower {
		return &follower{Reference: r, answer: answer}
	})
	began := time.Now()
	err := followAll(ctx, followers, job.Tokens, func() bool {
		forCalibration := lo.Ternary(analysis.NeedsCalibration(tally(followers...)), job.Time/3, 0)
		return time.Since(began) > job.Time-forCalibration
	})

	found := tally(followers...)
	into.Tokens, into.Shared, into.Margins = found.Tokens, found.Shared, found.Margins
	into.Followed = lo.CountBy(followers, func(f *follower) bool { return f.tokens > 0 })
	partings := partingsOf(followers)
	slices.SortStableFunc(partings, func(a, b record.Parting) int { return cmp.Compare(b.Margin, a.Margin) })
	into.Places = lo.Slice(partings, 0, mostPlaces)
	if err != nil || !analysis.NeedsCalibration(*into) {
		return err
	}
	into.Calibration, err = r.calibrate(ctx, followers, began.Add(job.Time))
	return err
}

// followAll follows every answer's opening, and then shares out what is left of the budget.
func followAll(ctx context.Context, followers []*follower, budget int, timeIsUp func() bool) error {
	stop := func() bool {
		glaring := lo.CountBy(partingsOf(followers), func(p record.Parting) bool { return p.Margin > glaringMargin })
		late := timeIsUp() && tokensOf(followers) >= 2*analysis.FewestFollowed
		return late || glaring >= glaringPartings
	}
	share := lo.Clamp(budget/max(len(followers), 1), leastOpening, openingTokens)
	for open := followers; len(open) > 0 && tokensOf(followers) < budget && !stop(); {
		for _, f := range open {
			if err := f.follow(ctx, min(share, budget-tokensOf(followers)), stop); err != nil {
				return err
			}
		}
		open = lo.Reject(open, func(f *follower, _ int) bool { return f.done })
		share = max((budget-tokensOf(followers))/max(len(open), 1), leastShare)
	}
	return nil
}

// calibrate has the reference answer the prompts with the worst partings, and follow those answers under another
// batch size. That shows its rounding, and also whatever Assay rebuilds wrongly of such a prompt or answer.
func (r *Reference) calibrate(ctx context.Context, followers []*follower, by time.Time) (*record.Calibration, error) {
	worst := func(f *follower) record.Parting {
		return lo.MaxBy(f.partings, func(a, b record.Parting) bool { return a.Margin > b.Margin })
	}
	followers = slices.Clone(followers)
	slices.SortStableFunc(followers, func(a, b *follower) int { return cmp.Compare(worst(b).Margin, worst(a).Margin) })
	followers = lo.UniqBy(followers, func(f *follower) string { return f.answer.PromptSHA256 })

	var own []*follower
	for _, f := range lo.Slice(followers, 0, calibrationPrompts) {
		if time.Now().After(by) && tokensOf(own) >= analysis.FewestFollowed {
			break
		}
		// Little longer than the arm's, for which the context has room.
		room := lo.FromPtrOr(f.answer.OutputTokens, calibrationTokens) + stride
		length := min(max(worst(f).Position+stride, calibrationTokens), room)
		answer, err := r.ask(ctx, f.answer, length)
		if err != nil {
			return nil, err
		}
		own = append(own, &follower{Reference: r, answer: answer, batched: true})
		if err := own[len(own)-1].follow(ctx, length, func() bool { return false }); err != nil {
			return nil, err
		}
	}
	return &record.Calibration{Tokens: tokensOf(own), Margins: marginsOf(partingsOf(own))}, nil
}

// NoLogProbs is why a text that differs stays unchecked on some engines.
const NoLogProbs = "it differs from the reference's, and this engine gives no log-probabilities to tell why"

// compare is the check without log-probabilities: the reference answers each prompt alone, as far as the budget goes.
func (r *Reference) compare(ctx context.Context, job Job, into *record.TextCheck) error {
	const leastTokens = 32 // enough to tell whose answer it is
	due := lo.Slice(job.Due, 0, max(job.Tokens/leastTokens, 1))
	deadline, unequal := time.Now().Add(job.Time), 0
	for i, answer := range due {
		if i > 1 && time.Now().After(deadline) {
			due = due[:i]
			break
		}
		if r.own[answer.PromptSHA256] == nil {
			length := min(max(job.Tokens/len(due), leastTokens), max(lo.FromPtrOr(answer.OutputTokens, job.Tokens), 1))
			own, err := r.ask(ctx, answer, length)
			if err != nil {
				return err
			}
			r.own[answer.PromptSHA256] = own
		}
		answer.Trusted = r.own[answer.PromptSHA256]
		if !beginsWith(answer, answer.Trusted) {
			unequal++
		}
	}

	into.Unequal = unequal
	into.Crossed = Crossings(due, lo.Map(due, func(a *Answer, _ int) *Answer { return a.Trusted }))
	if unequal > 0 {
		into.Obstacle = NoLogProbs
		return nil
	}
	into.Followed = len(due)
	into.Tokens = lo.SumBy(due, func(a *Answer) int {
		return lo.FromPtrOr(a.Trusted.OutputTokens, len(a.Trusted.Chunks))
	})
	return nil
}

// beginsWith says that an answer is the reference's, as far as the reference was let write.
func beginsWith(answer, own *Answer) bool {
	text, expected := strings.TrimSpace(answer.text()), strings.TrimSpace(strings.TrimRight(own.text(), "\uFFFD"))
	return text == expected || own.Finish == "length" && strings.HasPrefix(text, expected)
}

// tally is what some followers have found so far.
func tally(followers ...*follower) record.TextCheck {
	return record.TextCheck{
		Tokens: tokensOf(followers), Shared: lo.SumBy(followers, func(f *follower) int { return f.shared }),
		Margins: marginsOf(partingsOf(followers)),
	}
}

func tokensOf(followers []*follower) int {
	return lo.SumBy(followers, func(f *follower) int { return f.tokens })
}

func partingsOf(followers []*follower) []record.Parting {
	return lo.FlatMap(followers, func(f *follower, _ int) []record.Parting { return f.partings })
}

func marginsOf(partings []record.Parting) []float64 {
	return lo.Map(partings, func(p record.Parting, _ int) float64 { return p.Margin })
}
