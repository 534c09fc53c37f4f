package frontend

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/service/history"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/fault"
)

// A page has so many launches, or so many experiments.
const historyPageSize, historyExperiments = 50, 20

// historyQuery reads a view of history from its address, without the paging.
func historyQuery(values url.Values) (history.Query, error) {
	query := history.Query{
		Search: values.Get("q"), Model: values.Get("model"), Device: values.Get("device"), Engine: values.Get("engine"),
		Lane: values.Get("lane"), Status: values.Get("status"), Tag: values.Get("tag"),
		Experiment: values.Get("experiment"), Setup: values.Get("setup"),
		Sort: values.Get("sort"), Ascending: values.Get("order") == "asc",
	}
	var err error
	query.Since, query.Until, err = history.Days(values.Get("since"), values.Get("until"))
	return query, err
}

// pageNumber reads the page that an address asks for, from 1.
func pageNumber(r *http.Request) (int, error) {
	page, err := strconv.ParseInt(cmp.Or(r.FormValue("page"), "1"), 10, 24)
	if err != nil || page < 1 {
		return 0, &fault.Input{Problem: fmt.Sprintf("there is no page %q", r.FormValue("page")), Fix: "pages count from 1"}
	}
	return int(page), nil
}

func (s *Server) showHistory(w http.ResponseWriter, r *http.Request) error {
	query, err := historyQuery(r.URL.Query())
	if err != nil {
		return err
	}
	listing := view.HistoryView{Query: r.URL.Query(), Deleted: strings.Fields(r.FormValue("deleted"))}
	if listing.Page, err = pageNumber(r); err != nil {
		return err
	}
	if listing.Facets, err = s.service.Facets(); err != nil {
		return err
	}
	if listing.ByLaunch() {
		err = s.listLaunches(&listing, query)
	} else {
		err = s.listExperiments(&listing, query)
	}
	if err != nil {
		return err
	}
	if isHTMX(r) {
		w.Header().Set("HX-Replace-Url", listing.Address())
	}
	return s.render(w, r, view.History(listing))
}

func (s *Server) listLaunches(listing *view.HistoryView, query history.Query) error {
	query.Offset, query.Limit = (listing.Page-1)*historyPageSize, historyPageSize
	page, err := s.service.History(query)
	if err != nil {
		return err
	}
	listing.Runs, listing.More = present.WithoutFalseAlarms(page.Runs...), page.More
	ids := lo.Map(page.Runs, func(run analysis.Summary, _ int) string { return run.Experiment })
	listing.Experiments, err = s.service.Experiments(append(ids, query.Experiment)...)
	return err
}

func (s *Server) listExperiments(listing *view.HistoryView, query history.Query) (err error) {
	query.Offset, query.Limit = (listing.Page-1)*historyExperiments, historyExperiments
	listing.Groups, listing.More, err = s.service.HistoryByExperiment(query, history.Quick)
	for _, group := range listing.Groups {
		listing.Experiments = append(listing.Experiments, group.Experiment)
	}
	return err
}

func (s *Server) showDeleted(w http.ResponseWriter, r *http.Request) error {
	runs, err := s.service.Deleted()
	if err != nil {
		return err
	}
	return s.render(w, r, view.DeletedRuns(runs))
}

func selectedRuns(r *http.Request) ([]string, error) {
	if err := r.ParseForm(); err != nil {
		return nil, &fault.Input{Problem: "cannot read the selection: " + err.Error()}
	}
	if len(r.Form["id"]) == 0 {
		return nil, &fault.Input{Problem: "no run is selected", Fix: "tick some runs in History"}
	}
	return r.Form["id"], nil
}

// compareSelected goes straight to the comparison when the runs fall into two sides, and otherwise asks for the sides.
func (s *Server) compareSelected(w http.ResponseWriter, r *http.Request) error {
	ids, err := selectedRuns(r)
	if err != nil {
		return err
	}
	results, err := s.service.Results(ids...)
	if err != nil {
		return err
	}
	runs := results.Runs
	if len(runs) < 2 {
		return &fault.Input{Problem: "a comparison needs two runs or more", Fix: "tick another run in History"}
	}
	a, b := history.Sides(runs)
	if r.Form.Has("chosen") {
		sides := lo.GroupBy(runs, func(run analysis.Summary) string { return r.Form.Get("side-" + run.ID) })
		a, b = sides["a"], sides["b"]
	}
	if len(a) == 0 || len(b) == 0 {
		return s.render(w, r, view.HistorySides(runs, r.Form.Has("chosen")))
	}
	return redirect(w, r, "/compare?"+url.Values{"a": {joinRunIDs(a)}, "b": {joinRunIDs(b)}}.Encode())
}

func joinRunIDs(runs []analysis.Summary) string {
	return strings.Join(lo.Map(runs, func(run analysis.Summary, _ int) string { return run.ID }), ",")
}

func (s *Server) deleteSelected(w http.ResponseWriter, r *http.Request) error {
	ids, err := selectedRuns(r)
	if err != nil {
		return err
	}
	if ids, err = s.service.Delete(ids...); err != nil {
		return err
	}
	query, _ := url.ParseQuery(r.FormValue("view")) // what cannot be read is only a filter lost
	query.Set("deleted", strings.Join(ids, " "))
	return redirect(w, r, "/history?"+query.Encode())
}

func (s *Server) restoreDeleted(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.service.Restore(strings.Fields(r.FormValue("deleted"))...); err != nil {
		return err
	}
	notify(w, "Restored.")
	if r.FormValue("stay") != "" {
		return redirect(w, r, "/history/deleted")
	}
	query, _ := url.ParseQuery(r.FormValue("view"))
	return redirect(w, r, strings.TrimSuffix("/history?"+query.Encode(), "?"))
}

func (s *Server) resumeExperiment(w http.ResponseWriter, r *http.Request) error {
	resume := s.service.Resume
	if r.FormValue("fresh") != "" {
		resume = s.service.Restart
	}
	id, err := resume(r.Context(), r.FormValue("experiment"))
	if err != nil {
		return err
	}
	if tune.IsID(id) {
		return redirect(w, r, "/tune/"+id)
	}
	return redirect(w, r, livePath(id))
}
