package adapter

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/flags"
)

const llamaServer = "llama-server"

// llamaCpp is llama.cpp's llama-server, of any backend.
var llamaCpp = Compatible(Engine{
	Kind: record.LlamaCpp, Label: "llama.cpp", Programs: []string{llamaServer}, Owner: "llamacpp",
	Install: "run `assay setup` to install llama.cpp, or give the path of your own build as command",
	Models:  ModelFiles, Flags: llamaFlags, ModelFlags: []string{"--model", "--hf-repo", "--model-url"}, DraftFlag: "-md",
	Variables: []string{"LLAMA"}, KeyVariable: "LLAMA_API_KEY", GuardedPath: "/props",
	Pinning: Pinning{CPUOnly: map[string]string{"LLAMA_ARG_DEVICE": "none"}},

	Paste: llamaPaste, Invoke: llamaInvoke, Prepare: llamaPrepare, Backend: llamaBackend, Load: llamaLoad, CountTokens: llamaCount,
	Runs: llamaRuns, Observe: llamaObserve, PromptTokens: llamaPromptTokens, Sizer: llamaSizer, Respell: llamaRespell,
	Predict: llamaPredict, Tokenize: llamaTokenize, Render: llamaRender, Write: llamaWrite, Caching: llamaCaching,
	CacheTypes: []string{"--cache-type-k", "--cache-type-v", "LLAMA_ARG_CACHE_TYPE_K", "LLAMA_ARG_CACHE_TYPE_V"},
	Chat: func(s *Server, call Call) Chat {
		return completion(s, call, llamaFields(), s.Launch.Spec.Options, false)
	},
})

func llamaPaste(p *Pasted) bool {
	end := llamaProgramEnd(p.Words)
	if end <= 0 {
		return false
	}
	p.Spec.Command, p.Spec.Args = p.Words[:end], p.Words[end:]
	file, address := p.take(llamaFlags, "-m"), p.take(llamaFlags, "-mu")
	p.Spec.Model, p.Spec.DraftModel = cmp.Or(address, file, p.Env["LLAMA_ARG_MODEL"]), p.take(llamaFlags, "-md")
	delete(p.Env, "LLAMA_ARG_MODEL")
	repo, quantization, _ := strings.Cut(p.take(llamaFlags, "-hf"), ":")
	if file := p.take(llamaFlags, "-hff"); repo != "" {
		if p.Spec.Model = "hf:" + repo + "/" + file; file == "" {
			p.Notes = append(p.Notes,
				"-hf lets llama-server choose a file. Add the name of the "+cmp.Or(quantization, "GGUF")+" file to model.")
		}
	}
	return true
}

// llamaProgramEnd is the number of words before llama-server's own arguments, or less than 1.
func llamaProgramEnd(words []string) int {
	for i, word := range slices.Backward(words) {
		isValue := i > 0 && slices.Contains([]string{"--alias", "-a", "--log-file", "-m", "--model"}, words[i-1])
		if word == "serve" && i > 0 && isLlama(words[i-1]) {
			return i + 1
		}
		if strings.HasPrefix(filepath.Base(word), llamaServer) && !isValue && (i+1 == len(words) || flags.IsName(words[i+1])) {
			return i + 1
		}
	}
	// A build or wrapper of another name shows itself by its model.
	if strings.HasSuffix(Settings{Args: words, Dialect: llamaFlags}.Flag("-m"), ".gguf") {
		return slices.IndexFunc(words, flags.IsName)
	}
	return 0
}

// isLlama says that a path names the program that holds all of llama.cpp's tools, the server as `llama serve`.
func isLlama(path string) bool { return strings.TrimSuffix(filepath.Base(path), ".exe") == "llama" }

