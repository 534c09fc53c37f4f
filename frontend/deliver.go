package frontend

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"assay/internal/fault"
)

// deliver gives the user the file that write produces: as a download in a
// browser, and through the native dialog in the window, whose webview would
// delete an existing file and save nothing. If write fails, no part of a file is left.
func (s *Server) deliver(w http.ResponseWriter, r *http.Request, name string, write func(io.Writer) error) error {
	if s.desktop != nil {
		return s.saveThroughDialog(w, name, write)
	}
	spool, err := os.CreateTemp("", "assay-download-*")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if err := write(spool); err != nil {
		return err
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Assay-File", url.PathEscape(name))
	http.ServeContent(w, r, name, time.Time{}, spool)
	return nil
}

func (s *Server) saveThroughDialog(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	path, err := s.desktop.SaveFile("Save "+name, name)
	if err != nil {
		return err
	}
	if path != "" {
		if err := replaceFile(path, write); err != nil {
			return err
		}
		notify(w, "Saved "+path)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func replaceFile(path string, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".assay-*")
	if err != nil {
		return &fault.Input{File: path, Problem: fmt.Sprintf("cannot save here: %v", errors.Unwrap(err)), Fix: "choose another folder"}
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
