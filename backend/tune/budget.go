package tune

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

const (
	// fewestWaves is where a short budget stops shrinking the confirmation.
	fewestWaves = 4
	// slack allows for launches that take longer than the pilot's.
	slack = 1.15
)

// costs are the seconds that one arm takes in one wave.
type costs struct {
	search  float64
	confirm float64 // with the held-out work
	guards  float64 // all together
}

// reserve is the time that the confirmation and the guards need.
func (c costs) reserve(waves int) float64 { return 2 * float64(waves) * (c.confirm + c.guards) }

// round is the time of one wave of candidates and the control.
func (c costs) round(candidates int) float64 { return float64(candidates+1) * c.search }

// pilot launches the control once in each lane, to learn what a launch costs
// and to stop at once if there is nothing sound to compare with.
func (t *tuner) pilot(ctx context.Context) (err error) {
	plan := t.development(1)
	if t.costs.search, err = t.price(ctx, "pilot", plan, analysis.HeadlineOf(plan.Workload.Lane)); err != nil {
		return err
	}
	t.costs.confirm = t.costs.search * heldOutFactor(plan)
	for _, guard := range t.Plan.Guards {
		seconds, err := t.price(ctx, "pilot of "+guard.Name, guarded(plan, guard), guardMetric(guard))
		if err != nil {
			return err
		}
		t.costs.guards += seconds
	}
	return nil
}

func (t *tuner) price(ctx context.Context, name string, plan record.Plan, metric analysis.Metric) (seconds float64, err error) {
	ended, err := t.runStage(ctx, Stage{Kind: Pilot, Name: name}, plan, duration(t.left()))
	if err != nil {
		return 0, err
	}
	return slack * ended.seconds, t.checkPilot(ended, metric)
}

// heldOutFactor is how much longer a plan of development work takes with the held-out work.
func heldOutFactor(plan record.Plan) float64 {
	whole := plan
	whole.SkipHeldOut = false
	return float64(len(prompts(whole))) / float64(max(len(prompts(plan)), 1))
}

// checkPilot stops a tuning that has nothing sound to compare with, or no time for even one launch.
func (t *tuner) checkPilot(ended result, metric analysis.Metric) error {
	if ended.cut() {
		t.report.Sentence = fmt.Sprintf("Keep %s: a budget of %s ended within one launch. A search takes about twenty.",
			t.controlInWords(), format.Duration(t.Budget))
		t.limit("untried", "The budget left every candidate untried.")
		return errNoTime
	}
	if failure := ended.failure(t.control().Name, t.Plan.Gates.Waive...); failure != "" {
		return fmt.Errorf("the control must be sound to tune against, but %s", failure)
	}
	if run := lo.FirstOrEmpty(ended.runs); run.Metrics[metric].N == 0 {
		return fmt.Errorf("the control gave no %s to tune by; 'assay show %s' says why", metric, run.ID)
	}
	return nil
}

func prompts(plan record.Plan) []record.Prompt {
	return lo.FlatMap(recipe.Batches(plan), func(batch recipe.Batch, _ int) []record.Prompt { return batch.Prompts })
}

func guardMetric(guard record.Guard) analysis.Metric {
	return cmp.Or(analysis.Metric(guard.Metric), analysis.HeadlineOf(guard.Workload.Lane))
}

func (t *tuner) left() float64 { return t.report.BudgetS - t.report.SpentS }

// duration is never 0, which would mean no limit.
func duration(seconds float64) time.Duration {
	return max(time.Duration(seconds*float64(time.Second)), 1)
}

// afford fixes the waves of the confirmation, and returns the candidates that the rest of the budget can try.
func (t *tuner) afford() ([]record.Arm, error) {
	all := t.Plan.Arms[1:]
	waves, count := allot(t.costs, t.left(), t.Plan.Waves, len(all))
	if count == 0 {
		return nil, t.noTime(t.report.SpentS + t.costs.reserve(waves) + t.costs.round(len(all)))
	}
	t.waves = waves
	t.report.Allows = fmt.Sprintf("The time allows %d of %s, and %s to confirm.",
		count, format.Count(len(all), "candidate"), format.Count(waves, "wave"))
	// Evenly spaced arms cover a sweep's range better than its first few do.
	chosen := lo.Times(count, func(i int) record.Arm { return all[i*(len(all)-1)/max(count-1, 1)] })
	t.noteUntried(lo.Without(names(all), names(chosen)...))
	return chosen, nil
}

// allot gives up waves of the confirmation before it gives up candidates.
// count is 0 when the time is too short for any choice.
func allot(c costs, seconds float64, wanted, candidates int) (waves, count int) {
	var search float64
	if candidates > 1 {
		search = c.round(candidates)
	}
	waves = max(wanted, fewestWaves)
	for waves > fewestWaves && c.reserve(waves)+search > seconds {
		waves = (waves - 1) / 2 * 2
	}
	spare := seconds - c.reserve(waves)
	switch {
	case spare >= search:
		return waves, candidates
	case spare < 0:
		return waves, 0
	case spare < c.round(2):
		return waves, 1 // it needs no search
	}
	return waves, int(spare/c.search) - 1
}

func (t *tuner) noteUntried(arms []string) {
	const named = 10
	listed := strings.Join(lo.Slice(arms, 0, named), "; ")
	if len(arms) > named {
		listed += " and more"
	}
	if len(arms) > 0 {
		t.limit("untried", "The budget left %s untried: %s.", format.Count(len(arms), "arm"), listed)
	}
}
