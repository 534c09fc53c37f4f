package tune

import (
	"context"
	"errors"
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
	"assay/internal/format"
)

const (
	// mostLaunches leaves out those that find the largest context.
	mostLaunches = 40
	fullWaves    = 6
	// closingLaunches are the winner's proof, its confirmation, and the check of its text.
	closingLaunches = 1 + 2*fullWaves + 1
	// fixedLaunches adds the two pilots and the proof of the defaults.
	fixedLaunches = 3 + closingLaunches
	roundLaunches = 3
	proofAttempts = 4
	// leastGain is what the search must expect of a winner to spend a confirmation on it.
	leastGain = 0.01
	// HalfLossPct is the most that a winner may lose in the half of a request that its purpose does not tune.
	HalfLossPct = 10
)

// modelSearch is the tuning of a Space. Each round launches a few points near the best so far, once each.
type modelSearch struct {
	*tuner
	learned *explore.Search
	// halves is what is learned of the metrics that the winner must not cost.
	halves map[analysis.Metric]*explore.Search
	// Seconds, beside those of costs.search: a launch without canaries or held-out work.
	proofSeconds, canarySeconds, fidelitySeconds float64
	readRate                                     float64 // the pilot's best, in prompt tokens a second
	// proofTokens is as much of a slot as there is time to fill; 0 for none. The defaults have fullSpeed there.
	proofTokens int
	fullSpeed   float64
	scaledDown  bool // the work is not the largest
	// uncounted is the launches that went to the context.
	uncounted int
}

// errNoTime ends a search whose budget allows no more. The defaults are then its answer.
var errNoTime = errors.New("no time")

func (t *tuner) tuneModel(ctx context.Context) error {
	t.Space = new(*t.Space) // the search may change its context
	t.report.Space = t.Space
	m := &modelSearch{tuner: t, learned: t.Space.newSearch(), halves: map[analysis.Metric]*explore.Search{}}
	for _, metric := range analysis.LaneOf(t.Plan.Workload.Lane).Undecided() {
		m.halves[metric] = t.Space.newSearch()
		m.learned.Protect(m.halves[metric], HalfLossPct/100.0)
	}
	winner, err := m.choose(ctx)
	if err != nil && !errors.Is(err, errNoTime) {
		return err
	}
	m.noteUnfilled()
	m.report.Effects = m.effects(winner)
	if winner == nil {
		return m.recommend(ctx, m.control())
	}

	arm := m.Space.arm(m.control(), winner)
	m.report.Winner = arm.Name
	if m.Space.isLossy(winner) {
		m.Plan.Fidelity = m.fidelity()
	}
	if err := m.confirm(ctx, arm); err != nil {
		return err
	}
	if !m.report.Confirmed {
		return m.recommend(ctx, m.control())
	}
	return m.findWhereGainEnds(ctx, arm)
}

// choose returns the point to confirm. It is nil, with the report's sentence set, if there is none.
func (m *modelSearch) choose(ctx context.Context) (explore.Point, error) {
	steps := []func(context.Context) error{m.pilots, m.proveDefaults, m.allot, m.screenLossy, m.rounds, m.fillFurther}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return m.provenWinner(ctx)
}

func (t *tuner) control() record.Arm { return t.Plan.Arms[0] }

// launches counts those so far. A stage of fidelity launches its candidate once more, and the first its reference too.
func (m *modelSearch) launches() int {
	timed := lo.SumBy(m.report.Stages, func(stage Stage) int { return len(stage.Arms) * stage.Waves })
	scored := lo.CountBy(m.report.Stages, func(stage Stage) bool { return stage.Kind == Fidelity })
	return timed + scored + min(scored, 1) - m.uncounted
}

// laterLaunches is what follows the search.
func (m *modelSearch) laterLaunches() int {
	return closingLaunches + lo.Ternary(m.fidelitySeconds > 0, 2, 0)
}

