package frontend

import (
	"math"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab/live"
	"assay/backend/record"
)

// What the timeline of a run of any length may hold.
const (
	timelineRequests = 1500
	timelinePoints   = 60_000
	timelineSamples  = 3000 // of each device
)

// timeline gives a stored run the shape in which the live view gets a running
// one, so that one script draws both. One pass counts the events, and the next picks from them.
type timeline struct {
	chunks  []int // of each request
	devices []string
	samples map[string]int // by device
}

func newTimeline() *timeline { return &timeline{samples: map[string]int{}} }

// survey returns the events with the count riding on them. They must be read once.
func (t *timeline) survey(events record.Events) record.Events {
	return events.Through(func(request record.Request) record.Request {
		t.chunks = append(t.chunks, len(request.Chunks))
		return request
	}, func(sample record.Sample) record.Sample {
		if t.samples[sample.Device]++; t.samples[sample.Device] == 1 {
			t.devices = append(t.devices, sample.Device)
		}
		return sample
	})
}

// thin reports whether it left any events out.
func (t *timeline) thin(events record.Events) (shown live.RunUpdate, thinned bool) {
	most := timelinePoints
	if chunks := evenSample(t.chunks, timelineRequests); lo.Sum(chunks) > timelinePoints {
		most /= len(chunks)
	}
	picked := evenPicker(len(t.chunks), timelineRequests)
	for request := range events.Requests {
		if !picked() {
			thinned = true
			continue
		}
		curve := timelineCurve(request)
		thinned = thinned || len(curve.AtMs) > most
		curve.AtMs, curve.Tokens = evenSample(curve.AtMs, most), evenSample(curve.Tokens, most)
		shown.Requests = append(shown.Requests, curve)
	}
	pickers := lo.MapValues(t.samples, func(count int, _ string) func() bool { return evenPicker(count, timelineSamples) })
	byDevice := map[string][]record.Sample{}
	for sample := range events.Samples {
		if picked := pickers[sample.Device]; picked != nil && picked() {
			byDevice[sample.Device] = append(byDevice[sample.Device], sample)
		} else {
			thinned = true
		}
	}
	for _, device := range t.devices {
		shown.Samples = append(shown.Samples, byDevice[device]...)
	}
	return shown, thinned
}

// evenPicker says of each of so many items in turn whether evenSample keeps it.
func evenPicker(count, most int) func() bool {
	place, kept := -1, 0
	return func() bool {
		if place++; count > most && (kept == most || place != kept*(count-1)/(most-1)) {
			return false
		}
		kept++
		return true
	}
}

func timelineCurve(request record.Request) live.RequestUpdate {
	milliseconds := func(at time.Duration) float64 { return float64(at.Microseconds()) / 1000 }
	curve := live.RequestUpdate{Seq: request.Seq, Phase: request.Phase, ID: request.Prompt.ID, SentMs: milliseconds(request.Sent)}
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
