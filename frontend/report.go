package frontend

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"assay/backend/report/post"
	"assay/backend/service"
	"assay/frontend/view"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/userfile"
)

func (s *Server) showReports(w http.ResponseWriter, r *http.Request) error {
	const shown = 30
	experiments, err := s.store.Experiments(shown, 0)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Reports(experiments))
}

// checkUploadedPost takes the zips that came with a post for the bundles beside it.
func (s *Server) checkUploadedPost(uploads []upload) (service.CheckedPost, error) {
	zips, posts := lo.FilterReject(uploads, func(u upload, _ int) bool { return strings.EqualFold(filepath.Ext(u.name), ".zip") })
	if len(posts) != 1 {
		return service.CheckedPost{}, &fault.Input{Problem: "this needs one post", Fix: "choose one Markdown file, with any bundles that it cites; Import takes bundles alone"}
	}
	checker, text := service.NewPostChecker(s.store), posts[0]
	for _, zip := range zips {
		checker.AddBundle(zip.name, zip, zip.Size())
	}
	if text.local {
		return checker.CheckFile(text.name)
	}
	if text.Size() > post.MaxBytes {
		return service.CheckedPost{}, &fault.Input{File: text.name, Problem: "the post is larger than " + format.Bytes(post.MaxBytes), Fix: "split it, and check each part"}
	}
	raw, err := io.ReadAll(text)
	if err != nil {
		return service.CheckedPost{}, err
	}
	markdown, err := userfile.Decode(raw)
	if err != nil {
		return service.CheckedPost{}, err
	}
	return checker.Check(text.name, markdown)
}

func (s *Server) checkPost(w http.ResponseWriter, r *http.Request) error {
	checked, err := service.NewPostChecker(s.store).Check("post", strings.ReplaceAll(r.FormValue("post"), "\r\n", "\n"))
	return s.render(w, r, view.PostChecked(checked, err))
}

func (s *Server) checkPostFile(w http.ResponseWriter, r *http.Request) error {
	return s.withUploads(r, func(uploads []upload) error {
		checked, err := s.checkUploadedPost(uploads)
		return s.render(w, r, view.PostChecked(checked, err))
	})
}
