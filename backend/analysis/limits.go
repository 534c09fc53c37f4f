package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

// The limits' codes are stable; LimitGroups says when each applies.
const (
	LimitWorkload           = "workload"
	limitDecodeOnly         = "decode-only"
	limitPrefillApproximate = "prefill-approximate"
	LimitSingleLaunch       = "single-launch"
	limitCached             = "cached"
	limitCacheUnknown       = "cache-unknown"
	limitWarmed             = "warmed"
	limitShortOutput        = "short-output"
	LimitEstimated          = "token-count-estimated"
	limitBuffered           = "buffered"
	LimitOverlap            = "overlap"
	LimitUncheckedOutput    = "unchecked-output"
	limitSynthetic          = "synthetic"
	limitFixedLengths       = "fixed-lengths"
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
	limitGateUnchecked      = "gate-unchecked"
	limitGateWaived         = "gate-waived"
	limitPlacementUnknown   = "placement-unknown"
	limitQueued             = "queued"
	limitAboveCeiling       = "above-ceiling"
	limitRejectedFields     = "rejected-fields"
	LimitUnmeasured         = "unmeasured"

	LimitAttached       = "attached"
	LimitSurvivors      = "survivors"
	LimitNotInterleaved = "not-interleaved"
	LimitDiffers        = "identity-differs"
	LimitMixed          = "mixed"
	LimitRetracted      = "retracted"
	LimitTooNoisy       = "too-noisy"
	LimitDecidingDepth  = "deciding-depth"
	LimitStoppedEarly   = "stopped-early"
	LimitRefused        = "refused"
	LimitHeldOutStale   = "held-out-stale"
)

// largeOverlap is the share from which an output largely repeats its input.
const largeOverlap = 0.5

const (
	decodeOnlyText   = "A decode rate leaves out the wait for the first token: it is not end-to-end throughput."
	singleLaunchText = "One launch: the spread over prompts is not a confidence interval."
)

// Limits gathers the limits of one result.
type Limits []Limit

// Add words a limit as Sprintf does.
func (l *Limits) Add(code, text string, args ...any) {
	*l = append(*l, Limit{Code: code, Text: fmt.Sprintf(text, args...)})
}

// AddIf is Add for a limit that applies only if something holds.
func (l *Limits) AddIf(holds bool, code, text string, args ...any) {
	if holds {
		l.Add(code, text, args...)
	}
}

// limits puts what went wrong first, and what is always true last.
func (e *evidence) limits(s Summary, sensors *sensors) []Limit {
	if e.run.Imported != nil {
		return e.importedLimits(s)
	}
	limits := slices.Concat(
		e.gateLimits(s), e.splitLimits(s), e.spillLimits(), e.draftLimits(), e.requestLimits(e.timed), e.queueLimits(s.Levels), sensors.limits(),
		setupLimits(e.run.Workload, e.run.Identity), e.engineLimits(s.Ceiling), e.unmeasured(s, sensors),
		e.lengthLimits(), e.blockLimits(), sharingLimits(e.run.Turns), e.stallLimits(), e.statedLimits(),
	)
	return append(limits, e.standingLimits(s)...)
}

func (e *evidence) standingLimits(s Summary) Limits {
	identity, answered := e.run.Identity, e.timed.answered()
	var limits Limits
	limits.Add(LimitWorkload, "Holds for suite %s (%s, prompts of %s, outputs of %s; %s) with %s on %s.",
		phrase.Suite(identity.Suite), format.Count(len(answered), "answer"),
		phrase.TokenRange(answered.counts(func(o *observation) *int { return o.PromptTokens })),
		phrase.TokenRange(answered.counts(func(o *observation) *int { return o.OutputTokens })),
		phrase.Settings(e.run.Workload), phrase.Model(identity.Model), phrase.Devices(identity))
	limits.Add(limitDecodeOnly, decodeOnlyText)
	limits.AddIf(s.Metrics[Prefill].N+s.HeldOut[Prefill].N > 0, limitPrefillApproximate,
		"The prefill rate is approximate: TTFT also includes queueing, tokenizing and the first token.")
	limits.Add(LimitSingleLaunch, singleLaunchText)
	return limits
}

