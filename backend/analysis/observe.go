package analysis

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// observation is what is kept of a request once its chunks and texts are read.
type observation struct {
	RequestResult
	sent, ended time.Duration
	first, last time.Duration // its tokens' arrivals
	tokens      float64

	counts
	otherModel               *record.OtherModel
	truncated, overran, seen bool
	turn                     record.TurnFacts
	empty, degenerate, noise bool

	others        record.OtherClients
	countsNewOnly bool
	noRate        string // why it lacks the rate that it was sent for
}

func (o *observation) failed() bool   { return o.Error != nil }
func (o *observation) answered() bool { return o.Error == nil && !o.Aborted }
func (o *observation) cached() bool   { return lo.FromPtr(o.CachedTokens) > 0 }

// wait is the time to the first token, also where that is no figure of its test.
func (o *observation) wait() time.Duration { return cmp.Or(o.first, o.ended) - o.sent }

func (o *observation) uncounted() bool {
	return o.answered() && o.estimated && lo.FromPtr(o.OutputTokens) == 0
}
func (o *observation) buffered() bool {
	return o.tokens > 1 && o.TTFTMs != nil && o.DecodeTokS == nil && (o.tokens > 2 || o.Finish != "stop") && !o.endedFarShort()
}

// observations is a group of requests, in the order of sending.
type observations []*observation

func (all observations) where(keep func(*observation) bool) observations {
	return lo.Filter(all, func(o *observation, _ int) bool { return keep(o) })
}

func (all observations) answered() observations { return all.where((*observation).answered) }
func (all observations) failed() observations   { return all.where((*observation).failed) }

func (all observations) scope(heldOut bool) observations {
	return all.where(func(o *observation) bool { return o.HeldOut == heldOut })
}

func (all observations) values(metric Metric) []float64 {
	spec := metric.Spec()
	switch {
	case spec.TotalBy != nil:
		summed := all.where(func(o *observation) bool { return spec.TotalBy(o.RequestResult) != "" })
		return lo.Map(spec.totals(summed.each), func(r Reading, _ int) float64 { return r.Value })
	case spec.Of != nil:
		return stats.Present(all, func(o *observation) *float64 { return spec.Of(o.RequestResult) })
	}
	return nil
}

func (all observations) tokens() float64 {
	return lo.SumBy(all.answered(), func(o *observation) float64 { return o.tokens })
}

func (all observations) results() []RequestResult {
	return lo.Map(all, func(o *observation, _ int) RequestResult { return o.RequestResult })
}

// each is results without a copy of them all.
func (all observations) each(yield func(RequestResult) bool) {
	for _, o := range all {
		if !yield(o.RequestResult) {
			return
		}
	}
}

// groups splits the requests by a key, in the order in which the keys first appear.
func groups[K comparable](all observations, key func(*observation) K) []observations {
	return lo.PartitionBy(all, key)
}

// evidence is all that is known of a run.
type evidence struct {
	run                     record.Run
	lane                    LaneSpec
	warmup, timed, canaries observations
	gaps                    map[record.Level]histogram // of development work
	spilled                 string                     // what the sensors saw of the model outside its cards
}

func gather(run record.Run, requests iter.Seq[record.Request]) *evidence {
	e := &evidence{run: run, lane: LaneOf(run.Workload.Lane), gaps: map[record.Level]histogram{}}
	for request := range requests {
		aside := slices.Contains([]string{record.Rehearsal, record.GreedyProbe}, request.Prompt.Workload)
		if request.Phase == record.Warmup && aside {
			continue // how it went says nothing of the timed work
		}
		s, text := readStream(request), ReadText(request)
		o := &observation{
			RequestResult: measure(request, s, text),
			sent:          request.Sent, ended: max(request.Ended, request.Sent), tokens: s.tokens,
			counts: s.counts, otherModel: request.OtherModel, overran: request.Overran, noise: text.Noise,
			truncated: request.Truncated, seen: request.Seen,
			empty: text.Empty, degenerate: text.Degenerate, turn: lo.FromPtr(request.Turn),
		}
		o.others, o.countsNewOnly = request.Others, request.CountsNewOnly
		o.noRate = whyNoRate(request, o.RequestResult, s)
		o.truncated = o.truncated || run.Imported == nil && Overflows(request, run.Identity.Engine.ContextTokens)
		if len(s.arrivals) > 0 {
			o.first, o.last = s.arrivals[0].at, s.arrivals[len(s.arrivals)-1].at
			o.ended = max(o.ended, o.last)
		}
		switch request.Phase {
		case record.Warmup:
			e.warmup = append(e.warmup, o)
		case record.Canary:
			e.canaries = append(e.canaries, o)
		default:
			e.timed = append(e.timed, o)
			if e.gaps[o.Level] == nil {
				e.gaps[o.Level] = histogram{}
			}
			if o.DecodeTokS != nil && !o.HeldOut {
				s.gaps(e.gaps[o.Level].add)
			}
		}
	}
	for _, phase := range []observations{e.warmup, e.timed, e.canaries} {
		slices.SortStableFunc(phase, func(a, b *observation) int { return cmp.Compare(a.Seq, b.Seq) })
	}
	e.timed.markUnfinished()
	e.timed.chargeEarlierRecords()
	e.withholdUnkept()
	return e
}

// faults returns the failed requests of every phase.
func (e *evidence) faults() observations {
	return slices.Concat(e.warmup.failed(), e.timed.failed(), e.canaries.failed())
}

// stretch is a time during which some request was always in flight.
type stretch struct {
	from, to time.Duration
	requests observations
}

func (all observations) stretches() []stretch {
	ordered := slices.Clone(all)
	slices.SortStableFunc(ordered, func(a, b *observation) int { return cmp.Compare(a.sent, b.sent) })
	var stretches []stretch
	for _, o := range ordered {
		if len(stretches) == 0 || o.sent >= stretches[len(stretches)-1].to {
			stretches = append(stretches, stretch{from: o.sent, to: o.ended})
		}
		current := &stretches[len(stretches)-1]
		current.to, current.requests = max(current.to, o.ended), append(current.requests, o)
	}
	return stretches
}

// busy is the time during which any of the requests was in flight.
func (all observations) busy() time.Duration {
	return lo.SumBy(all.stretches(), func(s stretch) time.Duration { return s.to - s.from })
}

// span runs from the first request's sending to the last one's end.
func (all observations) span() (from, to time.Duration) {
	for i, o := range all {
		if i == 0 || o.sent < from {
			from = o.sent
		}
		to = max(to, o.ended)
	}
	return from, to
}
