package adapter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Prefix is the text before a position, for which an engine is to list up to Top next tokens.
type Prefix struct {
	// Tokens is nil where the text is sent as Text. Next tokens then go by their spelling.
	Tokens []int
	Text   string
	Top    int
}

func (p Prefix) prompt() any {
	if p.Tokens != nil {
		return p.Tokens
	}
	return p.Text
}

// usualTop is the longest list that Ollama gives, and vLLM unless it is told otherwise.
const usualTop = 20

// nextToken is an entry of such a list, as llama-server and Ollama write it.
type nextToken struct {
	ID      uint32   `json:"id"`
	Token   string   `json:"token"`
	LogProb *float32 `json:"logprob"`
}

// prediction leaves out the tokens that a spelling does not tell apart, such as parts of characters.
func (p Prefix) prediction(listed []nextToken, promptTokens int) record.Prediction {
	entries := len(listed)
	listed = slices.DeleteFunc(listed, func(next nextToken) bool { return next.LogProb == nil })
	if entries > 0 && len(listed) == 0 { // JSON has null for NaN
		return record.Prediction{NaN: true}
	}
	slices.SortStableFunc(listed, func(a, b nextToken) int { return cmp.Compare(*b.LogProb, *a.LogProb) })
	predicted, seen := record.Prediction{PromptTokens: promptTokens}, make(map[uint32]bool, len(listed))
	for _, next := range listed {
		if p.Tokens == nil {
			if next.Token == "" || strings.ContainsRune(next.Token, utf8.RuneError) {
				continue
			}
			next.ID = SpellingID(next.Token)
		}
		if !seen[next.ID] {
			seen[next.ID] = true
			predicted.Tokens, predicted.LogProbs = append(predicted.Tokens, next.ID), append(predicted.LogProbs, *next.LogProb)
		}
	}
	return predicted
}

func llamaTokenize(ctx context.Context, s *Server, text string, special bool) ([]int, error) {
	var reply struct{ Tokens []int }
	err := s.post(ctx, "/tokenize", map[string]any{"model": s.Model, "content": text, "add_special": special}, &reply)
	return reply.Tokens, err
}

func vllmTokenize(ctx context.Context, s *Server, text string, special bool) ([]int, error) {
	var reply struct{ Tokens []int }
	question := map[string]any{"model": s.Model, "prompt": text, "add_special_tokens": special}
	err := s.post(ctx, "/tokenize", question, &reply)
	return reply.Tokens, err
}

// llamaPredict keeps the cache on, so each position is one step of decoding over the cache as it is stored.
// The list is of the model's own probabilities, which no sampler or grammar changes. The grammar keeps it from
// sampling part of a character, after which it lists nothing. Only this route has ids in ik_llama.cpp too.
func llamaPredict(ctx context.Context, s *Server, p Prefix) (record.Prediction, error) {
	question := map[string]any{
		"model": s.Model, "prompt": p.prompt(), "max_tokens": 1, "n_probs": p.Top, "temperature": 0,
		"cache_prompt": true, "post_sampling_probs": false, "grammar": `root ::= [\x01-\x7F]+`,
	}
	var reply llamaList
	err := s.post(ctx, s.V1+"/completions", question, &reply)
	// ik_llama.cpp can list a part of a character only in a stream.
	if Status(err) == http.StatusInternalServerError && strings.Contains(err.Error(), "UTF-8") {
		reply, err = llamaStreamedList(ctx, s, question)
	}
	if err != nil || len(reply.tokens()) == 0 {
		return record.Prediction{}, err
	}
	return p.prediction(reply.tokens(), reply.Usage.Read), nil
}

// llamaList is a completion of one token with its log-probabilities, or a chunk of one.
type llamaList struct {
	Choices []struct {
		Logprobs struct {
			Content []struct {
				Top []nextToken `json:"top_logprobs"`
			}
		}
	}
	Usage struct {
		Read int `json:"prompt_tokens"`
	}
}

