package tune

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// Edge is what keeps a context from being larger.
type Edge string

// The edges.
const (
	MemoryEdge   Edge = "memory"
	SpillEdge    Edge = "spill" // into system memory
	SlowdownEdge Edge = "slowdown"
	FailureEdge  Edge = "failure"
	TrainedEdge  Edge = "trained-length"
	BudgetEdge   Edge = "budget"
)

// Ceiling is the largest context of one slot that may be tried.
type Ceiling struct {
	Tokens int  `json:"tokens"`
	Edge   Edge `json:"edge"`
	// Trained is the model's length, and Quantizable says that the build has a q8_0 cache.
	Trained     int  `json:"trained_tokens"`
	Quantizable bool `json:"quantizable"`
}

// Context is what the search for the largest context found. Its tokens are over all slots.
type Context struct {
	Tokens int           `json:"tokens"`
	Edge   Edge          `json:"edge"`
	Steps  []ContextStep `json:"steps"`
	// Quantized is a launch with a q8_0 cache, and QuantizedKLD its mean divergence from the defaults.
	Quantized    *ContextStep `json:"quantized,omitempty"`
	QuantizedKLD *float64     `json:"quantized_kld,omitempty"`
}

// ContextStep is one launch with its context full.
type ContextStep struct {
	Tokens      int      `json:"tokens"`
	Experiment  string   `json:"experiment"`
	PrefillTokS *float64 `json:"prefill_tok_s"`
	DecodeTokS  *float64 `json:"decode_tok_s"`
	// Edge is what it ran into; empty if it held.
	Edge Edge `json:"edge,omitempty"`

	ended     result
	offDevice bool
}

const (
	// contextShare of the budget is the most that finding the context takes.
	contextShare = 0.5
	contextGrain = 1024
	bisections   = 2
	// cliffShare is the least that a step keeps of the speed that its length would explain. Attention costs
	// no more than in proportion to the context, so a steeper fall has another cause.
	cliffShare = 0.6
	// quantizedRoom is how many tokens a q8_0 cache holds for each of an f16 one, less a margin for its buffers.
	quantizedRoom = 1.8
	// fillGrowth is the power of the tokens that filling takes: between reading at a fixed rate, and attention alone.
	fillGrowth = 1.5
)

var quantizedCache = []string{"-ctk", "q8_0", "-ctv", "q8_0"}

// offDeviceLimits say that part of a launch was in system memory.
var offDeviceLimits = []string{"spilled", "partial-offload"}

// findContext doubles the context up to its first edge, and then halves the gap to that edge.
func (m *modelSearch) findContext(ctx context.Context) error {
	before, ceiling, slots := m.launches(), m.Space.Largest, m.Space.Purpose.Spec().slots
	deadline := m.report.SpentS + contextShare*m.left()
	found := &Context{Edge: ceiling.Edge}

	held, err := m.tryContext(ctx, m.control(), m.Space.slotContext(), nil, deadline)
	if err != nil {
		return err
	}
	if failure := held.ended.failure(m.control().Name); failure != "" {
		return m.defaultsDoNotHold(failure)
	}
	found.Steps = append(found.Steps, held)
	tooLarge := 0
	for narrowed := 0; narrowed < bisections; {
		next := min(2*held.Tokens/slots, ceiling.Tokens)
		if tooLarge > 0 {
			next = (held.Tokens/slots + tooLarge) / 2 / contextGrain * contextGrain
			narrowed++
		}
		if next*slots <= held.Tokens {
			break
		}
		step := ContextStep{Edge: BudgetEdge}
		if held.Edge == "" && m.report.SpentS+held.secondsAt(next*slots) <= deadline {
			if step, err = m.tryContext(ctx, m.control(), next, &held, deadline); err != nil {
				return err
			}
			found.Steps = append(found.Steps, step)
		}
		if step.Edge == BudgetEdge {
			found.Edge = lo.Ternary(tooLarge > 0, found.Edge, BudgetEdge)
			break
		}
		if step.Edge == "" {
			held = step
		} else {
			tooLarge, found.Edge = next, step.Edge
		}
	}
	slices.SortFunc(found.Steps, func(a, b ContextStep) int { return a.Tokens - b.Tokens })

	found.Tokens, m.Space.ContextTokens = held.Tokens, held.Tokens
	m.Plan.Arms = []record.Arm{withArgs(m.control(), "--ctx-size", strconv.Itoa(held.Tokens))}
	m.keepProof(held.ended, m.Space.slotContext())
	err = m.tryQuantized(ctx, found, held, deadline)
	m.report.Context, m.uncounted = found, m.launches()-before
	return err
}

