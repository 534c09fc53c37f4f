package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"assay/backend/internal/stream"
	"assay/backend/record"
	"assay/internal/fault"
)

// openAI is any server with the chat completions API. The other engines build on it.
var openAI = Compatible(Engine{
	Kind: record.OpenAI, Label: "Other server",
	Pinning: Pinning{NPU: true},
	Check: func(spec record.EngineSpec, own Settings) error {
		if spec.URL != "" || takesPort(spec) || anyPort(spec, own) != 0 {
			return nil
		}
		return &fault.Input{
			Key:     "engine.args",
			Problem: "nothing tells this server on which port to listen",
			Fix:     `put {port} where it takes one, as in args = ["--port", "{port}"]`,
		}
	},
	Port: anyPort,
})

// Compatible completes a descriptor with the ways of an OpenAI-compatible server.
func Compatible(e Engine) *Engine {
	all := reflect.ValueOf(&e).Elem()
	usual := reflect.ValueOf(Engine{
		UsualPort: 8080, HelpFlags: []string{"--help"}, Patience: 20 * time.Second,
		Install: "install it, or give its path as command",
		Paste:   func(*Pasted) bool { return false },
		Check:   func(record.EngineSpec, Settings) error { return nil },
		Port:    func(_ record.EngineSpec, own Settings) int { return number(own.Flag("--port")) },
		Invoke:  func(Launch, Program) Invocation { return Invocation{} },
		Backend: func(record.EngineSpec, Program) string { return "" },
		Runs:    func(_ *Server, p Process) bool { return p.Serves },
		Healthy: openAIHealthy, Load: openAILoad, Chat: openAIChat, CountTokens: openAICount, Observe: openAIObserve,
		PromptTokens: openAIPromptTokens,
	})
	for field, value := range all.Fields() {
		if value.IsZero() {
			value.Set(usual.FieldByIndex(field.Index))
		}
	}
	return &e
}

func anyPort(spec record.EngineSpec, _ Settings) int {
	if takesPort(spec) {
		return 0
	}
	return number(Settings{Args: slices.Concat(spec.Command, spec.Args), Env: spec.Env}.Either("--port", "PORT"))
}

func takesPort(spec record.EngineSpec) bool {
	words := slices.Concat(spec.Command, spec.Args, slices.Collect(maps.Values(spec.Env)))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, PortMark) })
}

// openAIHealthy asks /health. For a server that has none, any answer about its models will do.
func openAIHealthy(ctx context.Context, s *Server) error {
	var err error
	for _, path := range []string{"/health", s.V1 + "/models"} {
		err = s.get(ctx, path, nil)
		switch code := Status(err); {
		case err == nil:
			return nil
		case code == http.StatusServiceUnavailable || code == http.StatusBadGateway:
			return fmt.Errorf("%w: %s answers %w", ErrLoading, path, err)
		}
	}
	if Status(err) != 0 {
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
	err := s.get(ctx, s.V1+"/models", &list)
	// A base such as /api/v3 or /v1beta/openai is the API itself.
	if Status(err) == http.StatusNotFound && s.Root.Path != "" && s.get(ctx, "/models", &list) == nil {
		s.V1 = ""
	}
	if Status(err) == http.StatusUnauthorized {
		return servedModel{}, err
	}
	if len(list.Data) == 0 {
		return servedModel{}, nil
	}
	if s.Model == AnyModel {
		s.Model = list.Data[0].ID
	}
	return list.Data[max(0, slices.IndexFunc(list.Data, func(m servedModel) bool { return m.ID == s.Model }))], nil
}

func openAILoad(ctx context.Context, s *Server) (Facts, error) {
	served, err := listModels(ctx, s)
	if err != nil {
		return Facts{}, err
	}
	var version struct{ Version string }
	_ = s.get(ctx, "/version", &version) // few servers have it
	return Facts{Version: version.Version, ContextTokens: positive(served.MaxModelLen), Owner: served.OwnedBy}, nil
}

// openAIObserve looks for the flags of both llama-server and vLLM, since the server may wrap either.
func openAIObserve(_ *Server, own Settings, log string) Setup {
	return Setup{
		Speculation:      cmp.Or(vllmSpeculation(own), llamaSpeculation(own)),
		AcceleratorAsked: AcceleratorBackend(own.Flag("--device")) != "",
		Sighting:         readPlacement(log),
	}
}

// openAIChat asks an unknown server for the evidence of both llama-server and vLLM,
// since it may be a proxy for either.
func openAIChat(s *Server, call Call) Chat {
	return completion(s, call, llamaFields(), s.Launch.Spec.Options, true)
}

func openAICount(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, AskTimeout)
	defer cancel()
	count, err := llamaCount(ctx, s, messages)
	if count > 0 {
		return count, nil
	}
	count, otherErr := vllmCount(ctx, s, messages)
	if count > 0 {
		return count, nil
	}
	return 0, errors.Join(err, otherErr)
}

// completion builds a chat completion with an engine's extensions, and then the
// recipe's options.
func completion(s *Server, call Call, extensions, options map[string]any, usageInEveryChunk bool) Chat {
	usage := map[string]any{"include_usage": true}
	if usageInEveryChunk {
		usage["continuous_usage_stats"] = true
	}
	fields := chatFields(s.Model, call.Prompt)
	fields["stream"], fields["stream_options"] = true, usage
	if call.MaxTokens > 0 {
		fields["max_tokens"] = call.MaxTokens
	}
	if s.Launch.Workload.IgnoreEOS && !call.Natural {
		fields["ignore_eos"] = true
	}
	maps.Copy(fields, sampling(s.Launch.Workload.Sampling))
	maps.Copy(fields, extensions)
	maps.Copy(fields, options)
	converse(fields, options, call)
	chat := Chat{
		URL:    s.URL(s.V1 + "/chat/completions"),
		Fields: fields,
		Optional: append(slices.Sorted(maps.Keys(extensions)),
			"ignore_eos", "stream_options.continuous_usage_stats", "stream_options", "max_tokens"),
		Decode: stream.OpenAI,
	}
	atDepth(s, call, &chat)
	return chat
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
