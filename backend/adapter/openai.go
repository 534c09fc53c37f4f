package adapter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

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
		Prepare: func(Launch, Program) (Invocation, error) { return Invocation{}, nil },
		Backend: func(record.EngineSpec, Program) string { return "" },
		Runs:    func(_ *Server, p Process) bool { return p.Serves },
		Healthy: openAIHealthy, Load: openAILoad, Chat: openAIChat, CountTokens: openAICount, Observe: openAIObserve,
		PromptTokens: openAIPromptTokens, Traffic: serverTraffic, Settle: settle,
		Respell: func([]string, string) []string { return nil },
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
	ID      string   `json:"id"`
	OwnedBy string   `json:"owned_by"`
	Aliases []string `json:"aliases"`
	// vLLM adds these.
	Root        string `json:"root"`
	MaxModelLen int    `json:"max_model_len"`
}

func (m servedModel) names() []string { return slices.Concat(m.Aliases, []string{m.ID, m.Root}) }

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
		distinct := lo.UniqBy(list.Data, func(m servedModel) string { return cmp.Or(m.Root, m.ID) })
		if len(distinct) > 1 {
			names := lo.Map(distinct, func(m servedModel, _ int) string { return m.ID })
			return servedModel{}, &fault.Input{
				Problem: fmt.Sprintf("it has %d models: %s", len(names), lo.Ellipsis(strings.Join(names, ", "), 400)),
				Fix:     "name one, with -m NAME or as the recipe's model",
			}
		}
		s.Model = list.Data[0].ID
	}
	asked := slices.IndexFunc(list.Data, func(m servedModel) bool { return m.ID == s.Model || slices.Contains(m.Aliases, s.Model) })
	served := list.Data[max(0, asked)]
	if served.OwnedBy == swapOwner {
		return lookUpstream(ctx, s, served), nil
	}
	for _, m := range list.Data {
		if m.ID == served.ID || m.Root != "" && m.Root == served.Root {
			s.Names = append(s.Names, m.names()...)
		}
	}
	return served, nil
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
func openAIObserve(_ *Server, own Program, log string) Setup {
	return Setup{
		Speculation:      cmp.Or(vllmSpeculation(own.Settings), llamaSpeculation(own.Settings)),
		AcceleratorAsked: AcceleratorBackend(own.Flag("--device")) != "",
		Sighting:         readPlacement(log),
	}
}

// openAIChat asks an unknown server for the evidence and the cold start of
// llama-server, vLLM and SGLang at once, since it may be any of them, or a proxy for one.
func openAIChat(s *Server, call Call) Chat {
	extensions := llamaFields()
	extensions["cache_salt"] = cmp.Or(call.Salt, rand.Text())
	return completion(s, call, extensions, s.Launch.Spec.Options, true)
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
	spec := s.Launch.Spec
	if !keepsCaches(s.Launch.Workload) && AsksForCache(slices.Concat(spec.Command, spec.Args), spec.Env, spec.Options) {
		delete(fields, "cache_prompt")
		delete(fields, "cache_salt")
	}
	maps.Copy(fields, options)
	greedy(fields, call)
	converse(fields, options, call)
	chat := Chat{
		URL:    s.URL(s.V1 + "/chat/completions"),
		Fields: fields,
		Optional: append(slices.Sorted(maps.Keys(extensions)),
			"ignore_eos", "stream_options.continuous_usage_stats", "stream_options", "max_tokens"),
		Decode: stream.OpenAI,
	}
	atDepth(s, call, &chat)
	keepWhole(s, &chat)
	return chat
}

// AsksForCache reports whether settings turn the prompt cache on in so many words.
// The fields that keep a request cold would undo that, so they are then left out.
func AsksForCache(args []string, env map[string]string, options map[string]any) bool {
	backendArgs, _ := options["llamacpp_args"].(string)
	asks := slices.Contains([]string{"1", "on", "true", "enabled"}, env["LLAMA_ARG_CACHE_PROMPT"])
	for _, arg := range slices.Concat(args, strings.Fields(backendArgs)) {
		switch strings.ReplaceAll(arg, "_", "-") {
		case "--cache-prompt", "--enable-prefix-caching":
			asks = true
		case "--no-cache-prompt", "--no-enable-prefix-caching":
			asks = false
		}
	}
	return asks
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
