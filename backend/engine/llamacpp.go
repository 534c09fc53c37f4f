package engine

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"

	"assay/backend/record"
)

const llamaServer = "llama-server"

// llamaCpp is llama.cpp's llama-server, of any backend.
type llamaCpp struct{ openAI }

func (llamaCpp) programs() []string { return []string{llamaServer} }

func (llamaCpp) invoke(l Launch, _ []string) invocation {
	location := []string{"--host", loopback, "--port", portMark}
	if !hasFlag(record.LlamaCpp, ownArgs(l.Spec), "--hf-repo", "--model-url", "--docker-repo") {
		location = append([]string{"-m", cmp.Or(l.ModelPath, l.Spec.Model)}, location...)
	}
	if draft := cmp.Or(l.DraftPath, l.Spec.DraftModel); draft != "" {
		location = append(location, "-md", draft)
	}

	// Left to itself, llama-server makes four slots that share one context of the
	// trained size, and keeps old prompts in memory.
	var settings []string
	slots := number(llamaSetting(l.Spec, "--parallel", "LLAMA_ARG_N_PARALLEL"))
	if slots <= 0 {
		slots = slotsFor(l.Workload)
		settings = append(settings, "--parallel", strconv.Itoa(slots))
	}
	if llamaSetting(l.Spec, "--ctx-size", "LLAMA_ARG_CTX_SIZE") == "" {
		settings = append(settings, "--ctx-size", strconv.Itoa(slots*contextFor(l)))
	}
	settings = append(settings, "--cache-ram", "0", "--ctx-checkpoints", "0", "--no-cache-prompt")
	return invocation{location: location, settings: settings}
}

// llamaSetting is a setting by flag, or else by variable.
func llamaSetting(spec record.EngineSpec, flag, name string) string {
	return cmp.Or(flagValue(record.LlamaCpp, ownArgs(spec), flag), variable(spec, name))
}

func (llamaCpp) load(ctx context.Context, s *Server) (facts, error) {
	if _, err := listModels(ctx, s); err != nil {
		return facts{}, err
	}
	return llamaFacts(ctx, s.endpoint)
}

func llamaFacts(ctx context.Context, server endpoint) (facts, error) {
	var props struct {
		Build     string `json:"build_info"`
		ModelPath string `json:"model_path"`
		Slots     int    `json:"total_slots"`
		Slot      struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if err := server.get(ctx, "/props", &props); status(err) == http.StatusUnauthorized {
		return facts{}, err
	}
	known := facts{
		version: props.Build, modelPath: props.ModelPath,
		slots: positive(props.Slots), contextTokens: positive(props.Slot.Context),
	}
	// /props says "none" even while the server drafts.
	type slot struct{ Speculative bool }
	var slots []slot
	if server.get(ctx, "/slots", &slots) == nil && slices.Contains(slots, slot{true}) {
		known.speculation = unknownSpeculation
	}
	return known, nil
}

func (llamaCpp) chat(s *Server, call Call) chat {
	return completion(s, call, map[string]any{"timings_per_token": true, "cache_prompt": false}, false)
}

func (llamaCpp) countTokens(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	return llamaCount(ctx, s.endpoint, s.model, messages)
}

// llamaCount names the model for a server in router mode.
func llamaCount(ctx context.Context, server endpoint, model string, messages []record.Message) (int, error) {
	var applied struct{ Prompt string }
	err := server.post(ctx, "/apply-template", map[string]any{"model": model, "messages": messages}, &applied)
	if err != nil || applied.Prompt == "" {
		return 0, err
	}
	var reply struct{ Tokens []int }
	err = server.post(ctx, "/tokenize", map[string]any{"model": model, "content": applied.Prompt, "add_special": true}, &reply)
	return len(reply.Tokens), err
}
