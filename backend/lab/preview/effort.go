package preview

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

// Efforts weighs a launch's timed requests, in order. It is nil where they have no lengths, and count alike.
func Efforts(workload record.Workload, batches []recipe.Batch) []float64 {
	if len(workload.Depths) == 0 {
		return nil
	}
	var efforts []float64
	filled := 0
	for _, batch := range batches {
		level := batch.Level
		for _, prompt := range batch.Prompts {
			read, written := level.Depth, workload.MaxTokens
			if level.Sized() { // the depth is read once, on top of the one before
				read, written = level.Lengths(prompt.Workload)
				read, filled = read+max(level.Depth-filled, 0), level.Depth
			}
			efforts = append(efforts, effort(level.Depth, read, written))
		}
	}
	return efforts
}

// meanEffort is that of a workload's requests, without knowing its suite.
func meanEffort(workload record.Workload) float64 {
	if tests := Efforts(workload, recipe.Batches(record.Plan{Workload: workload})); len(tests) > 0 {
		return lo.Mean(tests)
	}
	depths := lo.CoalesceSliceOrEmpty(workload.Depths, []int{0})
	return lo.MeanBy(depths, func(depth int) float64 { return effort(depth, depth, workload.MaxTokens) })
}

// longerBy is how many times as long a request of one workload takes as one of another, for its depths and lengths.
func longerBy(workload, other record.Workload) float64 {
	other.MaxTokens = workload.MaxTokens // an answer need not reach it
	return meanEffort(workload) / meanEffort(other)
}
