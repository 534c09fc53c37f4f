// Package engine launches inference engines or attaches to them, sends them
// prompts, and records what came back and when.
//
// Each engine is one file that implements adapter. The rest is shared: package
// child keeps processes from outliving us, package wire stamps bytes as they
// arrive, and package stream counts the tokens in them.
package engine

import (
	"context"
	"io"
	"time"

	"assay/backend/engine/internal/stream"
	"assay/backend/record"
	"assay/internal/home"
)

// Launch is what Start needs.
type Launch struct {
	Spec record.EngineSpec
	Home home.Dir
	// ModelPath and DraftPath are empty for names that the server knows.
	ModelPath, DraftPath string
	Workload             record.Workload
	// PromptTokens bounds the longest prompt, to size the context; 0 if unknown.
	PromptTokens int

	Env    map[string]string // pins the devices; the recipe's own settings win
	Prefix []string          // a program to run the engine under, such as numactl

	Clock record.Clock
	// Log gets the engine's output in whole lines, secrets masked, from one goroutine.
	Log io.Writer
	// Hash hashes a file, preferably from a cache.
	Hash func(ctx context.Context, path string) (record.File, error)
}

// Call is one prompt to send. Its functions run on the goroutine of Send.
type Call struct {
	Prompt    record.Prompt
	MaxTokens int
	// Natural never forces the length, as for a warm-up or a canary.
	Natural bool

	// OnSent is called once, when the request has left.
	OnSent func(time.Duration)
	// OnChunk gets each chunk with its time of arrival, up to 0.4 s late. The text
	// is valid only during the call, and may hold part of a character.
	OnChunk func(record.Chunk, []byte)
}

// adapter is what differs from one engine to another.
type adapter interface {
	// programs lists the names under which the engine is installed.
	programs() []string
	// invoke says how to run the program, which ends command.
	invoke(l Launch, command []string) invocation
	// healthy returns nil once the server answers, and errLoading until then.
	healthy(ctx context.Context, s *Server) error
	// load makes the model ready and says what the server knows of itself.
	load(ctx context.Context, s *Server) (facts, error)
	// chat builds the request for a call.
	chat(s *Server, call Call) chat
	countTokens(ctx context.Context, s *Server, messages []record.Message) (int, error)
}

var adapters = map[record.EngineKind]adapter{
	record.LlamaCpp: llamaCpp{},
	record.Ollama:   ollama{},
	record.VLLM:     vllm{},
	record.Lemonade: lemonade{},
	record.OpenAI:   openAI{},
}

func adapterFor(kind record.EngineKind) adapter {
	if a, ok := adapters[kind]; ok {
		return a
	}
	return openAI{}
}

// invocation is what an adapter adds to a recipe's command and arguments.
// Whatever the recipe sets itself is left out.
type invocation struct {
	// subcommand follows the program at once, then location: model, host and port.
	subcommand, location []string
	// settings are the flags for a fair measurement. One that an old build does
	// not know is dropped.
	settings []string
	env      map[string]string
}

// facts is what a server says of itself. Any of it may be empty.
type facts struct {
	version, backend, speculation string
	slots, contextTokens          *int

	model     record.Model
	modelPath string // as the server sees it
	// worker is the process that runs the model, if the server names it.
	worker int

	onCPU    *bool
	evidence string
	// reportsDrafts says that /metrics counts drafted tokens.
	reportsDrafts bool
}

// chat is a request for one answer.
type chat struct {
	url    string
	fields map[string]any
	// optional names the fields that may be left out if the server refuses them,
	// the least useful first. A dot leads into an object.
	optional []string
	decode   stream.Decoder
	// review may amend the record with what only this engine's adapter knows.
	review func(*record.Request, error)
}
