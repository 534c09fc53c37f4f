package measuring

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/patch"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/fault"
)

// TryRequest sets a build against another.
// Unless the work names it, the build is the program that Against was kept from.
type TryRequest struct {
	Work
	Against string
	// Accept gives the build the name Against, if it is kept. Again measures even what has been tried before.
	Accept, Again bool
}

// TryPlan is a request that this machine can run.
type TryPlan struct {
	Plan record.Plan
	// Notes say where it departs from what was asked.
	Notes []string

	request        TryRequest
	try            record.Try
	against, build builds.Build
}

// PlanTry finds both builds, and launches neither.
func (m *Measurer) PlanTry(ctx context.Context, request TryRequest) (p TryPlan, err error) {
	p.request = request
	spec, err := request.engine()
	if err != nil {
		return p, err
	}
	if p.against, err = m.findBuild(ctx, request.Against); err != nil {
		return p, err
	}
	if request.Accept && builds.CheckName(request.Against) != nil {
		return p, &fault.Input{
			Problem: "--accept moves the name of a kept build, and " + request.Against + " is none",
			Fix:     "run 'assay engine keep base --command " + request.Against + "', and try against base",
		}
	}
	if p.build, err = m.findBuild(ctx, m.presentBuild(spec, request.Against)); err != nil {
		return p, err
	}
	if err := p.against.CheckOutside(ctx); err != nil {
		return p, err
	}
	control, candidate := sideOf(p.against, "the old build"), sideOf(p.build, "the new build")
	if candidate.Name == control.Name {
		candidate.Name += " again"
	}
	if p.Plan, p.Notes, err = m.planOf(ctx, request.Work, control.Build, "Try"); err != nil {
		return p, err
	}
	if p.Plan, err = patch.Pair(p.Plan, control, candidate); err != nil {
		return p, err
	}
	p.try = record.Try{
		Started: time.Now().UTC(), Name: p.Plan.Name,
		Against: recordOf(p.against, control.Name), Build: recordOf(p.build, candidate.Name),
	}
	if p.try.Work, err = workKey(p.Plan); err != nil {
		return p, err
	}
	_, err = m.ws.Lab.Outline(ctx, p.Plan)
	return p, err
}

func sideOf(build builds.Build, unnamed string) patch.Side {
	if builds.IsPath(build.Name) {
		return patch.Side{Name: unnamed, Build: build.Program}
	}
	return patch.Side{Name: build.Name, Build: build.Name}
}

// Try decides on a build. It launches nothing for one that has been tried so before, or that has not changed.
func (m *Measurer) Try(ctx context.Context, p TryPlan) (tried series.Tried, err error) {
	tried, known := m.known(ctx, p)
	if !known {
		if tried, err = m.measureTry(ctx, p); err != nil {
			return tried, err
		}
	}
	if p.request.Accept && tried.Decision().Action == findings.Keep {
		tried.Against.Name = p.against.Name // a recalled try may have known it by another
		return m.accept(ctx, tried, p.build.Name)
	}
	return tried, nil
}

func (m *Measurer) known(ctx context.Context, p TryPlan) (_ series.Tried, found bool) {
	switch {
	case p.request.Again:
		return series.Tried{}, false
	case p.build.ID == p.against.ID && !p.build.Script: // a script may read what its ID does not cover
		return series.Tried{Try: p.try}, true
	}
	return m.recall(ctx, p.try, p.against, p.build)
}

func (m *Measurer) measureTry(ctx context.Context, p TryPlan) (series.Tried, error) {
	_, err := patch.Try(ctx, p.Plan, func(ctx context.Context, plan record.Plan) (findings.Outcome, error) {
		if _, err := m.stillThere(ctx, p.build.Name, p.try.Build); err != nil {
			return findings.Outcome{}, err
		}
		return m.measureFor(ctx, &p.try, plan)
	})
	if err != nil {
		return series.Tried{}, err
	}
	return m.history.Tried(p.try)
}

