package lab

import (
	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
)

// These round figures only share a launch's time among its requests. The clock gives the scale.
const (
	// readSpeedup is how many tokens an engine reads in the time in which it writes one.
	readSpeedup = 10
	// halvingDepth is where attention has halved its speed.
	halvingDepth = 32 << 10
)

// effort is the rough cost of a request, in tokens written in an empty context.
func effort(depth, read, written int) float64 {
	return (float64(read)/readSpeedup + float64(max(written, 1))) * (1 + float64(depth)/halvingDepth)
}

// effortsOf weighs a launch's timed requests, in order. It is nil where they have no depth, and count alike.
func effortsOf(workload record.Workload, batches []recipe.Batch) []float64 {
	if lo.Max(workload.Depths) == 0 {
		return nil
	}
	var efforts []float64
	filled := 0
	for _, batch := range batches {
		level := batch.Level
		for range batch.Prompts {
			if level.Sized() { // the depth is read once, on top of the one before
				efforts = append(efforts, effort(level.Depth, max(level.Depth-filled, 0)+level.NewTokens, level.AnswerTokens))
				filled = level.Depth
			} else {
				efforts = append(efforts, effort(level.Depth, level.Depth, workload.MaxTokens))
			}
		}
	}
	return efforts
}

// deeperBy is how many times as long a request of one workload takes as one of another, for its depths alone.
func deeperBy(workload, other record.Workload) float64 {
	mean := func(depths []int) float64 {
		if len(depths) == 0 {
			depths = []int{0}
		}
		return lo.MeanBy(depths, func(depth int) float64 { return effort(depth, depth, workload.MaxTokens) })
	}
	return mean(workload.Depths) / mean(other.Depths)
}
