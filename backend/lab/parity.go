package lab

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/internal/parity"
	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
)

// armText is what one arm wrote, and its check.
type armText struct {
	name    string
	runs    []analysis.Summary // those that answered and came to their end
	answers parity.Answers
	check   record.TextCheck
	// due are the answers that a reference has yet to see.
	due []*parity.Answer
}

func checksText(plan record.Plan) bool { return lo.FromPtr(plan.Parity).Tokens > 0 }

// paritySteps stands for the references' launches when devices are locked, since no wave may be left to do so.
func (e *experiment) paritySteps() []recipe.Step {
	return lo.Filter(e.lab.preparer.Schedule(e.Plan), func(step recipe.Step, _ int) bool {
		return step.Wave == 1 && checksText(e.Plan)
	})
}

// checkParity has references check the text of the timed requests, after all timing is over.
// What goes wrong with a reference is stored as the reason why a text is unchecked.
func (e *experiment) checkParity(ctx context.Context) error {
	if !checksText(e.Plan) {
		return nil
	}
	control, arms, err := e.uncheckedTexts()
	if err != nil {
		return err
	}
	for _, arm := range arms {
		arm.compareWith(control, e.sharesReference(control, arm))
	}
	due := lo.Filter(arms, func(arm *armText, _ int) bool { return len(arm.due) > 0 })
	for _, served := range lo.PartitionBy(due, func(arm *armText) string { return arm.check.Reference }) {
		if err := e.consultReference(ctx, served, checkTime(control, arms)/time.Duration(len(due))); err != nil {
			return err
		}
	}
	for _, arm := range arms {
		if arm.check.Same == arm.check.Answers && isWrong(control) {
			arm.check = control.check // the same text is as wrong
		}
		if err := e.storeCheck(arm); err != nil {
			return err
		}
	}
	return nil
}

func isWrong(arm *armText) bool {
	return analysis.JudgeText(arm.name, arm.check).Verdict == analysis.TextDifferent
}

func checkTime(control *armText, arms []*armText) time.Duration {
	var seconds float64
	for _, arm := range lo.Union(arms, []*armText{control}) {
		for _, run := range arm.runs {
			if run.Slot == 0 { // the other slots ran meanwhile
				seconds += run.ElapsedS - lo.FromPtr(run.Turns).Waited.Seconds()
			}
		}
	}
	return wait.Seconds(recipe.CheckSeconds(seconds))
}

// uncheckedTexts reads the control's answers, and those of each arm that needs a check and lacks one.
func (e *experiment) uncheckedTexts() (control *armText, arms []*armText, err error) {
	listed, err := e.lab.store.History(store.Query{Experiment: e.ID, Ascending: true})
	if err != nil {
		return nil, nil, err
	}
	all := lo.Map(e.Plan.Arms, func(arm record.Arm, _ int) *armText {
		return &armText{name: arm.Name, runs: lo.Filter(listed.Runs, func(run analysis.Summary, _ int) bool {
			return run.Arm == arm.Name && run.Completed() && run.Answered > 0
		})}
	})
	control = all[0]
	arms = lo.Filter(all, func(arm *armText, _ int) bool {
		lacks := slices.ContainsFunc(arm.runs, func(run analysis.Summary) bool { return run.Parity == nil })
		return lacks && (arm != control || arm.atRisk())
	})
	if len(arms) == 0 {
		return control, nil, nil
	}
	for _, arm := range lo.Union(arms, all[:1]) {
		if err := e.readAnswers(arm); err != nil {
			return nil, nil, err
		}
	}
	return control, lo.Filter(arms, func(arm *armText, _ int) bool { return arm.answers.Count() > 0 }), nil
}

func (a *armText) atRisk() bool { return slices.ContainsFunc(a.runs, analysis.Summary.TextAtRisk) }

// readAnswers takes the timed answers or, where those were sampled, the greedy probes.
func (e *experiment) readAnswers(arm *armText) error {
	workload, sampled := e.Plan.Workload, samples(e.Plan)
	for _, run := range arm.runs {
		_, events, _, err := e.lab.store.Stream(run.ID)
		if err != nil {
			return err
		}
		holdsLength := workload.IgnoreEOS || analysis.LaneOf(workload.Lane).HoldsLength
		forced := holdsLength && !adapter.For(run.Identity.Engine.Kind).EndsAnswers
		for request := range events.Requests {
			greedy := lo.Ternary(sampled, request.Prompt.Workload == record.GreedyProbe, request.Phase == record.Timed)
			if greedy && request.OutputSHA256 != "" && request.Error == "" && !request.Aborted && !request.Truncated {
				tokens := e.promptTokens.of(request.PromptSHA256)
				arm.answers.Add(parity.Answer{Request: request, Run: run.ID, Tokens: tokens, Forced: forced})
			}
		}
		if err := events.Err(); err != nil {
			return err
		}
	}
	return nil
}

