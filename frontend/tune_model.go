package frontend

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"assay/backend/service/history"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/fault"
	"assay/internal/home"
)

// fillModelForm adds the defaults, and what there is to choose from.
func (s *Server) fillModelForm(r *http.Request, form *view.TuneModelForm) {
	form.Model = cmp.Or(form.Model, r.URL.Query().Get("model"))
	form.Context, form.Budget = cmp.Or(form.Context, "32768"), cmp.Or(form.Budget, "20m")
	for _, found := range s.tunableModels() {
		form.Models = append(form.Models, home.Abbreviate(found.Ref))
	}
}

// planModelTuning shows the plan, which starts from the same form.
func (s *Server) planModelTuning(w http.ResponseWriter, r *http.Request) error {
	form, _ := s.readModelTuning(w, r)
	return s.showTuneForm(w, r, form)
}

func (s *Server) startModelTuning(w http.ResponseWriter, r *http.Request) error {
	form, config := s.readModelTuning(w, r)
	if form.Problem == nil {
		config.ID, form.Problem = s.service.StartTuning(r.Context(), config)
	}
	if form.Problem != nil {
		return s.showTuneForm(w, r, form)
	}
	return redirect(w, r, "/tune/"+config.ID)
}

func (s *Server) readModelTuning(w http.ResponseWriter, r *http.Request) (form view.TuneForm, config tune.Config) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	form = view.TuneForm{Budget: "30m", Model: view.TuneModelForm{
		Model: field("model"), Context: field("ctx"), Purpose: tune.Purpose(field("for")), Budget: field("within"),
		Program: field("command"), Draft: field("draft"), Args: field("args"), MaxKLD: field("max-kld"),
		Suite: field("suite"),
	}}
	if config, form.Problem = s.modelTuningConfig(r, form.Model); form.Problem == nil {
		form.Model.Plan = config.Space
	}
	return form, config
}

func (s *Server) modelTuningConfig(r *http.Request, form view.TuneModelForm) (config tune.Config, err error) {
	request := tune.Request{Model: form.Model, Purpose: form.Purpose, Program: form.Program, DraftModel: form.Draft}
	request.Suite = form.Suite
	if err := request.SetContext(form.Context); err != nil {
		return config, err
	}
	if request.MaxKLD, err = strconv.ParseFloat(cmp.Or(form.MaxKLD, "0"), 64); err != nil {
		return config, &fault.Input{Problem: fmt.Sprintf("the divergence %q is not a number", form.MaxKLD), Fix: "write it like 0.02"}
	}
	if request.Args, err = shellquote.Split(form.Args); err != nil {
		return config, &fault.Input{Problem: "the engine's arguments cannot be read: " + err.Error(), Fix: "write them as in a shell"}
	}
	budget, err := parseBudget(form.Budget)
	if err != nil {
		return config, err
	}
	return s.service.PlanTuning(r.Context(), request, budget, nil)
}

// saveTuned writes a tuning's choice among the user's recipes, and opens it.
func (s *Server) saveTuned(w http.ResponseWriter, r *http.Request) error {
	tuning, err := s.service.Tuning(r.PathValue("id"))
	if err != nil {
		return err
	}
	path, err := s.service.SaveTuned(tuning.Report, "")
	if err != nil {
		return err
	}
	return redirect(w, r, "/recipes/edit?"+url.Values{"path": {path}}.Encode())
}

func (s *Server) noteTuning(w http.ResponseWriter, r *http.Request) error {
	note := formText(r, "note")
	if len(r.PostForm) == 0 { // too large to parse, which would be taken for an empty note
		return &fault.Input{Problem: "the form is missing, or too large", Fix: "shorten the text"}
	}
	if _, err := s.service.SetRemark(r.PathValue("id"), history.Note, note); err != nil {
		return err
	}
	return redirect(w, r, tune.Page(r.PathValue("id")))
}
