package scoring

import (
	"context"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// Room is the context that scoring needs beyond its depth.
const Room = windowTokens

// depths returns those that the recipe asks for, or else those at which the arms were timed: the
// workload's levels, or 0 and the length of its longest prompt. Those are cut to what every engine holds.
func depths(plan record.Plan, timed []analysis.Summary) []int {
	if len(plan.Fidelity.Depths) > 0 {
		return slices.Sorted(slices.Values(plan.Fidelity.Depths))
	}
	own := slices.Clone(plan.Workload.Depths)
	if len(own) == 0 {
		longest := lo.Max(lo.Map(timed, func(run analysis.Summary, _ int) int { return run.Lengths.LongestPrompt }))
		own = []int{0}
		if longest >= 2*windowTokens {
			own = append(own, longest/windowTokens*windowTokens)
		}
	}
	for _, run := range timed {
		if holds := run.Identity.Engine.ContextTokens; holds != nil {
			own = lo.Map(own, func(depth, _ int) int { return min(depth, max(*holds-Room, 0)) })
		}
	}
	slices.Sort(own)
	return slices.Compact(own)
}

// layOut has the same windows at each depth, so that their figures differ by the depth alone. Filler goes
// before a window until its first scored position is at the depth. All share it, so that a cache can keep it.
func (j Job) layOut(ctx context.Context, engine Engine) ([]Window, error) {
	chosen, err := j.choose(ctx, engine)
	if err != nil || lo.Max(j.Depths) == 0 {
		return chosen, err
	}
	deepen := j.deepenTokens
	if j.ByText {
		deepen = j.deepenWords
	}
	atDepth, err := deepen(ctx, engine)
	if err != nil {
		return nil, err
	}
	var windows []Window
	for _, depth := range j.Depths {
		for _, window := range chosen {
			window.Depth = depth
			windows = append(windows, atDepth(window))
		}
	}
	return windows, nil
}

func (j Job) deepenTokens(ctx context.Context, engine Engine) (func(Window) Window, error) {
	opening, err := engine.Tokenize(ctx, "", true)
	if err != nil {
		return nil, err
	}
	filler, err := engine.Tokenize(ctx, suite.Filler(lo.Max(j.Depths)), false) // a word is a token or more
	return func(w Window) Window {
		lacking := max(w.Depth-(w.length()-w.Scored), 0)
		w.Tokens = slices.Concat(opening, lo.Slice(filler, 0, lacking), w.Tokens[len(opening):])
		return w
	}, err
}

// deepenWords estimates the filler's length from a sample, and errs on the short side.
func (j Job) deepenWords(ctx context.Context, engine Engine) (func(Window) Window, error) {
	const usualTokensPerWord, margin = 2, 1.05
	counted, err := engine.Predict(ctx, adapter.Prefix{Text: suite.Filler(windowWords), Top: 1})
	tokensPerWord := float64(usualTokensPerWord)
	if counted.PromptTokens >= windowWords {
		tokensPerWord = margin * float64(counted.PromptTokens) / windowWords
	}
	filler := strings.SplitAfter(suite.Filler(lo.Max(j.Depths)), " ")
	return func(w Window) Window {
		lacking := max(int(float64(w.Depth)/tokensPerWord)-(w.length()-w.Scored), 0)
		w.Words = slices.Concat(lo.Slice(filler, 0, lacking), w.Words)
		return w
	}, err
}
