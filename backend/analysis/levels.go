package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// handover is how far jitter can make one answer's end overlap the next one's start.
const handover = 5 * time.Millisecond

// LevelLabel names a depth or a load, such as "depth 4096" or "8 at once".
func LevelLabel(level record.Level) string {
	switch {
	case level.Sized():
		return sizedLabel(level)
	case level.ArrivalRate > 0:
		return fmt.Sprintf("%g requests/s", level.ArrivalRate)
	case level.Depth > 0 && level.Concurrency > 1:
		return fmt.Sprintf("depth %d, %d at once", level.Depth, level.Concurrency)
	case level.Depth > 0:
		return fmt.Sprintf("depth %d", level.Depth)
	}
	return fmt.Sprintf("%d at once", max(level.Concurrency, 1))
}

func levelOf(o *observation) record.Level { return o.Level }

// CompareLevels orders levels by load, then by depth.
func CompareLevels(a, b record.Level) int {
	return cmp.Or(cmp.Compare(a.ArrivalRate, b.ArrivalRate), cmp.Compare(a.Concurrency, b.Concurrency), cmp.Compare(a.Depth, b.Depth))
}

// levels is empty for a run that has no axis: one request at a time, at no set depth.
func (e *evidence) levels() []LevelSummary {
	hasAxis := e.lane.Axis == ByLoad || slices.ContainsFunc(e.timed, func(o *observation) bool {
		return o.Level.Sized() || o.Level.Depth > 0 || o.Level.Concurrency > 1 || o.Level.ArrivalRate > 0
	})
	if !hasAxis {
		return nil
	}
	var levels []LevelSummary
	for _, group := range groups(e.timed, levelOf) {
		levels = append(levels, e.level(group))
	}
	slices.SortStableFunc(levels, func(a, b LevelSummary) int { return CompareLevels(a.Level, b.Level) })
	return levels
}

func (e *evidence) level(group observations) LevelSummary {
	load := group.load(false)
	waits := load.values(TTFT)
	level := LevelSummary{
		Level: group[0].Level, Metrics: group.scope(false).metrics(),
		Requests: len(group), Failed: len(group.failed()), Reached: group.reached(),
		PromptTokens:  stats.Median(group.answered().counts(func(o *observation) *int { return o.PromptTokens })),
		AggregateTokS: load.throughput(),
		TTFT:          Percentiles{stats.Percentile(waits, 0.5), stats.Percentile(waits, 0.9), stats.Percentile(waits, 0.99)},
		InterToken:    e.gaps[group[0].Level].percentiles(),
	}
	heldOut := group.scope(true)
	if len(heldOut) > 0 {
		level.HeldOut = heldOut.metrics()
	}
	for _, metric := range MetricSpecs {
		if metric.ofLoad == nil {
			continue
		}
		level.Metrics[metric.Name] = single(metric.ofLoad(load))
		if len(heldOut) > 0 && len(group.load(true)) == len(heldOut) {
			level.HeldOut[metric.Name] = single(metric.ofLoad(heldOut))
		}
	}
	if known := group.where(func(o *observation) bool { return o.Correct != nil }); len(known) > 0 {
		level.Correct = new(len(known) - len(known.wrong()))
	}
	if targets := e.run.Workload; targets.TTFTTargetMs > 0 || targets.TPOTTargetMs > 0 {
		good := load.where(func(o *observation) bool { return o.meets(targets) })
		level.GoodputTokS = stats.Finite(good.tokens() / load.seconds())
		level.GoodShare = stats.Finite(float64(len(good)) / float64(len(load.answered())+len(load.failed())))
	}
	return level
}

// LevelsOf lists the levels of some runs, in order.
func LevelsOf(runs ...Summary) []record.Level {
	var levels []record.Level
	for _, run := range runs {
		for _, level := range run.Levels {
			levels = append(levels, level.Level)
		}
	}
	levels = lo.Uniq(levels)
	slices.SortStableFunc(levels, CompareLevels)
	return levels
}

// Level returns one level of the run. It is empty if the run did not reach it.
func (s Summary) Level(level record.Level) LevelSummary {
	found, _ := lo.Find(s.Levels, func(own LevelSummary) bool { return own.Level == level })
	return found
}

