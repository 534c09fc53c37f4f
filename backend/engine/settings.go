package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/proc"
	"assay/internal/secret"
)

// unknownSpeculation is that of a server which drafts, but does not say how.
const unknownSpeculation = "on"

var (
	// relevantVariable matches what engines, their libraries and the drivers read.
	relevantVariable = regexp.MustCompile(`^(GGML|LLAMA|OLLAMA|VLLM|LEMONADE|FLM|CUDA|CUBLAS|NCCL|HIP|HSA|ROCR|ROCBLAS|ROCP|AMD|` +
		`SYCL|ONEAPI|ZES?|ZET|UR|IGC|CCL|MKL|DNNL|ONEDNN|OMP|KMP|GOMP|OPENBLAS|VK|RADV|MESA|TORCH|PYTORCH|TRITON|XRT|GPU|ROCPROF|NSYS|UNITRACE)_|^LD_PRELOAD$`)
	// profilerVariable matches the settings that slow an engine in order to watch it.
	profilerVariable = regexp.MustCompile(`PROFIL|PERF_LOGGER|(^|_)(DEBUG|TRACE|TRACING|VERBOSE|VALIDATION)(_|$)|LAUNCH_BLOCKING|SERIALIZE_KERNEL|^AMD_LOG_LEVEL$`)
	profilerPrograms = []string{
		"nsys", "ncu", "nvprof", "compute-sanitizer", "rocprof", "rocprofv2", "rocprofv3", "vtune", "unitrace", "onetrace",
		"ze_tracer", "perf", "valgrind", "strace", "ltrace", "gdb", "heaptrack", "py-spy",
	}
	// locationFlags say where things are, which differs from one repeat to the next.
	locationFlags = []string{"--host", "--port", "--model", "--spec-draft-model"}
	ollamaSlots   = regexp.MustCompile(`(?: Parallel:|--parallel |-np )(\d+)`)
)

// identifySettings records how the engine was started: as the process itself
// shows it where it can be read, since a wrapper may have added to it.
func (s *Server) identifySettings(main proc.ID, engine *record.Engine) {
	args, env := s.settings(main)
	kind := s.kind()
	switch {
	case s.process != nil:
		engine.Command = secret.MaskArgs(s.argv)
	case main != 0:
		engine.Command = secret.MaskArgs(main.Args())
	default:
		engine.Unknown = append(engine.Unknown, "the engine's arguments and environment: "+s.whyHidden())
	}
	engine.Args = secret.MaskArgs(s.withoutLocations(args))
	engine.Env = secret.MaskEnv(env)
	engine.Profilers = profilers(kind, args, env, s.wrapperWords())
	engine.Speculation = cmp.Or(speculation(kind, args, env), s.facts.speculation)
	switch kind {
	case record.VLLM:
		engine.Slots = positive(number(flagValue(kind, args, "--max-num-seqs")))
	case record.Ollama: // it gives some architectures one slot, whatever it was asked
		engine.Slots = positive(number(env["OLLAMA_NUM_PARALLEL"]))
		if logged := ollamaSlots.FindStringSubmatch(s.log.head()); logged != nil {
			engine.Slots = positive(number(logged[1]))
		}
	default:
	}
}

// kind is what the engine turned out to be.
func (s *Server) kind() record.EngineKind {
	for kind, a := range adapters {
		if a == s.adapter {
			return kind
		}
	}
	return record.OpenAI
}

func (s *Server) settings(main proc.ID) (args []string, env map[string]string) {
	args, env = slices.Concat(s.line.settings, s.line.args), map[string]string{}
	if main != 0 {
		env = main.Env()
		maps.DeleteFunc(env, func(name, _ string) bool { return !relevantVariable.MatchString(name) })
		// A launched server of an unknown kind keeps the recipe's {port} in its arguments.
		if own := main.Args(); len(own) > 1 && (s.process == nil || s.launch.Spec.Kind != record.OpenAI) {
			args = own[1:]
		}
	}
	if worker := proc.ID(s.facts.worker); main != 0 && slices.Contains(main.Descendants(), worker) && len(worker.Args()) > 0 {
		args = slices.Concat(args, flags.For(record.LlamaCpp).Without(worker.Args()[1:], locationFlags...))
	}
	for name, value := range s.line.env {
		env[name] = cmp.Or(env[name], value)
		if strings.Contains(value, portMark) {
			env[name] = value
		}
	}
	delete(env, "OLLAMA_HOST")
	delete(env, "OLLAMA_MODELS")
	return args, env
}

func (s *Server) withoutLocations(args []string) []string {
	if s.process != nil && s.launch.Spec.Kind == record.OpenAI {
		return args
	}
	list := flags.Split(flags.For(s.kind()).Without(args, locationFlags...))
	if len(list) > 0 && list[0].Name == "" { // a script, "serve" or the model
		list = list[1:]
	}
	return flags.Join(list)
}

// wrapperWords lists the programs of the launch, those that a script started too.
func (s *Server) wrapperWords() []string {
	words := slices.Clone(s.line.prefix)
	for _, id := range s.launched() {
		words = append(words, id.Name())
	}
	return words
}

func profilers(kind record.EngineKind, args []string, env map[string]string, wrappers []string) []string {
	var found []string
	for name, value := range env {
		off := slices.Contains([]string{"", "0", "false", "off", "no"}, strings.ToLower(value))
		debugLevel := strings.Contains(name, "LOG") && strings.EqualFold(value, "debug") || name == "LLAMA_LOG_VERBOSITY" && number(value) > 4
		if relevantVariable.MatchString(name) && (debugLevel || !off && profilerVariable.MatchString(name) && !secret.IsName(name)) {
			found = append(found, name+"="+value)
		}
	}
	for _, flag := range flags.Split(args) {
		switch name := flags.For(kind).Canonical(flag.Name); {
		case strings.HasPrefix(flag.Name, "--no-"):
		case strings.HasPrefix(name, "--profil"), name == "--collect-detailed-traces",
			name == "--verbose" && kind == record.LlamaCpp,
			name == "--verbosity" && number(strings.Join(flag.Values, "")) > 4:
			found = append(found, strings.Join(flag.Args(), " "))
		}
	}
	for _, word := range wrappers {
		if name := word[strings.LastIndexByte(word, '/')+1:]; slices.Contains(profilerPrograms, name) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func speculation(kind record.EngineKind, args []string, env map[string]string) string {
	if config := flagValue(kind, args, "--speculative-config"); config != "" {
		var parsed struct{ Method string }
		_ = json.Unmarshal([]byte(config), &parsed) // it is on, whatever its form
		return cmp.Or(parsed.Method, flagValue(kind, args, "--spec-method"), "draft")
	}
	named := cmp.Or(flagValue(kind, args, "--spec-type"), env["LLAMA_ARG_SPEC_TYPE"],
		flagValue(kind, args, "--speculative-config.method"), flagValue(kind, args, "--spec-method"))
	switch {
	case named != "" && named != "none":
		return named
	case hasFlag(record.LlamaCpp, args, "--spec-draft-model", "--spec-draft-hf"):
		return "draft-simple"
	case hasFlag(kind, args, "--spec-default"):
		return "ngram-mod"
	}
	return ""
}
