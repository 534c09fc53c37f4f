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
	"assay/backend/service"
	"assay/frontend/view"
	"assay/internal/chart"
	"assay/internal/fault"
)

const runRequestsPerPage = 100

func runAddress(id string) string { return "/runs/" + url.PathEscape(id) }

func (s *Server) armIndexOf(run analysis.Summary) int {
	experiment, _ := s.service.ExperimentOf(run.Experiment) // without it, the run only lacks its arm's colour
	return view.RunArmIndex(experiment, run.Arm)
}

func (s *Server) showRun(w http.ResponseWriter, r *http.Request) error {
	set, err := s.service.Runs(r.PathValue("id"))
	if err != nil {
		return s.findByPrefix(w, r, err)
	}
	run, events := set.Runs[0], set.EventsOf(set.Runs[0])
	timeline := newTimeline()
	page := view.RunView{Run: run, Summary: present.Calm(analysis.SummarizeEvents(run, timeline.survey(events)))[0]}
	page.HasRequests, page.HasTelemetry = len(timeline.chunks) > 0, len(timeline.devices) > 0
	page.Arm = s.armIndexOf(page.Summary)
	if page.Page, err = pageNumber(r); err != nil {
		return err
	}
	end := page.Page * runRequestsPerPage
	page.Requests, page.More = lo.Slice(page.Summary.Requests, end-runRequestsPerPage, end), end < len(page.Summary.Requests)
	page.Events, page.Thinned = timeline.thin(events)
	page.Figures = slices.DeleteFunc(append(present.RunFigures(page.Summary, page.Arm),
		present.TokenFigureOf(page.Summary, events, page.Arm),
		present.InterTokenFigureOf(page.Summary, events, page.Arm)), chart.Figure.Empty)
	if err := set.Err(); err != nil {
		return err
	}
	return s.render(w, r, view.RunPage(page))
}

// findByPrefix lets the address take the IDs that the command line takes.
func (s *Server) findByPrefix(w http.ResponseWriter, r *http.Request, notFound error) error {
	id := r.PathValue("id")
	selection, err := s.service.Select(id)
	switch {
	case err != nil:
		return err
	case len(selection.RunIDs) != 1:
		return redirect(w, r, "/experiments/"+url.PathEscape(selection.Experiments[0].ID))
	case selection.RunIDs[0] != id:
		return redirect(w, r, runAddress(selection.RunIDs[0]))
	default:
		return notFound
	}
}

func (s *Server) showRunRequest(w http.ResponseWriter, r *http.Request) error {
	seq, err := strconv.Atoi(r.PathValue("seq"))
	if err != nil {
		return noSuchPage(r)
	}
	run, err := s.service.CachedSummary(r.PathValue("id"))
	if err == nil && run.Status == analysis.Running { // the cache is of its start
		run, err = s.service.Summary(run.ID)
	}
	if err != nil {
		return err
	}
	request, err := s.service.Request(run.ID, seq)
	if err != nil {
		return err
	}
	_, noNext := s.service.Request(run.ID, seq+1)
	return s.render(w, r, view.RunRequestPage(view.RunRequestView{Run: run, Arm: s.armIndexOf(run), Request: request, HasNext: noNext == nil}))
}

func (s *Server) noteRun(w http.ResponseWriter, r *http.Request) error {
	note, tags := formText(r, "note"), splitTags(formText(r, "tags"))
	// A form too large to parse reads as empty, which would erase what is stored.
	if len(r.PostForm) == 0 {
		return &fault.Input{Problem: "the form is missing, or too large", Fix: "shorten the text"}
	}
	if err := s.service.Annotate(r.PathValue("id"), note, tags); err != nil {
		return err
	}
	return backToRun(w, r)
}

// markRun closes a run's idea as negative or retracts the run, or takes either back.
func (s *Server) markRun(w http.ResponseWriter, r *http.Request) error {
	reason, mark := formText(r, "reason"), service.Remark(r.PathValue("mark"))
	if mark != service.Negative && mark != service.Retracted {
		return noSuchPage(r)
	}
	if reason == "" && (r.FormValue("undo") == "" || len(r.PostForm) == 0) {
		return &fault.Input{Key: "reason", Problem: "the reason is empty", Fix: "say in a few words why, for whoever finds this run later"}
	}
	if r.PostForm.Has("note") { // typed beside it, and not yet saved
		if err := s.service.Annotate(r.PathValue("id"), formText(r, "note"), splitTags(formText(r, "tags"))); err != nil {
			return err
		}
	}
	if _, err := s.service.SetRemark(r.PathValue("id"), mark, reason); err != nil {
		return err
	}
	return backToRun(w, r)
}

func backToRun(w http.ResponseWriter, r *http.Request) error {
	notify(w, "Saved.")
	return redirect(w, r, runAddress(r.PathValue("id")))
}

func formText(r *http.Request, name string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n"))
}

func splitTags(text string) []string {
	return lo.Compact(lo.Map(strings.Split(text, ","), func(tag string, _ int) string { return strings.TrimSpace(tag) }))
}
