package tune

import (
	"cmp"
	"context"
	"slices"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
)

const (
	// fidelityTokens gives the mean divergence to about a fifth.
	fidelityTokens = 1024
	// fidelityLaunches is the most that one scoring takes: both arms timed, and both scored.
	fidelityLaunches = 4
)

// fidelityAmong is a recipe's fidelity for some of its arms.
// The control stands in for a reference that is not among them.
func fidelityAmong(asked *record.Fidelity, arms []record.Arm) *record.Fidelity {
	if asked == nil || asked.Model != "" || slices.Contains(names(arms), asked.Reference) {
		return asked
	}
	return asked.Against(arms[0].Name)
}

func (m *modelSearch) fidelity() *record.Fidelity {
	return &record.Fidelity{Reference: m.control().Name, Tokens: fidelityTokens, MaxKLD: m.MaxKLD}
}

func (m *modelSearch) score(ctx context.Context, arm record.Arm, seconds float64) (result, error) {
	plan := m.once(m.control(), arm)
	plan.Fidelity = m.fidelity()
	return m.measure(ctx, Stage{Kind: Fidelity, Name: "fidelity"}, plan, duration(seconds))
}

// screenLossy puts each lossy value alone to the fidelity gate, so that the search spends nothing on one that
// loses too much. A lossy winner meets that gate again in its confirmation.
func (m *modelSearch) screenLossy(ctx context.Context) (err error) {
	m.Space.each(func(i, j int, value Value) {
		if !value.Lossy || err != nil {
			return
		}
		var gate analysis.Gate
		if gate, err = m.fidelityGate(ctx, m.learned.Default().With(i, j)); err != nil {
			return
		}
		if gate.Result == analysis.GatePassed {
			m.limit("lossy", "%s changes the answers. %s", value, gate.Reason)
			return
		}
		m.learned.Forbid(map[int]int{i: j})
		m.limit("too-lossy", "%s was not tried. %s", value, cmp.Or(gate.Reason, "The budget left no time to score it."))
	})
	return err
}

// fidelityGate has no result if there was no time to score the point. The search learns from launches that pass.
func (m *modelSearch) fidelityGate(ctx context.Context, at explore.Point) (analysis.Gate, error) {
	arm := m.Space.arm(m.control(), at)
	seconds := (m.spare() + m.fidelitySeconds) / 2 // the confirmation needs as much again
	if seconds <= 0 || m.launches()+fidelityLaunches+m.laterLaunches() > mostLaunches {
		return analysis.Gate{}, nil
	}
	ended, err := m.score(ctx, arm, seconds)
	if err != nil {
		return analysis.Gate{}, err
	}
	gate := analysis.FindGate(ended.arm(arm.Name).Gates, analysis.FidelityGate)
	gate.Reason = cmp.Or(gate.Reason, ended.failure(arm.Name))
	if gate.Result == analysis.GatePassed {
		m.fidelitySeconds = slack * ended.seconds
		m.learn(m.learned.Default(), m.control().Name, ended)
		m.learn(at, arm.Name, ended)
	}
	return gate, nil
}
