package adapter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/flags"
)

// vllm is vLLM's OpenAI server.
var vllm = Compatible(Engine{
	Kind: record.VLLM, Label: "vLLM", Programs: []string{"vllm"}, Owner: "vllm", UsualPort: 8000,
	Models: HubNames, Flags: vllmFlags, ModelFlags: []string{"--model"},
	// Newer versions list only the groups for --help, and all import PyTorch first.
	HelpFlags: []string{"--help=all", "--help"}, Patience: 2 * time.Minute,
	Variables: []string{"VLLM"}, KeyVariable: "VLLM_API_KEY",
	Pinning: Pinning{NeverVulkan: true, CUDAByIndex: true},

	Paste: vllmPaste, Invoke: vllmInvoke, Backend: torchBackend, Load: vllmLoad, Chat: vllmChat, CountTokens: vllmCount,
	Observe: vllmObserve, PromptTokens: vllmPromptTokens,
	Render: vllmRender, Write: vllmWrite, Caching: vllmCaching,
	Predict: vllmPredict, Tokenize: vllmTokenize, CacheTypes: []string{"--kv-cache-dtype"},
	Runs: func(_ *Server, p Process) bool {
		return p.Interpreter && strings.Contains(strings.ToLower(strings.Join(p.Args(), " ")), "vllm")
	},
})

var vllmFlags = flags.NewDialect(`
--tensor-parallel-size -tp, --pipeline-parallel-size -pp, --data-parallel-size -dp, --quantization -q,
--decode-context-parallel-size -dcp, --enable-expert-parallel -ep, --compilation-config -cc,
--speculative-config -sc, --attention-config -ac`)

func vllmPaste(p *Pasted) bool {
	for i, word := range slices.Backward(p.Words) {
		switch rest := p.Words[i+1:]; {
		case strings.TrimSuffix(filepath.Base(word), ".exe") == "vllm" && len(rest) > 0 && rest[0] == "serve":
			p.Spec.Command, p.Spec.Args = p.Words[:i+1], rest[1:]
		case word == "vllm.entrypoints.openai.api_server" && i >= 2:
			program := filepath.Join(filepath.Dir(p.Words[i-2]), "vllm")
			p.Spec.Command, p.Spec.Args = append(slices.Clone(p.Words[:i-2]), program), rest
		default:
			continue
		}
		if args := p.Spec.Args; len(args) > 0 && !flags.IsName(args[0]) {
			p.Spec.Model, p.Spec.Args = args[0], args[1:]
		}
		p.Spec.Model = cmp.Or(p.take(vllmFlags, "--model"), p.Spec.Model)
		return true
	}
	return false
}

// torchBackend looks at the PyTorch beside vLLM, which takes many seconds to ask.
func torchBackend(_ record.EngineSpec, p Program) string {
	for _, word := range slices.Backward(p.Command) {
		program, _ := filepath.EvalSymlinks(word)
		for _, backend := range []string{"xpu", "hip", "cuda", "cpu"} {
			pattern := filepath.Join(filepath.Dir(program), "..", "lib", "python*", "site-packages", "torch", "lib", "libtorch_"+backend+".so")
			if found, _ := filepath.Glob(pattern); program != "" && len(found) > 0 {
				return backend
			}
		}
	}
	return ""
}

func vllmInvoke(l Launch, p Program) Invocation {
	model, command := l.model(), p.Command
	added := Invocation{
		Location: listenHere(),
		Settings: []string{"--enable-prompt-tokens-details"},
	}
	if !keepsCaches(l.Workload) && !l.Reference {
		added.Settings = slices.Insert(added.Settings, 0, "--no-enable-prefix-caching")
	}
	if !p.Has("--disable-log-stats") { // vLLM refuses the two together
		added.Settings = append(added.Settings, "--enable-per-request-metrics")
	}
	if l.Tools { // else it refuses every request that offers some
		added.Settings = append(added.Settings, "--enable-auto-tool-choice", "--tool-call-parser", toolParser(model))
	}
	switch program := lo.LastOrEmpty(command); {
	case slices.Contains(command, "serve"):
		added.Location = append([]string{model}, added.Location...)
	// The old module and the official image take no subcommand.
	case strings.Contains(program, "vllm.entrypoints") || len(command) > 1 && strings.Contains(program, "vllm-openai"):
		added.Location = append([]string{"--model", model}, added.Location...)
	default:
		added.Subcommand = []string{"serve", model}
	}
	if draft := l.draft(); draft != "" {
		config, _ := json.Marshal(map[string]any{"model": draft, "num_speculative_tokens": 4}) // plain values always encode
		added.Location = append(added.Location, "--speculative-config", string(config))
	}
	return added
}

