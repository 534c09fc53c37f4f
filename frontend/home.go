package frontend

import (
	"net/http"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/frontend/view"
)

const homeRecentExperiments = 6

func starterPlan() (record.Plan, error) { return recipe.Parse(recipe.Starter(model.StarterRef), "") }

// starterEngine is the command of the llama-server that the starter recipe would launch, or nil.
func (s *Server) starterEngine() []string {
	command, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp}, s.home)
	return lo.Ternary(err == nil, command, nil)
}

func (s *Server) showHome(w http.ResponseWriter, r *http.Request) error {
	starter, err := starterPlan()
	if err != nil {
		return err
	}
	recent, err := s.store.Experiments(homeRecentExperiments, 0)
	if err != nil {
		return err
	}
	_, hasModel := model.NewLibrary(s.home).Peek(model.StarterRef)
	machine := s.lab.Machine()
	return s.render(w, r, view.Home(view.HomeView{
		Starter: starter, HasEngine: s.starterEngine() != nil, HasModel: hasModel,
		Host: machine.Host, Devices: machine.Devices, Advice: len(machine.Advice), Recent: recent,
	}))
}

// showHomeOutcome is apart from the page because it reads all of an experiment's raw events.
func (s *Server) showHomeOutcome(w http.ResponseWriter, r *http.Request) error {
	results, err := s.store.Results(r.PathValue("id"))
	if err != nil {
		return err
	}
	return s.render(w, r, view.HomeOutcome(lo.FirstOrEmpty(results.Experiments)))
}

func (s *Server) runStarter(w http.ResponseWriter, r *http.Request) error {
	if s.starterEngine() == nil {
		return redirect(w, r, "/setup?starter=1")
	}
	id, err := s.submitStarter()
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}

func (s *Server) submitStarter() (experimentID string, err error) {
	plan, err := starterPlan()
	if err != nil {
		return "", err
	}
	return s.lab.Submit(plan)
}
