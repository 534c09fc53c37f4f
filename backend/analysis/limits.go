package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/format"
)

// The limits' codes are stable; LimitGroups says when each applies.
const (
	limitWorkload           = "workload"
	limitDecodeOnly         = "decode-only"
	limitPrefillApproximate = "prefill-approximate"
	limitSingleLaunch       = "single-launch"
	limitCached             = "cached"
	limitCacheUnknown       = "cache-unknown"
	limitWarmed             = "warmed"
	limitShortOutput        = "short-output"
	limitEstimated          = "token-count-estimated"
	limitBuffered           = "buffered"
	limitOverlap            = "overlap"
	limitUncheckedOutput    = "unchecked-output"
	limitSynthetic          = "synthetic"
	limitProfiler           = "profiler"
	limitThrottled          = "throttled"
	limitBusyMachine        = "busy-machine"
	limitCPUFallback        = "cpu-fallback"
	limitIdentity           = "identity-incomplete"
	limitImported           = "imported"
	limitFailedRequests     = "failed-requests"
	limitTruncated          = "truncated"
	limitIncomplete         = "incomplete"
	limitGateFailed         = "gate-failed"
	limitPlacementUnknown   = "placement-unknown"
	limitQueued             = "queued"
	limitAboveCeiling       = "above-ceiling"
	limitRejectedFields     = "rejected-fields"
	limitUnmeasured         = "unmeasured"

	limitAttached       = "attached"
	limitSurvivors      = "survivors"
	limitNotInterleaved = "not-interleaved"
	limitDiffers        = "identity-differs"
	limitMixed          = "mixed"
	limitRetracted      = "retracted"
	limitHeldOutStale   = "held-out-stale"
)

// largeOverlap is the share from which an output largely repeats its input.
const largeOverlap = 0.5

const (
	decodeOnlyText   = "A decode rate leaves out the wait for the first token: it is not end-to-end throughput."
	singleLaunchText = "One launch: the spread over prompts is not a confidence interval."
)

type limitList []Limit

func (l *limitList) add(code, text string, args ...any) {
	*l = append(*l, Limit{Code: code, Text: fmt.Sprintf(text, args...)})
}

func (l *limitList) addIf(holds bool, code, text string, args ...any) {
	if holds {
		l.add(code, text, args...)
	}
}

// limits puts what went wrong first, and what is always true last.
func (e *evidence) limits(s Summary, sensors *sensors) []Limit {
	if e.run.Imported != nil {
		return e.importedLimits(s)
	}
	limits := slices.Concat(
		e.gateLimits(s), e.splitLimits(s), e.draftLimits(), e.requestLimits(e.timed), e.queueLimits(s.Levels), sensors.limits(),
		setupLimits(e.run.Workload, e.run.Identity), e.engineLimits(s.Ceiling), e.unmeasured(s, sensors),
		e.lengthLimits(), sharingLimits(e.run.Turns), e.stallLimits(), e.statedLimits(),
	)
	return append(limits, e.standingLimits(s)...)
}

func (e *evidence) standingLimits(s Summary) limitList {
	identity, answered := e.run.Identity, e.timed.answered()
	var limits limitList
	limits.add(limitWorkload, "Holds for suite %s (%s, prompts of %s, outputs of %s; %s) with %s on %s.",
		suitePhrase(identity.Suite), format.Count(len(answered), "answer"),
		tokenRange(answered.counts(func(o *observation) *int { return o.PromptTokens })),
		tokenRange(answered.counts(func(o *observation) *int { return o.OutputTokens })),
		settingsPhrase(e.run.Workload), modelPhrase(identity.Model), devicesPhrase(identity))
	limits.add(limitDecodeOnly, decodeOnlyText)
	limits.addIf(s.Metrics[Prefill].N+s.HeldOut[Prefill].N > 0, limitPrefillApproximate,
		"The prefill rate is approximate: TTFT also holds queueing, tokenizing and the first token.")
	limits.add(limitSingleLaunch, singleLaunchText)
	return limits
}

