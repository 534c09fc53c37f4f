package record

import (
	"iter"
	"slices"
)

// Events is a run's raw events. Each pass reads them anew, so a run of any length fits in memory.
type Events struct {
	Requests iter.Seq[Request] // in the order of sending
	Samples  iter.Seq[Sample]
	// Count is the number of requests, where that is known beforehand.
	Count int
	// Err returns what cut a pass short.
	Err func() error
}

// Events returns the events that the run itself holds.
func (r Run) Events() Events {
	return Events{slices.Values(r.Requests), slices.Values(r.Telemetry), len(r.Requests), func() error { return nil }}
}

// Through returns the same events, each request and sample passed through a function.
func (e Events) Through(request func(Request) Request, sample func(Sample) Sample) Events {
	e.Requests, e.Samples = through(e.Requests, request), through(e.Samples, sample)
	return e
}

func through[T any](values iter.Seq[T], change func(T) T) iter.Seq[T] {
	if change == nil {
		return values
	}
	return func(yield func(T) bool) {
		for value := range values {
			if !yield(change(value)) {
				return
			}
		}
	}
}
