package frontend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/dustin/go-humanize"

	"assay/backend/service"
	"assay/frontend/view"
	"assay/internal/fault"
)

// handler answers a request. An error from it is shown to the user.
type handler func(http.ResponseWriter, *http.Request) error

func (s *Server) handle(pattern string, answer handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := answer(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
}

// render sends a page or a fragment, whole or not at all.
func (s *Server) render(w http.ResponseWriter, r *http.Request, content templ.Component) error {
	return s.renderStatus(w, r, http.StatusOK, content)
}

func (s *Server) renderStatus(w http.ResponseWriter, r *http.Request, status int, content templ.Component) error {
	shell := view.Shell{Theme: s.service.Preference(service.Theme), Desktop: s.desktop != nil, Busy: s.service.Measuring()}
	var page bytes.Buffer
	if err := content.Render(view.WithShell(r.Context(), shell), &page); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // if this fails, nobody is left to tell
	return nil
}

// fail answers with a page when the browser is navigating, and with text for a script to show otherwise.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, title := http.StatusInternalServerError, "Something went wrong"
	var tooLarge *http.MaxBytesError
	switch inputs := fault.Inputs(err); {
	case errors.As(err, &tooLarge):
		status, title = http.StatusRequestEntityTooLarge, "That is too large"
		err = fmt.Errorf("that is more than the %s that this page takes", humanize.IBytes(uint64(max(tooLarge.Limit, 0))))
	case len(inputs) > 0 && inputs[0].NotFound:
		status, title = http.StatusNotFound, "Not found"
	case len(inputs) > 0:
		status, title = http.StatusBadRequest, "That cannot be done as it is"
	}
	if !strings.Contains(r.Header.Get("Accept"), "text/html") || s.renderStatus(w, r, status, view.ErrorPage(title, err)) != nil {
		http.Error(w, view.InPageWords(err.Error()), status)
	}
}

func isHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") != "" }

// redirect sends the whole page to a path of this app, after a form or an htmx request.
func redirect(w http.ResponseWriter, r *http.Request, path string) error {
	if isHTMX(r) {
		w.Header().Set("HX-Redirect", path)
		return nil
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
	return nil
}

// notify has the page that made the request by script show a passing message. It survives a redirect.
func notify(w http.ResponseWriter, text string) { w.Header().Set("Assay-Notice", url.PathEscape(text)) }

func sendJSON(w http.ResponseWriter, document any) error {
	raw, err := json.Marshal(document)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(raw)
	return nil
}
