package frontend

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/service/history"
	"assay/frontend/view"
	"assay/internal/chart"
	"assay/internal/fault"
	"assay/internal/userfile"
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
	page := view.RunView{Run: present.Run{Log: run.Log, Placement: run.Placement.Evidence}}
	page.Summary = present.WithoutFalseAlarms(findings.SummarizeEvents(run, timeline.survey(events)))[0]
	page.Color = s.armIndexOf(page.Summary)
	if page.Page, err = pageNumber(r); err != nil {
		return err
	}
	end := page.Page * runRequestsPerPage
	page.Listed, page.More = lo.Slice(page.Requests, end-runRequestsPerPage, end), end < len(page.Requests)
	if len(timeline.chunks) > 0 {
		page.Events, page.Thinned = timeline.thin(events)
	}
	page.Figures = []chart.Figure{
		present.TokenFigure(page.Summary, events, page.Color), present.InterTokenFigure(page.Summary, events, page.Color),
	}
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
	return s.render(w, r, view.RunRequestPage(present.Run{Summary: run, Color: s.armIndexOf(run)}, request, noNext == nil))
}

func (s *Server) noteRun(w http.ResponseWriter, r *http.Request) error {
	shown, typed := formNotes(r, "shown-"), formNotes(r, "")
	// A form too large to parse reads as empty, which would be called saved.
	if len(r.PostForm) == 0 {
		return &fault.Input{Problem: "the form is missing, or too large", Fix: "shorten the text"}
	}
	if err := s.service.Revise(r.PathValue("id"), shown, typed); err != nil {
		return err
	}
	return backToRun(w, r)
}

// markRun closes a run's idea as negative or retracts the run, or takes either back.
func (s *Server) markRun(w http.ResponseWriter, r *http.Request) error {
	reason, mark := formText(r, "reason"), history.Remark(r.PathValue("mark"))
	if mark != history.Negative && mark != history.Retracted {
		return noSuchPage(r)
	}
	if reason == "" && (r.FormValue("undo") == "" || len(r.PostForm) == 0) {
		return &fault.Input{Key: "reason", Problem: "the reason is empty", Fix: "say in a few words why, for whoever finds this run later"}
	}
	typed := formNotes(r, "") // beside it, and not yet saved
	if mark == history.Negative {
		typed.Negative = reason
	} else {
		typed.Retracted = reason
	}
	err := s.service.Revise(r.PathValue("id"), formNotes(r, "shown-"), typed)
	if err == nil && reason == "" {
		_, err = s.service.SetRemark(r.PathValue("id"), mark, "")
	}
	if err != nil {
		return err
	}
	return backToRun(w, r)
}

func formNotes(r *http.Request, prefix string) record.Curation {
	return record.Curation{Note: formText(r, prefix+"note"), Tags: splitTags(formText(r, prefix+"tags"))}
}

func backToRun(w http.ResponseWriter, r *http.Request) error {
	notify(w, "Saved.")
	return redirect(w, r, runAddress(r.PathValue("id")))
}

func formText(r *http.Request, name string) string {
	return strings.TrimSpace(userfile.LineFeeds(r.PostFormValue(name)))
}

func splitTags(text string) []string {
	return lo.Compact(lo.Map(strings.Split(text, ","), func(tag string, _ int) string { return strings.TrimSpace(tag) }))
}
