package frontend

import (
	"io"
	"net/http"

	"github.com/samber/lo"

	"assay/backend/service/sharing"
	"assay/frontend/view"
)

func (s *Server) showImport(w http.ResponseWriter, r *http.Request) error {
	const shown = 20
	imported, err := s.service.RecentImports(shown)
	if err != nil {
		return err
	}
	return s.render(w, r, view.Import(imported))
}

// importFiles takes each file on its own, so that one bad file of a dropped handful costs only itself.
func (s *Server) importFiles(w http.ResponseWriter, r *http.Request) error {
	return s.withUploads(r, func(uploads []upload) error {
		return s.render(w, r, view.Imported(lo.Map(uploads, func(u upload, _ int) view.ImportedFile {
			file, err := sharing.ReadImport(u.name, u, u.Size())
			if err == nil {
				err = s.service.Import(file)
			}
			return view.ImportedFile{ImportedFile: file, Problem: err}
		})))
	})
}

func (s *Server) verifyFiles(w http.ResponseWriter, r *http.Request) error {
	return s.withUploads(r, func(uploads []upload) error {
		return s.render(w, r, view.Verified(lo.Map(uploads, func(u upload, _ int) view.VerifiedFile {
			verification, redrawn, err := s.service.Verify(u.name, u, u.Size())
			return view.VerifiedFile{Verification: verification, Redrawn: redrawn, Problem: err}
		})))
	})
}

func (s *Server) saveRedrawnPage(w http.ResponseWriter, r *http.Request) error {
	return s.deliver(w, r, "page-drawn-again.html", func(file io.Writer) error {
		return s.service.RedrawnPage(file, r.FormValue("sha256"))
	})
}

func (s *Server) showVerify(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, view.Verify())
}