func llamaInvoke(l Launch, p Program) Invocation {
	location := listenHere()
	if !p.Has("--hf-repo", "--model-url", "--docker-repo") {
		location = append([]string{"-m", l.model()}, location...)
	}
	if draft := l.draft(); draft != "" {
		location = append(location, "-md", draft)
	}

	// Left to itself, llama-server makes four slots that share one context of the
	// trained size, and keeps old prompts in memory.
	var settings []string
	slots := number(p.Either("--parallel", "LLAMA_ARG_N_PARALLEL"))
	if slots <= 0 {
		slots = slotsFor(l.Workload)
		settings = append(settings, "--parallel", strconv.Itoa(slots))
	}
	if p.Either("--ctx-size", "LLAMA_ARG_CTX_SIZE") == "" {
		settings = append(settings, "--ctx-size", strconv.Itoa(slots*contextFor(l)))
	}
	switch {
	case l.Reference:
		settings = append(settings, "--cache-ram", "0")
	case fillsDepths(l.Workload):
		settings = append(settings, "--cache-ram", "0")
		if !rewinds(l.Workload) || savesDepths(l, p) {
			settings = append(settings, "--ctx-checkpoints", "0")
		}
	case !keepsCaches(l.Workload):
		settings = append(settings, "--cache-ram", "0", "--ctx-checkpoints", "0", "--no-cache-prompt")
	}
	// Since b9464 a draft model alone is loaded and never used.
	var env map[string]string
	if l.draft() != "" {
		method := DraftMethod(l.DraftArchitecture, l.draft())
		settings = append(settings, "--spec-type", method)
		if own := p.Flag("--spec-type"); strings.HasPrefix(own, "ngram") && !strings.Contains(own, "draft") {
			env = map[string]string{"LLAMA_ARG_SPEC_TYPE": method} // the recipe's flag adds to this
		}
	}
	// A flag of ours would beat the recipe's variable.
	for flag, variable := range llamaVariables {
		if l.Spec.Env[variable] != "" {
			settings = llamaFlags.Without(settings, flag)
		}
	}
	added := Invocation{Location: location, Settings: settings, Env: env}
	if isLlama(lo.LastOrEmpty(p.Command)) {
		added.Subcommand = []string{"serve"}
	}
	return added
}

// draftHeads gives the method for each word that marks a head made for it. DSpark's heads are DFlash's with more.
var draftHeads = [][2]string{
	{"dspark", "draft-dspark"}, {"dflash", "draft-dflash"}, {"eagle", "draft-eagle3"},
	{"assistant", "draft-mtp"}, {"mtp", "draft-mtp"},
}

// DraftMethod is the --spec-type for a draft model. Some heads have
// their model's architecture, and only their file's name tells them from it.
func DraftMethod(architecture, file string) string {
	name := strings.ToLower(filepath.Base(file))
	for _, head := range draftHeads {
		// A whole small model may be called an assistant.
		named := strings.Contains(name, head[0]) && (architecture == "" || head[0] != "assistant")
		if named || strings.Contains(architecture, head[0]) {
			return head[1]
		}
	}
	return "draft-simple"
}

var (
	llamaVariables = map[string]string{
		"--cache-prompt": "LLAMA_ARG_CACHE_PROMPT", "--cache-ram": "LLAMA_ARG_CACHE_RAM",
		"--ctx-checkpoints": "LLAMA_ARG_CTX_CHECKPOINTS", "--spec-type": "LLAMA_ARG_SPEC_TYPE",
	}
	// quietByDefault matches the help of the builds that say where the weights went only at level 4.
	// For older ones that level is debugging, which logs every token.
	quietByDefault = regexp.MustCompile(`4: trace|draft-simple`)
)

// llamaPrepare has a build for a GPU log how it splits the weights, and gives one that saves depths a folder.
func llamaPrepare(l Launch, p Program) (Invocation, error) {
	var added Invocation
	chosen := p.Has("--verbose") || p.Either("--verbosity", "LLAMA_LOG_VERBOSITY")+p.Env["LLAMA_ARG_LOG_VERBOSITY"] != ""
	if l.Backend != "" && l.Backend != "cpu" && !chosen && quietByDefault.MatchString(p.Ask("--help")) {
		added.Settings = []string{"-lv", "4"}
	}
	if l.Backend != "cpu" && !p.Elsewhere && !p.Has("--api-key", "--api-key-file") && needsKeyFile(p.Ask("--help")) {
		added.Settings = append(added.Settings, "--api-key-file", KeyFileMark)
	}
	if savesDepths(l, p) {
		added.Settings = append(added.Settings, "--slot-save-path", ScratchMark)
	}
	return added, nil
}

// needsKeyFile knows ik_llama.cpp, which reads no key from its environment, and does not name its back end either.
func needsKeyFile(help string) bool {
	return strings.Contains(help, "--api-key-file") && !strings.Contains(help, "LLAMA_API_KEY")
}

func llamaBackend(_ record.EngineSpec, p Program) string {
	if named := AcceleratorBackend(p.Either("--device", "LLAMA_ARG_DEVICE")); named != "" {
		return named
	}
	if _, list, ok := strings.Cut(p.Ask("--list-devices"), "Available devices:"); ok { // an old build does not say
		gpus, _ := listedGPUs(list)
		return cmp.Or(strings.Join(gpus, "+"), "cpu")
	}
	return ""
}

