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

// The gates' names are stable.
const (
	gateCold      = "cold"
	gateComplete  = "complete"
	gateSane      = "sane"
	gateAnswers   = "answers"
	gateCanaries  = "canaries"
	gatePlacement = "placement"
	gateRealistic = "realistic"
	gateImported  = "imported"
)

func gate(name string, result GateResult, reason string, args ...any) Gate {
	return Gate{Name: name, Result: result, Reason: fmt.Sprintf(reason, args...)}
}

func (e *evidence) gates() []Gate {
	if e.run.Imported != nil {
		return []Gate{gate(gateImported, GateUnchecked, "Measured by %s, so Assay could check none of its gates.", e.run.Imported.Tool)}
	}
	var gates []Gate
	if e.lane.Cache == Cold {
		gates = append(gates, e.coldGate())
	}
	gates = append(gates, e.completeGate(), e.saneGate())
	if e.lane.KnownAnswers || slices.ContainsFunc(e.timed, func(o *observation) bool { return o.Correct != nil }) {
		gates = append(gates, e.answersGate())
	}
	for _, check := range e.lane.gates {
		gates = append(gates, check(e))
	}
	gates = append(gates, e.streamGates()...)
	gates = append(gates, e.canariesGate())
	for i, g := range gates {
		if e.running() && (g.Result == GatePassed || g.Result == GateUnchecked) {
			gates[i] = gate(g.Name, GatePending, "Nothing against it so far.")
		}
	}
	return append(gates, e.placementGate(), realisticGate(e.run.Workload, e.run.Identity))
}

// waives says whether the recipe excuses a check of the output. A model too
// small for the canaries is too small for other known answers as well.
func waives(policy record.GatePolicy, name string) bool {
	return slices.Contains(policy.Waive, name) || (name == gateAnswers && slices.Contains(policy.Waive, gateCanaries))
}

// fail is a failed check of the output, unless the recipe waives it.
func (e *evidence) fail(name, reason string, args ...any) Gate {
	if waives(e.run.Gates, name) {
		return gate(name, GateWaived, reason+" The recipe waives this.", args...)
	}
	return gate(name, GateFailed, reason, args...)
}

const (
	nothingAnswered  = "No request was answered."
	askedEarlierText = "This quick experiment asks the canaries in its first wave only."
)

func (e *evidence) coldGate() Gate {
	answered := e.timed.answered()
	cached, seen, silent := answered.where((*observation).cached), answered.seen(), answered.cacheUnknown()
	switch engine := e.run.Identity.Engine; {
	case len(cached) > 0 && adapter.AsksForCache(engine.Args, engine.Env, engine.Options) && !engine.Attached:
		return gate(gateCold, GateUnchecked, "The recipe turns the prompt cache on, and the engine reused prompt tokens on %s.", cached.among(answered))
	case len(cached) > 0 && e.reusedOpeningOnly(cached):
		return gate(gateCold, GatePassed, "The engine's cache cannot be turned off, but it reused no more than the chat template's opening.")
	case len(cached) > 0:
		return gate(gateCold, GateFailed, "The engine reused prompt tokens on %s.", cached.among(answered))
	case len(seen) > 0 && e.run.Identity.Engine.Attached && e.run.Wave > 1:
		return gate(gateCold, GateUnchecked, "The recipe's waves visit one server again, which had already seen the prompt of %s.", seen.among(answered))
	case len(seen) > 0:
		return gate(gateCold, GateFailed, "This engine process had already seen the prompt of %s.", seen.among(answered))
	case len(answered) == 0:
		return gate(gateCold, GateUnchecked, nothingAnswered)
	case len(silent) > 0 && e.run.Identity.Engine.Attached:
		return gate(gateCold, GateUnchecked, "The engine does not report its cache, and Assay did not launch it.")
	case len(silent) > 0:
		return gate(gateCold, GatePassed, "The engine does not report its cache, but Assay launched it and sent each prompt once.")
	}
	return gate(gateCold, GatePassed, "No prompt token was cached, and no prompt was sent before.")
}

func (e *evidence) completeGate() Gate {
	answered, failed, cut := len(e.timed.answered()), e.timed.failed(), e.timed.truncated()
	switch {
	case len(failed) > 0:
		return gate(gateComplete, GateFailed, "%s failed.", failed.among(e.timed))
	case len(cut) > 0:
		return gate(gateComplete, GateFailed, "The context size cut %s.", cut.among(e.timed))
	case answered > 0 && answered >= e.run.Planned && (e.run.Planned > 0 || e.run.State == record.Finished):
		return gate(gateComplete, GatePassed, "Every request was answered (%d), and none was cut by the context size.", answered)
	case e.run.State == record.Finished || e.run.State == record.Failed:
		return gate(gateComplete, GateFailed, "The run ended after %s.", e.progress())
	}
	return gate(gateComplete, GateUnchecked, "The run was stopped after %s.", e.progress())
}

func (e *evidence) progress() string {
	if e.run.Planned == 0 {
		return format.Count(len(e.timed.answered()), "answer")
	}
	return fmt.Sprintf("%d of %s", len(e.timed.answered()), format.Count(e.run.Planned, "answer"))
}

