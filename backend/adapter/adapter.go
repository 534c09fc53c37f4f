// Package adapter holds all that differs from one engine to another. An engine
// is one Engine in one file, and one line of All. Other packages ask For about
// a trait, and never name a kind. Nothing here launches a program: package
// engine does, by what it reads here.
package adapter

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/backend/record"
	"assay/internal/flags"
)

// All lists the engines in the order of showing. The first is the default.
var All = []*Engine{
	llamaCpp,
	ollama,
	vllm,
	lemonade,
	openAI,
}

// For returns the engine of a kind. An unknown kind is any OpenAI-compatible server.
func For(kind record.EngineKind) *Engine {
	if i := slices.IndexFunc(All, func(e *Engine) bool { return e.Kind == kind }); i >= 0 {
		return All[i]
	}
	return openAI
}

// Engine describes one kind of server. Compatible fills in what one leaves out.
type Engine struct {
	Kind  record.EngineKind
	Label string
	// Programs are the names under which it is installed, and Install says how to get one.
	Programs []string
	Install  string
	// Owner is its owned_by in /v1/models, by which it is known under another kind.
	Owner     string
	UsualPort int
	// APIPath is what its manual puts in the base URL, and its functions add themselves.
	APIPath string

	Models Models
	// Flags is fixed here, not asked of the program, so that a recipe means the same on a machine that lacks it.
	Flags flags.Dialect
	// ModelFlags would load another model than the one on record. DraftFlag takes a draft model.
	ModelFlags []string
	DraftFlag  string
	// ByOptions says that it is set up by the recipe's options more than by flags.
	ByOptions bool
	// HelpFlags are tried in turn for its list of flags. It may take Patience to answer.
	HelpFlags []string
	Patience  time.Duration
	// Variables are the prefixes of those that it reads. LocationVariables differ from one repeat to the next.
	Variables, LocationVariables []string
	// KeyVariable holds its API key. GuardedPath is refused without that, and is set if all its work is too.
	KeyVariable, GuardedPath string
	// RequestLine matches the line that it logs for each request of any client.
	RequestLine *regexp.Regexp

	Pinning Pinning
	// HidesCache says that it always reuses prompts, and may not say so; EndsAnswers that it ignores ignore_eos.
	HidesCache, EndsAnswers bool
	// CacheTypes are the flags and variables that set the KV cache's precision.
	CacheTypes []string
	// Caching is empty for an engine whose prompt cache has no settings that Assay knows.
	Caching Caching
	// NoToolChoice says that its API has no tool_choice.
	NoToolChoice bool

	// Paste reads a command line that starts this engine, and reports whether it is one.
	Paste func(*Pasted) bool
	// Check finds what would keep a recipe from starting, as a *fault.Input.
	Check func(record.EngineSpec, Settings) error
	// Port is the one that the recipe insists on, or 0.
	Port   func(record.EngineSpec, Settings) int
	Invoke func(Launch, Program) Invocation
	// Prepare runs just before a real launch, and may ask the program. What it
	// adds serves Assay and leaves the engine's work as it is, so it is no part of the run's identity.
	Prepare func(Launch, Program) (Invocation, error)
	// Respell puts the arguments as a build takes them that has refused one flag. It is nil if there is no other way.
	Respell func(args []string, refused string) []string
	// Backend says before a launch what the program would compute with, or "". Several are joined by +.
	Backend func(record.EngineSpec, Program) string
	// Sizer is nil for an engine that cannot count a launch's memory beforehand.
	Sizer *Sizer

	// Healthy returns nil once the server answers, and ErrLoading until then.
	Healthy func(context.Context, *Server) error
	// Load makes the model ready and says what the server knows of itself.
	Load        func(context.Context, *Server) (Facts, error)
	Chat        func(*Server, Call) Chat
	CountTokens func(context.Context, *Server, []record.Message) (int, error)
	// PromptTokens gives the tokens that it would read for a request.
	PromptTokens func(context.Context, *Server, record.Prompt) ([]int, error)
	// Predict and Tokenize serve fidelity. An engine without Predict has no figure, and one without Tokenize takes text.
	Predict  func(context.Context, *Server, Prefix) (record.Prediction, error)
	Tokenize func(ctx context.Context, s *Server, text string, special bool) ([]int, error)
	// Render and Write serve parity, beside those two. An engine without them has only its answers compared.
	Render func(context.Context, *Server, record.Prompt) (Prefix, error)
	Write  func(ctx context.Context, s *Server, p Prefix, tokens int, cold bool) (Writing, error)
	// Settle does, untimed, what would else fall within the time of a call. It may change the call.
	Settle func(context.Context, *Server, *Call) error
	// Traffic reads its counts of the work for all clients, and reports whether it has any.
	Traffic func(context.Context, *Server) (Traffic, bool)
	// Runs tells the engine's own process from wrappers and proxies.
	Runs func(*Server, Process) bool
	// Observe reads how a running engine is set up, from its program and the beginning of its log.
	Observe func(s *Server, running Program, log string) Setup
}

// Generic reports whether this kind stands for any server, and so has no usual program.
func (e *Engine) Generic() bool { return len(e.Programs) == 0 }

// IsProgram reports whether a path names the engine's program.
func (e *Engine) IsProgram(path string) bool { return isProgram(e.Programs, path) }

func isProgram(programs []string, path string) bool {
	name := path[strings.LastIndexAny(path, `/\`)+1:]
	return slices.ContainsFunc(programs, func(program string) bool { return strings.HasPrefix(name, program) })
}

// Models says what a recipe's model may be. At its zero value, that is a file or any name.
type Models int

// The ways to name a model.
const (
	ModelFiles Models = iota + 1
	// HubNames are repositories on the Hugging Face Hub, or else files.
	HubNames
	// StoreNames are those of a store on this machine, into which a file is copied.
	StoreNames
	// OwnNames are the server's alone, and each says on which device it runs.
	OwnNames
)

// Pinning is what package hardware must know to keep a launch on its devices.
type Pinning struct {
	NPU bool
	// NeverVulkan and AlsoVulkan are for engines that have no such backend, or have it beside their native one.
	NeverVulkan, AlsoVulkan bool
	// CUDAByIndex is for an engine that takes no UUID in CUDA_VISIBLE_DEVICES.
	CUDAByIndex bool
	// CPUOnly holds variables that keep it off every GPU. Without any, the drivers' own are set.
	CPUOnly map[string]string
}

// Pasted is one command of a pasted script. Paste fills in Spec, and may take variables out of Env.
type Pasted struct {
	Words []string
	Env   map[string]string
	Spec  record.EngineSpec
	Notes []string
}

// take removes a flag from the arguments and returns its value.
func (p *Pasted) take(dialect flags.Dialect, name string) string {
	flag, _ := dialect.Find(p.Spec.Args, name)
	p.Spec.Args = dialect.Without(p.Spec.Args, name)
	return strings.Join(flag.Values, " ")
}
