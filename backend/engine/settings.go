package engine

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/proc"
	"assay/internal/secret"
)

var (
	// libraryVariable matches what the libraries of engines and the drivers read.
	libraryVariable = regexp.MustCompile(`^(GGML|CUDA|CUBLAS|NCCL|HIP|HSA|ROCR|ROCBLAS|ROCP|AMD|` +
		`SYCL|ONEAPI|ZES?|ZET|UR|IGC|CCL|MKL|DNNL|ONEDNN|OMP|KMP|GOMP|OPENBLAS|VK|RADV|MESA|TORCH|PYTORCH|TRITON|XRT|GPU|ROCPROF|NSYS|UNITRACE)_|^LD_PRELOAD$`)
	// profilerVariable matches the settings that slow an engine in order to watch it.
	profilerVariable = regexp.MustCompile(`PROFIL|PERF_LOGGER|(^|_)(DEBUG|TRACE|TRACING|VERBOSE|VALIDATION)(_|$)|LAUNCH_BLOCKING|SERIALIZE_KERNEL|^AMD_LOG_LEVEL$`)
	profilerPrograms = []string{
		"nsys", "ncu", "nvprof", "compute-sanitizer", "rocprof", "rocprofv2", "rocprofv3", "vtune", "unitrace", "onetrace",
		"ze_tracer", "perf", "valgrind", "strace", "ltrace", "gdb", "heaptrack", "py-spy",
	}
	// locationFlags say where things are, which differs from one repeat to the next.
	locationFlags = []string{"--host", "--port", "--model", "--spec-draft-model"}
)

func isRelevant(variable string) bool {
	prefix, _, _ := strings.Cut(variable, "_")
	return libraryVariable.MatchString(variable) || slices.Contains(record.DeviceSelectors, variable) ||
		slices.ContainsFunc(adapter.All, func(kind *adapter.Engine) bool { return slices.Contains(kind.Variables, prefix) })
}

// Placement says whether the engine's settings ask for an accelerator, and
// whether the engine says that it got one.
func (s *Server) Placement(ctx context.Context) record.Placement {
	setup := s.observe(ctx, s.mainProcess())
	return record.Placement{AcceleratorAsked: setup.AcceleratorAsked, OnCPU: setup.OnCPU, Evidence: setup.Evidence, Split: setup.Split}
}

func (s *Server) observe(ctx context.Context, main proc.ID) adapter.Setup {
	running := adapter.Program{Ask: func(string) string { return "" }}
	// Only a program that we launched, and that proved to be the engine, is run again.
	if l := s.api.Launch; s.process != nil && main != 0 && !s.launchedAnyServer() {
		l.Spec.Env = lo.Assign(l.Env, l.Spec.Env)
		running = program(ctx, l.Spec, l.Home, nil)
	}
	running.Args, running.Env = s.settings(main)
	running.Dialect = s.kind.Flags
	return s.kind.Observe(&s.api, running, s.log.head())
}

// identifySettings records how the engine was started: as the process itself
// shows it where it can be read, since a wrapper may have added to it.
func (s *Server) identifySettings(ctx context.Context, main proc.ID, engine *record.Engine) {
	args, env := s.settings(main)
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
	setup, facts := s.observe(ctx, main), s.api.Facts
	engine.Profilers = profilers(setup.Debugging, args, env, s.wrapperWords())
	engine.Speculation, engine.Slots = cmp.Or(setup.Speculation, facts.Speculation), cmp.Or(setup.Slots, facts.Slots)
	engine.Backend = adapter.Refine(cmp.Or(setup.Backend, adapter.AcceleratorBackend(facts.Backend), facts.Backend), engine.Libraries)
}

// launchedAnyServer says that the arguments are the recipe's alone, with its {port} still in them.
func (s *Server) launchedAnyServer() bool {
	return s.process != nil && adapter.For(s.api.Launch.Spec.Kind).Generic()
}

func (s *Server) settings(main proc.ID) (args []string, env map[string]string) {
	args, env = slices.Concat(s.line.settings, s.line.args), map[string]string{}
	if main != 0 {
		env = main.Env()
		maps.DeleteFunc(env, func(name, _ string) bool { return !isRelevant(name) })
		if own := main.Args(); len(own) > 1 && !s.launchedAnyServer() {
			args = own[1:]
		}
	}
	if worker := proc.ID(s.api.Facts.Worker); main != 0 && slices.Contains(main.Descendants(), worker) && len(worker.Args()) > 0 {
		args = slices.Concat(args, s.api.Facts.WorkerFlags.Without(worker.Args()[1:], locationFlags...))
	}
	for name, value := range s.line.env {
		env[name] = cmp.Or(env[name], value)
		if strings.Contains(value, adapter.PortMark) {
			env[name] = value
		}
	}
	delete(env, s.line.key.variable)
	for _, kind := range adapter.All {
		maps.DeleteFunc(env, func(name, _ string) bool { return slices.Contains(kind.LocationVariables, name) })
	}
	return args, env
}

func (s *Server) withoutLocations(args []string) []string {
	if s.launchedAnyServer() {
		return args
	}
	for _, added := range flags.Split(s.line.prepared) {
		args = s.kind.Flags.Without(args, added.Name)
	}
	list := flags.Split(s.kind.Flags.Without(args, locationFlags...))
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

// profilers adds to the settings already found those that any engine may have.
func profilers(found, args []string, env map[string]string, wrappers []string) []string {
	for name, value := range env {
		off := slices.Contains([]string{"", "0", "false", "off", "no"}, strings.ToLower(value))
		debugLevel := strings.Contains(name, "LOG") && strings.EqualFold(value, "debug")
		if isRelevant(name) && (debugLevel || !off && profilerVariable.MatchString(name) && !secret.IsName(name)) {
			found = append(found, name+"="+value)
		}
	}
	for _, flag := range flags.Split(args) {
		if name := strings.ReplaceAll(flag.Name, "_", "-"); strings.HasPrefix(name, "--profil") || name == "--collect-detailed-traces" {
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
