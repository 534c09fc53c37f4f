package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"assay/backend/analysis"
	"assay/backend/lab"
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
	Now         *lab.Progress
}

type startedTuning struct {
	Tuning
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// Tune searches a plan's arms and confirms the winner. The config's Lab and Store are filled in.
func (s *Service) Tune(ctx context.Context, config tune.Config) (tune.Report, error) {
	config.Lab, config.Store = s.lab, s.store
	return tune.Run(ctx, config)
}

// CheckTuning finds what would stop a tuning at once, and gives it its ID.
func (s *Service) CheckTuning(ctx context.Context, config tune.Config) (tune.Config, error) {
	config.ID = cmp.Or(config.ID, tune.NewID())
	_, err := config.Checked()
	if err == nil {
		_, err = s.Preview(ctx, config.Plan)
	}
	return config, err
}

// StartTuning is Tune in the background. What would stop it at once is told here, not after the start.
func (s *Service) StartTuning(ctx context.Context, config tune.Config) (id string, err error) {
	if config, err = s.CheckTuning(ctx, config); err != nil {
		return "", err
	}
	stopped, cancel := context.WithCancelCause(s.lifetime)
	started := &startedTuning{cancel: cancel, done: make(chan struct{}), Tuning: Tuning{Cancellable: true, Report: tune.Report{
		ID: config.ID, Name: config.Plan.Name, State: record.Running, Started: time.Now(), BudgetS: config.Budget.Seconds(),
		Space: config.Space,
	}}}
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.tunings[config.ID]; other != nil && other.Cancellable {
		cancel(nil)
		return config.ID, nil // resumed twice
	}
	s.tunings[config.ID] = started
	config.OnReport = func(report tune.Report) { s.locked(func() { started.Report = report }) }
	s.jobs.Go(func() {
		defer close(started.done)
		defer cancel(nil)
		report, err := s.Tune(stopped, config)
		s.locked(func() {
			started.Problem, started.Cancellable, started.State = err, false, record.Failed
			if report.ID != "" {
				started.Report = report
			}
		})
	})
	return config.ID, nil
}

// Tuning returns a tuning of this process or of history.
func (s *Service) Tuning(id string) (now Tuning, err error) {
	s.locked(func() {
		if started := s.tunings[id]; started != nil {
			now = started.Tuning
		}
	})
	if !now.Cancellable && now.Problem == nil {
		now.Report, err = tune.Load(s.store, id)
	}
	if now.Cancellable {
		watcher := s.Watch(false)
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
func (s *Service) AttendTuning(ctx context.Context, id string) (tune.Report, error) {
	var started *startedTuning
	if s.locked(func() { started = s.tunings[id] }); started != nil {
		defer context.AfterFunc(ctx, func() { started.cancel(context.Cause(ctx)) })()
		<-started.done
	}
	ended, err := s.Tuning(id)
	return ended.Report, cmp.Or(err, ended.Problem)
}

// Tunings lists the reports, the newest first.
func (s *Service) Tunings() ([]tune.Report, error) { return tune.List(s.store) }

// Confirmation returns the results on which a tuning's conclusion rests.
func (s *Service) Confirmation(report tune.Report) (analysis.Results, error) {
	var ids []string
	for _, stage := range report.Stages {
		if stage.Kind == tune.Confirm {
			ids = append(ids, stage.Experiment)
		}
	}
	return s.Results(ids...)
}

// CancelTuning stops a tuning that this process runs.
func (s *Service) CancelTuning(id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	started := s.tunings[id]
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
func (s *Service) TuneRecipes() (recipes []TuneRecipe) {
	for _, path := range edit.FilesIn(s.home.Recipes(), ".toml") {
		if plan, err := recipe.Load(path); err == nil && len(plan.Arms) > 1 {
			recipes = append(recipes, TuneRecipe{path, plan.Name, len(plan.Arms) - 1, len(plan.Guards)})
		}
	}
	return recipes
}