// toolParsers gives vLLM's parser of tool calls for each family, as a model's name shows it.
var toolParsers = []struct {
	family *regexp.Regexp
	parser string
}{
	{regexp.MustCompile(`qwen3(-coder|\.[5-9])`), "qwen3_coder"},
	{regexp.MustCompile(`gpt-oss`), "openai"},
	{regexp.MustCompile(`gemma-?4`), "gemma4"},
	{regexp.MustCompile(`glm-?(4\.7|5)`), "glm47"},
	{regexp.MustCompile(`glm-?4`), "glm45"},
	{regexp.MustCompile(`m[a-z]+stral|devstral|mistral`), "mistral"},
	{regexp.MustCompile(`llama-?4`), "llama4_pythonic"},
	{regexp.MustCompile(`llama-?3`), "llama3_json"},
}

// toolParser falls back on the commonest form. Calls in another then count as malformed.
func toolParser(model string) string {
	for _, known := range toolParsers {
		if known.family.MatchString(strings.ToLower(model)) {
			return known.parser
		}
	}
	return "hermes"
}

var cacheBlock = regexp.MustCompile(`(?m)^vllm:cache_config_info\{(?:.*,)?block_size="(\d+)"`)

func vllmLoad(ctx context.Context, s *Server) (Facts, error) {
	served, err := listModels(ctx, s)
	if err != nil {
		return Facts{}, err
	}
	// vLLM answers only to the name that it serves, which for a file is its path.
	if s.Launched || s.Launch.ModelPath != "" {
		s.Model = cmp.Or(served.ID, s.Model)
	}
	var version struct{ Version string }
	_ = s.get(ctx, "/version", &version) // a proxy may hide it
	known := Facts{Version: version.Version, ModelPath: served.Root, ContextTokens: positive(served.MaxModelLen)}
	if block := cacheBlock.FindSubmatch(metricsText(ctx, s.Endpoint)); block != nil {
		known.CacheBlock = number(string(block[1]))
	}
	if _, _, known.reportsDrafts = draftCounters(ctx, s.Endpoint); known.reportsDrafts {
		known.Speculation = unknownSpeculation
	}
	return known, nil
}

// vllmChat gives each request, or each conversation, a fresh salt, which keeps it from any cached prefix.
func vllmChat(s *Server, call Call) Chat {
	c := completion(s, call, map[string]any{"cache_salt": cmp.Or(call.Salt, rand.Text())}, s.Launch.Spec.Options, true)
	// The counters are the whole server's: they are one request's only if it ran alone.
	if !s.Facts.reportsDrafts || slotsFor(s.Launch.Workload) > 1 {
		return c
	}
	if drafted, accepted, ok := draftCounters(s.Alive, s.Endpoint); ok {
		c.Review = func(request *record.Request, _ error) {
			if draftedNow, acceptedNow, ok := draftCounters(s.Alive, s.Endpoint); ok && draftedNow > drafted && request.Engine.Drafted == nil {
				request.Engine.Drafted, request.Engine.Accepted = new(draftedNow-drafted), new(acceptedNow-accepted)
			}
		}
	}
	return c
}

func draftCounters(ctx context.Context, server Endpoint) (drafted, accepted int, ok bool) {
	metrics := readMetrics(ctx, server)
	proposed, hasDrafts := metrics["vllm:spec_decode_num_draft_tokens_total"]
	kept, hasAccepted := metrics["vllm:spec_decode_num_accepted_tokens_total"]
	return int(proposed), int(kept), hasDrafts && hasAccepted
}

func vllmCount(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	var reply struct{ Count int }
	err := s.post(ctx, "/tokenize", map[string]any{"model": s.Model, "messages": messages}, &reply)
	return reply.Count, err
}

func vllmObserve(_ *Server, own Program, log string) Setup {
	return Setup{
		Slots: positive(number(own.Flag("--max-num-seqs"))), Speculation: vllmSpeculation(own.Settings),
		AcceleratorAsked: AcceleratorBackend(own.Flag("--device")) != "", Sighting: readPlacement(log),
	}
}

func vllmSpeculation(own Settings) string {
	method := cmp.Or(own.Flag("--speculative-config.method"), own.Flag("--spec-method"))
	if config := own.Flag("--speculative-config"); config != "" {
		var parsed struct{ Method string }
		_ = json.Unmarshal([]byte(config), &parsed) // it is on, whatever its form
		return cmp.Or(parsed.Method, method, "draft")
	}
	return method
}
