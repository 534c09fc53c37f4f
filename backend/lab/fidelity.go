package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/internal/scoring"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// referenceArm is the arm that a plan's others are scored against. A model file is launched as the control is.
func referenceArm(plan record.Plan) record.Arm {
	asked := plan.Fidelity
	if asked.Model == "" {
		return lo.FindOrElse(plan.Arms, plan.Arms[0], func(arm record.Arm) bool { return arm.Name == asked.Reference })
	}
	arm := record.Arm{Name: asked.Reference, Engine: plan.Arms[0].Engine}
	arm.Engine.Model, arm.Engine.ModelSHA256, arm.Engine.Quantization = asked.Model, "", ""
	return arm
}

// withReference is a plan's arms, and its reference if that is none of them.
func withReference(plan record.Plan) []record.Arm {
	if plan.Fidelity == nil || plan.Fidelity.Model == "" {
		return plan.Arms
	}
	return append(slices.Clone(plan.Arms), referenceArm(plan))
}

// checkReference finds a missing reference file before any launch.
func (l *Lab) checkReference(plan record.Plan) error {
	if plan.Fidelity == nil || !loadsFile(referenceArm(plan).Engine, plan.Fidelity.Model) {
		return nil
	}
	err := located(plan, "", "model", l.models.Check(plan.Fidelity.Model))
	for _, problem := range fault.Inputs(err) {
		problem.Key, problem.Line = "fidelity.reference", recipe.ReferenceLine(plan)
	}
	return err
}

// scoringSteps stands for the scoring's launches when devices are locked, since no wave may be left to do so.
func (e *experiment) scoringSteps() []recipe.Step {
	if e.Plan.Fidelity == nil {
		return nil
	}
	return lo.Filter(e.lab.schedule(e.Plan), func(step recipe.Step, _ int) bool { return step.Wave == 1 })
}

// scoreFidelity launches each arm once more, as it was timed, after all timing
// is over. What goes wrong with an arm is stored as its reason for having no figure.
func (e *experiment) scoreFidelity(ctx context.Context) error {
	if e.Plan.Fidelity == nil {
		return nil
	}
	holders, err := e.scoreHolders()
	if err != nil {
		return err
	}
	due := lo.Filter(e.Plan.Arms, func(arm record.Arm, _ int) bool {
		run, ran := holders[arm.Name]
		// The reference against itself shows the noise, on which a tuning spends no launch.
		return ran && run.Fidelity == nil && (e.Plan.Tuning == nil || arm.Name != e.Plan.Fidelity.Reference)
	})
	if len(due) == 0 {
		return nil
	}
	job := scoring.NewJob(e.Plan)
	blank := record.Scoring{Reference: e.Plan.Fidelity.Reference, Asked: job.Tokens, ByText: job.ByText}
	reference, failure := e.reference(ctx, job, holders, &blank)
	if halt := haltsScoring(ctx, failure); halt != nil {
		return halt
	}
	for _, arm := range due {
		scored := blank
		if failure != nil {
			scored.Unscored = "the reference gave none: " + firstLine(failure)
		} else if err := e.visit(ctx, e.arms[arm.Name], func(server *engine.Server) error {
			return job.Score(ctx, server, reference, e.scoringProgress("Scoring "+arm.Name), &scored)
		}); err != nil {
			if halt := haltsScoring(ctx, err); halt != nil {
				return halt
			}
			scored.Unscored = firstLine(err)
		}
		run, err := e.lab.store.Run(holders[arm.Name].ID)
		if err != nil {
			return err
		}
		run.Scoring = &scored
		if _, err := e.lab.store.Update(run); err != nil {
			return err
		}
	}
	return nil
}

// scoreHolders finds each arm's first run that answered and came to its end.
func (e *experiment) scoreHolders() (map[string]analysis.Summary, error) {
	listed, err := e.lab.store.History(store.Query{Experiment: e.ID, Ascending: true})
	holders := map[string]analysis.Summary{}
	for _, run := range listed.Runs {
		ended := run.Status != analysis.Cancelled && run.Status != analysis.Interrupted
		if _, has := holders[run.Arm]; !has && ended && run.Answered > 0 {
			holders[run.Arm] = run
		}
	}
	return holders, err
}

// reference takes the reference's predictions from the shelf, or else launches it. It notes which in the scoring.
func (e *experiment) reference(
	ctx context.Context, job scoring.Job, holders map[string]analysis.Summary, note *record.Scoring,
) (reference scoring.Reference, err error) {
	arm := e.arms[referenceArm(e.Plan).Name]
	identity := holders[arm.Name].Identity
	if e.Plan.Fidelity.Model != "" {
		identity = holders[e.Plan.Arms[0].Name].Identity
		identity.Model = arm.model
	}
	shelf := scoring.Shelf(filepath.Join(e.lab.home.Cache(), "fidelity"))
	basis, known := job.Basis(identity)
	if note.BasisSHA256 = basis; known {
		if reference, note.Reused = shelf.Take(basis); note.Reused {
			return reference, nil
		}
	}
	err = e.visit(ctx, arm, func(server *engine.Server) (err error) {
		reference, err = job.Consult(ctx, server, e.scoringProgress("Asking the reference, "+arm.Name))
		return err
	})
	if err == nil && known {
		_ = shelf.Put(basis, reference) // it is then asked again next time
	}
	return reference, err
}

// visit has an arm's engine up for as long as work takes, with the settings and files of its timed launches.
func (e *experiment) visit(ctx context.Context, arm *readyArm, work func(*engine.Server) error) error {
	devices := arm.Engine.Devices
	if len(e.Plan.Slots) > 0 {
		devices = e.Plan.Slots[0]
	}
	e.progress.activity("Loading "+arm.Name+" for fidelity", 0, 0)
	setup, _ := e.lab.engineLaunch(e.Plan, arm, devices)
	setup.Clock, setup.Log = record.StartClock(), io.Discard
	server, err := engine.Start(ctx, setup)
	if err != nil {
		return err
	}
	defer server.Stop()
	identity := record.Identity{}
	identity.Engine, _ = server.Identify(ctx)
	if err := errors.Join(e.checkModelFiles(ctx, arm), e.requireSame(answersOf(arm.Name, identity))); err != nil {
		return err
	}
	return work(server)
}

func (e *experiment) scoringProgress(what string) scoring.Progress {
	const steps = 10
	return func(done, total int) {
		if done == 1 || steps*done/total > steps*(done-1)/total {
			e.progress.activity(fmt.Sprintf("%s: %d of %d positions", what, done, total), 0, 0)
		}
	}
}

// haltsScoring returns what is no fault of the arm, so that resuming scores it again.
func haltsScoring(ctx context.Context, err error) error {
	if changed, ok := errors.AsType[changedError](err); ok {
		return changed
	}
	return ctx.Err()
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimSuffix(line, ".")
}
