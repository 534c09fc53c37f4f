package frontend

import (
	"math"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab"
	"assay/backend/record"
)

// What the timeline of a run of any length may hold.
const (
	timelineRequests = 1500
	timelinePoints   = 60_000
	timelineSamples  = 3000 // of each device
)

// timelineEvents gives a stored run the shape in which the live view gets a
// running one, so that one script draws both. It reports whether it left any out.
func timelineEvents(run record.Run) (events lab.RunUpdate, thinned bool) {
	requests := evenSample(run.Requests, timelineRequests)
	thinned = len(requests) < len(run.Requests)
	most := timelinePoints
	if lo.SumBy(requests, func(request record.Request) int { return len(request.Chunks) }) > timelinePoints {
		most /= len(requests)
	}
	for _, request := range requests {
		curve := timelineCurve(request)
		thinned = thinned || len(curve.AtMs) > most
		curve.AtMs, curve.Tokens = evenSample(curve.AtMs, most), evenSample(curve.Tokens, most)
		events.Requests = append(events.Requests, curve)
	}
	for _, samples := range lo.PartitionBy(run.Telemetry, func(sample record.Sample) string { return sample.Device }) {
		thinned = thinned || len(samples) > timelineSamples
		events.Samples = append(events.Samples, evenSample(samples, timelineSamples)...)
	}
	return events, thinned
}

func timelineCurve(request record.Request) lab.RequestUpdate {
	milliseconds := func(at time.Duration) float64 { return float64(at.Microseconds()) / 1000 }
	curve := lab.RequestUpdate{Seq: request.Seq, Phase: request.Phase, ID: request.Prompt.ID, SentMs: milliseconds(request.Sent)}
	// Where the engine gave only a total, it is spread evenly over the chunks.
	scale := 1.0
	if request.Counting == record.CountedInTotal && request.OutputTokens != nil {
		scale = float64(*request.OutputTokens) / float64(len(request.Chunks))
	}
	tokens := 0
	for _, chunk := range request.Chunks {
		tokens += chunk.Tokens
		curve.AtMs = append(curve.AtMs, milliseconds(chunk.At))
		curve.Tokens = append(curve.Tokens, int(math.Round(float64(tokens)*scale)))
	}
	return curve
}

// evenSample keeps at most so many items, two or more, the first and the last among them.
func evenSample[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	return lo.Times(most, func(i int) T { return items[i*(len(items)-1)/(most-1)] })
}
