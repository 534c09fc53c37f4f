package frontend

import (
	"net/http"
	"strings"

	"assay/backend/present"
	"assay/backend/service/authoring"
	"assay/frontend/view"
	"assay/internal/builds"
)

func (s *Server) showEngines(w http.ResponseWriter, r *http.Request) error {
	const recent = 10
	tries, err := s.service.RecentTries(recent)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Engines(view.EnginesView{
		Builds: s.service.Builds(), Tries: tries, Usual: s.service.Setup().Engine(), Getting: s.service.Installation(),
	}))
}

// typedBuild reads a field that holds a build's name, or a program's whole path.
func typedBuild(r *http.Request, field string) (string, error) {
	typed := strings.TrimSpace(r.PostFormValue(field))
	if builds.IsPath(typed) {
		return authoring.FullPath(typed)
	}
	return typed, nil
}

func (s *Server) keepBuild(w http.ResponseWriter, r *http.Request) error {
	program, err := typedBuild(r, "program")
	if err != nil {
		return err
	}
	build, formerAs, err := s.service.KeepBuild(r.Context(), strings.TrimSpace(r.PostFormValue("name")), program)
	if err != nil {
		return err
	}
	notify(w, present.Kept(build, formerAs))
	return redirect(w, r, "/engines")
}

func (s *Server) getRelease(w http.ResponseWriter, r *http.Request) error {
	s.service.StartGetting(strings.TrimSpace(r.PostFormValue("release")))
	return redirect(w, r, "/engines")
}

func (s *Server) removeBuild(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.RemoveBuild(r.Context(), r.PostFormValue("name")); err != nil {
		return err
	}
	return redirect(w, r, "/engines")
}

// showTry answers a page that waits only when the try has ended, so that it takes nothing from the engines.
func (s *Server) showTry(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	running, failure := s.service.TryState(r.Context(), id, r.FormValue("wait") != "")
	tried, err := s.service.TryByID(id)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Try(tried, running, failure))
}

func (s *Server) acceptTry(w http.ResponseWriter, r *http.Request) error {
	tried, err := s.service.AcceptTry(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	notify(w, present.TryHistory(tried))
	return redirect(w, r, "/engines")
}
