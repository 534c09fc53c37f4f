package tune

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// result is a stage that has ended.
type result struct {
	experiment record.Experiment
	runs       []analysis.Summary
	outcome    findings.Outcome
	seconds    float64
}

// development is the plan of the control and some candidates, without held-out work.
func (t *tuner) development(waves int, candidates ...record.Arm) record.Plan {
	plan := t.Plan
	plan.Arms = append([]record.Arm{plan.Arms[0]}, candidates...)
	plan.Waves, plan.AutoWaves, plan.SkipHeldOut, plan.Guards = waves, false, true, nil
	if plan.Turns == record.AutoTurns && len(candidates) != 1 {
		plan.Turns = "" // a round that the budget cuts short keeps its whole launches
	}
	plan.Fidelity, plan.Parity = nil, nil // the confirmation alone is scored and checked
	return plan
}

// guarded moves a plan to a guard's lane.
func guarded(plan record.Plan, guard record.Guard) record.Plan {
	plan.Workload, plan.Suite, plan.Guards = guard.Workload, guard.Suite, []record.Guard{guard}
	return plan
}

// runStage runs a plan as one stage. A limit above 0 cuts it short after so
// long, and keeps what it measured.
func (t *tuner) runStage(ctx context.Context, stage Stage, plan record.Plan, limit time.Duration) (result, error) {
	if ctx.Err() != nil {
		return result{}, errCancelled
	}
	then, err := t.earlierStage(stage, plan)
	if err != nil {
		return result{}, err
	} else if then.Seconds > 0 {
		return t.replay(stage, then)
	}
	stage.Experiment = then.Experiment
	id, err := t.submit(stage, plan)
	if err != nil {
		return result{}, err
	}
	limited, cut := context.WithCancel(ctx)
	defer cut()
	if limit > 0 {
		go t.cutAfter(limited, id, limit, cut)
	}
	if err := t.Lab.Attend(limited, id); err != nil {
		return result{}, err
	}
	ended, err := t.read(id)
	if then.Experiment != "" {
		ended = ended.resumed()
	}
	t.report.SpentS += ended.seconds
	if cancelledInQueue := ended.experiment.State == record.Cancelled && limited.Err() == nil; cancelledInQueue || ctx.Err() != nil {
		return ended, errCancelled
	}
	t.lastStage().Seconds = ended.seconds
	return ended, err
}

func (t *tuner) submit(stage Stage, plan record.Plan) (id string, err error) {
	plan.Name = fmt.Sprintf("%s (tuning: %s)", plan.Name, stage.Name)
	plan.Tuning = &record.Tuning{ID: t.report.ID, Stage: stage.Kind, Round: stage.Round}
	// A bundle of this stage must reproduce the stage, not the whole sweep.
	plan.RecipePath = ""
	if plan.Recipe, err = recipe.Source(plan); err != nil {
		return "", err
	}
	if stage.Experiment != "" {
		err = t.reopen(stage.Experiment)
	} else {
		stage.Experiment, err = t.Lab.Submit(plan)
	}
	if err != nil {
		return "", err
	}
	stage.Waves, stage.Arms = plan.Waves, names(plan.Arms)
	t.report.Stages = append(t.report.Stages, stage)
	t.report.Sentence = fmt.Sprintf("Now at %s: %s, %s.", stage.Name, format.Count(len(plan.Arms), "arm"), format.Count(plan.Waves, "wave"))
	if err := t.publish(); err != nil {
		t.Lab.Cancel(stage.Experiment)
		return "", err
	}
	return stage.Experiment, nil
}

// cutAfter starts its clock at the first launch: waiting in the queue spends no budget.
func (t *tuner) cutAfter(ctx context.Context, id string, limit time.Duration, cut func()) {
	if t.awaitLaunch(ctx, id) != nil {
		return
	}
	select {
	case <-time.After(limit):
		cut()
	case <-ctx.Done():
	}
}

func (t *tuner) awaitLaunch(ctx context.Context, id string) error {
	watcher := t.Lab.Watch(false)
	defer watcher.Close()
	for {
		update, err := watcher.Next(ctx)
		if running := lo.FirstOrEmpty(update.Queue); err != nil || (running.Experiment == id && running.Wave > 0) {
			return err
		}
	}
}

func (t *tuner) read(id string) (result, error) {
	now := time.Now()
	selection, err := t.Store.Select(id)
	if err != nil {
		return result{}, err
	}
	ended := result{experiment: selection.Experiments[0]}
	if ended.runs, err = t.Store.Summaries(selection.RunIDs); len(ended.runs) > 0 {
		// The runs' own clocks bound this, should the wall clock have jumped.
		longest := lo.Max(lo.Map(ended.runs, func(run analysis.Summary, _ int) float64 { return run.ElapsedS }))
		most := 2 * float64(len(ended.runs)) * (longest + 1)
		if ended.experiment.Plan.Fidelity != nil {
			most = max(most, t.Budget.Seconds()) // no run's clock covers the scoring
		}
		ended.seconds = lo.Clamp(now.Sub(ended.runs[0].Started).Seconds(), longest, most)
	}
	ended.outcome = findings.Judge(ended.experiment, ended.runs)
	return ended, err
}

func (t *tuner) lastStage() *Stage { return &t.report.Stages[len(t.report.Stages)-1] }

// cut says that the stage's time ran out.
func (r result) cut() bool { return r.experiment.State == record.Cancelled }

func (r result) run(arm string) (analysis.Summary, bool) {
	return lo.Find(r.runs, func(run analysis.Summary) bool { return run.Arm == arm })
}

func (r result) arm(name string) findings.ArmOutcome {
	arm, _ := lo.Find(r.outcome.Arms, func(arm findings.ArmOutcome) bool { return arm.Name == name })
	return arm
}

func (r result) figure(arm string, metric analysis.Metric) *float64 {
	figure, _ := lo.Find(r.outcome.Figures, func(f findings.Figure) bool { return f.Arm == arm && f.Metric == metric })
	return figure.Value
}

// failure words the first gate that an arm failed, beside those that were waived since; "" if there is none.
func (r result) failure(arm string, waived ...string) string {
	outcome := r.arm(arm)
	for _, gate := range outcome.Gates {
		if gate.Result == analysis.GateFailed && !slices.Contains(waived, gate.Name) {
			said := lo.FromPtr(outcome.Failure).Said
			return strings.TrimSpace(fmt.Sprintf("%s failed the %s gate: %s %s", arm, gate.Name, gate.Reason, said))
		}
	}
	return ""
}

func (r result) outOfMemory(arm string) bool {
	run, _ := r.run(arm)
	return analysis.OutOfMemory(lo.FromPtr(run.Error))
}

func names(arms []record.Arm) []string {
	return lo.Map(arms, func(arm record.Arm, _ int) string { return arm.Name })
}
