package frontend

import (
	"net/http"

	"assay/frontend/view"
)

// showMeasurement answers a page that names its stage only when the next has come.
func (s *Server) showMeasurement(w http.ResponseWriter, r *http.Request) error {
	measurement, err := s.service.AwaitMeasurement(r.Context(), r.PathValue("id"), r.FormValue("after"))
	if err != nil {
		return err
	}
	if measurement.Progress == nil { // it is now a result like any other
		return redirect(w, r, "/experiments/"+measurement.Experiment.ID)
	}
	return s.render(w, r, view.Bench(view.BenchView(measurement)))
}
