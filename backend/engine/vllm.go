package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

// vllm is vLLM's OpenAI server.
type vllm struct{ openAI }

func (vllm) programs() []string { return []string{"vllm"} }

func (vllm) invoke(l Launch, command []string) invocation {
	model := cmp.Or(l.ModelPath, l.Spec.Model)
	added := invocation{
		location: []string{"--host", loopback, "--port", portMark},
		settings: []string{"--no-enable-prefix-caching", "--enable-prompt-tokens-details"},
	}
	if !hasFlag(record.VLLM, ownArgs(l.Spec), "--disable-log-stats") { // vLLM refuses the two together
		added.settings = append(added.settings, "--enable-per-request-metrics")
	}
	switch program := lo.LastOrEmpty(command); {
	case slices.Contains(command, "serve"):
		added.location = append([]string{model}, added.location...)
	// The old module and the official image take no subcommand.
	case strings.Contains(program, "vllm.entrypoints") || entersContainer(command) && strings.Contains(program, "vllm-openai"):
		added.location = append([]string{"--model", model}, added.location...)
	default:
		added.subcommand = []string{"serve", model}
	}
	if draft := cmp.Or(l.DraftPath, l.Spec.DraftModel); draft != "" {
		config, _ := json.Marshal(map[string]any{"model": draft, "num_speculative_tokens": 4}) // plain values always encode
		added.location = append(added.location, "--speculative-config", string(config))
	}
	return added
}

func (vllm) load(ctx context.Context, s *Server) (facts, error) {
	served, err := listModels(ctx, s)
	if err != nil {
		return facts{}, err
	}
	// vLLM answers only to the name that it serves, which for a file is its path.
	if s.process != nil || s.launch.ModelPath != "" {
		s.model = cmp.Or(served.ID, s.model)
	}
	var version struct{ Version string }
	_ = s.endpoint.get(ctx, "/version", &version) // a proxy may hide it
	known := facts{version: version.Version, modelPath: served.Root, contextTokens: positive(served.MaxModelLen)}
	if _, _, known.reportsDrafts = draftCounters(ctx, s.endpoint); known.reportsDrafts {
		known.speculation = unknownSpeculation
	}
	return known, nil
}

// chat gives each request a fresh salt, which keeps it from any cached prefix.
func (vllm) chat(s *Server, call Call) chat {
	c := completion(s, call, map[string]any{"cache_salt": rand.Text()}, true)
	// The counters are the whole server's: they are one request's only if it ran alone.
	if !s.facts.reportsDrafts || slotsFor(s.launch.Workload) > 1 {
		return c
	}
	if drafted, accepted, ok := draftCounters(s.alive, s.endpoint); ok {
		c.review = func(request *record.Request, _ error) {
			if draftedNow, acceptedNow, ok := draftCounters(s.alive, s.endpoint); ok && draftedNow > drafted && request.Engine.Drafted == nil {
				request.Engine.Drafted, request.Engine.Accepted = new(draftedNow-drafted), new(acceptedNow-accepted)
			}
		}
	}
	return c
}

var draftCounter = regexp.MustCompile(`(?m)^vllm:spec_decode_num_(draft|accepted)_tokens_total(?:\{.*\})? (\S+)`)

func draftCounters(ctx context.Context, server endpoint) (drafted, accepted int, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	metrics, _ := server.do(ctx, http.MethodGet, "/metrics", nil) // without them there is no count
	sums := map[string]float64{}
	for _, match := range draftCounter.FindAllSubmatch(metrics, -1) {
		value, _ := strconv.ParseFloat(string(match[2]), 64)
		sums[string(match[1])] += value
	}
	return int(sums["draft"]), int(sums["accepted"]), len(sums) == 2
}

func (vllm) countTokens(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	var reply struct{ Count int }
	err := s.endpoint.post(ctx, "/tokenize", map[string]any{"model": s.model, "messages": messages}, &reply)
	return reply.Count, err
}