// sharesReference says that the control's settings can stand for an arm's: the same model, cache type and engine.
func (e *experiment) sharesReference(control, arm *armText) bool {
	if len(control.runs) == 0 {
		return false
	}
	ours, theirs := control.runs[0].Identity, arm.runs[0].Identity
	model := func(identity record.Identity) [2]string {
		return [2]string{cmp.Or(identity.Model.SHA256, identity.Model.Name), identity.Model.Quantization}
	}
	return model(ours) == model(theirs) && ours.Engine.Kind == theirs.Engine.Kind &&
		adapter.LossyCache(ours.Engine) == adapter.LossyCache(theirs.Engine) &&
		!ours.Engine.Attached && !theirs.Engine.Attached
}

// compareWith settles what the control's text settles, and lists the answers that are left for a reference.
func (a *armText) compareWith(control *armText, shares bool) {
	same, other := lo.FilterReject(a.answers.Kept, func(answer *parity.Answer, _ int) bool {
		return a != control && control.answers.Has(*answer)
	})
	a.check = record.TextCheck{Reference: lo.Ternary(shares, control.name, a.name), Answers: len(a.answers.Kept)}
	switch {
	case len(other) == 0:
		a.check.Reference, a.check.Same = control.name, len(same)
		return
	case !shares || control.atRisk(): // the control's timed text is not the reference's
		a.due = slices.Concat(other, same)
		return
	}

	for _, answer := range other {
		answer.Trusted = control.answers.To(*answer)
	}
	a.check.Same = len(same)
	a.check.Unequal = lo.CountBy(other, func(answer *parity.Answer) bool { return answer.Trusted != nil })
	crossed := parity.Crossings(other, control.answers.Kept)
	if adapter.For(control.runs[0].Identity.Engine.Kind).Write == nil {
		a.check.Crossed, a.check.Obstacle = crossed, parity.NoLogProbs
		return
	}
	suspects, rest := lo.FilterReject(other, func(answer *parity.Answer, _ int) bool {
		return slices.ContainsFunc(crossed, func(c record.Crossing) bool { return c.Request == answer.Prompt.ID })
	})
	a.due = slices.Concat(suspects, rest)
}

// consultReference launches the reference of some arms, and has it check each for up to so long.
func (e *experiment) consultReference(ctx context.Context, arms []*armText, each time.Duration) error {
	name := arms[0].check.Reference
	e.progress.Checking("Loading " + name + " to check the text")
	server, failure := e.startReference(ctx, name)
	if failure == nil {
		defer server.Stop()
	}
	reference := parity.NewReference(server)
	for _, arm := range arms {
		err := failure
		if err == nil {
			e.progress.Checking("Checking the text of " + arm.name)
			err = reference.Check(ctx, parity.Job{Due: arm.due, Tokens: e.Plan.Parity.Tokens, Time: each}, &arm.check)
		}
		if halt := haltsScoring(ctx, err); halt != nil {
			return halt
		}
		if err != nil {
			arm.check.Obstacle = "the reference failed (" + firstLine(err) + ")"
			arm.check.Crossed = parity.Crossings(arm.due, trustedOf(arm.due))
		}
	}
	return nil
}

func trustedOf(answers []*parity.Answer) []*parity.Answer {
	return lo.FilterMap(answers, func(a *parity.Answer, _ int) (*parity.Answer, bool) {
		return a.Trusted, a.Trusted != nil
	})
}

// startReference starts an arm's engine for one greedy chat at a time, without speculation.
func (e *experiment) startReference(ctx context.Context, name string) (*engine.Server, error) {
	arm := *e.arms[name]
	arm.Engine, arm.Draft = adapter.AsReference(arm.Engine), nil
	setup, _ := e.lab.preparer.EngineLaunch(e.Plan, &arm, lo.FirstOr(e.Plan.Slots, arm.Engine.Devices))
	setup.Workload.Concurrency, setup.Workload.ArrivalRates, setup.Workload.Sampling = nil, nil, record.Sampling{}
	setup.Reference, setup.Clock, setup.Log = true, record.StartClock(), io.Discard
	server, err := engine.Start(ctx, setup)
	if err != nil {
		return nil, err
	}
	identity := record.Identity{}
	identity.Engine, _ = server.Identify(ctx)
	if err := errors.Join(e.checkModelFiles(ctx, &arm), e.requireSame(answersOf(name, identity))); err != nil {
		server.Stop()
		return nil, err
	}
	return server, nil
}

// storeCheck gives the check to every run of the arm, so that none can be quoted without it.
func (e *experiment) storeCheck(arm *armText) error {
	for _, listed := range arm.runs {
		run, _, _, err := e.lab.store.Stream(listed.ID)
		if err != nil {
			return err
		}
		run.TextCheck = &arm.check
		if _, err := e.lab.store.Update(run); err != nil {
			return err
		}
	}
	return nil
}
