package frontend

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/internal/fault"
)

// comparisonOf loads the experiment that the address names, or else the two sides that it chooses.
func (s *Server) comparisonOf(r *http.Request) (view.Comparison, error) {
	if r.PathValue("id") != "" {
		return s.experimentComparison(r)
	}
	return s.chosenComparison(r)
}

func (s *Server) showComparison(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if r.PathValue("id") == "" && (query.Get("a") == "" || query.Get("b") == "") {
		return s.render(w, r, view.ComparisonChoice(query.Get("a"), query.Get("b")))
	}
	comparison, err := s.comparisonOf(r)
	if err != nil {
		return err
	}
	comparison.Offer = settleOffer(comparison, query)
	return s.render(w, r, view.ComparisonPage(comparison))
}

func (s *Server) experimentComparison(r *http.Request) (view.Comparison, error) {
	id := r.PathValue("id")
	selection, err := s.store.Select(id)
	if err != nil {
		return view.Comparison{}, err
	}
	experiment := selection.Experiments[0]
	if !selection.Whole[experiment.ID] {
		return view.Comparison{}, &fault.Input{Problem: id + " is not a whole experiment", Fix: "open " + experiment.ID + " instead", NotFound: true}
	}
	runs, err := s.store.Summaries(selection.RunIDs)
	if err != nil {
		return view.Comparison{}, err
	}
	comparison := view.Comparison{Path: "/experiments/" + url.PathEscape(experiment.ID), Query: url.Values{}, Experiment: &experiment, Whole: true}
	return layOutComparison(comparison, analysis.Judge(experiment, runs), runs, r.URL.Query()), nil
}

func (s *Server) chosenComparison(r *http.Request) (view.Comparison, error) {
	query := r.URL.Query()
	a, b := strings.Join(query["a"], ","), strings.Join(query["b"], ",")
	outcome, runs, err := s.store.Compare(a, b)
	if err != nil {
		return view.Comparison{}, err
	}
	comparison := view.Comparison{Path: "/compare", Query: url.Values{"a": {a}, "b": {b}}}
	if outcome.ID != "" {
		experiment, err := s.store.Experiment(outcome.ID)
		if err != nil {
			return view.Comparison{}, err
		}
		comparison.Experiment = &experiment
	}
	return layOutComparison(comparison, outcome, runs, query), nil
}

func layOutComparison(c view.Comparison, outcome analysis.Outcome, runs []analysis.Summary, query url.Values) view.Comparison {
	c.Outcome, c.Runs = outcome, runs
	shown := present.View{Metric: analysis.Metric(query.Get("metric")), Arms: query["show"], Runs: runs}
	if c.Experiment != nil {
		shown.Planned = c.Experiment.Plan.Arms
	}
	c.Board = present.BuildView(outcome, shown)
	if c.Board.Metric != outcome.Headline {
		c.Query.Set("metric", string(c.Board.Metric))
	}
	if len(shown.Arms) > 0 {
		c.Query["show"] = shown.Arms
	}
	c.Sweep, c.Lane = present.SweepFigures(outcome, c.Board.Metric), present.LevelFigures(outcome, shown)
	return c
}

// refreshWhenEnded is polled by the page of a running experiment. It reads no
// run, so that a page left open costs the measurement next to nothing.
func (s *Server) refreshWhenEnded(w http.ResponseWriter, r *http.Request) error {
	experiment, err := s.store.Experiment(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !slices.Contains([]record.State{record.Queued, record.Running}, experiment.State) {
		w.Header().Set("HX-Refresh", "true")
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