func (l llamaList) tokens() []nextToken {
	return lo.FirstOrEmpty(lo.FirstOrEmpty(l.Choices).Logprobs.Content).Top
}

func llamaStreamedList(ctx context.Context, s *Server, question map[string]any) (whole llamaList, err error) {
	question["stream"] = true
	encoded, err := json.Marshal(question)
	if err != nil {
		return whole, err
	}
	body, err := s.do(ctx, http.MethodPost, s.V1+"/completions", bytes.NewReader(encoded))
	for line := range bytes.Lines(body) {
		var chunk llamaList
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data: ")), &chunk) != nil {
			continue
		}
		if whole.Usage.Read = max(whole.Usage.Read, chunk.Usage.Read); len(chunk.tokens()) > 0 {
			whole.Choices = chunk.Choices
		}
	}
	return whole, err
}

func vllmPredict(ctx context.Context, s *Server, p Prefix) (record.Prediction, error) {
	most := cmp.Or(number(Settings{Args: s.Launch.Spec.Args, Dialect: vllmFlags}.Flag("--max-logprobs")), usualTop)
	if most > 0 { // -1 sets no limit
		p.Top = min(p.Top, most)
	}
	var reply struct {
		Choices []struct {
			Logprobs struct {
				Top []map[string]*float32 `json:"top_logprobs"`
			}
		}
		Usage struct {
			Read int `json:"prompt_tokens"`
		}
	}
	err := s.post(ctx, s.V1+"/completions", map[string]any{
		"model": s.Model, "prompt": p.prompt(), "max_tokens": 1, "logprobs": p.Top, "temperature": 0,
		"return_tokens_as_token_ids": p.Tokens != nil,
	}, &reply)
	if err != nil || len(reply.Choices) == 0 || len(reply.Choices[0].Logprobs.Top) == 0 {
		return record.Prediction{}, err
	}
	var listed []nextToken
	for token, logProb := range reply.Choices[0].Logprobs.Top[0] {
		id, err := strconv.ParseUint(strings.TrimPrefix(token, "token_id:"), 10, 32)
		if err == nil || p.Tokens == nil {
			listed = append(listed, nextToken{uint32(id), token, logProb})
		}
	}
	slices.SortFunc(listed, func(a, b nextToken) int { return strings.Compare(a.Token, b.Token) }) // settles ties
	return p.prediction(listed, reply.Usage.Read), nil
}

// ollamaPredict lists nothing where the model would end the text.
func ollamaPredict(ctx context.Context, s *Server, p Prefix) (record.Prediction, error) {
	var reply struct {
		Read      int `json:"prompt_eval_count"`
		Positions []struct {
			Top []nextToken `json:"top_logprobs"`
		} `json:"logprobs"`
	}
	err := s.post(ctx, "/api/generate", map[string]any{
		"model": s.Model, "prompt": p.Text, "raw": true, "stream": false, "truncate": false,
		"logprobs": true, "top_logprobs": min(p.Top, usualTop),
		"options": ollamaFields(s, Call{MaxTokens: 1})["options"], // others would load the model again
	}, &reply)
	if err != nil || len(reply.Positions) == 0 {
		return record.Prediction{}, err
	}
	return p.prediction(reply.Positions[0].Top, reply.Read), nil
}

// LossyCache lists the settings of a run that quantize its KV cache.
func LossyCache(run record.Engine) string {
	engine := For(run.Kind)
	own := Settings{Args: run.Args, Dialect: engine.Flags}
	var lossy []string
	for _, name := range engine.CacheTypes {
		kind := cmp.Or(own.Flag(name), run.Env[name])
		if !slices.Contains([]string{"", "auto", "f16", "bf16", "f32", "float16", "bfloat16"}, strings.ToLower(kind)) {
			lossy = append(lossy, name+" "+kind)
		}
	}
	return strings.Join(lossy, " ")
}
