package adapter

import (
	"cmp"
	"context"
	"errors"

	"assay/backend/record"
)

// AnyModel stands for the first model that a running server lists.
const AnyModel = "*"

// fillsDepths says that a workload's requests build on a context that an earlier one filled.
func fillsDepths(w record.Workload) bool { return w.Lane == record.Depth }

// Detokenize returns the text of tokens, by the route that llama-server and vLLM share. It
// fails on an engine that has none, which then takes no prompt as tokens either.
func Detokenize(ctx context.Context, s *Server, tokens []int) (string, error) {
	var reply struct{ Content, Prompt string }
	err := s.post(ctx, "/detokenize", map[string]any{"model": s.Model, "tokens": tokens}, &reply)
	text := cmp.Or(reply.Content, reply.Prompt)
	if err == nil && text == "" {
		err = errors.ErrUnsupported
	}
	return text, err
}

// atDepth gives a request what the depth lane needs: the cache, a length that
// is held, and the prompt as tokens where the call has them.
func atDepth(s *Server, call Call, chat *Chat) {
	if !fillsDepths(s.Launch.Workload) {
		return
	}
	if _, asked := chat.Fields["cache_prompt"]; asked {
		chat.Fields["cache_prompt"] = !call.Cold
	}
	if !call.Natural {
		chat.Fields["ignore_eos"] = true
	}
	if call.Tokens != nil {
		delete(chat.Fields, "messages")
		chat.URL, chat.Fields["prompt"] = s.URL(s.V1+"/completions"), call.Tokens
	}
}