// quote names the run's headline. Unlike levels are never averaged, so a run of several takes the values of one.
func (s *Summary) quote(lane LaneSpec) {
	levels := LevelsOf(*s)
	lane = lane.At(levels)
	s.Headline = lane.Headline
	if len(levels) < 2 {
		return
	}
	s.QuotedAt = new(lane.QuotedLevel(levels))
	quoted := s.Level(*s.QuotedAt)
	s.Metrics.takeValues(quoted.Metrics)
	s.HeldOut.takeValues(quoted.HeldOut)
	for _, workload := range s.Workloads {
		workload.Metrics.takeValues(nil)
	}
}

func (m Metrics) takeValues(from Metrics) {
	for metric, stat := range m {
		stat.Value = from[metric].Value
		m[metric] = stat
	}
}

func (o *observation) meets(targets record.Workload) bool {
	if o.TTFTMs == nil || (targets.TTFTTargetMs > 0 && *o.TTFTMs > targets.TTFTTargetMs) {
		return false
	}
	if targets.TPOTTargetMs <= 0 {
		return true
	}
	if o.DecodeFullTokS == nil {
		return !o.buffered() // a single token has no interval to miss
	}
	return 1000 / *o.DecodeFullTokS <= targets.TPOTTargetMs
}

// load returns the requests of one level whose throughput stands for a scope.
// Where both scopes were in flight together, neither has one of its own.
func (all observations) load(heldOut bool) observations {
	own, other := all.scope(heldOut), all.scope(!heldOut)
	if len(own) > 0 && own.busy()+other.busy() > all.busy() {
		return all
	}
	return own
}

// seconds is the time over which throughput is taken. Under an arrival rate,
// the pauses between requests belong to it.
func (all observations) seconds() float64 {
	if len(all) > 0 && all[0].Level.ArrivalRate > 0 {
		from, to := all.span()
		return (to - from).Seconds()
	}
	return all.busy().Seconds()
}

func (all observations) throughput() *float64 { return stats.Ratio(all.tokens(), all.seconds()) }

// peakLoad returns a scope's requests at the run's highest load.
func (e *evidence) peakLoad(heldOut bool) observations {
	if len(e.timed) == 0 {
		return nil
	}
	top := slices.MaxFunc(e.timed, func(a, b *observation) int { return CompareLevels(a.Level, b.Level) }).Level
	return e.timed.where(func(o *observation) bool { return o.Level == top }).load(heldOut)
}

// reached is the most requests that were between their first and last token at once.
func (all observations) reached() int {
	streamed := all.where(func(o *observation) bool { return o.last > 0 })
	return streamed.mostAtOnce(func(o *observation) (from, to time.Duration) { return o.first, o.last })
}

// inFlight is the most requests that were sent and not yet answered.
func (all observations) inFlight() int {
	return all.mostAtOnce(func(o *observation) (from, to time.Duration) { return o.sent, o.ended })
}

func (all observations) mostAtOnce(during func(*observation) (from, to time.Duration)) int {
	type edge struct {
		at   time.Duration
		step int
	}
	var edges []edge
	most := min(len(all), 1)
	for _, o := range all {
		from, to := during(o)
		trim := min(handover, (to-from)/50)
		edges = append(edges, edge{from + trim, 1}, edge{to - trim, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.step, b.step)) })
	now := 0
	for _, edge := range edges {
		now += edge.step
		most = max(most, now)
	}
	return most
}

func (all observations) counts(pick func(*observation) *int) []float64 {
	return lo.FilterMap(all, func(o *observation, _ int) (float64, bool) {
		return float64(lo.FromPtr(pick(o))), pick(o) != nil
	})
}

// histogram counts intervals by their leading bits, within 0.013%, so that its
// size does not grow with the length of a run.
type histogram map[float64]int

func (h histogram) add(ms float64, tokens int) {
	const dropped = 40 // of 52 bits
	h[math.Float64frombits((math.Float64bits(ms)+1<<(dropped-1))>>dropped<<dropped)] += tokens
}

func (h histogram) percentiles() Percentiles {
	values := slices.Sorted(maps.Keys(h))
	total := 0
	upTo := lo.Map(values, func(value float64, _ int) int {
		total += h[value]
		return total
	})
	at := func(rank int) float64 {
		i, _ := slices.BinarySearch(upTo, rank+1)
		return values[i]
	}
	return Percentiles{stats.Interpolate(total, 0.5, at), stats.Interpolate(total, 0.9, at), stats.Interpolate(total, 0.99, at)}
}
