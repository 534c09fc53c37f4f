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

// The gates' names are stable.
const (
	gateCold      = "cold"
	GateComplete  = "complete"
	gateSane      = "sane"
	gateAnswers   = "answers"
	GateCanaries  = "canaries"
	gatePlacement = "placement"
	gateRealistic = "realistic"
	gateImported  = "imported"
)

// GateNames lists the gates, any of which a recipe can waive.
var GateNames = []string{
	gateCold, GateComplete, gateSane, gateCounted, gateModel, GateExclusive, gateAnswers, GateCanaries,
	gatePlacement, gateRealistic, gateDepth, ParityGate, FidelityGate,
}

// NewGate words a gate's reason as Sprintf does.
func NewGate(name string, result GateResult, reason string, args ...any) Gate {
	return Gate{Name: name, Result: result, Reason: fmt.Sprintf(reason, args...)}
}

func (e *evidence) gates() []Gate {
	if e.run.Imported != nil {
		return []Gate{NewGate(gateImported, GateUnchecked, "Measured by %s, so Assay could check none of its gates.", e.run.Imported.Tool)}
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
			gates[i] = NewGate(g.Name, GatePending, "Nothing against it so far.")
		}
	}
	gates = append(gates, e.placementGate(), realisticGate(e.run.Workload, e.run.Identity))
	gates = append(gates, fidelityGates(e.run)...)
	for i, g := range gates {
		gates[i] = g.under(e.run.Gates)
	}
	return gates
}

// under returns the gate as a recipe leaves it, which may waive any that did not pass.
func (g Gate) under(policy record.GatePolicy) Gate {
	unchecked := g.Result == GateUnchecked && slices.Contains(policy.Waive, g.Name)
	if unchecked || g.Result == GateFailed && waives(policy, g.Name) {
		g.Result, g.Reason = GateWaived, g.Reason+" The recipe waives this."
	}
	return g
}

// waives says whether the recipe excuses a gate. A model too small for the
// canaries is too small for other known answers as well.
func waives(policy record.GatePolicy, name string) bool {
	return slices.Contains(policy.Waive, name) || (name == gateAnswers && slices.Contains(policy.Waive, GateCanaries))
}

const (
	nothingAnswered  = "No request was answered."
	openingOnlyText  = "The engine's cache cannot be turned off, but it reused no more than the chat template's opening."
	askedEarlierText = "This quick experiment asks the canaries in its first wave only."
)

func (e *evidence) coldGate() Gate {
	answered := e.timed.answered()
	cached, seen, silent := answered.where((*observation).cached), answered.seen(), answered.cacheUnknown()
	newOnly := answered.where(func(o *observation) bool { return o.countsNewOnly })
	switch engine := e.run.Identity.Engine; {
	case len(cached) > 0 && adapter.AsksForCache(engine.Args, engine.Env, engine.Options) && !engine.Attached:
		return NewGate(gateCold, GateUnchecked, "The recipe turns the prompt cache on, and the engine reused prompt tokens on %s.", cached.among(answered))
	case len(cached) > 0 && e.reusedOpeningOnly(cached):
		return NewGate(gateCold, GatePassed, openingOnlyText)
	case len(cached) > 0:
		return NewGate(gateCold, GateFailed, "The engine reused prompt tokens on %s.", cached.among(answered))
	case len(newOnly) > 0 && len(seen) == 0:
		return NewGate(gateCold, GateFailed,
			"The engine counted only part of the prompt on %s, so it reused the rest.", newOnly.among(answered))
	case len(seen) > 0 && e.run.Identity.Engine.Attached && e.run.Wave > 1:
		return NewGate(gateCold, GateUnchecked, "The recipe's waves visit one server again, which had already seen the prompt of %s.", seen.among(answered))
	case len(seen) > 0:
		return NewGate(gateCold, GateFailed, "This engine process had already seen the prompt of %s.", seen.among(answered))
	case len(answered) == 0:
		return NewGate(gateCold, GateUnchecked, nothingAnswered)
	case len(silent) > 0 && e.run.Identity.Engine.Attached:
		return NewGate(gateCold, GateUnchecked, "The engine does not report its cache, and Assay did not launch it.")
	case len(silent) > 0:
		return NewGate(gateCold, GatePassed, "The engine does not report its cache, but Assay launched it and sent each prompt once.")
	}
	return NewGate(gateCold, GatePassed, "No prompt token was cached, and no prompt was sent before.")
}

