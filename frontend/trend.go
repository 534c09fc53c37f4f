package frontend

import (
	"net/http"

	"assay/backend/service"
	"assay/frontend/view"
)

func (s *Server) showTrend(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("name")
	trends, err := s.service.Trends(name)
	if err != nil {
		return err
	}
	if name == "" {
		return s.render(w, r, view.TrendsPage(trends))
	}
	pairs := make([][]*service.BuildPair, len(trends))
	for i, trend := range trends {
		for point := range trend.Points {
			pairs[i] = append(pairs[i], s.service.PairAt(r.Context(), trend, point))
		}
	}
	return s.render(w, r, view.TrendPage(name, trends, pairs))
}

func (s *Server) pairBuilds(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	plan, err := s.service.PairPlan(r.Context(), r.PostFormValue("before"), r.PostFormValue("after"))
	if err != nil {
		return err
	}
	id, err := s.service.Submit(plan)
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