// requestLimits returns the limits that a group of requests causes.
func (e *evidence) requestLimits(group observations) Limits {
	var limits Limits
	note := func(some, whole observations, code, text string) {
		if len(some) > 0 {
			limits.Add(code, text, some.among(whole))
		}
	}
	answered := group.answered()
	if failed := group.failed(); len(failed) > 0 {
		limits.Add(limitFailedRequests, "%s failed%s. The figures cover the others only.", failed.among(group), phrase.Aside(*failed[0].Error))
	}
	note(group.truncated(), group, limitTruncated, "The context size cut %s.")
	if cached := answered.where((*observation).cached); len(cached) > 0 && e.lane.Cache != OnPurpose {
		limits.Add(limitCached, "The engine reused %s of the prompt on %s, which shortens TTFT.",
			phrase.TokenRange(cached.counts(func(o *observation) *int { return o.CachedTokens })), cached.among(answered))
	}
	note(answered.cacheUnknown(), answered, limitCacheUnknown, "The engine does not say whether it reused prompt tokens on %s.")
	note(answered.seen(), answered, limitWarmed, "This engine process had already seen the prompt of %s, which can flatter caches and speculation.")
	if short := answered.where((*observation).short); len(short) > 0 {
		shortest := lo.MinBy(short, func(a, b *observation) bool { return a.tokens < b.tokens }).tokens
		limits.Add(limitShortOutput, "The answer ended before token 100 on %s, the shortest after %s.%s", short.among(answered),
			format.Count(int(shortest), "token"), phrase.When(shortest <= 2, " It takes one streamed token to give a TTFT, and two to give a decode rate."))
	}
	limits = append(limits, answered.countLimits()...)
	note(answered.where((*observation).buffered), answered, limitBuffered,
		"The answer arrived at once on %s: no decode rate exists, and TTFT and prefill cover the whole answer.")
	if copied := answered.where(func(o *observation) bool { return lo.FromPtr(o.Overlap) >= largeOverlap }); len(copied) > 0 {
		limits.Add(LimitOverlap, "%.0f%% of the output repeats the input on %s, which flatters lookup and speculative decoding.",
			100*lo.FromPtr(copied.overlap()), copied.among(answered))
	}
	return slices.Concat(limits, answered.withheldLimits(), answered.turnLimits(), answered.toolLimits())
}

var (
	// outputGates vouch for the text.
	outputGates = []string{gateSane, gateAnswers, GateCanaries, gateModel}
	// explainedGates have limits of their own for when they are unchecked.
	explainedGates = []string{gateCold, GateComplete, gateCounted, GateCanaries, gatePlacement, gateRealistic}
)

func (e *evidence) gateLimits(s Summary) Limits {
	var limits Limits
	var failed, excused, waived, unchecked []string
	for _, g := range s.Gates {
		switch {
		case g.Result == GateFailed:
			failed = append(failed, fmt.Sprintf("Gate %s failed: %s", g.Name, g.Reason))
		case g.Result == GateWaived && !slices.Contains(outputGates, g.Name):
			waived = append(waived, fmt.Sprintf("Gate %s: %s", g.Name, g.Reason))
		case g.Result == GateUnchecked && !slices.Contains(explainedGates, g.Name) && s.Answered > 0:
			unchecked = append(unchecked, fmt.Sprintf("Gate %s could not be checked: %s", g.Name, g.Reason))
		case g.Result == GateWaived || (g.Name == GateCanaries && g.Result == GateUnchecked):
			excused = append(excused, g.Reason)
		case g.Name == GateCanaries && waives(e.run.Gates, GateCanaries):
			excused = append(excused, "The recipe waives the canaries."+phrase.When(g.Result == GatePassed, " They passed all the same."))
		case g.Name == gatePlacement && g.Result == GateUnchecked && !e.split().Partial && e.spilled == "":
			limits.Add(limitPlacementUnknown, "%s", g.Reason)
		}
	}
	limits.AddIf(len(failed) > 0, limitGateFailed, "%s Do not quote this run.", strings.Join(failed, " "))
	limits.AddIf(len(unchecked) > 0, limitGateUnchecked, "%s", strings.Join(unchecked, " "))
	limits.AddIf(len(waived) > 0, limitGateWaived, "%s", strings.Join(waived, " "))
	limits.AddIf(e.fellBack(), limitCPUFallback, "An accelerator was asked for, but these are the CPU's numbers%s.", phrase.Aside(e.run.Placement.Evidence))
	limits.AddIf(e.run.State != record.Finished, limitIncomplete, "The run %s after %s%s.",
		cmp.Or(map[Status]string{Running: "is still going", Failed: "failed"}[s.Status], "was "+string(s.Status)), e.progress(), phrase.Aside(e.run.Error))
	limits.AddIf(len(excused) > 0, LimitUncheckedOutput, "The output was not fully checked. %s", strings.Join(excused, " "))
	return limits
}

