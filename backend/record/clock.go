package record

import "time"

// Clock is a run's monotonic clock. Tokens and telemetry share one.
type Clock struct{ zero time.Time }

// StartClock returns a clock that reads zero now.
func StartClock() Clock { return Clock{zero: time.Now()} }

// Now is the time since the clock started. A jump of the wall clock does not move it.
func (c Clock) Now() time.Duration { return time.Since(c.zero) }