// once is one launch of each arm without canaries. The first pilot and the confirmation have them.
func (m *modelSearch) once(arms ...record.Arm) record.Plan {
	plan := m.development(1)
	plan.Arms, plan.Gates.CanaryRepeats, plan.Canaries = arms, 0, nil
	return plan
}

func (m *modelSearch) rounds(ctx context.Context) error {
	each := m.costs.search
	for round, done := 1, 0; ; round++ {
		left := min(m.Space.searchLaunches()-done, m.launchesToSpare())
		if left <= 0 {
			return nil
		}
		count := min(roundLaunches, left, int(m.spare()/each))
		if count <= 0 {
			m.limit("search-cut", "The budget ended the search %s early, so a better setting may have been missed.",
				format.Count(left, "launch"))
			return nil
		}
		points := m.learned.Next(count)
		if len(points) == 0 {
			return nil
		}
		arms := lo.Map(points, func(at explore.Point, _ int) record.Arm { return m.Space.arm(m.control(), at) })
		stage := Stage{Kind: Search, Name: fmt.Sprintf("round %d", round), Round: round}
		ended, err := m.measure(ctx, stage, m.once(arms...), duration(m.spare()))
		if err != nil {
			return err
		}
		for i, at := range points {
			m.learn(at, arms[i].Name, ended)
		}
		done += len(points)
		each = max((each+ended.seconds/float64(len(points)))/2, 0.001)
	}
}

// launchesToSpare is what the most launches leave for the search. A large gain needs fewer waves to confirm.
func (m *modelSearch) launchesToSpare() int {
	const largeGain = 0.1
	spare := mostLaunches - m.launches() - m.laterLaunches()
	if m.winnersGain() > largeGain {
		spare += 2*(fullWaves-fewestWaves) - 1 // one is for a second proof
	}
	return spare
}

func (m *modelSearch) winnersGain() float64 {
	gain, _ := m.learned.Gain(m.learned.Winner(), m.learned.Default())
	return gain
}

func (m *modelSearch) learn(at explore.Point, arm string, ended result) {
	stage := m.lastStage()
	run, ran := ended.run(arm)
	switch failure := ended.failure(arm); {
	case ended.outOfMemory(arm):
		stage.OutOfMemory = append(stage.OutOfMemory, arm)
		m.learned.OutOfMemory(at)
	case failure == "" && (!ran || run.Status == analysis.Cancelled): // the budget cut it
	case failure == "" && findings.SpeedOf(run) > 0:
		m.observe(m.withoutIdleDrafts(at, run), run)
	default:
		stage.Broken = append(stage.Broken, arm)
		m.learned.Broke(at)
	}
}

func (m *modelSearch) observe(at explore.Point, run analysis.Summary) {
	m.learned.Observe(at, findings.SpeedOf(run))
	for metric, half := range m.halves {
		if value := lo.FromPtr(run.Metrics[metric].Value); value > 0 {
			half.Observe(at, lo.Ternary(metric.LowerIsBetter(), 1/value, value))
		}
	}
}

// provenWinner is the best point whose every value has shown a gain, and that holds the full context.
func (m *modelSearch) provenWinner(ctx context.Context) (explore.Point, error) {
	for range proofAttempts {
		if m.winnersGain() < leastGain {
			m.report.Sentence = "Keep the defaults: no setting showed a gain that is free of harm."
			return nil, nil
		}
		if m.launches()+m.laterLaunches()-2*(fullWaves-fewestWaves) > mostLaunches {
			break
		}
		best := m.learned.Winner()
		held, err := m.proveWinner(ctx, best)
		if err != nil {
			return nil, err
		}
		if held {
			closing := m.launches() + m.laterLaunches() - 1
			if m.left() < m.reserve(m.waves)+m.fidelitySeconds || closing > mostLaunches {
				m.waves = fewestWaves
			}
			return best, nil
		}
	}
	m.report.Sentence = fmt.Sprintf("Keep the defaults: nothing that looked faster held up at %d tokens.",
		m.Space.ContextTokens)
	return nil, nil
}
