package adapter

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/flags"
)

// Writing is what an engine wrote greedily after a prefix.
type Writing struct {
	// Tokens is nil where the engine gives only Text, which lacks its control tokens.
	Tokens []int
	Text   string
	// Ended says that the model ended the text.
	Ended bool
}

// SpellingID stands for a token in the predictions of an engine that takes text.
func SpellingID(token string) uint32 { return crc32.ChecksumIEEE([]byte(token)) }

// AsReference returns settings without speculation, and without the reuse of a cache at shifted positions.
// It knows the flags of llama-server, ik_llama.cpp and vLLM at once, since any server may wrap one of them.
func AsReference(spec record.EngineSpec) record.EngineSpec {
	plain := func(args []string) []string {
		return flags.Join(slices.DeleteFunc(flags.Split(args), func(flag flags.Flag) bool {
			return startsWithAny(vllmFlags.Canonical(llamaFlags.Canonical(flag.Name)),
				"--spec-", "--speculative", "--draft", "-mtp", "--multi-token-prediction", "--cache-reuse")
		}))
	}
	spec.DraftModel, spec.Args = "", plain(spec.Args)
	if program := slices.IndexFunc(spec.Command, For(spec.Kind).IsProgram); program >= 0 {
		spec.Command = slices.Concat(spec.Command[:program+1], plain(spec.Command[program+1:]))
	}
	spec.Env = lo.OmitBy(spec.Env, func(name, _ string) bool {
		return startsWithAny(name,
			"LLAMA_ARG_SPEC_", "LLAMA_ARG_DRAFT", "LLAMA_ARG_MODEL_DRAFT", "LLAMA_ARG_CACHE_REUSE")
	})
	return spec
}

func startsWithAny(text string, openings ...string) bool {
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(text, opening) })
}

// templateFields is a chat with the recipe's options, some of which change what its template writes.
func templateFields(s *Server, prompt record.Prompt) map[string]any {
	return lo.Assign(chatFields(s.Model, prompt), s.Launch.Spec.Options)
}

func llamaRender(ctx context.Context, s *Server, prompt record.Prompt) (Prefix, error) {
	var applied struct{ Prompt string }
	if err := s.post(ctx, "/apply-template", templateFields(s, prompt), &applied); err != nil {
		return Prefix{}, err
	}
	tokens, err := llamaTokenize(ctx, s, applied.Prompt, true)
	return Prefix{Tokens: tokens}, err
}

func vllmRender(ctx context.Context, s *Server, prompt record.Prompt) (Prefix, error) {
	var reply struct{ Tokens []int }
	err := s.post(ctx, "/tokenize", templateFields(s, prompt), &reply)
	return Prefix{Tokens: reply.Tokens}, err
}

func ollamaRender(ctx context.Context, s *Server, prompt record.Prompt) (Prefix, error) {
	var reply struct {
		Debug struct {
			Rendered string `json:"rendered_template"`
		} `json:"_debug_info"`
	}
	fields := ollamaFields(s, Call{Prompt: prompt, MaxTokens: 1})
	fields["stream"], fields["_debug_render_only"] = false, true
	err := s.post(ctx, "/api/chat", fields, &reply)
	if err == nil && reply.Debug.Rendered == "" {
		err = errors.New("this version of Ollama does not show a chat as its model reads it")
	}
	return Prefix{Text: reply.Debug.Rendered}, err
}

func llamaWrite(ctx context.Context, s *Server, p Prefix, tokens int, cold bool) (Writing, error) {
	var reply struct {
		Tokens  []int
		Content string
		Stop    string `json:"stop_type"`
		// ik_llama.cpp still has the older field.
		Ended bool `json:"stopped_eos"`
	}
	err := s.post(ctx, "/completion", map[string]any{
		"model": s.Model, "prompt": p.Tokens, "n_predict": tokens, "temperature": 0,
		"cache_prompt": !cold, "return_tokens": true,
	}, &reply)
	return Writing{reply.Tokens, reply.Content, reply.Ended || reply.Stop == "eos"}, err
}

func vllmWrite(ctx context.Context, s *Server, p Prefix, tokens int, _ bool) (Writing, error) {
	var reply struct {
		Choices []struct {
			Tokens []int `json:"token_ids"`
			Text   string
			Finish string `json:"finish_reason"`
		}
	}
	err := s.post(ctx, s.V1+"/completions", map[string]any{
		"model": s.Model, "prompt": p.Tokens, "max_tokens": tokens, "temperature": 0,
		"return_token_ids": true, "skip_special_tokens": false,
	}, &reply)
	choice := lo.FirstOrEmpty(reply.Choices)
	return Writing{choice.Tokens, choice.Text, choice.Finish == "stop"}, err
}

func ollamaWrite(ctx context.Context, s *Server, p Prefix, tokens int, _ bool) (Writing, error) {
	var reply struct {
		Response string
		Reason   string `json:"done_reason"`
	}
	err := s.post(ctx, "/api/generate", map[string]any{
		"model": s.Model, "prompt": p.Text, "raw": true, "stream": false, "truncate": false,
		"options": ollamaFields(s, Call{MaxTokens: tokens, Greedy: true})["options"], // others would load it again
	}, &reply)
	return Writing{Text: reply.Response, Ended: reply.Reason == "stop"}, err
}

// greedy overrides whatever sampling the fields have, for a call that asks for that.
func greedy(fields map[string]any, call Call) {
	if call.Greedy {
		maps.Copy(fields, sampling(record.Sampling{}))
	}
}
