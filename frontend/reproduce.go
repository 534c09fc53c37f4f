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
	selection, err := s.store.Select(r.FormValue("id"))
	if err != nil {
		return err
	}
	return s.render(w, r, view.Reproduce(selection.Experiments[0]))
}

func (s *Server) proposeReproduction(r *http.Request) (*reproduce.Proposal, error) {
	field := func(name string) string { return strings.TrimSpace(r.FormValue(name)) }
	claimed, err := s.store.Experiment(field("id"))
	if err != nil {
		return nil, err
	}
	if claimed.Origin == nil {
		return nil, &fault.Input{Problem: "this experiment was measured here, not imported", Fix: "open one of its runs as a recipe, and run that"}
	}
	results, err := s.store.Results(claimed.ID)
	if err != nil {
		return nil, err
	}
	choices := reproduce.Choices{
		Models: lo.Compact([]string{field("model")}), Command: field("command"), URL: field("url"), Suite: field("suite"),
		Folders: lo.Compact(strings.Split(s.setting(modelFoldersSetting), "\n")),
		Devices: strings.Fields(strings.ReplaceAll(field("devices"), ",", " ")),
	}
	if choices.Waves, err = strconv.Atoi(lo.CoalesceOrEmpty(field("waves"), "0")); err != nil {
		return nil, &fault.Input{Key: "waves", Problem: "the number of waves is not a whole number", Fix: "leave it empty for the recipe's"}
	}
	return reproduce.Propose(r.Context(), s.home, s.lab.Machine(), claimed, results.Runs, choices)
}

// startReproduction runs only the very plan that the page showed.
func (s *Server) startReproduction(w http.ResponseWriter, r *http.Request) error {
	proposal, err := s.proposeReproduction(r)
	if err != nil {
		return err
	}
	if proposal.Digest() != r.FormValue("shown") {
		return &fault.Input{Problem: "what would run is no longer what this page shows", Fix: "press Look again, and read the commands once more"}
	}
	id, err := s.lab.Submit(proposal.Plan)
	if err != nil {
		return err
	}
	result := "/reproduce/result?" + url.Values{"claimed": {proposal.Claimed}, "measured": {id}}.Encode()
	return redirect(w, r, livePath(id)+"&then="+url.QueryEscape(result))
}

func (s *Server) showReproduction(w http.ResponseWriter, r *http.Request) error {
	claimed, err := s.store.Results(r.FormValue("claimed"))
	if err != nil {
		return err
	}
	measured, err := s.store.Results(r.FormValue("measured"))
	if err != nil {
		return err
	}
	return s.render(w, r, view.Reproduced(lo.FirstOrEmpty(claimed.Experiments), lo.FirstOrEmpty(measured.Experiments), reproduce.SetBeside(claimed, measured)))
}

func (s *Server) showProposal(w http.ResponseWriter, r *http.Request) error {
	proposal, err := s.proposeReproduction(r)
	return s.render(w, r, view.ReproduceProposal(proposal, err))
}
