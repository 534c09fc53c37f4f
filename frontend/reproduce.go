package frontend

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/bundle/reproduce"
	"assay/frontend/view"
	"assay/internal/fault"
)

func (s *Server) showReproduce(w http.ResponseWriter, r *http.Request) error {
	if r.FormValue("id") == "" {
		return redirect(w, r, "/import")
	}
	experiment, err := s.service.ExperimentOf(r.FormValue("id"))
	if err != nil {
		return err
	}
	earlier, err := s.service.Reproductions(experiment.ID)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Reproduce(experiment, earlier))
}

func (s *Server) proposeReproduction(r *http.Request) (*reproduce.Proposal, error) {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	claim, err := s.service.ImportedClaim(field("id"))
	if err != nil {
		return nil, err
	}
	choices := reproduce.Choices{
		Models: lo.Compact([]string{field("model")}), Command: field("command"), URL: field("url"), Suite: field("suite"),
		Devices: strings.Fields(strings.ReplaceAll(field("devices"), ",", " ")),
	}
	if choices.Waves, err = strconv.Atoi(lo.CoalesceOrEmpty(field("waves"), "0")); err != nil {
		return nil, &fault.Input{Key: "waves", Problem: "the number of waves is not a whole number", Fix: "leave it empty for the recipe's"}
	}
	return s.service.Propose(r.Context(), claim, choices)
}

// startReproduction runs only the very plan that the page showed.
func (s *Server) startReproduction(w http.ResponseWriter, r *http.Request) error {
	proposal, err := s.proposeReproduction(r)
	if err != nil {
		return err
	}
	id, err := s.service.Reproduce(proposal, r.FormValue("shown"))
	if err != nil {
		return err
	}
	result := "/reproduce/result?" + url.Values{"claimed": {proposal.Claimed}, "measured": {id}}.Encode()
	return redirect(w, r, livePath(id)+"&then="+url.QueryEscape(result))
}

func (s *Server) showReproduction(w http.ResponseWriter, r *http.Request) error {
	claimed, err := s.service.Results(r.FormValue("claimed"))
	if inputs := fault.Inputs(err); len(inputs) > 0 && inputs[0].NotFound {
		inputs[0].Problem, inputs[0].Fix = "the claim is not in history", "import its bundle"
	}
	if err != nil {
		return err
	}
	measured, err := s.service.Results(r.FormValue("measured"))
	if err != nil {
		return err
	}
	there, here := lo.FirstOrEmpty(claimed.Experiments), lo.FirstOrEmpty(measured.Experiments)
	document := reproduce.SetBeside(claimed, measured).Document(there.ID, here.ID)
	document.About = here.Name
	return s.render(w, r, view.Reproduced(document, measured.Runs))
}

func (s *Server) showProposal(w http.ResponseWriter, r *http.Request) error {
	proposal, err := s.proposeReproduction(r)
	return s.render(w, r, view.ReproduceProposal(proposal, err))
}
