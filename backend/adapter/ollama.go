package adapter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/internal/stream"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

// ollama is Ollama, by its own API: only that can set the context and refuse to truncate.
var ollama = Compatible(Engine{
	Kind: record.Ollama, Label: "Ollama", Programs: []string{"ollama"}, UsualPort: 11434,
	APIPath: "/api", Models: StoreNames, ByOptions: true, NoToolChoice: true, HidesCache: true, EndsAnswers: true,
	Variables: []string{"OLLAMA"}, LocationVariables: []string{"OLLAMA_HOST", "OLLAMA_MODELS"},
	Pinning:     Pinning{AlsoVulkan: true},
	RequestLine: regexp.MustCompile(`\[GIN\].* POST +"/(api/(chat|generate|embed)|v1/)`),

	Check: ollamaCheck, Invoke: ollamaInvoke, Load: ollamaLoad, Chat: ollamaChat, Observe: ollamaObserve,
	Render: ollamaRender, Write: ollamaWrite,
	Settle: ollamaSettle, Predict: ollamaPredict, CacheTypes: []string{"OLLAMA_KV_CACHE_TYPE"},
	Port: func(spec record.EngineSpec, _ Settings) int {
		host := spec.Env["OLLAMA_HOST"]
		return number(host[strings.LastIndexByte(host, ':')+1:])
	},
	Healthy:      func(ctx context.Context, s *Server) error { return s.get(ctx, "/api/version", nil) },
	CountTokens:  func(context.Context, *Server, []record.Message) (int, error) { return 0, errors.ErrUnsupported },
	PromptTokens: func(context.Context, *Server, record.Prompt) ([]int, error) { return nil, errors.ErrUnsupported },
	Runs:         func(_ *Server, p Process) bool { return isProgram([]string{"ollama"}, p.Executable()) },
})

func ollamaCheck(spec record.EngineSpec, _ Settings) error {
	if spec.URL == "" || !filepath.IsAbs(spec.Model) && !strings.HasPrefix(spec.Model, "hf:") {
		return nil
	}
	return &fault.Input{
		Key:     "engine.model",
		Problem: "a running Ollama serves only the models in its own store, and Assay adds none to it",
		Fix:     "give a name from `ollama list`, or remove url so that Assay launches Ollama on the file",
	}
}

func ollamaInvoke(l Launch, p Program) Invocation {
	added := Invocation{Env: map[string]string{
		"OLLAMA_HOST":         Loopback + ":" + PortMark,
		"OLLAMA_NUM_PARALLEL": strconv.Itoa(slotsFor(l.Workload)),
		"OLLAMA_KEEP_ALIVE":   "-1",
		"OLLAMA_NOPRUNE":      "1", // else it would tidy the user's store
		"OLLAMA_NO_CLOUD":     "1",
	}}
	maps.Copy(added.Env, llamaCacheEnv(l.Workload)) // from version 0.30 it runs llama-server
	if !slices.Contains(p.Command, "serve") {
		added.Subcommand = []string{"serve"}
	}
	if len(l.Spec.Devices) > 0 { // else it drops an integrated GPU, even the one that it is pinned to
		added.Env["OLLAMA_IGPU_ENABLE"] = "1"
	}
	if l.ModelPath != "" {
		added.Env["OLLAMA_MODELS"] = ollamaStore(l.Home)
	}
	return added
}

var modelfileSource = regexp.MustCompile(`(?m)^FROM (/.*)$`)

