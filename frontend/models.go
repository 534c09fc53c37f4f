package frontend

import (
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/tune"
	"assay/frontend/view"
)

// tunableModels are the GGUF files on this machine.
func (s *Server) tunableModels() []model.Found {
	return lo.Filter(s.service.Models(), func(found model.Found, _ int) bool {
		return found.Problem == "" && strings.HasSuffix(found.Ref, ".gguf")
	})
}

func (s *Server) showModels(w http.ResponseWriter, r *http.Request) error {
	answers, err := s.service.Best(r.Context(), "")
	if err != nil {
		return err
	}
	untuned := lo.Reject(s.tunableModels(), func(found model.Found, _ int) bool {
		return slices.ContainsFunc(answers, func(b tune.Best) bool { return lo.FirstOrEmpty(b.Model.Files).Path == found.Ref })
	})
	return s.render(w, r, view.ModelsPage(answers, untuned))
}
