package frontend

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"strconv"

	"assay/backend/model"
	"assay/frontend/view"
)

func (s *Server) measureModel(w http.ResponseWriter, r *http.Request) error {
	if s.service.Setup().Engine() == "" {
		return redirect(w, r, "/setup")
	}
	depth, _ := strconv.Atoi(r.FormValue("depth")) // the service refuses 0
	id, err := s.service.MeasureModel(r.Context(), cmp.Or(r.FormValue("other"), r.FormValue("model")), depth)
	if err != nil {
		return err
	}
	return redirect(w, r, "/bench/"+id)
}

// sendBenchModels is apart from Home because it reads the header of every model on the machine.
func (s *Server) sendBenchModels(w http.ResponseWriter, r *http.Request) error {
	files := slices.DeleteFunc(s.service.Models(), func(found model.Found) bool {
		info, err := os.Stat(found.Ref)
		return found.Problem != "" || err != nil || info.IsDir() // llama.cpp loads no folder
	})
	return s.render(w, r, view.BenchModels(files, s.service.Setup().HasModel()))
}

// showMeasurement answers a page that names its stage only when the next has come.
func (s *Server) showMeasurement(w http.ResponseWriter, r *http.Request) error {
	measurement, err := s.service.AwaitMeasurement(r.Context(), r.PathValue("id"), r.FormValue("after"))
	if err != nil {
		return err
	}
	if isHTMX(r) && measurement.Progress == nil { // the frame around it shows that something runs
		return redirect(w, r, "/bench/"+measurement.Experiment.ID)
	}
	return s.render(w, r, view.Bench(view.BenchView(measurement)))
}
