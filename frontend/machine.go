package frontend

import (
	"net/http"

	"assay/frontend/view"
	"assay/hardware"
)

// probeMachine reads the machine anew, so that advice goes away as soon as it
// is followed, but not during an experiment, which a probe would disturb.
func (s *Server) probeMachine() (machine *hardware.Machine, fresh bool) {
	if s.lab.Busy() {
		return s.lab.Machine(), false
	}
	return hardware.Probe(""), true
}

func (s *Server) showMachine(w http.ResponseWriter, r *http.Request) error {
	machine, fresh := s.probe()
	return s.render(w, r, view.Machine("/machine", machine, fresh))
}

func (s *Server) captureMachine(w http.ResponseWriter, r *http.Request) error {
	machine, _ := s.probe()
	return s.deliver(w, r, "assay-machine.tar.gz", machine.WriteCapture)
}