func (e *evidence) queueLimits(levels []LevelSummary) Limits {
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
	var limits Limits
	limits.AddIf(len(short) > 0, limitQueued, "At most %s requests were generating at once: %s.", phrase.List(lo.Uniq(short)), cause)
	return limits
}

// forced says that answers could not end by themselves. Some engines ignore the request for that.
func forced(workload record.Workload, engine record.Engine) bool {
	return slices.Contains(engine.Args, "--ignore-eos") ||
		workload.IgnoreEOS && !adapter.For(engine.Kind).EndsAnswers && !slices.Contains(engine.RejectedFields, "ignore_eos")
}

// setupLimits are those that make a run diagnostic by choice.
func setupLimits(workload record.Workload, identity record.Identity) Limits {
	var causes []string
	if identity.Suite.Synthetic {
		causes = append(causes, "the prompts are filler")
	}
	if forced(workload, identity.Engine) {
		causes = append(causes, fmt.Sprintf("every answer is forced to %d tokens", workload.MaxTokens))
	}
	var limits Limits
	limits.AddIf(len(causes) > 0, limitSynthetic, "This is not real work: %s.", phrase.List(causes))
	limits.AddIf(len(identity.Engine.Profilers) > 0, limitProfiler, "A profiler or debug setting was on: %s.", phrase.List(identity.Engine.Profilers))
	return limits
}

func (e *evidence) engineLimits(ceiling *Ceiling) Limits {
	engine := e.run.Identity.Engine
	unknown := engine.Unknown
	if len(unknown) == 0 && len(e.timed) > 0 {
		unknown = lo.Compact([]string{
			phrase.When(engine.Binary.SHA256 == "", "the engine's binary"),
			phrase.When(engine.Attached && len(engine.Command) == 0, "the engine's flags"),
			phrase.When(e.run.Identity.Model.SHA256 == "", "the model file"),
		})
	}
	var limits Limits
	limits.AddIf(len(unknown) > 0, limitIdentity, "Not identified: %s.", strings.TrimSuffix(strings.Join(unknown, "; "), "."))
	limits.AddIf(len(engine.RejectedFields) > 0, limitRejectedFields, "The server refused %s, so the requests went without.", phrase.List(engine.RejectedFields))
	if ceiling != nil && ceiling.SharePct > 100 && !e.speculated() {
		limits.Add(limitAboveCeiling, "The decode rate is %.0f%% of the %s tok/s that memory bandwidth allows by estimate, with no speculation known: doubt it.",
			ceiling.SharePct, format.Number(&ceiling.TokS))
	}
	return limits
}

func (e *evidence) importedLimits(s Summary) []Limit {
	imported, identity := e.run.Imported, e.run.Identity
	var limits Limits
	limits.Add(limitImported, "%s", strings.Join(append([]string{
		fmt.Sprintf("Measured by %s, under that tool's definitions: never ranked with Assay's own runs.", imported.Tool),
	}, imported.Caveats...), " "))
	limits.AddIf(s.FailedRequests > 0 && len(e.timed.failed()) == 0, limitFailedRequests,
		"%d of %s failed. The figures cover the others only.", s.FailedRequests, format.Count(s.Answered+s.FailedRequests, "request"))
	limits = slices.Concat(limits, e.requestLimits(e.timed), setupLimits(e.run.Workload, identity))
	limits.AddIf(len(e.timed) == 0, LimitUnmeasured, "Not measured: Assay's own metrics (the file has no token times).")
	limits.Add(LimitWorkload, "Holds for %s with %s on %s.", strings.TrimSpace(imported.Tool+" "+imported.Test), phrase.Model(identity.Model), phrase.Devices(identity))
	limits.AddIf(s.Metrics[Decode].N > 0, limitDecodeOnly, decodeOnlyText)
	limits.AddIf(len(e.timed) > 0, LimitSingleLaunch, singleLaunchText)
	return limits
}

// WithoutLimit drops the limits that have a code.
func WithoutLimit(limits []Limit, code string) []Limit {
	return lo.Reject(limits, func(l Limit, _ int) bool { return l.Code == code })
}

// HasLimit says that one of the limits has one of the codes.
func HasLimit(limits []Limit, codes ...string) bool {
	return slices.ContainsFunc(limits, func(l Limit) bool { return slices.Contains(codes, l.Code) })
}

// OnlyLimit keeps the limits that have a code.
func OnlyLimit(limits []Limit, code string) []Limit {
	return lo.Filter(limits, func(l Limit, _ int) bool { return l.Code == code })
}
