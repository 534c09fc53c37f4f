package frontend

import (
	"io"
	"net/http"
	"strconv"

	"assay/backend/bundle"
	"assay/internal/fault"
	"assay/internal/userfile"
)

// upload is one file that the user chose or dropped.
type upload struct {
	name string
	*io.SectionReader
	// local says that name is a path on this machine.
	local bool
}

// withUploads takes the files of a request from drop.js: their bytes one after
// another, parted by the name and size parameters, since a multipart form can
// crash the window's webview. A drop on the window may give paths instead.
func (s *Server) withUploads(r *http.Request, use func([]upload) error) error {
	body, err := userfile.Spool("", r.Body, bundle.MaxBytes)
	if err != nil {
		return err
	}
	defer body.Close()
	query := r.URL.Query()
	var uploads []upload
	var offset int64
	for i, name := range query["name"][:min(len(query["name"]), len(query["size"]))] {
		size, err := strconv.ParseInt(query["size"][i], 10, 64)
		if err != nil || size < 0 || size > body.Size-offset {
			return &fault.Input{File: name, Problem: "the file did not arrive whole", Fix: "choose it again"}
		}
		uploads, offset = append(uploads, upload{name, io.NewSectionReader(body, offset, size), false}), offset+size
	}
	for _, path := range query["path"] {
		if s.desktop == nil {
			break
		}
		file, err := userfile.Open(path, bundle.MaxBytes)
		if err != nil {
			return err
		}
		defer file.Close()
		uploads = append(uploads, upload{path, io.NewSectionReader(file, 0, file.Size), true})
	}
	if len(uploads) == 0 {
		return &fault.Input{Problem: "no file arrived", Fix: "choose a file"}
	}
	return use(uploads)
}
