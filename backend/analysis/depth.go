package analysis

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

const gateDepth = "depth"

// Total is the rate of a test that reads and writes in one request.
const Total Metric = "total_tok_s"

var depthLane = LaneSpec{
	Name: record.Depth, Label: "Depth", Headline: Decode, Axis: ByDepth, Cache: OnPurpose, HoldsLength: true,
	Hint:     "llama-bench's tests on the real server: reading and writing on top of a filled context.",
	Untested: "Reading and writing on top of a filled context.",
	Keys:     []string{"depths", "new_tokens", "answer_tokens", "together"}, Suite: "passages", Depths: []int{0},

	Uncompared: []Metric{TTFT}, // the prefill rate tells the same
	gates:      []func(*evidence) Gate{(*evidence).depthGate},
	summarize:  quoteLeastDepth, remark: depthRemark,
}

var totalMetric = MetricSpec{
	Name: Total, Label: "Read and write", Noun: "rate of reading and writing", Unit: "tok/s", Words: `pp\d+\+tg`,
	Definition: "New prompt tokens and generated tokens together, over the whole request.",
	Secondary:  true,
	Of: func(r RequestResult) *float64 {
		if !r.Level.Together || r.WallTokS == nil || lo.FromPtr(r.OutputTokens) == 0 {
			return nil
		}
		written := float64(*r.OutputTokens)
		return ratio(r.newTokens()+written, written / *r.WallTokS)
	},
}

// laneFor is LaneOf for one workload. A depth run that writes nothing is judged by its reading.
func laneFor(w record.Workload) LaneSpec {
	lane := LaneOf(w.Lane)
	if w.Lane == record.Depth && w.AnswerTokens != nil && slices.Max(w.AnswerTokens) == 0 && w.Together == nil {
		lane.Headline = Prefill
	}
	return lane
}

// quoteLeastDepth gives a run the figures of its first level, since a median over unlike depths is of none of them.
// Its levels take the place of workloads.
func quoteLeastDepth(e *evidence, _ *sensors, s *Summary) {
	s.Workloads = nil
	if len(e.timed) > 0 {
		s.Metrics = e.timed.where(func(o *observation) bool { return o.Level == e.timed[0].Level }).metrics()
	}
}

// depthRemark says which depth one arm's figure is of, and what is left of it at the greatest.
func depthRemark(runs []Summary) []string {
	if len(runs) == 0 || len(runs[0].Levels) < 2 || slices.ContainsFunc(runs, func(r Summary) bool { return r.Arm != runs[0].Arm }) {
		return nil
	}
	first, headline := runs[0].Levels[0].Level, runs[0].Headline
	last := first
	last.Depth = runs[0].Levels[len(runs[0].Levels)-1].Depth
	deep := median(present(runs, func(run Summary) *float64 { return row{level: &last}.metrics(run)[headline].Median }))
	if deep == nil || last == first {
		return nil
	}
	return []string{fmt.Sprintf("That is with %d tokens in the context; with %d, it is %s tok/s.", first.Depth, last.Depth, format.Number(deep))}
}

// excusesLoops says that a held length may explain the answers that loop: not all of them do.
func (e *evidence) excusesLoops(looping observations) bool {
	writing := e.timed.answered().where(func(o *observation) bool { return !onlyReads(o.Level, o.Workload) })
	return e.lane.HoldsLength && len(looping) < len(writing)
}

// onlyReads says that a request is a prefill test, whose one token is no answer.
func onlyReads(level record.Level, workload string) bool {
	return level.Sized() && workload == record.PrefillTest
}

// short says that an answer ended before the window of the decode rate did.
func (o *observation) short() bool { return o.tokens < windowTokens && !onlyReads(o.Level, o.Workload) }

