package frontend

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/service"
	"assay/frontend/view"
)

// comparisonOf loads the experiment that the address names, or else the two sides that it chooses.
func (s *Server) comparisonOf(r *http.Request) (page view.Comparison, compared service.Compared, err error) {
	query := r.URL.Query()
	if id := r.PathValue("id"); id != "" {
		compared, err = s.service.Judge(id)
		page = view.Comparison{Path: "/experiments/" + url.PathEscape(compared.Outcome.ID), Query: url.Values{}, Whole: true}
	} else {
		a, b := strings.Join(query["a"], ","), strings.Join(query["b"], ",")
		compared, err = s.service.Compare(a, b)
		page = view.Comparison{Path: "/compare", Query: url.Values{"a": {a}, "b": {b}}}
	}
	if err != nil {
		return page, compared, err
	}
	page.Experiment = compared.Experiment
	return layOutComparison(page, compared.Outcome, compared.Runs, query), compared, nil
}

func (s *Server) showComparison(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	if r.PathValue("id") == "" && (query.Get("a") == "" || query.Get("b") == "") {
		return s.render(w, r, view.ComparisonChoice(query.Get("a"), query.Get("b")))
	}
	page, compared, err := s.comparisonOf(r)
	if err != nil {
		return err
	}
	if page.Board.Judged {
		ranked := lo.Map(page.Board.Arms[1:], func(arm present.Arm, _ int) analysis.ArmOutcome { return arm.ArmOutcome })
		page.Offer = (*view.SettleOffer)(compared.Offer(ranked, query.Get("settle")))
	}
	return s.render(w, r, view.ComparisonPage(page))
}

func layOutComparison(c view.Comparison, outcome analysis.Outcome, runs []analysis.Summary, query url.Values) view.Comparison {
	outcome, runs = present.CalmOutcome(outcome, runs)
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
	experiment, err := s.service.ExperimentOf(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !slices.Contains([]record.State{record.Queued, record.Running}, experiment.State) {
		w.Header().Set("HX-Refresh", "true")
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) settle(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	waves, _ := strconv.Atoi(r.PostFormValue("waves")) // 0 is refused
	id, err := s.service.Settle(r.PathValue("id"), r.PostFormValue("control"), r.PostFormValue("arm"), waves)
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
