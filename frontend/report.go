package frontend

import (
	"net/http"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"assay/backend/service/sharing"
	"assay/frontend/view"
	"assay/internal/fault"
)

func (s *Server) showReports(w http.ResponseWriter, r *http.Request) error {
	const shown = 30
	experiments, err := s.service.RecentExperiments(shown)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Reports(experiments))
}

// checkUploadedPost takes the zips that came with a post for the bundles beside it.
func (s *Server) checkUploadedPost(uploads []upload) (sharing.CheckedPost, error) {
	zips, posts := lo.FilterReject(uploads, func(u upload, _ int) bool { return strings.EqualFold(filepath.Ext(u.name), ".zip") })
	if len(posts) != 1 {
		return sharing.CheckedPost{}, &fault.Input{Problem: "this needs one post", Fix: "choose one Markdown file, with any bundles that it cites; Import takes bundles alone"}
	}
	checker, text := s.service.PostChecker(), posts[0]
	for _, zip := range zips {
		checker.AddBundle(zip.name, zip, zip.Size())
	}
	if text.local {
		return checker.CheckFile(text.name)
	}
	return checker.CheckUpload(text.name, text.SectionReader)
}

func (s *Server) checkPost(w http.ResponseWriter, r *http.Request) error {
	checked, err := s.service.PostChecker().Check("post", r.FormValue("post"))
	return s.render(w, r, view.PostChecked(checked, err))
}

func (s *Server) checkPostFile(w http.ResponseWriter, r *http.Request) error {
	return s.withUploads(r, func(uploads []upload) error {
		checked, err := s.checkUploadedPost(uploads)
		return s.render(w, r, view.PostChecked(checked, err))
	})
}

func (s *Server) linkPost(w http.ResponseWriter, r *http.Request) error {
	linked, checked, err := s.service.PostChecker().Link("post", r.FormValue("post"))
	return s.render(w, r, view.PostLinked(linked, checked, err))
}
