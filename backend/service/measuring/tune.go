package measuring

import (
	"cmp"
	"context"
	"slices"
	"time"

	"assay/backend/lab/live"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
)

// Tuning is the latest that is known of one.
type Tuning struct {
	tune.Report
	Problem error
	// Cancellable says that this process runs it; Now is then its stage's progress, once that has begun.
	Cancellable bool
	Now         *live.Progress
}

type startedTuning struct {
	Tuning
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// Tune searches a plan's arms and confirms the winner. The config's Lab and Store are filled in.
func (m *Measurer) Tune(ctx context.Context, config tune.Config) (tune.Report, error) {
	config.Lab, config.Store = m.ws.Lab, m.ws.Store
	return tune.Run(ctx, config)
}

// CheckTuning finds what would stop a tuning at once, and gives it its ID.
func (m *Measurer) CheckTuning(ctx context.Context, config tune.Config) (tune.Config, error) {
	config.ID = cmp.Or(config.ID, tune.NewID())
	_, err := config.Checked()
	if err == nil {
		_, err = m.Preview(ctx, config.Plan)
	}
	return config, err
}

// StartTuning is Tune in the background. What would stop it at once is told here, not after the start.
func (m *Measurer) StartTuning(ctx context.Context, config tune.Config) (id string, err error) {
	if config, err = m.CheckTuning(ctx, config); err != nil {
		return "", err
	}
	stopped, cancel := context.WithCancelCause(m.ws.Lifetime)
	started := &startedTuning{cancel: cancel, done: make(chan struct{}), Tuning: Tuning{Cancellable: true, Report: tune.Report{
		ID: config.ID, Name: config.Plan.Name, State: record.Running, Started: time.Now(), BudgetS: config.Budget.Seconds(),
		Space: config.Space,
	}}}
	m.mu.Lock()
	defer m.mu.Unlock()
	if other := m.tunings[config.ID]; other != nil && other.Cancellable {
		cancel(nil)
		return config.ID, nil // resumed twice
	}
	m.tunings[config.ID] = started
	config.OnReport = func(report tune.Report) { m.locked(func() { started.Report = report }) }
	m.ws.Jobs.Go(func() {
		defer close(started.done)
		defer cancel(nil)
		report, err := m.Tune(stopped, config)
		m.locked(func() {
			started.Problem, started.Cancellable, started.State = err, false, record.Failed
			if report.ID != "" {
				started.Report = report
			}
		})
	})
	return config.ID, nil
}

// Tuning returns a tuning of this process or of history.
func (m *Measurer) Tuning(id string) (now Tuning, err error) {
	m.locked(func() {
		if started := m.tunings[id]; started != nil {
			now = started.Tuning
		}
	})
	if !now.Cancellable && now.Problem == nil {
		now.Report, err = tune.Load(m.ws.Store, id)
	}
	if now.Cancellable {
		watcher := m.Watch(false)
		defer watcher.Close()
		queue := watcher.Now().Queue
		isRunning := func(stage tune.Stage) bool { return stage.Experiment == queue[0].Experiment }
		if len(queue) > 0 && slices.ContainsFunc(now.Stages, isRunning) {
			now.Now = &queue[0]
		}
	}
	return now, err
}

// AttendTuning waits for a tuning that this process started. The end of ctx cancels it.
func (m *Measurer) AttendTuning(ctx context.Context, id string) (tune.Report, error) {
	var started *startedTuning
	if m.locked(func() { started = m.tunings[id] }); started != nil {
		defer context.AfterFunc(ctx, func() { started.cancel(context.Cause(ctx)) })()
		<-started.done
	}
	ended, err := m.Tuning(id)
	return ended.Report, cmp.Or(err, ended.Problem)
}

// CancelTuning stops a tuning that this process runs.
func (m *Measurer) CancelTuning(id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	started := m.tunings[id]
	if started == nil || !started.Cancellable {
		return &fault.Input{Problem: "this tuning is not running here", Fix: "stop it where it was started"}
	}
	started.cancel(nil)
	return nil
}

// TuneRecipe is a recipe that has something to tune.
type TuneRecipe struct {
	Path, Name         string
	Candidates, Guards int
}

// TuneRecipes lists the user's recipes that have a candidate beside their control.
func (m *Measurer) TuneRecipes() (recipes []TuneRecipe) {
	for _, path := range edit.FilesIn(m.ws.Home.Recipes(), ".toml") {
		if plan, err := recipe.Load(path); err == nil && len(plan.Arms) > 1 {
			recipes = append(recipes, TuneRecipe{path, plan.Name, len(plan.Arms) - 1, len(plan.Guards)})
		}
	}
	return recipes
}

// Resumable says that a tuning stopped short, and has a stage to carry on from.
func (t Tuning) Resumable() bool {
	return !t.Cancellable && t.State != record.Running && t.State != record.Finished && len(t.Stages) > 0
}
