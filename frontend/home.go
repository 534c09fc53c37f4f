package frontend

import (
	"net/http"

	"github.com/samber/lo"

	"assay/backend/service"
	"assay/frontend/view"
)

const homeRecentExperiments = 6

func (s *Server) showHome(w http.ResponseWriter, r *http.Request) error {
	starter, err := service.StarterPlan()
	if err != nil {
		return err
	}
	recent, err := s.service.RecentExperiments(homeRecentExperiments)
	if err != nil {
		return err
	}
	machine, setup := s.service.Machine(), s.service.Setup()
	return s.render(w, r, view.Home(view.HomeView{
		Starter: starter, HasEngine: setup.Engine() != "", HasModel: setup.HasModel(),
		Host: machine.Host, Devices: machine.Devices, Advice: len(machine.Advice), Recent: recent,
	}))
}

// showHomeOutcome is apart from the page because it reads all of an experiment's raw events.
func (s *Server) showHomeOutcome(w http.ResponseWriter, r *http.Request) error {
	results, err := s.service.Results(r.PathValue("id"))
	if err != nil {
		return err
	}
	return s.render(w, r, view.HomeOutcome(lo.FirstOrEmpty(results.Experiments)))
}

func (s *Server) runStarter(w http.ResponseWriter, r *http.Request) error {
	if s.service.Setup().Engine() == "" {
		return redirect(w, r, "/setup?starter=1")
	}
	id, err := s.service.RunStarter()
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
