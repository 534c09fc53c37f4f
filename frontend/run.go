package frontend

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/internal/chart"
	"assay/internal/fault"
)

const (
	runRequestsPerPage = 100
	maxCurationChars   = 20_000
)

func runAddress(id string) string { return "/runs/" + url.PathEscape(id) }

func (s *Server) armIndexOf(run analysis.Summary) int {
	return view.RunArmIndex(lo.FirstOrEmpty(s.knownExperiments([]string{run.Experiment})), run.Arm)
}

func (s *Server) showRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.store.Run(r.PathValue("id"))
	if err != nil {
		return s.findByPrefix(w, r, err)
	}
	page := view.RunView{Run: run, Summary: analysis.Summarize(run)}
	page.Arm = s.armIndexOf(page.Summary)
	if page.Page, err = pageNumber(r); err != nil {
		return err
	}
	end := page.Page * runRequestsPerPage
	page.Requests, page.More = lo.Slice(page.Summary.Requests, end-runRequestsPerPage, end), end < len(page.Summary.Requests)
	page.Events, page.Thinned = timelineEvents(page.Run)
	page.Figures = slices.DeleteFunc(append(present.LaneFigures(page.Summary, page.Arm),
		present.TokenFigure(page.Run, page.Summary.Limits, page.Arm),
		present.InterTokenFigure(page.Run, page.Summary.Limits, page.Arm)), chart.Figure.Empty)
	return s.render(w, r, view.RunPage(page))
}

// findByPrefix lets the address take the IDs that the command line takes.
func (s *Server) findByPrefix(w http.ResponseWriter, r *http.Request, notFound error) error {
	id := r.PathValue("id")
	selection, err := s.store.Select(id)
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
	run, err := s.store.Summary(r.PathValue("id"))
	if err != nil {
		return err
	}
	request, err := s.store.Request(run.ID, seq)
	if err != nil {
		return err
	}
	_, noNext := s.store.Request(run.ID, seq+1)
	return s.render(w, r, view.RunRequestPage(view.RunRequestView{Run: run, Arm: s.armIndexOf(run), Request: request, HasNext: noNext == nil}))
}

func (s *Server) noteRun(w http.ResponseWriter, r *http.Request) error {
	note, tags := formText(r, "note"), formText(r, "tags")
	return s.curateRun(w, r, note+tags, func(curation *record.Curation) {
		curation.Note = note
		curation.Tags = lo.Uniq(lo.Compact(lo.Map(strings.Split(tags, ","), func(tag string, _ int) string { return strings.TrimSpace(tag) })))
	})
}

// markRun closes a run's idea as negative or retracts the run, or takes either back.
func (s *Server) markRun(w http.ResponseWriter, r *http.Request) error {
	reason, mark := formText(r, "reason"), r.PathValue("mark")
	if mark != "negative" && mark != "retracted" {
		return noSuchPage(r)
	}
	if reason == "" && r.FormValue("undo") == "" {
		return &fault.Input{Key: "reason", Problem: "the reason is empty", Fix: "say in a few words why, for whoever finds this run later"}
	}
	return s.curateRun(w, r, reason, func(curation *record.Curation) {
		*lo.Ternary(mark == "negative", &curation.Negative, &curation.Retracted) = reason
	})
}

func (s *Server) curateRun(w http.ResponseWriter, r *http.Request, text string, change func(*record.Curation)) error {
	// A form too large to parse reads as empty, which would erase what is stored.
	if len(r.PostForm) == 0 || utf8.RuneCountInString(text) > maxCurationChars {
		return &fault.Input{Problem: fmt.Sprintf("the form is missing, or holds over %d characters", maxCurationChars), Fix: "shorten the text"}
	}
	if err := s.store.Curate([]string{r.PathValue("id")}, change); err != nil {
		return err
	}
	notify(w, "Saved.")
	return redirect(w, r, runAddress(r.PathValue("id")))
}

func formText(r *http.Request, name string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n"))
}
