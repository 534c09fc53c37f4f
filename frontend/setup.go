package frontend

import (
	"net/http"

	"assay/frontend/view"
)

func (s *Server) showSetup(w http.ResponseWriter, r *http.Request) error {
	now := s.service.Installation()
	if isHTMX(r) && now.Experiment != "" {
		return redirect(w, r, livePath(now.Experiment))
	}
	page := view.SetupView{Installing: now.Running, Log: now.Log, Err: now.Err, Starter: r.FormValue("starter") != ""}
	if !page.Installing {
		page.Engine = s.service.Setup().Engine()
		page.Plan, page.Impossible = s.service.Setup().EnginePlan()
	}
	return s.render(w, r, view.Setup(page))
}

func (s *Server) beginSetup(w http.ResponseWriter, r *http.Request) error {
	s.service.StartInstallation(r.FormValue("starter") != "")
	return redirect(w, r, "/setup")
}
