package frontend

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/fault"
)

// tuner serves the tuning pages, and holds the tunings that this server started.
type tuner struct {
	*Server
	mu      sync.Mutex
	started map[string]*tuning
}

// tuning is the latest that is known of one.
type tuning struct {
	report tune.Report
	err    error
	cancel context.CancelFunc // nil once it has ended
}

func (t *tuner) showNew(w http.ResponseWriter, r *http.Request) error {
	return t.showForm(w, r, view.TuneForm{Recipe: r.URL.Query().Get("recipe"), Budget: "30m"})
}

func (t *tuner) showForm(w http.ResponseWriter, r *http.Request, form view.TuneForm) error {
	var err error
	if form.Past, err = tune.List(t.store); err != nil {
		return err
	}
	form.Recipes = t.tunable()
	listed := slices.ContainsFunc(form.Recipes, func(r view.TuneRecipe) bool { return r.Path == form.Recipe })
	switch {
	case form.Recipe != "" && !listed:
		form.Recipe, form.Path = "", form.Recipe
	case form.Recipe == "" && form.Path == "":
		form.Recipe = lo.FirstOrEmpty(form.Recipes).Path
	}
	return t.render(w, r, view.TunePage(form))
}

// tunable lists the user's recipes that have a candidate beside their control.
func (t *tuner) tunable() []view.TuneRecipe {
	files, _ := os.ReadDir(t.home.Recipes()) // a missing folder holds no recipes
	return lo.FilterMap(files, func(file os.DirEntry, _ int) (view.TuneRecipe, bool) {
		if !strings.EqualFold(filepath.Ext(file.Name()), ".toml") {
			return view.TuneRecipe{}, false
		}
		path := filepath.Join(t.home.Recipes(), file.Name())
		plan, err := recipe.Load(path)
		return view.TuneRecipe{Path: path, Name: plan.Name, Candidates: len(plan.Arms) - 1, Guards: len(plan.Guards)}, err == nil && len(plan.Arms) > 1
	})
}

func readTuneForm(w http.ResponseWriter, r *http.Request) view.TuneForm {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	return view.TuneForm{Recipe: r.PostFormValue("recipe"), Path: strings.TrimSpace(r.PostFormValue("path")), Budget: r.PostFormValue("budget")}
}

// browse picks a recipe through the window's own dialog.
func (t *tuner) browse(w http.ResponseWriter, r *http.Request) error {
	form := readTuneForm(w, r)
	if t.desktop != nil {
		chosen, err := t.desktop.OpenFile("Choose a recipe to tune")
		if err != nil {
			return err
		}
		form.Recipe = cmp.Or(chosen, form.Recipe)
	}
	return t.showForm(w, r, form)
}

func (t *tuner) start(w http.ResponseWriter, r *http.Request) error {
	form := readTuneForm(w, r)
	config, err := t.configure(r.Context(), form)
	if err != nil {
		form.Problem = err
		return t.showForm(w, r, form)
	}
	stopped, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	state := &tuning{cancel: cancel, report: tune.Report{
		ID: config.ID, Name: config.Plan.Name, State: record.Running, Started: time.Now(), BudgetS: config.Budget.Seconds(),
	}}
	t.locked(func() { t.started[config.ID] = state })
	config.OnReport = func(report tune.Report) { t.locked(func() { state.report = report }) }
	t.background(func(closing context.Context) {
		defer cancel()
		defer context.AfterFunc(closing, cancel)()
		report, err := tune.Run(stopped, config)
		t.locked(func() {
			state.err, state.cancel, state.report.State = err, nil, record.Failed
			if report.ID != "" {
				state.report = report
			}
		})
	})
	return redirect(w, r, "/tune/"+config.ID)
}

func (t *tuner) configure(ctx context.Context, form view.TuneForm) (tune.Config, error) {
	config := tune.Config{Lab: t.lab, Store: t.store, ID: tune.NewID()}
	path := cmp.Or(form.Recipe, form.Path)
	if path == "" {
		return config, &fault.Input{Problem: "no recipe is chosen", Fix: "choose one, or give the path of a recipe file"}
	}
	var err error
	if config.Budget, err = time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(form.Budget))); err != nil {
		return config, &fault.Input{Problem: fmt.Sprintf("the budget %q is not a length of time", form.Budget), Fix: "write it like 30m, 2h or 1h30m"}
	}
	if config.Plan, err = recipe.Load(path); err != nil {
		return config, err
	}
	if err := tune.Check(config.Plan, config.Budget); err != nil {
		return config, err
	}
	_, err = t.lab.Preview(ctx, config.Plan) // a missing model or engine is told here, not after the start
	return config, err
}

func (t *tuner) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}

func (t *tuner) find(id string) (state tuning, here bool) {
	t.locked(func() {
		here = t.started[id] != nil
		state = lo.FromPtr(t.started[id])
	})
	return state, here
}

func (t *tuner) show(w http.ResponseWriter, r *http.Request) error {
	state, here := t.find(r.PathValue("id"))
	if !here {
		var err error
		if state.report, err = tune.Load(t.store, r.PathValue("id")); err != nil {
			return err
		}
	}
	page := view.Tuning{Report: state.report, Problem: state.err, Cancellable: state.cancel != nil}
	if page.State != record.Running && isHTMX(r) {
		w.Header().Set("HX-Refresh", "true") // the page was polling, and can now stop
	}
	if page.Cancellable {
		watcher := t.lab.Watch(false)
		defer watcher.Close()
		if queue := watcher.Now().Queue; len(queue) > 0 && slices.ContainsFunc(page.Stages, func(s tune.Stage) bool { return s.Experiment == queue[0].Experiment }) {
			page.Now = &queue[0]
		}
	}
	return t.render(w, r, view.TuningPage(page))
}

func (t *tuner) cancel(w http.ResponseWriter, r *http.Request) error {
	state, _ := t.find(r.PathValue("id"))
	if state.cancel == nil {
		return &fault.Input{Problem: "this tuning is not running here", Fix: "stop it where it was started"}
	}
	state.cancel()
	notify(w, "Stopping. What was measured is kept.")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