func ollamaLoad(ctx context.Context, s *Server) (Facts, error) {
	if s.Launch.ModelPath != "" && s.Launched {
		began := time.Now()
		if err := importIntoOllama(ctx, s); err != nil {
			return Facts{}, fmt.Errorf("importing %s into Ollama: %w", s.Launch.ModelPath, err)
		}
		s.Aside += time.Since(began)
	}
	var shown struct {
		Modelfile string `json:"modelfile"`
		Details   struct {
			Family       string `json:"family"`
			Quantization string `json:"quantization_level"`
		} `json:"details"`
	}
	if err := s.post(ctx, "/api/show", map[string]any{"model": s.Model}, &shown); Status(err) == http.StatusNotFound {
		return Facts{}, fmt.Errorf("its store has no model %s: run `ollama pull %[1]s`, or pick one from `ollama list`", s.Model)
	}
	// A chat without messages loads the model. Other options would load it again.
	if err := s.post(ctx, "/api/chat", ollamaFields(s, Call{}), nil); err != nil {
		return Facts{}, fmt.Errorf("loading %s: %w", s.Model, err)
	}

	known := ollamaPlacement(ctx, s)
	var version struct{ Version string }
	_ = s.get(ctx, "/api/version", &version) // the identity then says that it is unknown
	known.Version = version.Version
	known.Model = record.Model{Architecture: shown.Details.Family, Quantization: strings.TrimPrefix(shown.Details.Quantization, "unknown")}
	if match := modelfileSource.FindStringSubmatch(shown.Modelfile); match != nil {
		known.ModelPath = match[1]
	}
	return known, nil
}