// lengthLimits says that the lane held the answers to their lengths, where the engine let it.
func (e *evidence) lengthLimits() limitList {
	asked := e.run.Workload
	asked.IgnoreEOS = true
	var limits limitList
	limits.addIf(e.lane.HoldsLength && !e.run.Workload.IgnoreEOS && forced(asked, e.run.Identity.Engine), limitSynthetic,
		"The text is real, but every prompt and answer is held to its test's length, as in llama-bench.")
	return limits
}

// newTokens is what the engine read for a request at a depth. Where it hides
// its cache, its count may hold the depth, so the length asked for stands in.
func (r RequestResult) newTokens() float64 {
	if r.CachedTokens == nil && r.Level.Depth > 0 {
		return float64(r.Level.NewTokens)
	}
	return float64(lo.FromPtr(r.PromptTokens) - lo.FromPtr(r.CachedTokens))
}

// keepTested leaves a request of the depth lane only the figures that its test is for.
func (r *RequestResult) keepTested() {
	switch {
	case !r.Level.Sized():
	case r.Workload == record.DecodeTest:
		r.TTFTMs, r.PrefillTokS = nil, nil
	case r.Workload == record.PrefillTest:
		r.WallTokS = nil
		fallthrough
	default:
		r.PrefillTokS = ratio(r.newTokens(), lo.FromPtr(r.TTFTMs)/1000)
	}
}

// closeTo allows for a chat template, a cache that keeps whole blocks, and lengths judged without a tokenizer.
func closeTo(got, want int) bool {
	const leastSlack, slackShare = 96, 0.15
	return float64(max(got-want, want-got)) <= max(leastSlack, slackShare*float64(want))
}

// depthGate checks that each test ran at its depth, and read only its new tokens.
func (e *evidence) depthGate() Gate {
	answered := e.timed.answered()
	reading := answered.where(func(o *observation) bool { return o.Workload != record.DecodeTest })
	misread := reading.where(func(o *observation) bool {
		return o.CachedTokens != nil && o.PromptTokens != nil && !closeTo(int(o.newTokens()), o.Level.NewTokens)
	})
	shallow := answered.where(func(o *observation) bool {
		return o.PromptTokens != nil && *o.PromptTokens < o.Level.Depth && !closeTo(*o.PromptTokens, o.Level.Depth)
	})
	unknown := reading.where(func(o *observation) bool {
		return o.PromptTokens == nil || o.CachedTokens == nil && o.Level.Depth > 0
	})
	switch {
	case len(misread) > 0:
		first := misread[0]
		return gate(gateDepth, GateFailed, "The engine did not read just the new tokens on %s: on the first it kept %d and read %.0f, not %d and %d.",
			misread.among(reading), *first.CachedTokens, first.newTokens(), first.Level.Depth, first.Level.NewTokens)
	case len(shallow) > 0:
		return gate(gateDepth, GateFailed, "The engine counted fewer prompt tokens than the depth on %s.", shallow.among(answered))
	case len(answered) == 0:
		return gate(gateDepth, GateUnchecked, nothingAnswered)
	case len(unknown) > 0:
		return gate(gateDepth, GateUnchecked, "The engine does not say what it kept on %s. If it read the depth again, the prefill rate is too low.",
			unknown.among(reading))
	}
	return gate(gateDepth, GatePassed, "By the engine's counts, every test ran at its depth and read only its new tokens.")
}

// sizedLabel names a level by its tests, such as "pp512, tg128 @ d4096".
func sizedLabel(level record.Level) string {
	tests, shallow := level.Tests(), level
	shallow.Depth = 0
	var names []string
	for _, test := range tests[:len(tests)-1] {
		names = append(names, shallow.TestName(test))
	}
	return strings.Join(append(names, level.TestName(tests[len(tests)-1])), ", ")
}

// MarshalJSON writes the depth of a sized level even where it is 0.
func (l LevelSummary) MarshalJSON() ([]byte, error) {
	type plain LevelSummary
	if !l.Sized() {
		return json.Marshal(plain(l))
	}
	return json.Marshal(struct {
		Depth int `json:"depth"`
		plain
	}{l.Depth, plain(l)})
}
