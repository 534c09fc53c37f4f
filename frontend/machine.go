package frontend

import (
	"net/http"

	"assay/frontend/view"
)

func (s *Server) showMachine(w http.ResponseWriter, r *http.Request) error {
	machine, fresh := s.probe()
	return s.render(w, r, view.Machine("/machine", machine, fresh))
}

func (s *Server) captureMachine(w http.ResponseWriter, r *http.Request) error {
	machine, _ := s.probe()
	return s.deliver(w, r, "assay-machine.tar.gz", machine.WriteCapture)
}