func ollamaPlacement(ctx context.Context, s *Server) (known Facts) {
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Size    int64  `json:"size"`
			VRAM    int64  `json:"size_vram"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	_ = s.get(ctx, "/api/ps", &running) // then the placement is unknown
	for _, model := range running.Models {
		if strings.EqualFold(model.Name, s.Model) || strings.EqualFold(model.Name, s.Model+":latest") {
			known.ContextTokens = positive(model.Context)
			known.sighting = placed(model.VRAM == 0,
				fmt.Sprintf("Ollama holds %d of the model's %d MiB on a GPU", model.VRAM>>20, model.Size>>20))
			if model.VRAM > 0 {
				known.sighting.Split = &record.Offload{
					Held: map[string]int64{"the GPU": model.VRAM}, Bytes: model.Size,
					Partial: model.VRAM < model.Size, Asked: s.Launch.Spec.Options["num_gpu"] != nil,
				}
			}
		}
	}
	return known
}

var ollamaSlots = regexp.MustCompile(`(?: Parallel:|--parallel |-np )(\d+)`)

func ollamaObserve(s *Server, own Program, log string) Setup {
	layers := s.Launch.Spec.Options["num_gpu"]
	setup := Setup{
		Slots:            positive(number(own.Env["OLLAMA_NUM_PARALLEL"])),
		AcceleratorAsked: layers != nil && fmt.Sprint(layers) != "0", Sighting: s.Facts.seen(readPlacement(log)),
	}
	// It gives some architectures one slot, whatever it was asked.
	if logged := ollamaSlots.FindStringSubmatch(log); logged != nil {
		setup.Slots = positive(number(logged[1]))
	}
	return setup
}

// ollamaRequestFields are the recipe's options that belong beside "options", not in it.
var ollamaRequestFields = []string{"think", "format", "logprobs", "keep_alive"}

func ollamaFields(s *Server, call Call) map[string]any {
	options := sampling(s.Launch.Workload.Sampling)
	if call.MaxTokens > 0 {
		options["num_predict"] = call.MaxTokens
	}
	// A server of the user's keeps its context, unless the ladder or a conversation needs more.
	if s.Launch.Spec.Env["OLLAMA_CONTEXT_LENGTH"] == "" && (s.Launched || len(s.Launch.Workload.Depths)+s.Launch.Workload.Context > 0) {
		options["num_ctx"] = contextFor(s.Launch)
	}
	maps.Copy(options, s.Launch.Spec.Options)
	greedy(options, call)
	// Without truncate and shift, a full context loses text in silence.
	fields := map[string]any{
		"model": s.Model, "messages": ollamaMessages(call.Prompt.Messages), "options": options,
		"stream": true, "truncate": false, "shift": false,
	}
	if call.Prompt.Tools != "" {
		fields["tools"] = json.RawMessage(call.Prompt.Tools)
	}
	for _, name := range ollamaRequestFields {
		if value, ok := options[name]; ok {
			fields[name] = value
			delete(options, name)
		}
	}
	return fields
}

func ollamaChat(s *Server, call Call) Chat {
	return Chat{
		URL: s.URL("/api/chat"), Fields: ollamaFields(s, call), Decode: decodeOllama,
		Review: func(request *record.Request, err error) {
			if errors.Is(err, stream.ErrUnfinished) {
				request.Error += ", as older versions of Ollama do when the model repeats one token many times"
			}
			// Versions that ignore truncate still show it in their counts.
			if size := s.Facts.ContextTokens; size != nil && lo.FromPtr(request.PromptTokens) >= *size {
				request.Truncated = true
			}
		},
	}
}

func decodeOllama(document []byte) (stream.Event, error) {
	var line struct {
		Error   json.RawMessage `json:"error"`
		Message struct {
			Content   stream.Text `json:"content"`
			Thinking  stream.Text `json:"thinking"`
			ToolCalls []struct {
				Function struct {
					Name      stream.Text     `json:"name"`
					Arguments json.RawMessage `json:"arguments"`
				} `json:"function"`
			} `json:"tool_calls"`
		} `json:"message"`
		Logprobs []struct{}    `json:"logprobs"`
		Done     bool          `json:"done"`
		Reason   string        `json:"done_reason"`
		Prompt   stream.Count  `json:"prompt_eval_count"`
		Cached   stream.Count  `json:"prompt_eval_cached_count"`
		PromptNs stream.Number `json:"prompt_eval_duration"`
		Output   stream.Count  `json:"eval_count"`
		OutputNs stream.Number `json:"eval_duration"`
	}
	if err := stream.Unmarshal(document, &line); err != nil {
		return stream.Event{}, err
	}
	if stream.IsSet(line.Error) {
		return stream.Event{}, stream.ParseRefusal(0, document)
	}
	event := stream.Event{
		Content: line.Message.Content, Reasoning: line.Message.Thinking, Holds: len(line.Logprobs),
		Prompt: line.Prompt, Cached: line.Cached, Output: line.Output, Last: line.Done,
	}
	for _, call := range line.Message.ToolCalls {
		part := stream.CallPart{Name: call.Function.Name, Arguments: stream.Escape(call.Function.Arguments)}
		event.Content, event.Calls = slices.Concat(event.Content, part.Name, part.Arguments), append(event.Calls, part)
	}
	if line.Done {
		event.Finish = cmp.Or(line.Reason, "stop")
		event.Timings = stream.Timings{PromptMs: line.PromptNs.Milliseconds(time.Nanosecond), DecodeMs: line.OutputNs.Milliseconds(time.Nanosecond)}
		if line.OutputNs.Value >= 1 {
			event.Timings.TokS = stream.Number{Value: float64(line.Output.Value) / line.OutputNs.Value * 1e9, Known: true}
		}
	}
	return event, nil
}

// ollamaStore is where a launched Ollama keeps the model files given to it,
// apart from the user's own models.
func ollamaStore(h home.Dir) string { return filepath.Join(h.Cache(), "ollama") }

// importing keeps the launches of one wave from writing one manifest at once.
var importing sync.Mutex

// importIntoOllama makes the launch's file a model, named after its hash. The
// store gets a copy, once: given a link, Ollama would touch the user's file.
func importIntoOllama(ctx context.Context, s *Server) error {
	path := s.Launch.ModelPath
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder; give one GGUF file, or make a model of it with `ollama create`")
	}
	file, err := s.Launch.Hash(ctx, path)
	if err != nil {
		return err
	}
	s.Model = "assay-" + file.SHA256[:16]

	importing.Lock()
	defer importing.Unlock()
	if s.post(ctx, "/api/show", map[string]any{"model": s.Model}, nil) == nil {
		return nil
	}
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	digest := "sha256:" + file.SHA256
	if _, err := s.do(ctx, http.MethodHead, "/api/blobs/"+digest, nil); err != nil {
		if _, err := s.do(ctx, http.MethodPost, "/api/blobs/"+digest, content); err != nil {
			return err
		}
	}
	order := map[string]any{"model": s.Model, "files": map[string]string{"model.gguf": digest}, "stream": false}
	return s.post(ctx, "/api/create", order, nil)
}
