package analysis

import (
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
	"assay/internal/format"
)

const limitStalled = "stalled"

// A wait for the first token is a stall from this long, and this many times what its peers lead one to expect.
const (
	stallMs     = 1000
	stallFactor = 20
)

// stallLimits names waits that the work does not explain. Requests that overlap are left out: they may have queued.
func (e *evidence) stallLimits() Limits {
	alone := e.timed.answered().where(func(o *observation) bool {
		return o.TTFTMs != nil && o.PrefillTokS != nil && o.Level.Concurrency <= 1 && o.Level.ArrivalRate == 0
	})
	var waits []float64
	for _, peers := range groups(alone, func(o *observation) record.Level { return o.Level }) {
		usualMs := lo.FromPtr(stats.Median(stats.Present(peers, func(o *observation) *float64 { return o.TTFTMs })))
		usualRate := lo.FromPtr(stats.Median(stats.Present(peers, func(o *observation) *float64 { return o.PrefillTokS })))
		for _, o := range peers {
			if *o.TTFTMs >= max(stallMs, stallFactor*usualMs) && stallFactor**o.PrefillTokS <= usualRate {
				waits = append(waits, *o.TTFTMs)
			}
		}
	}
	var limits Limits
	limits.AddIf(len(waits) > 0, limitStalled,
		"%s waited up to %s for the first token, over %d times the usual. Means, sums and energy include that.",
		format.Count(len(waits), "request"), format.Duration(time.Duration(lo.Max(waits)*float64(time.Millisecond))),
		stallFactor)
	return limits
}
