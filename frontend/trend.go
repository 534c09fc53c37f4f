package frontend

import (
	"net/http"

	"assay/backend/present"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/internal/doc"
)

func (s *Server) showTrend(w http.ResponseWriter, r *http.Request) error {
	name := r.URL.Query().Get("name")
	trends, chains, err := s.service.TrendsAndChains(name)
	if err != nil {
		return err
	}
	if name == "" {
		return s.render(w, r, view.TrendsPage(trends, chains))
	}
	document := doc.Document{Title: name, About: "Its figure across engine builds, drivers and kernels."}
	document.Blocks = present.Chains(chains)
	for _, trend := range trends {
		pairing := func(point int) *present.Pairing { return s.service.PairAt(r.Context(), trend, point) }
		document.Blocks = append(document.Blocks, present.TrendAnswer(trend, pairing)...)
	}
	return s.render(w, r, view.TrendPage(document))
}

func (s *Server) pairBuilds(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	plan, err := s.service.PairPlan(r.Context(), r.PostFormValue("before"), r.PostFormValue("after"))
	if err != nil {
		return err
	}
	return s.watchPlan(w, r, plan)
}

func (s *Server) settleChain(w http.ResponseWriter, r *http.Request) error {
	plan, err := s.service.ChainPlan(r.PostFormValue("name"))
	if err != nil {
		return err
	}
	return s.watchPlan(w, r, plan)
}

func (s *Server) watchPlan(w http.ResponseWriter, r *http.Request, plan record.Plan) error {
	id, err := s.service.Submit(plan)
	if err != nil {
		return err
	}
	return redirect(w, r, livePath(id))
}