// requestLimits returns the limits that a group of requests causes.
func (e *evidence) requestLimits(group observations) limitList {
	var limits limitList
	note := func(some, whole observations, code, text string) {
		if len(some) > 0 {
			limits.add(code, text, some.among(whole))
		}
	}
	answered := group.answered()
	if failed := group.failed(); len(failed) > 0 {
		limits.add(limitFailedRequests, "%s failed%s. The figures cover the others only.", failed.among(group), aside(*failed[0].Error))
	}
	note(group.truncated(), group, limitTruncated, "The context size cut %s.")
	if cached := answered.where((*observation).cached); len(cached) > 0 && e.lane.Cache != OnPurpose {
		limits.add(limitCached, "The engine reused %s of the prompt on %s, which shortens TTFT.",
			tokenRange(cached.counts(func(o *observation) *int { return o.CachedTokens })), cached.among(answered))
	}
	note(answered.cacheUnknown(), answered, limitCacheUnknown, "The engine does not say whether it reused prompt tokens on %s.")
	note(answered.seen(), answered, limitWarmed, "This engine process had already seen the prompt of %s, which can flatter caches and speculation.")
	if short := answered.where((*observation).short); len(short) > 0 {
		shortest := lo.MinBy(short, func(a, b *observation) bool { return a.tokens < b.tokens }).tokens
		limits.add(limitShortOutput, "The answer ended before token 100 on %s, the shortest after %s.%s", short.among(answered),
			format.Count(int(shortest), "token"), when(shortest <= 2, " It takes one streamed token to give a TTFT, and two to give a decode rate."))
	}
	limits = append(limits, answered.countLimits()...)
	note(answered.where((*observation).buffered), answered, limitBuffered,
		"The answer arrived at once on %s: no decode rate exists, and TTFT and prefill cover the whole answer.")
	if copied := answered.where(func(o *observation) bool { return lo.FromPtr(o.Overlap) >= largeOverlap }); len(copied) > 0 {
		limits.add(limitOverlap, "%.0f%% of the output repeats the input on %s, which flatters lookup and speculative decoding.",
			100*lo.FromPtr(copied.overlap()), copied.among(answered))
	}
	return slices.Concat(limits, answered.turnLimits(), answered.toolLimits())
}

func (e *evidence) gateLimits(s Summary) limitList {
	var limits limitList
	var failed, excused []string
	for _, g := range s.Gates {
		switch {
		case g.Result == GateFailed:
			failed = append(failed, fmt.Sprintf("Gate %s failed: %s", g.Name, g.Reason))
		case g.Result == GateWaived || (g.Name == gateCanaries && g.Result == GateUnchecked):
			excused = append(excused, g.Reason)
		case g.Name == gateCanaries && waives(e.run.Gates, gateCanaries):
			excused = append(excused, "The recipe waives the canaries."+when(g.Result == GatePassed, " They passed all the same."))
		case g.Name == gatePlacement && g.Result == GateUnchecked && !e.split().Partial:
			limits.add(limitPlacementUnknown, "%s", g.Reason)
		}
	}
	limits.addIf(len(failed) > 0, limitGateFailed, "%s Do not quote this run.", strings.Join(failed, " "))
	limits.addIf(e.fellBack(), limitCPUFallback, "An accelerator was asked for, but these are the CPU's numbers%s.", aside(e.run.Placement.Evidence))
	limits.addIf(e.run.State != record.Finished, limitIncomplete, "The run %s after %s%s.",
		cmp.Or(map[Status]string{Running: "is still going", Failed: "failed"}[s.Status], "was "+string(s.Status)), e.progress(), aside(e.run.Error))
	limits.addIf(len(excused) > 0, limitUncheckedOutput, "Nothing vouches for the output. %s", strings.Join(excused, " "))
	return limits
}

