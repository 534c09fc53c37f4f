// Package wait lets goroutines wait for each other and for time.
package wait

import (
	"context"
	"time"
)

// Signal wakes the reader of a channel of one place, and never blocks.
func Signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// For reports whether it lasted the whole time.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Seconds is a plan's length of time as a duration.
func Seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
