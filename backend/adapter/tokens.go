package adapter

import (
	"cmp"
	"context"
	"errors"
)

// AnyModel stands for the one model that a running server lists.
const AnyModel = "*"

// Detokenize returns the text of tokens, by the route that llama-server, vLLM and SGLang share. It
// fails on an engine that has none, which then takes no prompt as tokens either.
func Detokenize(ctx context.Context, s *Server, tokens []int) (string, error) {
	var reply struct{ Content, Prompt, Text string }
	err := s.post(ctx, "/detokenize", map[string]any{"model": s.Model, "tokens": tokens}, &reply)
	text := cmp.Or(reply.Content, reply.Prompt, reply.Text)
	if err == nil && text == "" {
		err = errors.ErrUnsupported
	}
	return text, err
}