// secondsAt guesses how long filling a larger context takes.
func (s ContextStep) secondsAt(tokens int) float64 {
	return s.ended.seconds * math.Pow(float64(tokens)/float64(s.Tokens), fillGrowth)
}

func withArgs(arm record.Arm, args ...string) record.Arm {
	arm.Engine.Args = tunedEngine().Flags.Merge(arm.Engine.Args, args)
	return arm
}

// tryContext fills one slot of so many tokens, and judges that beside the last step that held.
func (m *modelSearch) tryContext(
	ctx context.Context, arm record.Arm, slotTokens int, last *ContextStep, deadline float64,
) (ContextStep, error) {
	tokens := slotTokens * m.Space.Purpose.Spec().slots
	stage := Stage{Kind: Proof, Name: "a context of " + strconv.Itoa(tokens)}
	arm = withArgs(arm, "--ctx-size", strconv.Itoa(tokens))
	ended, err := m.fill(ctx, stage, arm, slotTokens, deadline-m.report.SpentS)
	if err != nil {
		return ContextStep{}, err
	}
	run, _ := ended.run(arm.Name)
	step := ContextStep{
		Tokens: tokens, Experiment: ended.experiment.ID, ended: ended,
		PrefillTokS: ended.figure(arm.Name, analysis.Prefill), DecodeTokS: ended.figure(arm.Name, analysis.Decode),
		offDevice: analysis.HasLimit(run.Limits, offDeviceLimits...),
	}
	switch {
	case ended.outOfMemory(arm.Name):
		step.Edge = MemoryEdge
	case ended.failure(arm.Name) != "":
		step.Edge = FailureEdge
	case ended.cut():
		step.Edge = BudgetEdge
	case last == nil:
	case step.offDevice && !last.offDevice:
		step.Edge = SpillEdge
	case lo.FromPtr(step.DecodeTokS)*float64(tokens) < cliffShare*lo.FromPtr(last.DecodeTokS)*float64(last.Tokens):
		step.Edge = SlowdownEdge
	}
	return step, nil
}

// tryQuantized measures what a q8_0 cache would buy, in context or speed, and what it would cost in fidelity.
func (m *modelSearch) tryQuantized(ctx context.Context, found *Context, held ContextStep, deadline float64) error {
	arm, tokens := withArgs(m.control(), quantizedCache...), m.Space.slotContext()
	arm.Name = "q8_0 cache"
	if found.Edge == MemoryEdge || found.Edge == SpillEdge {
		tokens = min(int(quantizedRoom*float64(tokens))/contextGrain*contextGrain, m.Space.Largest.Trained)
	}
	seconds := held.secondsAt(tokens * m.Space.Purpose.Spec().slots)
	if !m.Space.Largest.Quantizable || held.Edge != "" || m.report.SpentS+seconds > deadline {
		return nil
	}
	step, err := m.tryContext(ctx, arm, tokens, &held, deadline)
	if err != nil {
		return err
	}
	found.Quantized = &step
	// Both arms write each position that is scored.
	scoring := 2 * fidelityTokens / lo.FromPtr(found.Steps[0].DecodeTokS)
	if step.Edge != "" || m.report.SpentS+scoring > deadline {
		return nil
	}
	scored, err := m.score(ctx, arm, deadline-m.report.SpentS)
	found.QuantizedKLD = lo.FirstOrEmpty(lo.Filter(analysis.FidelityOf(scored.runs), func(f analysis.Fidelity, _ int) bool {
		return f.Arm == arm.Name
	})).KLDMean
	return err
}