func llamaLoad(ctx context.Context, s *Server) (Facts, error) {
	if _, err := listModels(ctx, s); err != nil {
		return Facts{}, err
	}
	if s.Scratch {
		s.depth = &savedDepth{}
	}
	// A router answers for a model only when asked by its name, and loads it for that.
	var router struct{ Role string }
	if s.get(ctx, "/props", &router) != nil || router.Role != "router" {
		return llamaFacts(ctx, s.Endpoint)
	}
	routed := s.with("model", s.Model)
	if _, err := routed.do(ctx, http.MethodGet, "/props", nil); err != nil {
		return Facts{}, fmt.Errorf("the router cannot serve %s: %w", s.Model, err)
	}
	return llamaFacts(ctx, routed)
}

func llamaFacts(ctx context.Context, server Endpoint) (Facts, error) {
	var props struct {
		Build     string `json:"build_info"`
		ModelPath string `json:"model_path"`
		Slots     int    `json:"total_slots"`
		Slot      struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if err := server.get(ctx, "/props", &props); Status(err) == http.StatusUnauthorized {
		return Facts{}, err
	}
	known := Facts{
		Version: props.Build, ModelPath: props.ModelPath,
		Slots: positive(props.Slots), ContextTokens: positive(props.Slot.Context),
	}
	if known.Slots != nil {
		known.llama = &server
	}
	// /props says "none" even while the server drafts.
	type slot struct{ Speculative bool }
	var slots []slot
	if server.get(ctx, "/slots", &slots) == nil && slices.Contains(slots, slot{true}) {
		known.Speculation = unknownSpeculation
	}
	return known, nil
}

func llamaFields() map[string]any {
	return map[string]any{"timings_per_token": true, "cache_prompt": false}
}

func llamaCount(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	tokens, err := llamaPromptTokens(ctx, s, record.Prompt{Messages: messages})
	return len(tokens), err
}

func llamaRuns(s *Server, p Process) bool {
	if s.Upstream != "" { // the proxy may run several
		return !p.Interpreter && slices.Contains(p.Args(), s.Facts.ModelPath)
	}
	for path := range p.Mapped() {
		if strings.HasPrefix(filepath.Base(path), "libllama") {
			return true
		}
	}
	// A static build under any name is still no script.
	return isProgram([]string{llamaServer}, p.Executable()) || p.Serves && !p.Interpreter && s.Facts.Version != ""
}

func llamaObserve(s *Server, own Program, log string) Setup {
	setup := Setup{Speculation: llamaSpeculation(own.Settings), Sighting: readPlacement(log)}
	layers, devices := own.Either("--n-gpu-layers", "LLAMA_ARG_N_GPU_LAYERS"), own.Either("--device", "LLAMA_ARG_DEVICE")
	if layers == "0" || devices == "none" {
		setup.Sighting = onCPU("its flags keep every layer on the CPU")
	} else {
		setup.AcceleratorAsked = layers != "" && layers != "auto" || AcceleratorBackend(devices) != ""
	}
	// Short of the weights' own buffers, the program's list of devices knows better than its log,
	// which since b9829 names none, and may complain of one backend while it uses another.
	if setup.Split == nil && layers != "0" && devices != "none" && !bufferLine.MatchString(log) {
		switch listed := llamaBackend(s.Launch.Spec, Program{Ask: own.Ask}); {
		case listed == "cpu" && !own.Has("--rpc"):
			setup.Sighting = onCPU("--list-devices shows no GPU")
		case listed != "" && listed != "cpu":
			first, _, _ := strings.Cut(listed, "+")
			setup.Sighting = onGPU(cmp.Or(AcceleratorBackend(devices), first), "--list-devices shows a GPU, and the flags allow offloading to it")
		}
	}
	if split := setup.Split; split != nil {
		moved := movesTensors(own.Settings)
		split.Partial = split.Partial || moved
		split.Asked = moved || layers != "" || own.Has("--fit", "--fit-target", "--fit-ctx")
	}
	const debugLevel = 5
	for _, flag := range flags.Split(own.Args) {
		name := llamaFlags.Canonical(flag.Name)
		if name == "--verbose" || name == "--verbosity" && number(strings.Join(flag.Values, "")) >= debugLevel {
			setup.Debugging = append(setup.Debugging, strings.Join(flag.Args(), " "))
		}
	}
	for _, name := range []string{"LLAMA_LOG_VERBOSITY", "LLAMA_ARG_LOG_VERBOSITY"} {
		if number(own.Env[name]) >= debugLevel {
			setup.Debugging = append(setup.Debugging, name+"="+own.Env[name])
		}
	}
	return setup
}

// movesTensors reports whether the settings keep some tensors of offloaded layers on the CPU.
func movesTensors(own Settings) bool {
	overridden := slices.ContainsFunc(flags.Split(own.Args), func(flag flags.Flag) bool {
		return llamaFlags.Canonical(flag.Name) == "--override-tensor" && strings.Contains(strings.Join(flag.Values, ""), "=CPU")
	})
	return overridden || own.Has("--cpu-moe") || number(own.Env["LLAMA_ARG_CPU_MOE"]) > 0 ||
		number(own.Either("--n-cpu-moe", "LLAMA_ARG_N_CPU_MOE"))+number(own.Flag("--n-cpu-ffn")) > 0
}

func llamaSpeculation(own Settings) string {
	own.Dialect = llamaFlags
	switch named := own.Either("--spec-type", "LLAMA_ARG_SPEC_TYPE"); {
	case named != "" && named != "none":
		return named
	case own.Has("--spec-draft-model", "--spec-draft-hf"):
		return "draft-simple"
	case own.Has("--spec-default"):
		return "ngram-mod"
	}
	return ""
}

// llamaFlags has the names of every build that we support, from b9222 on.
var llamaFlags = flags.NewDialect(`
--help -h --usage, --cache-list -cl, --threads -t, --threads-batch -tb, --cpu-mask -C, --cpu-range -Cr,
--cpu-mask-batch -Cb, --cpu-range-batch -Crb, --ctx-size -c, --predict -n --n-predict, --batch-size -b,
--ubatch-size -ub, --flash-attn -fa, --escape -e, --kv-offload -kvo -nkvo, --repack -nr, --cache-type-k -ctk,
--cache-type-v -ctv, --defrag-thold -dt, --direct-io -dio -ndio, --device -dev, --override-tensor -ot,
--cpu-moe -cmoe, --n-cpu-moe -ncmoe, --n-gpu-layers -ngl --gpu-layers, --split-mode -sm, --tensor-split -ts,
--main-gpu -mg, --fit -fit, --fit-target -fitt, --fit-ctx -fitc, --model -m, --model-url -mu,
--docker-repo -dr, --hf-repo -hf -hfr, --hf-file -hff, --hf-repo-v -hfv -hfrv, --hf-file-v -hffv,
--hf-token -hft, --verbose -v --log-verbose, --verbosity -lv --log-verbosity,
--spec-draft-type-k -ctkd --cache-type-k-draft, --spec-draft-type-v -ctvd --cache-type-v-draft, --seed -s,
--sampler-seq --sampling-seq, --temp --temperature, --top-nsigma --top-n-sigma, --typical --typical-p,
--logit-bias -l, --json-schema -j, --json-schema-file -jf, --backend-sampling -bs,
--spec-draft-hf -hfd -hfrd --hf-repo-draft, --spec-draft-threads -td --threads-draft,
--spec-draft-threads-batch -tbd --threads-batch-draft, --spec-draft-cpu-mask -Cd --cpu-mask-draft,
--spec-draft-cpu-range -Crd --cpu-range-draft, --spec-draft-cpu-strict --cpu-strict-draft,
--spec-draft-prio --prio-draft, --spec-draft-poll --poll-draft,
--spec-draft-cpu-mask-batch -Cbd --cpu-mask-batch-draft,
--spec-draft-cpu-strict-batch --cpu-strict-batch-draft, --spec-draft-prio-batch --prio-batch-draft,
--spec-draft-poll-batch --poll-batch-draft, --spec-draft-override-tensor -otd --override-tensor-draft,
--spec-draft-cpu-moe -cmoed --cpu-moe-draft,
--spec-draft-n-cpu-moe --spec-draft-ncmoe -ncmoed --n-cpu-moe-draft, --spec-draft-p-split --draft-p-split,
--spec-draft-p-min --draft-p-min, --spec-draft-device -devd --device-draft,
--spec-draft-ngl -ngld --gpu-layers-draft --n-gpu-layers-draft, --spec-draft-model -md --model-draft,
--lookup-cache-static -lcs, --lookup-cache-dynamic -lcd, --ctx-checkpoints -ctxcp --swa-checkpoints,
--checkpoint-every-n-tokens -cpent, --cache-ram -cram, --kv-unified -kvu -no-kvu, --reverse-prompt -r,
--special -sp, --parallel -np, --cont-batching -cb -nocb, --mmproj -mm, --mmproj-url -mmu, --alias -a,
--embedding --embeddings, --rerank --reranking, --timeout -to, --reasoning -rea,
--slot-prompt-similarity -sps, --model-vocoder -mv, --load-mode -lm, --lazy-mode -lzm,
--n-cpu-ffn -ncffn, --ple --shard, --checkpoint-min-step -cms, --mmproj-device -mmdev,
--ui --webui, --ui-config --webui-config, --ui-config-file --webui-config-file, --ui-mcp-proxy --webui-mcp-proxy,
--agent -ag -no-ag`)