func (e *evidence) completeGate() Gate {
	answered, failed, cut := len(e.timed.answered()), e.timed.failed(), e.timed.truncated()
	switch {
	case len(failed) > 0:
		return NewGate(GateComplete, GateFailed, "%s failed.", failed.among(e.timed))
	case len(cut) > 0:
		return NewGate(GateComplete, GateFailed, "The context size cut %s.", cut.among(e.timed))
	case answered > 0 && answered >= e.run.Planned && (e.run.Planned > 0 || e.run.State == record.Finished):
		return NewGate(GateComplete, GatePassed, "Every request was answered (%d), and none was cut by the context size.", answered)
	case e.run.State == record.Finished || e.run.State == record.Failed:
		return NewGate(GateComplete, GateFailed, "The run ended after %s.", e.progress())
	}
	return NewGate(GateComplete, GateUnchecked, "The run was stopped after %s.", e.progress())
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
		return NewGate(gateSane, GateFailed, "The output was empty on %s.", empty.among(answered))
	case len(noisy) > 0 && !forced(e.run.Workload, e.run.Identity.Engine):
		return NewGate(gateSane, GateFailed, "The output turned to noise on %s.", noisy.among(answered))
	case len(noisy) > 0:
		return NewGate(gateSane, GateUnchecked,
			"The output turned to noise on %s, which the forced length may explain.", noisy.among(answered))
	case len(looping) > 0 && (forced(e.run.Workload, e.run.Identity.Engine) || e.excusesLoops(looping)):
		return NewGate(gateSane, GateUnchecked, "The output repeats one short piece on %s, which the forced length may explain.", looping.among(answered))
	case len(looping) > 0:
		return NewGate(gateSane, GateFailed, "The output was one short piece over and over on %s.", looping.among(answered))
	case len(answered) == 0:
		return NewGate(gateSane, GateUnchecked, nothingAnswered)
	}
	return NewGate(gateSane, GatePassed, "No output was empty, or one short piece over and over.")
}

func (e *evidence) answersGate() Gate {
	known := e.timed.where(func(o *observation) bool { return o.Correct != nil })
	switch wrong := known.wrong(); {
	case len(wrong) > 0:
		return NewGate(gateAnswers, GateFailed, "The known answer did not come back on %s.", wrong.among(known))
	case len(known) == 0:
		return NewGate(gateAnswers, GateUnchecked, "No request with a known answer was answered.")
	}
	return NewGate(gateAnswers, GatePassed, "Every known answer came back (%d).", len(known))
}

func (e *evidence) canariesGate() Gate {
	ran := e.canaries.where(func(o *observation) bool { return !o.Aborted })
	missed := ran.where(func(o *observation) bool { return !lo.FromPtr(o.Correct) })
	switch {
	case len(missed) > 0:
		return NewGate(GateCanaries, GateFailed, "The known answer did not come back on %s.", missed.amongAs(ran, "canary"))
	case len(ran) > 0 && e.run.State == record.Finished:
		return NewGate(GateCanaries, GatePassed, "Every canary gave its known answer (%d).", len(ran))
	case e.run.Gates.AskedEarlier:
		return NewGate(GateCanaries, GateWaived, askedEarlierText)
	case e.run.Gates.CanaryRepeats == 0:
		return NewGate(GateCanaries, GateWaived, "The recipe runs no canaries.")
	case waives(e.run.Gates, GateCanaries) && !e.running():
		return NewGate(GateCanaries, GateWaived, "The recipe waives the canaries.")
	}
	return NewGate(GateCanaries, GateUnchecked, "The run ended before its canaries did.")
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
		return NewGate(gatePlacement, GateFailed, "An accelerator was asked for, but the engine ran on the CPU%s.", phrase.Aside(placement.Evidence))
	case len(placement.Wanted) > 0 && len(landed) > 0 && !lo.ElementsMatch(wanted, landed):
		return NewGate(gatePlacement, GateFailed, "The recipe asks for %s, but the engine holds memory on %s.", phrase.List(placement.Wanted), phrase.List(landed))
	case e.spilled != "":
		return NewGate(gatePlacement, GateUnchecked, "%s", e.spilled)
	case e.split().Partial && !e.split().Asked:
		return NewGate(gatePlacement, GateUnchecked, "The engine put part of the model on the CPU, which the recipe does not ask for.")
	case len(landed) > 0:
		return NewGate(gatePlacement, GatePassed, "The engine holds memory on %s%s.", phrase.List(landed), phrase.Aside(e.splitPhrase()))
	case placement.AcceleratorAsked && placement.OnCPU != nil:
		return NewGate(gatePlacement, GatePassed, "The model is on an accelerator%s.", phrase.Aside(placement.Evidence))
	case e.running():
		return NewGate(gatePlacement, GatePending, "Nothing against it so far.")
	case !placement.AcceleratorAsked:
		return NewGate(gatePlacement, GatePassed, "The recipe asks for no accelerator.")
	}
	return NewGate(gatePlacement, GateUnchecked, "An accelerator was asked for, and nothing shows where the engine ran.")
}

// realisticGate is never violated: what it finds is the recipe's own choice.
func realisticGate(workload record.Workload, identity record.Identity) Gate {
	limits := setupLimits(workload, identity)
	if len(limits) == 0 && LaneOf(workload.Lane).HoldsLength {
		return NewGate(gateRealistic, GatePassed, "Real text and no profiler. The lane sets the lengths.")
	}
	if len(limits) == 0 {
		return NewGate(gateRealistic, GatePassed, "Real prompts, natural lengths and no profiler.")
	}
	return NewGate(gateRealistic, GateUnchecked, "%s", strings.Join(lo.Map(limits, func(l Limit, _ int) string { return l.Text }), " "))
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
	return fmt.Sprintf("%d of %s (%s)", len(all), format.Count(len(whole), noun), phrase.List(ids))
}
