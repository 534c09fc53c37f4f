package analysis

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
	"assay/internal/format"
)

// A rate that the evidence does not bear out is withheld, with its reason.
const (
	limitNoRate     = "no-rate"
	limitEndedEarly = "ended-early"
)

// mayHoldCached says that the engine's count of a prompt may be mostly of tokens that it did not read.
func mayHoldCached(request record.Request) bool {
	const share = 0.1
	builtOnAnother := request.Repeated > share || lo.FromPtr(request.Turn).Number > 1
	return request.CachedTokens == nil && !request.CountsNewOnly && builtOnAnother && !request.Level.Sized()
}

// whyNoRate says why an answered request lacks the rate that it was sent for, or is "".
// Outside the depth lane, other limits explain all but a hidden cache.
func whyNoRate(request record.Request, r RequestResult, s stream) string {
	switch {
	case r.Error != nil || r.Aborted:
		return ""
	case mayHoldCached(request):
		return "the engine hides its cache, so nothing says how much of the prompt it read"
	case !r.Level.Sized() || r.Value(MetricOfTest(r.Level, r.Workload)) != nil:
		return ""
	case r.endedFarShort():
		return "the answer ended before half its length"
	case len(s.arrivals) == 0 && r.Workload != record.PrefillTest:
		return "the engine streamed no token"
	case r.Workload == record.DecodeTest:
		return "the answer arrived at once"
	case s.hidden+s.notes > 0:
		return "the wait held more than the reading"
	}
	return "the engine did not count the tokens"
}

// endedFarShort says that a test's answer is too short to stand for the length in its name.
func (r RequestResult) endedFarShort() bool {
	return r.Workload != record.PrefillTest && r.OutputTokens != nil && 2**r.OutputTokens < r.Level.AnswerTokens
}

// withholdUnkept takes the reading rate from the tests at a depth that an engine with a hidden cache
// was not shown to keep. One that reads the depth again waits about as long as it did for the fill.
func (e *evidence) withholdUnkept() {
	silent := e.timed.answered().where(func(o *observation) bool {
		return o.Level.Sized() && o.Level.Depth > 0 && o.CachedTokens == nil && !o.countsNewOnly
	})
	for _, tests := range groups(silent, func(o *observation) int { return o.Level.Depth }) {
		id := fmt.Sprintf("fill.d%d", tests[0].Level.Depth)
		fill, _, filled := lo.FindLastIndexOf(e.warmup, func(o *observation) bool { return o.ID == id })
		waits := lo.Map(groups(tests, testOf), func(test observations, _ int) float64 {
			seconds := lo.Map(test, func(o *observation, _ int) float64 { return o.wait().Seconds() })
			return lo.FromPtr(stats.Median(seconds))
		})
		if filled && lo.Min(waits) < fill.wait().Seconds()/2 {
			continue
		}
		for _, o := range tests.where(func(o *observation) bool { return o.Workload != record.DecodeTest }) {
			o.PrefillTokS, o.WallTokS = nil, nil
			o.noRate = "the engine hides its cache, and waited as long as if it had read the depth again"
		}
	}
}

func testOf(o *observation) string { return o.Level.TestName(o.Workload) }

// withheldLimits names each rate that is missing, and each test whose answers were shorter than its name says.
func (all observations) withheldLimits() Limits {
	var reasons []string
	lacking := all.where(func(o *observation) bool { return o.noRate != "" })
	for _, same := range groups(lacking, func(o *observation) string { return o.noRate }) {
		what := "No prefill rate on " + same.among(all)
		if same[0].Level.Sized() {
			what = "No rate for " + same.amongTests(all)
		}
		reasons = append(reasons, what+": "+same[0].noRate+".")
	}
	var limits Limits
	limits.AddIf(len(reasons) > 0, limitNoRate, "%s", strings.Join(reasons, " "))
	if early := all.where((*observation).endedEarly); len(early) > 0 {
		limits.Add(limitEndedEarly, "The lengths are not fixed: the engine ended the answer after %s on %s.",
			phrase.TokenRange(early.counts(func(o *observation) *int { return o.OutputTokens })), early.amongTests(all))
	}
	return limits
}

// endedEarly says that the engine did not hold an answer to its test's length.
func (o *observation) endedEarly() bool {
	const miscount = 2
	return o.Workload != record.PrefillTest && o.OutputTokens != nil && *o.OutputTokens+miscount < o.Level.AnswerTokens
}

// amongTests gives a phrase such as "tg128 and tg128 @ d4096 (6 of 10 requests)".
func (all observations) amongTests(whole observations) string {
	names := lo.Uniq(lo.Map(all, func(o *observation, _ int) string { return testOf(o) }))
	alike := whole.where(func(o *observation) bool { return lo.Contains(names, testOf(o)) })
	return fmt.Sprintf("%s (%d of %s)", phrase.List(names), len(all), format.Count(len(alike), "request"))
}
