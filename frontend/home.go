package frontend

import (
	"net/http"

	"assay/backend/service"
	"assay/backend/tune"
	"assay/frontend/view"
)

const homeRecentExperiments = 6

func (s *Server) showHome(w http.ResponseWriter, r *http.Request) error {
	starter, err := service.StarterPlan()
	if err != nil {
		return err
	}
	recent, err := s.service.Recent(homeRecentExperiments)
	if err != nil {
		return err
	}
	tunings := map[string]tune.Report{}
	for _, listed := range recent {
		if stage := listed.Experiment.Plan.Tuning; stage != nil && listed.Experiment.Origin == nil {
			tuning, err := s.service.Tuning(stage.ID)
			if err == nil { // without its report, the stage is listed as the experiment that it is
				tunings[listed.Experiment.ID] = tuning.Report
			}
		}
	}
	machine, setup := s.service.Machine(), s.service.Setup()
	return s.render(w, r, view.Home(view.HomeView{
		Starter: starter, HasEngine: setup.Engine() != "", HasModel: setup.HasModel(),
		Host: machine.Host, Devices: machine.Devices, Advice: len(machine.Advice), Listed: recent, Tunings: tunings,
	}))
}

// showHomeOutcome is apart from the page because it reads all of an experiment's raw events.
func (s *Server) showHomeOutcome(w http.ResponseWriter, r *http.Request) error {
	listed, err := s.service.Listed(r.PathValue("id"), service.Thorough)
	if err != nil {
		return err
	}
	return s.render(w, r, view.ListedAnswer(listed))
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
