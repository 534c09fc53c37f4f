package frontend

import (
	"net/http"

	"assay/frontend/view"
	"assay/hardware"
)

func init() { pages = append(pages, machineRoutes) }

func machineRoutes(s *Server) { s.serveMachine("/machine", s.probeMachine) }

// probeMachine reads the machine anew, so that advice goes away as soon as it
// is followed, but not during an experiment, which a probe would disturb.
func (s *Server) probeMachine() (machine *hardware.Machine, fresh bool) {
	if s.lab.Busy() {
		return s.lab.Machine(), false
	}
	return hardware.Probe(""), true
}

func (s *Server) serveMachine(path string, probe func() (*hardware.Machine, bool)) {
	s.handle("GET "+path, func(w http.ResponseWriter, r *http.Request) error {
		machine, fresh := probe()
		return s.render(w, r, view.Machine(path, machine, fresh))
	})
	s.handle("POST "+path+"/capture", func(w http.ResponseWriter, r *http.Request) error {
		machine, _ := probe()
		return s.deliver(w, r, "assay-machine.tar.gz", machine.WriteCapture)
	})
}
