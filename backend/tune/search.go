package tune

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/format"
)

// contender is a candidate with its standing over all rounds so far.
type contender struct {
	arm   record.Arm
	gains []float64 // over the control in each wave, on the log scale
}

func (c contender) score() float64 { return lo.Mean(c.gains) }

func armsOf(field []contender) []record.Arm {
	return lo.Map(field, func(c contender, _ int) record.Arm { return c.arm })
}

// search halves the field until one is left, or the time for it is spent.
// It returns nil, with the report's sentence set, when nothing is worth confirming.
func (t *tuner) search(ctx context.Context, candidates []record.Arm) (*record.Arm, error) {
	if len(candidates) == 1 {
		return &candidates[0], nil
	}
	field := lo.Map(candidates, func(arm record.Arm, _ int) contender { return contender{arm: arm} })
	for round := 1; len(field) > 1; round++ {
		spare := t.left() - t.costs.reserve(t.waves)
		if round > 1 && spare < t.costs.round(len(field)) {
			t.limit("search-cut", "The budget ended the search with %s still in it; the leader was taken.", format.Count(len(field), "arm"))
			break
		}
		stage := Stage{Kind: Search, Name: fmt.Sprintf("round %d", round), Round: round}
		plan := t.development(min(wavesOfRound(t.costs, spare, round, len(field)), t.waves), armsOf(field)...)
		ended, err := t.runStage(ctx, stage, plan, duration(spare))
		if err != nil {
			return nil, err
		}
		field = t.halve(field, ended)
	}
	switch {
	case len(field) == 0:
		t.report.Sentence = "No gain: no arm came through the search with sound runs to compare."
	case field[0].score() <= 0:
		t.report.Sentence = "No gain: no arm was ahead of the control in the search. The held-out work was not consulted."
	default:
		return &field[0].arm, nil
	}
	return nil, nil
}

// wavesOfRound shares the spare time equally among the rounds to come. Early
// rounds only have to tell the good half from the bad, and are kept short.
func wavesOfRound(c costs, spare float64, round, candidates int) int {
	rounds := bits.Len(uint(candidates - 1))
	waves := int(lo.Clamp(spare/float64(rounds)/c.round(candidates), 1, float64(2*round)))
	return max(waves/2*2, 1) // an even number balances the order
}

// halve adds a round's waves to the standings, and keeps the better half of the sound arms.
func (t *tuner) halve(field []contender, ended result) []contender {
	stage := t.lastStage()
	// A ranking is no verdict, so it may use a round that was cut short.
	experiment := ended.experiment
	experiment.Plan.Waves = 0
	var sound []contender
	var untried []string
	for _, c := range field {
		outcome := findings.CompareArms(experiment, ended.runs, t.Plan.Arms[0].Name, c.arm.Name)
		c.gains = append(c.gains, outcome.WaveGains(c.arm.Name)...)
		switch {
		case ended.failure(c.arm.Name) != "":
			stage.Broken = append(stage.Broken, c.arm.Name)
		case len(c.gains) > 0:
			sound = append(sound, c)
		case experiment.State == record.Cancelled:
			untried = append(untried, c.arm.Name)
		}
	}
	t.noteUntried(untried)
	slices.SortStableFunc(sound, func(a, b contender) int { return cmp.Compare(b.score(), a.score()) })
	kept := lo.Slice(sound, 0, (len(field)+1)/2)
	stage.Kept = names(armsOf(kept))
	return kept
}
