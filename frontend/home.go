package frontend

import (
	"net/http"

	"assay/backend/service/history"
	"assay/backend/service/measuring"
	"assay/backend/tune"
	"assay/frontend/view"
)

const homeRecentExperiments = 6

func (s *Server) showHome(w http.ResponseWriter, r *http.Request) error {
	starter, err := measuring.StarterPlan()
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
	queue, err := s.service.Queue(r.Context())
	if err != nil {
		return err
	}
	machine, setup := s.service.Machine(), s.service.Setup()
	return s.render(w, r, view.Home(view.HomeView{
		Starter: starter, HasEngine: setup.Engine() != "", HasModel: setup.HasModel(),
		Host: machine.Host, Devices: machine.Devices, Advice: len(machine.Advice), Listed: recent, Tunings: tunings,
		Queue: queue,
	}))
}

// showHomeOutcome is apart from the page because it reads all of an experiment's raw events.
func (s *Server) showHomeOutcome(w http.ResponseWriter, r *http.Request) error {
	listed, err := s.service.Listed(r.PathValue("id"), history.Thorough)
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

// giveUp takes what was cut short off the list. Its launches stay in history.
func (s *Server) giveUp(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.service.Cancel(r.FormValue("experiment")); err != nil {
		return err
	}
	return redirect(w, r, "/")
}
