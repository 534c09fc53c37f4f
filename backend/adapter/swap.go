package adapter

import (
	"context"
	"net/http"

	"assay/backend/internal/stream"
)

// swapOwner is the owned_by of llama-swap's models.
const swapOwner = "llama-swap"

// lookUpstream has llama-swap load the model, and returns it as the server behind lists it. From then on all but
// the OpenAI API goes to that server. A model that is another machine's has none, and is used as it is listed.
func lookUpstream(ctx context.Context, s *Server, listed servedModel) servedModel {
	upstream := "/upstream/" + s.Model
	s.Upstream = ""
	body, err := s.do(ctx, http.MethodGet, upstream+"/v1/models", nil)
	var list struct{ Data []servedModel }
	if err != nil || stream.Unmarshal(body, &list) != nil || len(list.Data) == 0 {
		return listed
	}
	s.Upstream, s.Names = upstream, append(s.Names, s.Model)
	for _, served := range list.Data {
		s.Names = append(s.Names, served.names()...)
	}
	return list.Data[0]
}
