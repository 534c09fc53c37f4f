package frontend

import (
	"net/http"

	"assay/frontend/view"
	"assay/internal/fault"
)

// sendQuestion is apart from Home because its choices take reading the header of every model on the machine.
func (s *Server) sendQuestion(w http.ResponseWriter, r *http.Request) error {
	question, choices, err := s.service.Question(r.PathValue("id"))
	if err != nil {
		return err
	}
	return s.render(w, r, view.QuestionForm(question, choices, !s.service.AwaitsSetup(question.ID)))
}

// answerQuestion starts the work, or saves its recipe. What is wrong with the choices is shown in their form.
func (s *Server) answerQuestion(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	if err := r.ParseForm(); err != nil {
		return err
	}
	if s.service.AwaitsSetup(r.PathValue("id")) {
		return redirect(w, r, "/setup")
	}
	act := s.startQuestion
	if r.PostForm.Has("save") {
		act = s.saveQuestion
	}
	path, err := act(r)
	switch {
	case isHTMX(r) && len(fault.Inputs(err)) > 0:
		return s.render(w, r, view.Problem(err))
	case err != nil:
		return err
	}
	return redirect(w, r, path)
}

func (s *Server) saveQuestion(r *http.Request) (page string, err error) {
	path, err := s.service.SaveQuestion(r.Context(), r.PathValue("id"), r.PostForm)
	return view.RecipeURL(path), err
}

func (s *Server) startQuestion(r *http.Request) (page string, err error) {
	switch started, err := s.service.Ask(r.Context(), r.PathValue("id"), r.PostForm); {
	case started.Tuning != "":
		return "/tune/" + started.Tuning, err
	case started.Try != "":
		return "/tries/" + started.Try, err
	case started.Tests:
		return "/bench/" + started.Experiment, err
	default:
		return livePath(started.Experiment), err
	}
}
