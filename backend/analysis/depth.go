package analysis

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

const (
	gateDepth        = "depth"
	limitCacheBlocks = "cache-blocks"
)

// Total is the rate of a test that reads and writes in one request.
const Total Metric = "total_tok_s"

var totalMetric = MetricSpec{
	Name: Total, Label: "Read and write", Noun: "rate of reading and writing", Unit: "tok/s",
	Definition: "New prompt tokens and generated tokens together, over the whole request.",
	Of: func(r RequestResult) *float64 {
		if !r.Level.Together || r.WallTokS == nil || lo.FromPtr(r.OutputTokens) == 0 {
			return nil
		}
		written := float64(*r.OutputTokens)
		return stats.Ratio(r.newTokens()+written, written / *r.WallTokS)
	},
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
func (e *evidence) lengthLimits() Limits {
	asked := e.run.Workload
	asked.IgnoreEOS = true
	held := forced(asked, e.run.Identity.Engine) && !slices.ContainsFunc(e.timed.answered(), (*observation).endedEarly)
	var limits Limits
	limits.AddIf(e.lane.HoldsLength && !e.run.Workload.IgnoreEOS && held, limitFixedLengths,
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
func (r *RequestResult) keepTested(request record.Request, s stream) {
	if r.endedFarShort() {
		r.DecodeTokS, r.DecodeFullTokS, r.WallTokS = nil, nil, nil
	}
	if !r.Level.Sized() {
		return
	}
	if r.Workload == record.PrefillTest {
		r.WallTokS = nil
	}
	switch {
	case r.Workload == record.DecodeTest:
		r.TTFTMs, r.PrefillTokS = nil, nil
	case s.hidden+s.notes == 0 && !request.CountsNewOnly:
		r.PrefillTokS = stats.Ratio(r.newTokens(), lo.FromPtr(r.TTFTMs)/1000)
	}
}

// closeTo allows for a chat template, a cache that keeps whole blocks, and lengths judged without a tokenizer.
func closeTo(got, want int) bool {
	const leastSlack, slackShare = 96, 0.15
	return float64(max(got-want, want-got)) <= max(leastSlack, slackShare*float64(want))
}

func (o *observation) misread() bool {
	return o.Workload != record.DecodeTest && o.Level.Sized() && o.CachedTokens != nil && o.PromptTokens != nil &&
		!closeTo(int(o.newTokens()), o.Level.NewTokens)
}

// keptWholeBlocks says that the engine kept all of a depth that its cache can: a hybrid's blocks in vLLM are large.
func (e *evidence) keptWholeBlocks(o *observation) bool {
	block := e.run.Identity.Engine.CacheBlock
	return block > 0 && lo.FromPtr(o.CachedTokens) == o.Level.Depth/block*block
}

// blockLimits says where a test so read more than its name says, and at which depths it would not.
func (e *evidence) blockLimits() Limits {
	longer := e.timed.answered().where(func(o *observation) bool { return o.misread() && e.keptWholeBlocks(o) })
	var limits Limits
	if len(longer) > 0 {
		limits.Add(limitCacheBlocks,
			"The engine keeps blocks of %d tokens, so on %s it read the rest of the depth too. "+
				"The rate is of all the %s that it read. A depth that is a multiple of %[1]d avoids that.",
			e.run.Identity.Engine.CacheBlock, longer.amongTests(e.timed),
			phrase.TokenRange(lo.Map(longer, func(o *observation, _ int) float64 { return o.newTokens() })))
	}
	return limits
}

// depthGate checks that each test ran at its depth, and read only its new tokens.
func (e *evidence) depthGate() Gate {
	answered := e.timed.answered()
	reading := answered.where(func(o *observation) bool { return o.Workload != record.DecodeTest })
	misread := reading.where(func(o *observation) bool {
		return o.misread() && !e.keptWholeBlocks(o)
	})
	shallow := answered.where(func(o *observation) bool {
		counted := o.PromptTokens != nil && !o.countsNewOnly
		return counted && *o.PromptTokens < o.Level.Depth && !closeTo(*o.PromptTokens, o.Level.Depth)
	})
	unknown := reading.where(func(o *observation) bool {
		readNew := o.countsNewOnly && closeTo(lo.FromPtr(o.PromptTokens), o.Level.NewTokens)
		return o.PromptTokens == nil || o.CachedTokens == nil && o.Level.Depth > 0 && !readNew
	})
	switch {
	case len(misread) > 0:
		first := misread[0]
		return NewGate(gateDepth, GateFailed, "The engine did not read just the new tokens on %s: on the first it kept %d and read %.0f, not %d and %d.",
			misread.among(reading), *first.CachedTokens, first.newTokens(), first.Level.Depth, first.Level.NewTokens)
	case len(shallow) > 0:
		return NewGate(gateDepth, GateFailed, "The engine counted fewer prompt tokens than the depth on %s.", shallow.among(answered))
	case len(answered) == 0:
		return NewGate(gateDepth, GateUnchecked, nothingAnswered)
	case len(unknown) > 0:
		return NewGate(gateDepth, GateUnchecked, "The engine does not say what it kept on %s.",
			unknown.among(reading))
	}
	if len(reading.where((*observation).misread)) > 0 {
		return NewGate(gateDepth, GatePassed, "Every test ran at its depth, and the engine kept all whole blocks of it.")
	}
	return NewGate(gateDepth, GatePassed, "By the engine's counts, every test ran at its depth and read only its new tokens.")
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
