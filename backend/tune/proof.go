package tune

import (
	"context"
	"fmt"
	"math"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
	"assay/internal/fault"
)

// fullShare of the defaults' speed with the context full is the least that a winner may have.
// One launch shows no finer loss.
const fullShare = 0.75

// fillOverrun is how many times as long as planned a fill of the defaults may take before it is cut.
const fillOverrun = 1.5

// fill fills so many tokens of one slot, since an engine takes some of its memory only then.
// It sets the other slots' caches aside as it loads.
func (m *modelSearch) fill(ctx context.Context, stage Stage, arm record.Arm, tokens int, seconds float64) (result, error) {
	plan := m.Space.Work.Fill.on(m.once(arm), tokens)
	plan.Workload.Depths = []int{tokens - fillMargin}
	return m.measure(ctx, stage, plan, duration(seconds))
}

func (m *modelSearch) defaultsDoNotHold(failure string) error {
	return &fault.Input{
		Key: "ctx", Problem: fmt.Sprintf("the engine's defaults do not hold %d tokens: %s", m.Space.ContextTokens, failure),
		Fix: "ask for a shorter context or for --ctx max, or take a smaller quantization",
	}
}

// proveDefaults comes before the search: they are served if it finds nothing, and it prices the winner's proof.
func (m *modelSearch) proveDefaults(ctx context.Context) error {
	return m.fillDefaults(ctx, min(proofShare*m.report.BudgetS, (m.left()-m.reserve(fewestWaves)-roundLaunches*m.costs.search)/2))
}

// fillFurther spends on the context what the search has left. A winner must then fill as much, and be confirmed.
func (m *modelSearch) fillFurther(ctx context.Context) error {
	switch {
	case m.winnersGain() < leastGain:
		return m.fillDefaults(ctx, m.left()/fillOverrun)
	case m.launchesToSpare() > 0:
		return m.fillDefaults(ctx, (m.spare()+m.proofSeconds)/(slack+1/fullShare))
	}
	return nil
}

// fillDefaults fills as much of a slot as so many seconds allow, if that is clearly more than has been filled.
func (m *modelSearch) fillDefaults(ctx context.Context, seconds float64) error {
	// Each token is read more slowly than the last, and a CPU may keep only a quarter of the pilot's rate.
	const slowerWhenFull, worthAgain = 4, 1.25
	tokens := m.Space.slotContext()
	switch {
	case m.proofTokens > 0:
		tokens = min(tokens, int(float64(m.proofTokens)*math.Pow(seconds/m.proofSeconds, 1/fillGrowth)))
	case m.readRate > 0:
		tokens = min(tokens, int(m.readRate*seconds/slowerWhenFull))
	}
	further := tokens > m.proofTokens && tokens >= min(int(worthAgain*float64(m.proofTokens)), m.Space.slotContext())
	if seconds <= 0 || tokens < leastSlotContext || !further {
		return nil
	}
	ended, err := m.fill(ctx, Stage{Kind: Proof, Name: "full context"}, m.control(), tokens, fillOverrun*seconds)
	if err != nil {
		return err
	}
	if failure := ended.failure(m.control().Name); failure != "" {
		return m.defaultsDoNotHold(failure)
	}
	if ended.cut() { // a next try goes by what this one could not do
		m.readRate = min(m.readRate, float64(tokens)/ended.seconds*slowerWhenFull/2)
	}
	m.keepProof(ended, tokens)
	return nil
}

func (m *modelSearch) noteUnfilled() {
	if m.proofTokens < m.Space.slotContext() {
		m.limit("not-filled", "The budget allowed filling %d of a slot's %d tokens, so the rest is untested.",
			m.proofTokens, m.Space.slotContext())
	}
}

// keepProof keeps what the defaults did with the context full, to hold a winner against.
func (m *modelSearch) keepProof(ended result, tokens int) {
	if run, ran := ended.run(m.control().Name); ran && !ended.cut() {
		m.proofTokens, m.proofSeconds, m.fullSpeed = tokens, slack*ended.seconds, findings.SpeedOf(run)
	}
}

// proveWinner says whether a point holds up as far as the defaults did. The search learns of one that does not.
func (m *modelSearch) proveWinner(ctx context.Context, at explore.Point) (held bool, err error) {
	if m.proofTokens == 0 {
		return true, nil
	}
	arm := m.Space.arm(m.control(), at)
	// A first proof has its time set aside. A later one must leave the confirmation's.
	seconds := m.left() - m.reserve(fewestWaves)
	if m.lastStage().Kind != Proof || m.lastStage().Arms[0] == m.control().Name {
		seconds = max(seconds, m.proofSeconds/fullShare)
	}
	if seconds < m.proofSeconds {
		return false, nil
	}
	ended, err := m.fill(ctx, Stage{Kind: Proof, Name: "full context"}, arm, m.proofTokens, seconds)
	if err != nil {
		return false, err
	}
	stage := m.lastStage()
	run, _ := ended.run(arm.Name)
	switch speed := findings.SpeedOf(run); {
	case ended.outOfMemory(arm.Name):
		stage.OutOfMemory = stage.Arms
		m.learned.Overflowed(at, m.learned.Default())
		return false, nil
	case ended.failure(arm.Name) != "":
	case ended.cut():
		m.limit("slow-when-full", "%s was passed over: it did not fill the context in time.", arm.Name)
	case speed < fullShare*m.fullSpeed:
		m.limit("slow-when-full", "%s was passed over: with the context full, it had %.0f%% of the defaults' speed.",
			arm.Name, 100*speed/m.fullSpeed)
	default:
		return true, nil
	}
	stage.Broken = stage.Arms
	m.learned.Broke(at)
	return false, nil
}