// stillThere returns a build, unless it is no longer the one that was tried.
func (m *Measurer) stillThere(ctx context.Context, name string, tried record.Build) (builds.Build, error) {
	build, err := m.findBuild(ctx, name)
	if err == nil && build.ID != tried.ID {
		err = &fault.Input{Problem: name + " has changed since this try began", Fix: "try it again, as it is now"}
	}
	return build, err
}

// AcceptTry gives the build of a try the name of the one that it beat.
func (m *Measurer) AcceptTry(ctx context.Context, id string) (series.Tried, error) {
	tried, err := m.history.TryByID(id)
	if err != nil {
		return tried, err
	}
	if tried.Decision().Action != findings.Keep {
		return tried, &fault.Input{
			Problem: "only a confirmed gain can be accepted",
			Fix:     "keep the build by name instead",
		}
	}
	experiment, err := m.ws.Store.Experiment(tried.Experiments[0])
	if err != nil {
		return tried, err
	}
	return m.accept(ctx, tried, experiment.Plan.Arms[1].Engine.Build)
}

func (m *Measurer) accept(ctx context.Context, tried series.Tried, name string) (series.Tried, error) {
	if _, err := m.stillThere(ctx, tried.Against.Name, tried.Against); err != nil {
		return tried, err
	}
	build, err := m.stillThere(ctx, name, tried.Build)
	if err != nil {
		return tried, err
	}
	if _, tried.FormerAs, err = m.kept().Keep(ctx, tried.Against.Name, build); err != nil {
		return tried, err
	}
	tried.Accepted = true
	err = m.ws.Store.SaveTry(&tried.Try)
	return tried, err
}

// startedTry is a try in the background. err is set before done is closed.
type startedTry struct {
	done chan struct{}
	err  error
}

// startTry measures in the background, and returns the ID of the try.
func (m *Measurer) startTry(ctx context.Context, p TryPlan) (id string, err error) {
	tried, known := m.known(ctx, p)
	if known && tried.Recalled {
		return fmt.Sprint(tried.ID), nil
	}
	if err := m.ws.Store.SaveTry(&p.try); err != nil || known {
		return fmt.Sprint(p.try.ID), err
	}
	id, started := fmt.Sprint(p.try.ID), &startedTry{done: make(chan struct{})}
	m.locked(func() { m.tries[id] = started })
	m.ws.Background(func(ctx context.Context) {
		defer close(started.done)
		_, started.err = m.measureTry(ctx, p)
	})
	return id, nil
}

// TryState says whether a try that this process started is still at work, and else what stopped it.
// With wait, it returns only when the try has ended.
func (m *Measurer) TryState(ctx context.Context, id string, wait bool) (running bool, err error) {
	var started *startedTry
	m.locked(func() { started = m.tries[id] })
	if started == nil {
		return false, nil
	}
	if wait {
		select {
		case <-started.done:
		case <-ctx.Done():
		}
	}
	select {
	case <-started.done:
		return false, started.err
	default:
		return true, nil
	}
}

// ChainPlan sets the latest build of a chain of accepted gains against its first, on the latest try's work.
func (m *Measurer) ChainPlan(name string) (record.Plan, error) {
	chains, err := m.history.Chains(name)
	if err != nil {
		return record.Plan{}, err
	}
	if len(chains) == 0 || chains[0].First == "" {
		return record.Plan{}, &fault.Input{
			Problem: fmt.Sprintf("%q has no chain of accepted gains whose first build is still kept", name),
			Fix:     "'assay trend' lists the chains",
		}
	}
	chain := chains[0]
	experiment, err := m.ws.Store.Experiment(lo.LastOrEmpty(chain.Links).Experiments[0])
	if err != nil {
		return record.Plan{}, err
	}
	plan := experiment.Plan
	if plan.Fidelity != nil && plan.Fidelity.Reference == plan.Arms[0].Name {
		plan.Fidelity.Reference = chain.First
	}
	for i, build := range []string{chain.First, name} {
		plan.Arms[i].Name, plan.Arms[i].Engine.Build = build, build
	}
	plan.Name = fmt.Sprintf("All accepted gains: %s against %s", name, chain.First)
	plan.Recipe, err = recipe.Source(plan)
	return plan, err
}
