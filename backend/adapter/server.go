package adapter

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"assay/backend/internal/stream"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/proc"
)

// ErrLoading is a server that answers, but is not ready.
var ErrLoading = errors.New("it is not ready")

// Server is a running engine, as its own functions see it.
type Server struct {
	Endpoint
	Launch Launch
	Model  string // the name to ask for
	Facts  Facts
	// Names are all those under which the server lists the model that it will answer with.
	Names []string
	// Launched is false for a server that Assay attached to. Local says that its process is visible here.
	Launched, Local bool
	// Scratch says that its launch asked for a folder.
	Scratch bool
	// Aside is the part of the start that is not the engine's loading.
	Aside time.Duration
	// Alive ends when the server is stopped, and with it every request.
	Alive context.Context

	// depth is nil unless the server needs help to go back to a depth.
	depth *savedDepth
}

// Facts is what a server says of itself. Any of it may be empty.
type Facts struct {
	Version, Backend, Speculation string
	Slots, ContextTokens          *int
	// CacheBlock is the tokens that its cache keeps as one piece.
	CacheBlock int
	// Owner is the owned_by of a server of any kind. An engine that has it takes over.
	Owner string

	Model     record.Model
	ModelPath string // as the server sees it
	// Worker is the process that runs the model, if the server names it, and WorkerFlags its dialect.
	Worker      int
	WorkerFlags flags.Dialect

	sighting      Sighting
	llama         *Endpoint // the llama-server that does the work, which may stand behind this one
	reportsDrafts bool      // /metrics counts drafted tokens
}

// unknownSpeculation is that of a server which drafts, but does not say how.
const unknownSpeculation = "on"

// Call is one prompt to send. Its functions run on the goroutine of Send.
type Call struct {
	Prompt    record.Prompt
	MaxTokens int
	// Natural never forces the length, as for a warm-up or a canary.
	Natural bool
	// Greedy sets the sampling of the recipe aside.
	Greedy bool
	// Turn counts a conversation's requests from 1, and Salt is the same for all of them.
	Turn int
	Salt string
	// Tokens, if any, are sent in place of the prompt's messages. Cold has the engine reuse
	// none of them. Both are for the depth lane.
	Tokens []int
	Cold   bool
	// Depth is how many of the Tokens the engine holds already. With Fills, it is to keep so many for later calls.
	Depth int
	Fills bool

	// OnSent is called once, when the request has left.
	OnSent func(time.Duration)
	// OnChunk gets each chunk with its time of arrival, up to 0.4 s late. The text
	// is valid only during the call, and may hold part of a character.
	OnChunk func(record.Chunk, []byte)
}

// Chat is a request for one answer.
type Chat struct {
	URL    string
	Fields map[string]any
	// Optional names the fields that may be left out if the server refuses them,
	// the least useful first. A dot leads into an object.
	Optional []string
	Decode   stream.Decoder
	// Review may amend the record with what only this engine's adapter knows.
	Review func(*record.Request, error)
}

// Process is one of a launch's, or of the server that Assay attached to.
type Process struct {
	proc.ID
	// Interpreter is Python or the like. Serves says that it owns the port, and is no known proxy.
	Interpreter, Serves bool
}

// Setup is how a running engine is set up.
type Setup struct {
	Slots            *int
	Speculation      string
	AcceleratorAsked bool
	// Debugging lists the flags of its own that slow it in order to watch it.
	Debugging []string
	Sighting
}

// Sighting is what an engine said about where the model is.
type Sighting struct {
	OnCPU             *bool
	Backend, Evidence string
	Split             *record.Offload
}

func onCPU(evidence string) Sighting {
	return Sighting{OnCPU: new(true), Backend: "cpu", Evidence: evidence}
}

func onGPU(backend, evidence string) Sighting {
	return Sighting{OnCPU: new(false), Backend: backend, Evidence: evidence}
}

func placed(cpu bool, evidence string) Sighting {
	if cpu {
		return onCPU(evidence)
	}
	return onGPU("", evidence)
}

// seen is what the server's API says of the placement, or else what its log does.
func (f Facts) seen(logged Sighting) Sighting {
	switch {
	case f.sighting.OnCPU == nil:
		return logged
	case *f.sighting.OnCPU:
		return f.sighting
	}
	seen := onGPU(strings.TrimPrefix(logged.Backend, "cpu"), f.sighting.Evidence)
	seen.Split = cmp.Or(f.sighting.Split, logged.Split)
	return seen
}
