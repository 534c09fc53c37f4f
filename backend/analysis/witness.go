package analysis

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
)

// These gates and limits appear only where an answer gives cause.
const (
	gateCounted   = "counted"
	gateModel     = "model"
	GateExclusive = "exclusive"

	limitHiddenTokens = "hidden-tokens"
	limitProxyNotes   = "proxy-notes"
	limitOverran      = "cap-ignored"
)

// streamGates doubt what the server said of its own answers.
func (e *evidence) streamGates() []Gate {
	var gates []Gate
	answered := e.timed.answered()
	if other := answered.where(func(o *observation) bool { return o.otherModel != nil }); len(other) > 0 {
		names := other[0].otherModel
		gates = append(gates, NewGate(gateModel, GateFailed, "The recipe asks for %s, but %s answered %s. "+
			`If these are two names of one model, add "model" to waive under [gates].`, names.Asked, names.Answered, other.among(answered)))
	}
	if shared := e.timed.where(func(o *observation) bool { return o.others == record.OthersServed }); len(shared) > 0 {
		gates = append(gates, NewGate(GateExclusive, GateFailed,
			"By its own counts, the engine served another client during %s.", shared.among(e.timed)))
	}
	// The median stands while few rates are in doubt.
	const few = 4
	if doubtful := answered.where(func(o *observation) bool { return o.doubtful }); few*len(doubtful) > len(answered) {
		gates = append(gates, NewGate(gateCounted, GateUnchecked,
			"The engine's counts do not vouch for the decode rate to %g%% on %s.", 100*tolerance, doubtful.among(answered)))
	}
	return gates
}

// countLimits says where chunks and tokens part.
func (all observations) countLimits() Limits {
	var limits Limits
	note := func(holds func(*observation) bool, code, text string) {
		if some := all.where(holds); len(some) > 0 {
			limits.Add(code, text, some.among(all))
		}
	}
	note(func(o *observation) bool { return o.hidden > 0 }, limitHiddenTokens,
		"The engine counted tokens that it never streamed on %s, so TTFT holds that hidden reasoning, and there is no prefill rate.")
	note(func(o *observation) bool { return o.notes > 0 }, limitProxyNotes,
		"On %s the answer opened with uncounted text at another pace, as a proxy's notes on loading do. "+
			"The decode rate leaves it out, and TTFT holds it.")
	note(func(o *observation) bool { return o.overran }, limitOverran, "The engine ignored the token cap on %s, so Assay hung up.")
	if estimated := all.where(func(o *observation) bool { return o.estimated }); len(estimated) > 0 {
		text := "The engine counted tokens only in total on %s, so the decode rates spread them over the chunks by their length."
		switch first := estimated[0]; {
		case first.uncounted():
			text = "The engine gave no token count on %s, so the rates take each chunk for one token."
		case first.thoughts > 0 || float64(lo.FromPtr(first.OutputTokens)) < first.tokens:
			text = "The engine counted fewer tokens than it sent chunks on %s, so the rates take each chunk for at least one."
		}
		limits.Add(LimitEstimated, text, estimated.among(all))
	}
	return limits
}

// reusedOpeningOnly is for an engine whose cache cannot be turned off. All prompts open with the
// chat template, which is no longer than the warm-up's prompt.
func (e *evidence) reusedOpeningOnly(cached observations) bool {
	template := lo.Max(e.warmup.counts(func(o *observation) *int { return o.PromptTokens }))
	return adapter.For(e.run.Identity.Engine.Kind).HidesCache &&
		!slices.ContainsFunc(cached, func(o *observation) bool { return float64(*o.CachedTokens) > template || o.seen })
}
