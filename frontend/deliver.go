package frontend

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"
)

// deliver gives the user the file that write produces: as a download in a
// browser, and through the native dialog in the window, whose webview would
// delete an existing file and save nothing. If write fails, no part of a file is left.
func (s *Server) deliver(w http.ResponseWriter, r *http.Request, name string, write func(io.Writer) error) error {
	if s.desktop != nil {
		return s.saveThroughDialog(w, name, write)
	}
	var file bytes.Buffer
	if err := write(&file); err != nil {
		return err
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Assay-File", url.PathEscape(name))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(file.Bytes()))
	return nil
}

func (s *Server) saveThroughDialog(w http.ResponseWriter, name string, write func(io.Writer) error) error {
	path, err := s.desktop.SaveFile("Save "+name, name)
	if err != nil {
		return err
	}
	if path != "" {
		if err := s.service.SaveFile(path, write); err != nil {
			return err
		}
		notify(w, "Saved "+path)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
