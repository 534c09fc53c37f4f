package frontend

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/store"
	"assay/frontend/view"
	"assay/internal/fault"
)

const historyPageSize = 50

// historyQuery reads a view of history from its address, without the paging.
func historyQuery(values url.Values) (store.Query, error) {
	query := store.Query{
		Search: values.Get("q"), Model: values.Get("model"), Device: values.Get("device"), Engine: values.Get("engine"),
		Lane: values.Get("lane"), Status: values.Get("status"), Tag: values.Get("tag"),
		Experiment: values.Get("experiment"), Setup: values.Get("setup"),
		Sort: values.Get("sort"), Ascending: values.Get("order") == "asc",
	}
	var err error
	if query.Since, err = startOfDay(values.Get("since"), 0); err != nil {
		return query, err
	}
	query.Until, err = startOfDay(values.Get("until"), 1) // the day itself is included
	return query, err
}

func startOfDay(date string, daysLater int) (time.Time, error) {
	if date == "" {
		return time.Time{}, nil
	}
	day, err := time.ParseInLocation(time.DateOnly, date, time.Local)
	if err != nil {
		return day, &fault.Input{Problem: fmt.Sprintf("%q is not a date", date), Fix: "write it as 2026-01-31"}
	}
	return day.AddDate(0, 0, daysLater), nil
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
	history := view.HistoryView{Query: r.URL.Query(), Deleted: strings.Fields(r.FormValue("deleted"))}
	if history.Page, err = pageNumber(r); err != nil {
		return err
	}
	query.Offset, query.Limit = (history.Page-1)*historyPageSize, historyPageSize
	page, err := s.store.History(query)
	if err != nil {
		return err
	}
	history.Runs, history.More = page.Runs, page.More
	if history.Facets, err = s.store.Facets(); err != nil {
		return err
	}
	ids := append(lo.Map(page.Runs, func(run analysis.Summary, _ int) string { return run.Experiment }), query.Experiment)
	history.Experiments = s.knownExperiments(ids)
	if isHTMX(r) {
		w.Header().Set("HX-Replace-Url", history.Address())
	}
	return s.render(w, r, view.History(history))
}

// knownExperiments leaves out an ID that names none: its runs then only lack their arm's colour.
func (s *Server) knownExperiments(ids []string) []record.Experiment {
	return lo.FilterMap(lo.Uniq(lo.Compact(ids)), func(id string, _ int) (record.Experiment, bool) {
		experiment, err := s.store.Experiment(id)
		return experiment, err == nil
	})
}

func (s *Server) selectedRuns(r *http.Request) ([]string, error) {
	if err := r.ParseForm(); err != nil {
		return nil, &fault.Input{Problem: "cannot read the selection: " + err.Error()}
	}
	if len(r.Form["id"]) == 0 {
		return nil, &fault.Input{Problem: "no run is selected", Fix: "tick some runs in History"}
	}
	selection, err := s.store.Select(r.Form["id"]...)
	return selection.RunIDs, err
}

// compareSelected goes straight to the comparison when the runs fall into two sides, and otherwise asks for the sides.
func (s *Server) compareSelected(w http.ResponseWriter, r *http.Request) error {
	ids, err := s.selectedRuns(r)
	if err != nil {
		return err
	}
	if len(ids) < 2 {
		return &fault.Input{Problem: "a comparison needs two runs or more", Fix: "tick another run in History"}
	}
	runs, err := s.store.Summaries(ids)
	if err != nil {
		return err
	}
	a, b := splitSides(runs, r.Form)
	if len(a) == 0 || len(b) == 0 {
		return s.render(w, r, view.HistorySides(runs, r.Form.Has("chosen")))
	}
	return redirect(w, r, "/compare?"+url.Values{"a": {joinRunIDs(a)}, "b": {joinRunIDs(b)}}.Encode())
}

// splitSides follows the user's choice. Without one it knows two runs, and
// runs of two arms; the control or else the older is the baseline.
func splitSides(runs []analysis.Summary, form url.Values) (a, b []analysis.Summary) {
	if form.Has("chosen") {
		sides := lo.GroupBy(runs, func(run analysis.Summary) string { return form.Get("side-" + run.ID) })
		return sides["a"], sides["b"]
	}
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(x, y analysis.Summary) int { return x.Started.Compare(y.Started) })
	sides := lo.PartitionBy(runs, func(run analysis.Summary) string { return run.Experiment + ":" + run.Arm })
	if len(runs) == 2 {
		sides = lo.Chunk(runs, 1)
	}
	switch {
	case len(sides) != 2:
		return nil, nil
	case sides[1][0].Control && !sides[0][0].Control:
		return sides[1], sides[0]
	default:
		return sides[0], sides[1]
	}
}

func joinRunIDs(runs []analysis.Summary) string {
	return strings.Join(lo.Map(runs, func(run analysis.Summary, _ int) string { return run.ID }), ",")
}

func (s *Server) deleteSelected(w http.ResponseWriter, r *http.Request) error {
	ids, err := s.selectedRuns(r)
	if err != nil {
		return err
	}
	if err := s.store.Delete(ids); err != nil {
		return err
	}
	query, _ := url.ParseQuery(r.FormValue("view")) // what cannot be read is only a filter lost
	query.Set("deleted", strings.Join(ids, " "))
	return redirect(w, r, "/history?"+query.Encode())
}

func (s *Server) restoreDeleted(w http.ResponseWriter, r *http.Request) error {
	if err := s.store.Restore(strings.Fields(r.FormValue("deleted"))); err != nil {
		return err
	}
	notify(w, "Restored.")
	query, _ := url.ParseQuery(r.FormValue("view"))
	return redirect(w, r, strings.TrimSuffix("/history?"+query.Encode(), "?"))
}

func (s *Server) resumeExperiment(w http.ResponseWriter, r *http.Request) error {
	id := r.FormValue("experiment")
	if err := s.lab.Resume(id); err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
