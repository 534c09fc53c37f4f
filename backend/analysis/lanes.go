package analysis

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Lanes lists every lane, in the order in which they are offered. The first is the default.
var Lanes = []LaneSpec{
	shortDecodeLane,
	longContextLane,
	concurrencyLane,
	soakLane,
	conversationLane,
	depthLane,
}

// LaneSpec is all that Assay knows of one lane.
type LaneSpec struct {
	Name record.Lane
	// Label is its title, Hint says what it is for, and Untested what a report without it leaves open.
	Label, Hint, Untested string
	Headline              Metric
	Axis                  Axis

	Cache CacheRule
	// KnownAnswers says that a run is not valid without known answers that came back.
	KnownAnswers bool
	// HoldsLength says that it sets the length of every answer, which then does not make a run diagnostic.
	HoldsLength bool
	// deciding replaces the metrics that decide at a level: the headline and, by depth, reading and writing.
	deciding func(record.Level) []Metric
	// gates are checked beside those that every lane has.
	gates []func(*evidence) Gate
	// summarize adds the figures that only this lane has.
	summarize func(*evidence, *sensors, *Summary)
	// Remark gives sentences on these runs. They lead the answer of one arm, and follow a decision.
	Remark func([]Summary) []string
	// Uncompared are metrics that get a verdict elsewhere, and would mislead here.
	Uncompared []Metric

	// Keys are the keys of [workload] that belong to this lane, in the order of its form.
	Keys []string
	// Suite is the built-in suite that it takes by default; empty for the everyday one.
	Suite string
	// Concurrency and Depths are its levels where the recipe gives none.
	Concurrency, Depths []int
	// Starts holds the values that the editor writes for the keys that it cannot do without.
	Starts map[string]string
}

// Axis is what a lane's levels are.
type Axis int

// The axes.
const (
	NoAxis  Axis = iota
	ByDepth      // prompt tokens
	ByLoad       // chats at once, or arrivals a second
	ByTime       // one load, held for a duration
)

// CacheRule says what a lane makes of prompt tokens that the engine reused.
type CacheRule int

// The rules.
const (
	Cold      CacheRule = iota // reuse fails the cold gate
	Repeated                   // its prompts repeat, so reuse is allowed, with a limit
	OnPurpose                  // reuse is what it measures: no cold gate, and no limit
)

var (
	shortDecodeLane = LaneSpec{
		Name: record.ShortDecode, Label: "Short decode", Headline: Decode,
		Hint:     "Each prompt once, one at a time: the rate that one user sees.",
		Untested: "Decoding short chats, one at a time.",
	}
	longContextLane = LaneSpec{
		Name: record.LongContext, Label: "Long context", Headline: Prefill, Axis: ByDepth, KnownAnswers: true,
		Hint:     "Prompts of growing length, with planted facts that must come back.",
		Untested: "Long contexts: no ladder of depths was run.",
		Keys:     []string{"depths"}, Suite: "ladder", Depths: []int{512, 2048, 8192, 32768},
	}
	concurrencyLane = LaneSpec{
		Name: record.Concurrency, Label: "Concurrency", Headline: Aggregate, Axis: ByLoad,
		Hint:        "Many chats at once, or arriving at random at a set rate.",
		Untested:    "Several users at once.",
		Keys:        []string{"concurrency", "arrival_rates", "ttft_target_ms", "tpot_target_ms"},
		Concurrency: []int{1, 2, 4, 8},
	}
	soakLane = LaneSpec{
		Name: record.Soak, Label: "Soak", Headline: Decode, Axis: ByTime, Cache: Repeated,
		Hint:     "Hours of requests, to find faults, drift and memory growth.",
		Untested: "Stability over hours, or over many loads: no soak was run.",
		Keys:     []string{"duration_s", "concurrency", "arrival_rates"}, Starts: map[string]string{"duration_s": "1h"},

		summarize: func(e *evidence, sensors *sensors, s *Summary) { s.Soak = e.soak(sensors) },
	}
)

// LaneOf returns a lane's row. One from another tool or a newer Assay is judged as the default lane is.
func LaneOf(lane record.Lane) LaneSpec {
	if i := slices.IndexFunc(Lanes, func(spec LaneSpec) bool { return spec.Name == lane }); i >= 0 {
		return Lanes[i]
	}
	return LaneSpec{Name: lane, Label: string(lane), Headline: Lanes[0].Headline}
}

// Takes says whether a key of [workload] is one of the lane's own.
func (l LaneSpec) Takes(key string) bool { return slices.Contains(l.Keys, key) }

// HeadlineOf returns the metric by which a lane is judged.
func HeadlineOf(lane record.Lane) Metric { return LaneOf(lane).Headline }

// Deciding lists the metrics that decide at one level of the lane.
func (l LaneSpec) Deciding(level record.Level) []Metric {
	switch {
	case l.deciding != nil && len(l.deciding(level)) > 0:
		return l.deciding(level)
	case l.Axis == ByDepth:
		return lo.Uniq([]Metric{l.Headline, Prefill, Decode})
	}
	return []Metric{l.Headline}
}

// At is the lane as it is judged at some levels. Its headline is then a metric that decides at one of them:
// a depth run that writes nothing is judged by its reading.
func (l LaneSpec) At(levels []record.Level) LaneSpec {
	deciding := lo.FlatMap(levels, func(level record.Level, _ int) []Metric { return l.Deciding(level) })
	if len(deciding) > 0 && !slices.Contains(deciding, l.Headline) {
		l.Headline = deciding[0]
	}
	return l
}

// QuotedLevel picks from sorted levels the one whose figure stands for a run: the highest load, or the least depth.
func (l LaneSpec) QuotedLevel(levels []record.Level) record.Level {
	levels = lo.Filter(levels, func(level record.Level, _ int) bool {
		return slices.Contains(l.Deciding(level), l.Headline)
	})
	if l.Axis == ByDepth {
		return lo.FirstOrEmpty(levels)
	}
	return lo.LastOrEmpty(levels)
}

// Undecided lists the halves of a request, the wait and the writing, of which no deciding metric tells.
// A loss in one of them is a veto where the whole request is slower too.
func (l LaneSpec) Undecided() []Metric {
	if l.Axis == ByDepth {
		return nil
	}
	return lo.Without([]Metric{TTFT, Decode}, l.Headline, l.Headline.Spec().Twin)
}

// Compared lists the metrics that get a verdict in the lane, its headline first.
func (l LaneSpec) Compared() []Metric {
	return append([]Metric{l.Headline}, MetricsWhere(func(m MetricSpec) bool {
		return m.Compared && m.Name != l.Headline && !slices.Contains(l.Uncompared, m.Name)
	})...)
}

// MetricsAt lists the metrics that have figures at some levels, the headline first.
func (l LaneSpec) MetricsAt(levels []record.Level) []Metric {
	return lo.Union(l.Compared(), lo.FlatMap(levels, func(level record.Level, _ int) []Metric { return l.Deciding(level) }))
}
