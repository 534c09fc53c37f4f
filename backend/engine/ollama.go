package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/backend/engine/internal/stream"
	"assay/backend/record"
)

// ollama is Ollama, by its own API: only that can set the context and refuse to truncate.
type ollama struct{}

func (ollama) programs() []string { return []string{"ollama"} }

func (ollama) invoke(l Launch, command []string) invocation {
	added := invocation{env: map[string]string{
		"OLLAMA_HOST":         loopback + ":" + portMark,
		"OLLAMA_NUM_PARALLEL": strconv.Itoa(slotsFor(l.Workload)),
		"OLLAMA_KEEP_ALIVE":   "-1",
		"OLLAMA_NOPRUNE":      "1", // else it would tidy the user's store
		"OLLAMA_NO_CLOUD":     "1",
	}}
	if !slices.Contains(command, "serve") {
		added.subcommand = []string{"serve"}
	}
	if l.ModelPath != "" {
		added.env["OLLAMA_MODELS"] = ollamaStore(l.Home)
	}
	return added
}

func (ollama) healthy(ctx context.Context, s *Server) error {
	return s.endpoint.get(ctx, "/api/version", nil)
}

var modelfileSource = regexp.MustCompile(`(?m)^FROM (/.*)$`)

func (a ollama) load(ctx context.Context, s *Server) (facts, error) {
	if s.launch.ModelPath != "" && s.process != nil {
		began := time.Now()
		if err := importIntoOllama(ctx, s); err != nil {
			return facts{}, fmt.Errorf("importing %s into Ollama: %w", s.launch.ModelPath, err)
		}
		s.aside += time.Since(began)
	}
	var shown struct {
		Modelfile string `json:"modelfile"`
		Details   struct {
			Family       string `json:"family"`
			Quantization string `json:"quantization_level"`
		} `json:"details"`
	}
	if err := s.endpoint.post(ctx, "/api/show", map[string]any{"model": s.model}, &shown); status(err) == http.StatusNotFound {
		return facts{}, fmt.Errorf("its store has no model %s: run `ollama pull %[1]s`, or pick one from `ollama list`", s.model)
	}
	// A chat without messages loads the model. Other options would load it again.
	if err := s.endpoint.post(ctx, "/api/chat", a.fields(s, Call{}), nil); err != nil {
		return facts{}, fmt.Errorf("loading %s: %w", s.model, err)
	}

	known := a.placement(ctx, s)
	var version struct{ Version string }
	_ = s.endpoint.get(ctx, "/api/version", &version) // the identity then says that it is unknown
	known.version = version.Version
	known.model = record.Model{Architecture: shown.Details.Family, Quantization: strings.TrimPrefix(shown.Details.Quantization, "unknown")}
	if match := modelfileSource.FindStringSubmatch(shown.Modelfile); match != nil {
		known.modelPath = match[1]
	}
	return known, nil
}

func (ollama) placement(ctx context.Context, s *Server) (known facts) {
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Size    int64  `json:"size"`
			VRAM    int64  `json:"size_vram"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	_ = s.endpoint.get(ctx, "/api/ps", &running) // then the placement is unknown
	for _, model := range running.Models {
		if strings.EqualFold(model.Name, s.model) || strings.EqualFold(model.Name, s.model+":latest") {
			known.contextTokens, known.onCPU = positive(model.Context), new(model.VRAM == 0)
			known.evidence = fmt.Sprintf("Ollama holds %d of the model's %d MiB on a GPU", model.VRAM>>20, model.Size>>20)
		}
	}
	return known
}

// ollamaRequestFields are the recipe's options that belong beside "options", not in it.
var ollamaRequestFields = []string{"think", "format", "logprobs", "keep_alive"}

func (ollama) fields(s *Server, call Call) map[string]any {
	options := sampling(s.launch.Workload.Sampling)
	if call.MaxTokens > 0 {
		options["num_predict"] = call.MaxTokens
	}
	// A server of the user's keeps its context, unless the ladder needs more.
	if s.launch.Spec.Env["OLLAMA_CONTEXT_LENGTH"] == "" && (s.process != nil || len(s.launch.Workload.Depths) > 0) {
		options["num_ctx"] = contextFor(s.launch)
	}
	maps.Copy(options, s.launch.Spec.Options)
	// Without truncate and shift, a full context loses text in silence.
	fields := map[string]any{
		"model": s.model, "messages": call.Prompt.Messages, "options": options,
		"stream": true, "truncate": false, "shift": false,
	}
	for _, name := range ollamaRequestFields {
		if value, ok := options[name]; ok {
			fields[name] = value
			delete(options, name)
		}
	}
	return fields
}

func (a ollama) chat(s *Server, call Call) chat {
	return chat{
		url: s.endpoint.url("/api/chat"), fields: a.fields(s, call), decode: decodeOllama,
		review: func(request *record.Request, err error) {
			if errors.Is(err, stream.ErrUnfinished) {
				request.Error += ", as Ollama does when the model repeats one token 31 times"
			}
			// Versions that know neither field still show it in their counts.
			if size := s.facts.contextTokens; size != nil && request.PromptTokens != nil && request.OutputTokens != nil {
				request.Truncated = request.Truncated || *request.PromptTokens >= *size || *request.PromptTokens+*request.OutputTokens > *size+1
			}
		},
	}
}

func (ollama) countTokens(context.Context, *Server, []record.Message) (int, error) {
	return 0, errors.ErrUnsupported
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
		Prompt: line.Prompt, Output: line.Output, Last: line.Done,
	}
	for _, call := range line.Message.ToolCalls {
		event.Content = slices.Concat(event.Content, call.Function.Name, stream.Escape(call.Function.Arguments))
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
