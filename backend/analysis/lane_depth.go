package analysis

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

var depthLane = LaneSpec{
	Name: record.Depth, Label: "Depth", Headline: Decode, Axis: ByDepth, Cache: OnPurpose, HoldsLength: true,
	Hint:     "llama-bench's tests on the real server: reading and writing on top of a filled context.",
	Untested: "Reading and writing on top of a filled context.",
	Keys:     []string{"depths", "new_tokens", "answer_tokens", "together"}, Suite: "passages", Depths: []int{0},
	Uncompared: []Metric{TTFT}, // the prefill rate tells the same
	gates:      []func(*evidence) Gate{(*evidence).depthGate},
	deciding:   testedMetrics,
	summarize:  keepQuotedLevel,
}

// testedMetrics lets each of a level's tests decide by the rate that it is run for, writing first.
func testedMetrics(level record.Level) []Metric {
	metrics := lo.Map(level.Tests(), func(test string, _ int) Metric { return MetricOfTest(level, test) })
	slices.Reverse(metrics)
	return metrics
}

// keepQuotedLevel leaves a run the statistics of one level, since its levels are unlike tests and not workloads.
func keepQuotedLevel(_ *evidence, _ *sensors, s *Summary) {
	s.Workloads = nil
	if s.QuotedAt != nil {
		s.Metrics = s.Level(*s.QuotedAt).Metrics
	}
}

// usualAnswer is llama-bench's length of an answer. The rate of a longer one is read to its end.
const usualAnswer = 128

// MetricOfTest is the rate that one of a level's tests is run for.
func MetricOfTest(level record.Level, test string) Metric {
	switch {
	case test == record.PrefillTest:
		return Prefill
	case test == record.BothTest:
		return Total
	case level.AnswerTokens > usualAnswer:
		return DecodeFull
	}
	return Decode
}

// TestOf names the level's test that is run for a metric, as llama-bench does; empty if none is.
func TestOf(level record.Level, metric Metric) string {
	for _, test := range level.Tests() {
		if MetricOfTest(level, test) == metric {
			return level.TestName(test)
		}
	}
	return ""
}