func (e *evidence) queueLimits(levels []LevelSummary) limitList {
	slots := lo.FromPtr(e.run.Identity.Engine.Slots)
	var short []string
	cause := "the others were queued or in prefill"
	for _, level := range levels {
		offered := level.Concurrency
		if level.ArrivalRate > 0 {
			offered = e.timed.where(func(o *observation) bool { return o.Level == level.Level }).inFlight()
		}
		switch {
		case slots > 0 && slots < min(offered, level.Requests):
			cause = fmt.Sprintf("the engine has %s, and queued the others", format.Count(slots, "slot"))
		case e.running() || level.InterToken.P50 == nil || level.Reached >= offered:
			continue
		case level.Requests < offered:
			cause = "the recipe sent too few to fill the level"
		case level.ArrivalRate > 0 && 2*level.Reached > offered:
			continue // a few arrivals are always in prefill
		}
		short = append(short, fmt.Sprintf("%d of %d", level.Reached, offered))
	}
	var limits limitList
	limits.addIf(len(short) > 0, limitQueued, "At most %s requests were generating at once: %s.", list(lo.Uniq(short)), cause)
	return limits
}

// forced says that answers could not end by themselves. Some engines ignore the request for that.
func forced(workload record.Workload, engine record.Engine) bool {
	return slices.Contains(engine.Args, "--ignore-eos") ||
		workload.IgnoreEOS && !adapter.For(engine.Kind).EndsAnswers && !slices.Contains(engine.RejectedFields, "ignore_eos")
}

// setupLimits are those that make a run diagnostic by choice.
func setupLimits(workload record.Workload, identity record.Identity) limitList {
	var causes []string
	if identity.Suite.Synthetic {
		causes = append(causes, "the prompts are filler")
	}
	if forced(workload, identity.Engine) {
		causes = append(causes, fmt.Sprintf("every answer is forced to %d tokens", workload.MaxTokens))
	}
	var limits limitList
	limits.addIf(len(causes) > 0, limitSynthetic, "This is not real work: %s.", list(causes))
	limits.addIf(len(identity.Engine.Profilers) > 0, limitProfiler, "A profiler or debug setting was on: %s.", list(identity.Engine.Profilers))
	return limits
}

func (e *evidence) engineLimits(ceiling *Ceiling) limitList {
	engine := e.run.Identity.Engine
	unknown := engine.Unknown
	if len(unknown) == 0 && len(e.timed) > 0 {
		unknown = lo.Compact([]string{
			when(engine.Binary.SHA256 == "", "the engine's binary"),
			when(engine.Attached && len(engine.Command) == 0, "the engine's flags"),
			when(e.run.Identity.Model.SHA256 == "", "the model file"),
		})
	}
	var limits limitList
	limits.addIf(len(unknown) > 0, limitIdentity, "Not identified: %s.", strings.TrimSuffix(strings.Join(unknown, "; "), "."))
	limits.addIf(len(engine.RejectedFields) > 0, limitRejectedFields, "The server refused %s, so the requests went without.", list(engine.RejectedFields))
	if ceiling != nil && ceiling.SharePct > 100 && !e.speculated() {
		limits.add(limitAboveCeiling, "The decode rate is %.0f%% of the %s tok/s that memory bandwidth allows by estimate, with no speculation known: doubt it.",
			ceiling.SharePct, format.Number(&ceiling.TokS))
	}
	return limits
}

func (e *evidence) importedLimits(s Summary) []Limit {
	imported, identity := e.run.Imported, e.run.Identity
	var limits limitList
	limits.add(limitImported, "%s", strings.Join(append([]string{
		fmt.Sprintf("Measured by %s, under that tool's definitions: never ranked with Assay's own runs.", imported.Tool),
	}, imported.Caveats...), " "))
	limits.addIf(s.FailedRequests > 0 && len(e.timed.failed()) == 0, limitFailedRequests,
		"%d of %s failed. The figures cover the others only.", s.FailedRequests, format.Count(s.Answered+s.FailedRequests, "request"))
	limits = slices.Concat(limits, e.requestLimits(e.timed), setupLimits(e.run.Workload, identity))
	limits.addIf(len(e.timed) == 0, limitUnmeasured, "Not measured: Assay's own metrics (the file has no token times).")
	limits.add(limitWorkload, "Holds for %s with %s on %s.", strings.TrimSpace(imported.Tool+" "+imported.Test), modelPhrase(identity.Model), devicesPhrase(identity))
	limits.addIf(s.Metrics[Decode].N > 0, limitDecodeOnly, decodeOnlyText)
	limits.addIf(len(e.timed) > 0, limitSingleLaunch, singleLaunchText)
	return limits
}
