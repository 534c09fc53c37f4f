package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"assay/backend/engine/internal/stream"
	"assay/backend/record"
)

// openAI is any server with the chat completions API. The other adapters build on it.
type openAI struct{}

func (openAI) programs() []string                 { return nil }
func (openAI) invoke(Launch, []string) invocation { return invocation{} }

// healthy asks /health. For a server that has none, any answer about its models will do.
func (openAI) healthy(ctx context.Context, s *Server) error {
	var err error
	for _, path := range []string{"/health", s.endpoint.v1 + "/models"} {
		err = s.endpoint.get(ctx, path, nil)
		switch code := status(err); {
		case err == nil:
			return nil
		case code == http.StatusServiceUnavailable || code == http.StatusBadGateway:
			return fmt.Errorf("%w: %s answers %w", errLoading, path, err)
		}
	}
	if status(err) != 0 {
		return nil
	}
	return err
}

// servedModel is an entry of /v1/models.
type servedModel struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`
	// vLLM adds these.
	Root        string `json:"root"`
	MaxModelLen int    `json:"max_model_len"`
}

// listModels returns the entry of the recipe's model, or else the first. Of
// the errors, only a refused key matters: not every server has the list.
func listModels(ctx context.Context, s *Server) (servedModel, error) {
	var list struct{ Data []servedModel }
	err := s.endpoint.get(ctx, s.endpoint.v1+"/models", &list)
	// A base such as /api/v3 or /v1beta/openai is the API itself.
	if status(err) == http.StatusNotFound && s.endpoint.root.Path != "" && s.endpoint.get(ctx, "/models", &list) == nil {
		s.endpoint.v1 = ""
	}
	if status(err) == http.StatusUnauthorized {
		return servedModel{}, err
	}
	if len(list.Data) == 0 {
		return servedModel{}, nil
	}
	return list.Data[max(0, slices.IndexFunc(list.Data, func(m servedModel) bool { return m.ID == s.model }))], nil
}

// load hands a server that turns out to be llama-server or vLLM to that adapter.
func (openAI) load(ctx context.Context, s *Server) (facts, error) {
	served, err := listModels(ctx, s)
	switch {
	case err != nil:
		return facts{}, err
	case served.OwnedBy == "vllm":
		s.adapter = vllm{}
	case served.OwnedBy == "llamacpp":
		s.adapter = llamaCpp{}
	default:
		var version struct{ Version string }
		_ = s.endpoint.get(ctx, "/version", &version) // few servers have it
		return facts{version: version.Version, contextTokens: positive(served.MaxModelLen)}, nil
	}
	return s.adapter.load(ctx, s)
}

// chat asks an unknown server for the evidence of both llama-server and vLLM,
// since it may be a proxy for either.
func (openAI) chat(s *Server, call Call) chat {
	return completion(s, call, map[string]any{"timings_per_token": true, "cache_prompt": false}, true)
}

func (openAI) countTokens(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	count, err := llamaCpp{}.countTokens(ctx, s, messages)
	if count > 0 {
		return count, nil
	}
	count, otherErr := vllm{}.countTokens(ctx, s, messages)
	if count > 0 {
		return count, nil
	}
	return 0, errors.Join(err, otherErr)
}

// completion builds a chat completion with an engine's extensions, and then the
// recipe's options.
func completion(s *Server, call Call, extensions map[string]any, usageInEveryChunk bool) chat {
	usage := map[string]any{"include_usage": true}
	if usageInEveryChunk {
		usage["continuous_usage_stats"] = true
	}
	fields := map[string]any{"model": s.model, "messages": call.Prompt.Messages, "stream": true, "stream_options": usage}
	if call.MaxTokens > 0 {
		fields["max_tokens"] = call.MaxTokens
	}
	if s.launch.Workload.IgnoreEOS && !call.Natural {
		fields["ignore_eos"] = true
	}
	maps.Copy(fields, sampling(s.launch.Workload.Sampling))
	maps.Copy(fields, extensions)
	if s.launch.Spec.Kind != record.Lemonade { // its options are for loading
		maps.Copy(fields, s.launch.Spec.Options)
	}
	return chat{
		url:    s.endpoint.url(s.endpoint.v1 + "/chat/completions"),
		fields: fields,
		optional: append(slices.Sorted(maps.Keys(extensions)),
			"ignore_eos", "stream_options.continuous_usage_stats", "stream_options", "max_tokens"),
		decode: stream.OpenAI,
	}
}

// sampling has the names that all engines share.
func sampling(s record.Sampling) map[string]any {
	fields := map[string]any{"temperature": s.Temperature}
	if s.TopP != nil {
		fields["top_p"] = *s.TopP
	}
	if s.TopK != nil {
		fields["top_k"] = *s.TopK
	}
	if s.Seed != nil {
		fields["seed"] = *s.Seed
	}
	return fields
}

func positive(n int) *int {
	if n <= 0 {
		return nil
	}
	return &n
}
