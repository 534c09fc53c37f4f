package frontend

import (
	"io"
	"net/http"
	"strings"

	"assay/backend/report"
	"assay/backend/service/sharing"
	"assay/frontend/view"
	"assay/internal/userfile"
)

func (s *Server) showExport(w http.ResponseWriter, r *http.Request, fallback sharing.Format) (err error) {
	form := view.ExportForm{IDs: r.URL.Query()["id"]}
	if len(form.IDs) == 0 {
		return s.showReports(w, r)
	}
	if form.Format, err = sharing.FormatOf(r.FormValue("format"), "", fallback); err != nil {
		return err
	}
	if form.Selection, err = s.service.Select(form.IDs...); err != nil {
		return err
	}
	if form.List, err = s.service.RedactionList(); err != nil {
		return err
	}
	return s.render(w, r, view.Export(form))
}

// prepareExport first saves the redaction list, if it was edited: what was typed applies at once.
func (s *Server) prepareExport(r *http.Request) (*sharing.Export, error) {
	format, err := sharing.FormatOf(r.FormValue("format"), "", sharing.Bundle)
	if err != nil {
		return nil, err
	}
	list := r.FormValue("list")
	if saved := r.FormValue("saved_list"); !sameList(list, saved) {
		if err := s.service.EditRedactionList(saved, list); err != nil {
			return nil, err
		}
	}
	request := sharing.ExportRequest{
		IDs: r.Form["id"], Format: format, List: list, HubID: strings.TrimSpace(r.FormValue("hf_id")),
		LeaveOut: sharing.LeaveOut{
			Prompts: r.Form.Has("no_prompts"), Outputs: r.Form.Has("no_outputs"), Logs: r.Form.Has("no_logs"),
			WithSource: r.Form.Has("with_source"), WithSessions: r.Form.Has("with_sessions"),
		},
		Front: report.Front{Title: r.FormValue("title"), Matter: r.Form.Has("front_matter")},
	}
	if request.Front.Matter {
		request.Front.Summary = r.FormValue("summary")
		request.Front.Tags = splitTags(r.FormValue("tags"))
	}
	return s.service.PrepareExport(request)
}

func (s *Server) saveExport(w http.ResponseWriter, r *http.Request) error {
	e, err := s.prepareExport(r)
	if err != nil {
		return err
	}
	return s.deliver(w, r, e.Name(), e.Write)
}

// previewExport writes the very file that saving would, and keeps only its beginning.
func (s *Server) previewExport(w http.ResponseWriter, r *http.Request) error {
	e, err := s.prepareExport(r)
	preview := view.ExportPreview{Export: e, SavedList: r.FormValue("list"), Problem: err}
	if err == nil {
		var head exportHead
		preview.Problem = e.Write(&head)
		preview.Bytes, preview.Head = head.total, strings.ToValidUTF8(string(head.kept), "")
	} else {
		preview.SavedList = r.FormValue("saved_list")
	}
	return s.render(w, r, view.ExportLeaving(preview))
}

type exportHead struct {
	kept  []byte
	total int
}

func (h *exportHead) Write(p []byte) (int, error) {
	const most = 32 << 10
	h.kept = append(h.kept, p[:min(len(p), most-len(h.kept))]...)
	h.total += len(p)
	return len(p), nil
}

// sameList overlooks what a browser does to a text area's line ends.
func sameList(a, b string) bool {
	tidy := func(list string) string { return strings.TrimSpace(userfile.LineFeeds(list)) }
	return tidy(a) == tidy(b)
}

func (s *Server) exportHistory(format sharing.Format) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		query, err := historyQuery(r.URL.Query())
		if err != nil {
			return err
		}
		return s.deliver(w, r, "assay-history."+string(format), func(file io.Writer) error {
			return s.service.ExportHistory(file, query, format)
		})
	}
}

func (s *Server) showBundleExport(w http.ResponseWriter, r *http.Request) error {
	return s.showExport(w, r, sharing.Bundle)
}

func (s *Server) showReportExport(w http.ResponseWriter, r *http.Request) error {
	return s.showExport(w, r, sharing.HTML)
}
