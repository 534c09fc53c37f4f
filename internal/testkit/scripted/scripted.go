// Package scripted is an OpenAI-compatible server whose timing is known, for
// tests and benchmarks. It is no part of the product.
package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Usage says where a stream carries its token counts.
type Usage string

// The places. The zero value counts in every chunk.
const (
	UsageEvery Usage = ""
	UsageLast  Usage = "last"
	UsageNever Usage = "never"
)

// Script is how the server answers. At its zero value, it sends 128 tokens at once.
type Script struct {
	TTFT     time.Duration // from the request to the first token
	Interval time.Duration // from one token to the next, on average
	Tokens   int           // of an answer; a request's max_tokens caps it

	Burst     int // chunks sent in one write, as speculative decoding does
	PerChunk  int // tokens in one chunk
	Reasoning int // the first so many tokens are reasoning
	Usage     Usage

	CachedTokens int  // reported with the usage
	HideCache    bool // report no cached_tokens at all
	Slots        int  // requests served at once; 0 for any number
	APIKey       string

	// Answer may give the text for a prompt, such as a canary's. For "", the
	// server writes prose that depends on the prompt alone.
	Answer func(prompt string) string
	// Status is called as a request arrives, and may refuse the nth, from 1, with an
	// HTTP status. 0 serves it.
	Status func(n int) int
}

// Truth is what the server did for one request.
type Truth struct {
	Prompt       string `json:"prompt"` // the last message
	PromptTokens int    `json:"prompt_tokens"`
	// Tokens holds when each token was written, from the request's arrival.
	Tokens  []time.Duration `json:"tokens_ns"`
	Arrived time.Time       `json:"arrived"`
}

// Server plays a script. It is an http.Handler.
type Server struct {
	script Script
	slots  chan struct{}

	mu       sync.Mutex
	requests int
	truths   []Truth
}

// New returns a server that plays script.
func New(script Script) *Server {
	script.Tokens = cmp.Or(script.Tokens, 128)
	script.Burst = cmp.Or(script.Burst, 1)
	script.PerChunk = cmp.Or(script.PerChunk, 1)
	s := &Server{script: script}
	if script.Slots > 0 {
		s.slots = make(chan struct{}, script.Slots)
	}
	return s
}

// Truths lists the requests answered so far, in the order in which they ended.
func (s *Server) Truths() []Truth {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.truths)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/health":
		reply(w, map[string]string{"status": "ok"})
	case s.script.APIKey != "" && r.Header.Get("Authorization") != "Bearer "+s.script.APIKey:
		refuse(w, http.StatusUnauthorized)
	case r.URL.Path == "/v1/models":
		reply(w, map[string]any{"object": "list", "data": []any{map[string]string{"id": "scripted", "object": "model"}}})
	case r.URL.Path == "/truth":
		reply(w, s.Truths())
	case r.URL.Path == "/v1/chat/completions":
		s.chat(w, r)
	default:
		refuse(w, http.StatusNotFound)
	}
}

type chatRequest struct {
	Model               string `json:"model"`
	Stream              bool   `json:"stream"`
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	Messages            []struct {
		Content content `json:"content"`
	} `json:"messages"`
}

// content is a message's text, which clients send as a string or as a list of parts.
type content string

func (c *content) UnmarshalJSON(raw []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(raw, &parts) != nil {
		return json.Unmarshal(raw, (*string)(c))
	}
	for _, part := range parts {
		*c += content(part.Text)
	}
	return nil
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	truth := Truth{Arrived: time.Now()}
	var request chatRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Messages) == 0 {
		refuse(w, http.StatusBadRequest)
		return
	}
	if status := s.status(); status != 0 {
		refuse(w, status)
		return
	}
	for _, message := range request.Messages {
		truth.Prompt = string(message.Content)
		truth.PromptTokens += len(strings.Fields(truth.Prompt))
	}
	start := truth.Arrived
	if s.slots != nil {
		select {
		case s.slots <- struct{}{}:
			defer func() { <-s.slots }()
			start = time.Now()
		case <-r.Context().Done():
			return
		}
	}
	answer := s.compose(truth, cmp.Or(request.MaxTokens, request.MaxCompletionTokens))
	answer.head = chunkHead(request.Model)
	if !request.Stream {
		reply(w, answer.whole())
		return
	}
	for _, written := range answer.stream(r.Context(), w, start) {
		truth.Tokens = append(truth.Tokens, written.Sub(truth.Arrived))
	}
	s.mu.Lock()
	s.truths = append(s.truths, truth)
	s.mu.Unlock()
	answer.end(w)
}

func (s *Server) status() int {
	s.mu.Lock()
	s.requests++
	n := s.requests
	s.mu.Unlock()
	if s.script.Status == nil {
		return 0
	}
	return s.script.Status(n)
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has left
}

func refuse(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	reply(w, map[string]any{"error": map[string]any{"code": status, "message": http.StatusText(status)}})
}
