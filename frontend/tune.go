package frontend

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service/measuring"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/fault"
)

func (s *Server) showNewTuning(w http.ResponseWriter, r *http.Request) error {
	return s.showTuneForm(w, r, view.TuneForm{Recipe: r.URL.Query().Get("recipe"), Budget: "30m"})
}

func (s *Server) showTuneForm(w http.ResponseWriter, r *http.Request, form view.TuneForm) error {
	form.Recipes = s.service.TuneRecipes()
	s.fillModelForm(r, &form.Model)
	listed := slices.ContainsFunc(form.Recipes, func(r measuring.TuneRecipe) bool { return r.Path == form.Recipe })
	switch {
	case form.Recipe != "" && !listed:
		form.Recipe, form.Path = "", form.Recipe
	case form.Recipe == "" && form.Path == "":
		form.Recipe = lo.FirstOrEmpty(form.Recipes).Path
	}
	return s.render(w, r, view.TunePage(form))
}

func readTuneForm(w http.ResponseWriter, r *http.Request) view.TuneForm {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	return view.TuneForm{Recipe: r.PostFormValue("recipe"), Path: strings.TrimSpace(r.PostFormValue("path")), Budget: r.PostFormValue("budget")}
}

// browseForTuning picks a recipe through the window's own dialog.
func (s *Server) browseForTuning(w http.ResponseWriter, r *http.Request) error {
	form := readTuneForm(w, r)
	if s.desktop != nil {
		chosen, err := s.desktop.OpenFile("Choose a recipe to tune")
		if err != nil {
			return err
		}
		form.Recipe = cmp.Or(chosen, form.Recipe)
	}
	return s.showTuneForm(w, r, form)
}

func (s *Server) startTuning(w http.ResponseWriter, r *http.Request) error {
	form := readTuneForm(w, r)
	config, err := tuneConfig(form)
	if err == nil {
		config.ID, err = s.service.StartTuning(r.Context(), config)
	}
	if form.Problem = err; err != nil {
		return s.showTuneForm(w, r, form)
	}
	return redirect(w, r, "/tune/"+config.ID)
}

func tuneConfig(form view.TuneForm) (config tune.Config, err error) {
	path := cmp.Or(form.Recipe, form.Path)
	if path == "" {
		return config, &fault.Input{Problem: "no recipe is chosen", Fix: "choose one, or give the path of a recipe file"}
	}
	if config.Budget, err = parseBudget(form.Budget); err != nil {
		return config, err
	}
	config.Plan, err = recipe.Load(path)
	return config, err
}

func parseBudget(typed string) (time.Duration, error) {
	budget, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(typed)))
	if err != nil {
		return 0, &fault.Input{Problem: fmt.Sprintf("the budget %q is not a length of time", typed), Fix: "write it like 30m, 2h or 1h30m"}
	}
	return budget, nil
}

func (s *Server) showTuning(w http.ResponseWriter, r *http.Request) error {
	tuning, err := s.service.Tuning(r.PathValue("id"))
	if err != nil {
		return err
	}
	if tuning.State != record.Running && isHTMX(r) {
		w.Header().Set("HX-Refresh", "true") // the page was polling, and can now stop
	}
	var confirmation findings.Results
	if tuning.State != record.Running {
		confirmation, _ = s.service.Confirmation(tuning.Report) // the report stands even if its runs were deleted
	}
	return s.render(w, r, view.TuningPage(tuning, confirmation))
}

func (s *Server) cancelTuning(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.CancelTuning(r.PathValue("id")); err != nil {
		return err
	}
	notify(w, "Stopping. What was measured is kept.")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
