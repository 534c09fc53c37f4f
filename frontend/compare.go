package frontend

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/present"
	"assay/backend/service/history"
	"assay/frontend/view"
	"assay/internal/userfile"
)

// comparisonOf loads the experiment that the address names, or else the two sides that it chooses.
func (s *Server) comparisonOf(r *http.Request) (page view.Comparison, compared history.Compared, err error) {
	var address url.URL
	if id := r.PathValue("id"); id != "" {
		compared, err = s.service.Judge(id)
		address.Path, page.Whole = "/experiments/"+compared.Outcome.ID, true
	} else {
		query := r.URL.Query()
		a, b := strings.Join(query["a"], ","), strings.Join(query["b"], ",")
		compared, err = s.service.Compare(a, b)
		address.Path, address.RawQuery = "/compare", url.Values{"a": {a}, "b": {b}}.Encode()
	}
	page.Result = present.NewResult(compared.Outcome, compared.Runs)
	page.Experiment, page.Page = compared.Experiment, &address
	return page, compared, err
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
	page.Offer = compared.Offer(query.Get("settle"))
	if experiment := compared.Experiment; experiment != nil {
		deleted, err := s.service.Deleted()
		if err != nil {
			return err
		}
		page.Deleted = lo.CountBy(deleted, func(run history.DeletedRun) bool { return run.Experiment == experiment.ID })
		if experiment.Origin == nil && userfile.Exists(experiment.Plan.RecipePath) {
			page.RecipeFile = experiment.Plan.RecipePath
		}
	}
	return s.render(w, r, view.ComparisonPage(page))
}

// refreshWhenEnded is polled by the page of a running experiment. It reads no
// run, so that a page left open costs the measurement next to nothing.
func (s *Server) refreshWhenEnded(w http.ResponseWriter, r *http.Request) error {
	experiment, err := s.service.ExperimentOf(r.PathValue("id"))
	if err != nil {
		return err
	}
	if !history.UnderWay(experiment) {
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

func (s *Server) prove(w http.ResponseWriter, r *http.Request) error {
	id, err := s.service.Prove(r.PathValue("id"))
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
