package engine

import (
	"context"

	"assay/backend/adapter"
	"assay/backend/record"
)

// Follows says that the engine can read along in an answer, and give its log-probabilities there.
func (s *Server) Follows() bool { return s.kind.Write != nil }

// Render returns a chat as the model reads it, up to the answer's first token.
func (s *Server) Render(ctx context.Context, prompt record.Prompt) (adapter.Prefix, error) {
	ctx, cancel := context.WithTimeout(ctx, predictTimeout)
	defer cancel()
	return s.kind.Render(ctx, &s.api, prompt)
}

// Write has the engine go on greedily from a prefix. Cold has it reuse nothing that it read before.
func (s *Server) Write(ctx context.Context, prefix adapter.Prefix, tokens int, cold bool) (adapter.Writing, error) {
	ctx, cancel := context.WithTimeout(ctx, predictTimeout)
	defer cancel()
	written, err := s.kind.Write(ctx, &s.api, prefix, tokens, cold)
	return written, s.blameExit(err)
}