func (e *evidence) saneGate() Gate {
	answered := e.timed.answered()
	empty := answered.where(func(o *observation) bool { return o.empty })
	looping := answered.where(func(o *observation) bool { return o.degenerate })
	noisy := answered.where(func(o *observation) bool { return o.noise })
	switch {
	case len(empty) > 0:
		return e.fail(gateSane, "The output was empty on %s.", empty.among(answered))
	case len(noisy) > 0 && !forced(e.run.Workload, e.run.Identity.Engine):
		return e.fail(gateSane, "The output turned to noise on %s.", noisy.among(answered))
	case len(looping) > 0 && (forced(e.run.Workload, e.run.Identity.Engine) || e.excusesLoops(looping)):
		return gate(gateSane, GateUnchecked, "The output repeats one short piece on %s, which the forced length may explain.", looping.among(answered))
	case len(looping) > 0:
		return e.fail(gateSane, "The output was one short piece over and over on %s.", looping.among(answered))
	case len(answered) == 0:
		return gate(gateSane, GateUnchecked, nothingAnswered)
	}
	return gate(gateSane, GatePassed, "No output was empty, or one short piece over and over.")
}

func (e *evidence) answersGate() Gate {
	known := e.timed.where(func(o *observation) bool { return o.Correct != nil })
	switch wrong := known.wrong(); {
	case len(wrong) > 0:
		return e.fail(gateAnswers, "The known answer did not come back on %s.", wrong.among(known))
	case len(known) == 0:
		return gate(gateAnswers, GateUnchecked, "No request with a known answer was answered.")
	}
	return gate(gateAnswers, GatePassed, "Every known answer came back (%d).", len(known))
}

func (e *evidence) canariesGate() Gate {
	ran := e.canaries.where(func(o *observation) bool { return !o.Aborted })
	missed := ran.where(func(o *observation) bool { return !lo.FromPtr(o.Correct) })
	switch {
	case len(missed) > 0:
		return e.fail(gateCanaries, "The known answer did not come back on %s.", missed.amongAs(ran, "canary"))
	case len(ran) > 0 && e.run.State == record.Finished:
		return gate(gateCanaries, GatePassed, "Every canary gave its known answer (%d).", len(ran))
	case e.run.Gates.AskedEarlier:
		return gate(gateCanaries, GateWaived, askedEarlierText)
	case e.run.Gates.CanaryRepeats == 0:
		return gate(gateCanaries, GateWaived, "The recipe runs no canaries.")
	case waives(e.run.Gates, gateCanaries) && !e.running():
		return gate(gateCanaries, GateWaived, "The recipe waives the canaries.")
	}
	return gate(gateCanaries, GateUnchecked, "The run ended before its canaries did.")
}

func (e *evidence) fellBack() bool {
	return e.run.Placement.AcceleratorAsked && lo.FromPtr(e.run.Placement.OnCPU)
}

// isCPU also holds for a NUMA node, such as "cpu:0".
func isCPU(id string, _ int) bool { return strings.HasPrefix(id, record.HostDevice) }

func (e *evidence) placementGate() Gate {
	placement := e.run.Placement
	wanted, landed := lo.Reject(placement.Wanted, isCPU), lo.Reject(placement.Landed, isCPU)
	switch {
	case e.fellBack():
		return gate(gatePlacement, GateFailed, "An accelerator was asked for, but the engine ran on the CPU%s.", aside(placement.Evidence))
	case len(placement.Wanted) > 0 && len(landed) > 0 && !lo.ElementsMatch(wanted, landed):
		return gate(gatePlacement, GateFailed, "The recipe asks for %s, but the engine holds memory on %s.", list(placement.Wanted), list(landed))
	case e.split().Partial && !e.split().Asked:
		return gate(gatePlacement, GateUnchecked, "The engine put part of the model on the CPU, which the recipe does not ask for.")
	case len(landed) > 0:
		return gate(gatePlacement, GatePassed, "The engine holds memory on %s%s.", list(landed), aside(e.splitPhrase()))
	case placement.AcceleratorAsked && placement.OnCPU != nil:
		return gate(gatePlacement, GatePassed, "The model is on an accelerator%s.", aside(placement.Evidence))
	case e.running():
		return gate(gatePlacement, GatePending, "Nothing against it so far.")
	case !placement.AcceleratorAsked:
		return gate(gatePlacement, GatePassed, "The recipe asks for no accelerator.")
	}
	return gate(gatePlacement, GateUnchecked, "An accelerator was asked for, and nothing shows where the engine ran.")
}

// realisticGate is never violated: what it finds is the recipe's own choice.
func realisticGate(workload record.Workload, identity record.Identity) Gate {
	limits := setupLimits(workload, identity)
	if len(limits) == 0 && LaneOf(workload.Lane).HoldsLength {
		return gate(gateRealistic, GatePassed, "Real text and no profiler. The lane sets the lengths.")
	}
	if len(limits) == 0 {
		return gate(gateRealistic, GatePassed, "Real prompts, natural lengths and no profiler.")
	}
	return gate(gateRealistic, GateUnchecked, "%s", strings.Join(lo.Map(limits, func(l Limit, _ int) string { return l.Text }), " "))
}

func (all observations) seen() observations {
	return all.where(func(o *observation) bool { return o.seen })
}

func (all observations) truncated() observations {
	return all.where(func(o *observation) bool { return o.truncated && !o.Aborted })
}

func (all observations) cacheUnknown() observations {
	return all.where(func(o *observation) bool { return o.CachedTokens == nil })
}

func (all observations) wrong() observations {
	return all.where(func(o *observation) bool { return !lo.FromPtrOr(o.Correct, true) })
}

// among gives a phrase such as "2 of 12 requests (sum-1 and sum-2)".
func (all observations) among(whole observations) string { return all.amongAs(whole, "request") }

func (all observations) amongAs(whole observations, noun string) string {
	ids := lo.Uniq(lo.Map(all, func(o *observation, _ int) string { return cmp.Or(o.ID, "unnamed") }))
	return fmt.Sprintf("%d of %s (%s)", len(all), format.Count(len(whole), noun), list(ids))
}
