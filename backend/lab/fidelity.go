package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/internal/scoring"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
)

// scoringSteps stands for the scoring's launches when devices are locked, since no wave may be left to do so.
func (e *experiment) scoringSteps() []recipe.Step {
	if e.Plan.Fidelity == nil {
		return nil
	}
	return lo.Filter(e.lab.preparer.Schedule(e.Plan), func(step recipe.Step, _ int) bool { return step.Wave == 1 })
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
	job := scoring.NewJob(e.Plan, lo.Values(holders))
	blank := record.Scoring{
		Reference: e.Plan.Fidelity.Reference, Asked: job.Tokens, ByText: job.ByText, MaxKLD: e.Plan.Fidelity.MaxKLD,
	}
	referenceLog := scoringLog("the reference, " + blank.Reference)
	reference, failure := e.reference(ctx, job, holders, &blank, referenceLog)
	if halt := haltsScoring(ctx, failure); halt != nil {
		return halt
	}
	for _, arm := range due {
		scored, log, err := blank, referenceLog, failure
		if failure == nil {
			log = scoringLog(arm.Name)
			err = e.visit(ctx, e.arms[arm.Name], log, func(server *engine.Server) error {
				return job.Score(ctx, server, reference, e.scoringProgress("Scoring "+arm.Name), &scored)
			})
		}
		switch halt := haltsScoring(ctx, err); {
		case halt != nil:
			return halt
		case failure != nil && arm.Name != blank.Reference:
			scored.Unscored = "the reference gave none: " + firstLine(failure)
		case err != nil:
			scored.Unscored, scored.Broken = firstLine(err), errors.Is(err, scoring.ErrBroken)
		}
		run, err := e.lab.store.Run(holders[arm.Name].ID)
		if err != nil {
			return err
		}
		run.Scoring, run.Log = &scored, run.Log+log.String()
		if _, err := e.lab.store.Update(run); err != nil {
			return err
		}
	}
	return nil
}

// scoringLog begins the log of a launch that scores. It goes after that of the run which holds the scoring.
func scoringLog(of string) *engineLog {
	return &engineLog{echo: func([]byte) {}, head: []byte("\n[The launch that scored the fidelity of " + of + "]\n")}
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
	ctx context.Context, job scoring.Job, holders map[string]analysis.Summary, note *record.Scoring, log io.Writer,
) (reference scoring.Reference, err error) {
	arm := e.arms[prepare.ReferenceArm(e.Plan).Name]
	identity := holders[arm.Name].Identity
	if e.Plan.Fidelity.Model != "" {
		identity = holders[e.Plan.Arms[0].Name].Identity
		identity.Model = arm.Model
	}
	shelf := scoring.Shelf(filepath.Join(e.lab.home.Cache(), "fidelity"))
	basis, known := job.Basis(identity)
	if note.BasisSHA256 = basis; known {
		if reference, note.Reused = shelf.Take(basis); note.Reused {
			return reference, nil
		}
	}
	err = e.visit(ctx, arm, log, func(server *engine.Server) (err error) {
		reference, err = job.Consult(ctx, server, e.scoringProgress("Asking the reference, "+arm.Name))
		return err
	})
	if err == nil && known {
		_ = shelf.Put(basis, reference) // it is then asked again next time
	}
	return reference, err
}

// visit has an arm's engine up for as long as work takes, with the settings and files of its timed launches.
func (e *experiment) visit(
	ctx context.Context, arm *prepare.Arm, log io.Writer, work func(*engine.Server) error,
) error {
	devices := arm.Engine.Devices
	if len(e.Plan.Slots) > 0 {
		devices = e.Plan.Slots[0]
	}
	e.progress.Checking("Loading " + arm.Name + " for fidelity")
	setup, _ := e.lab.preparer.EngineLaunch(e.Plan, arm, devices)
	setup.Clock, setup.Log = record.StartClock(), log
	setup.Reference = true                                      // each request is the one before and a token more, which only a cache makes affordable
	if deepest := lo.Max(e.Plan.Fidelity.Depths); deepest > 0 { // the workload's own depths fit as it is
		setup.PromptTokens = max(setup.PromptTokens, deepest+scoring.Room)
		if setup.Workload.Context > 0 {
			setup.Workload.Context = max(setup.Workload.Context, deepest+scoring.Room)
		}
	}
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
			e.progress.Checking(fmt.Sprintf("%s: %d of %d positions", what, done, total))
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
