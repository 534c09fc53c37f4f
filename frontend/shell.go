package frontend

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"assay/internal/doc"
	"assay/internal/fault"
)

//go:embed static
var staticFiles embed.FS

const maxSavedBytes = 64 << 20

func showNothing(_ http.ResponseWriter, r *http.Request) error { return noSuchPage(r) }

func noSuchPage(r *http.Request) error {
	return &fault.Input{Problem: "there is no page at " + r.URL.Path, Fix: "choose one from the navigation", NotFound: true}
}

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimPrefix(r.URL.Path, "/")
	content, err := staticFiles.ReadFile(name)
	if name == "static/document.css" { // it lives beside the renderer, which also writes it into files
		content, err = []byte(doc.CSS), nil
	}
	if err != nil {
		return noSuchPage(r)
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

func (s *Server) changeSetting(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.SetPreference(r.PathValue("key"), r.FormValue("value")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// savePageFile delivers a file that a page made itself, such as a chart's PNG.
func (s *Server) savePageFile(w http.ResponseWriter, r *http.Request) error {
	return s.deliver(w, r, filepath.Base(r.URL.Query().Get("name")), func(file io.Writer) error {
		_, err := io.Copy(file, http.MaxBytesReader(w, r.Body, maxSavedBytes))
		return err
	})
}

// openOutside shows a link in the user's browser, which the window cannot do by itself.
func (s *Server) openOutside(w http.ResponseWriter, r *http.Request) error {
	link, err := url.Parse(r.FormValue("url"))
	if err != nil || s.desktop == nil || link.Scheme != "https" && link.Scheme != "http" {
		return &fault.Input{Problem: "only the window opens links outside, and only http and https ones"}
	}
	s.desktop.OpenURL(link.String())
	w.WriteHeader(http.StatusNoContent)
	return nil
}
