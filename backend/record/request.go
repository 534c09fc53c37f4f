package record

import "time"

// Phase is a request's part in its run. Only timed requests give metrics.
type Phase string

// The phases, in the order in which they happen.
const (
	Warmup Phase = "warmup"
	Timed  Phase = "timed"
	Canary Phase = "canary"
)

// Rehearsal is the workload of warm-up requests that only have an engine use a shape of batch once.
const Rehearsal = "rehearsal"

// Request is one prompt sent and all that came back. Times are on the run's clock.
type Request struct {
	Seq          int    `json:"seq"` // order of sending within the run, from 0
	Phase        Phase  `json:"phase"`
	Prompt       Prompt `json:"prompt"`
	PromptSHA256 string `json:"prompt_sha256"`
	Level        Level  `json:"level,omitzero"`
	// Seen says that this engine process is known to have had the prompt before.
	Seen bool `json:"seen,omitempty"`
	// Turn is set in the conversation lane.
	Turn *TurnFacts `json:"turn,omitempty"`

	Sent     time.Duration `json:"sent_ns"`
	Ended    time.Duration `json:"ended_ns"`
	Chunks   []Chunk       `json:"chunks,omitempty"`
	Counting Counting      `json:"counting"`
	// Tally is set where the chunks and the engine's count differ.
	Tally *Tally `json:"tally,omitempty"`

	// The engine's own counts. PromptTokens includes CachedTokens.
	PromptTokens *int          `json:"prompt_tokens"`
	OutputTokens *int          `json:"output_tokens"`
	CachedTokens *int          `json:"cached_tokens"`
	Engine       EngineTimings `json:"engine,omitzero"`
	// These are set where the engine gives no CachedTokens. Repeated is the share of the prompt that began an
	// earlier one of the run. CountsNewOnly says that PromptTokens is too small to include what was cached.
	Repeated      float64 `json:"repeated,omitempty"`
	CountsNewOnly bool    `json:"counts_new_only,omitempty"`

	Finish string `json:"finish,omitempty"` // the engine's reason: stop, length, ...
	// Truncated says that the context size cut the prompt or the answer.
	Truncated bool   `json:"truncated,omitempty"`
	Error     string `json:"error,omitempty"`
	// Overran says that the engine ignored the token cap, so Assay hung up.
	Overran bool `json:"overran,omitempty"`
	// OtherModel is set when the answer names another model than the one asked for.
	OtherModel *OtherModel `json:"other_model,omitempty"`
	// Others says whether the engine served other clients meanwhile. It is empty where it served none.
	Others OtherClients `json:"other_clients,omitempty"`
	// Aborted says that the user cancelled it, which is no fault of the engine.
	Aborted bool `json:"aborted,omitempty"`

	Output       string `json:"output,omitempty"` // the answer and its tool calls
	Reasoning    string `json:"reasoning,omitempty"`
	OutputSHA256 string `json:"output_sha256,omitempty"` // of reasoning, then output
	// ToolCalls holds the answer's tool calls again, apart from its text.
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Stated stands in for texts that an export left out or redacted.
	Stated *TextFacts `json:"stated,omitempty"`
}

// Level is a request's place on its lane's axis.
type Level struct {
	Depth       int     `json:"depth,omitempty"`
	Concurrency int     `json:"concurrency,omitempty"`
	ArrivalRate float64 `json:"arrival_rate,omitempty"`

	// In the depth lane, one test reads NewTokens on top of the depth and another
	// writes AnswerTokens there. Together makes them one request.
	NewTokens    int  `json:"new_tokens,omitempty"`
	AnswerTokens int  `json:"answer_tokens,omitempty"`
	Together     bool `json:"together,omitempty"`
}

// Chunk is one stream event that carried generated tokens. Events that arrived
// in one read stay apart, with the same time.
type Chunk struct {
	At     time.Duration `json:"at_ns"`
	Tokens int           `json:"tokens"`
}

// Counting says how far Chunk.Tokens can be trusted.
type Counting string

// Without a count per chunk, every Chunk.Tokens is 1.
const (
	CountedPerChunk Counting = "per-chunk"
	CountedInTotal  Counting = "total"
	NotCounted      Counting = "none"
)

// Tally is what explains a difference between an answer's chunks and the engine's count.
type Tally struct {
	// Hidden is the tokens that were counted, but never streamed, as some servers do with reasoning.
	Hidden int `json:"hidden,omitempty"`
	// Uncounted is the opening chunks, sent as reasoning, that the count leaves out.
	Uncounted int `json:"uncounted,omitempty"`
	// Markers is the counted tokens that opened and closed the reasoning, and so made no text.
	Markers int `json:"markers,omitempty"`
	// ChunkBytes is each chunk's length of text, where some must hold several tokens.
	ChunkBytes []int `json:"chunk_bytes,omitempty"`
}

// OtherClients is what an engine's own counts show of requests that were not Assay's.
type OtherClients string

// Requests that overlap are judged together, and the last to end holds the answer.
const (
	OthersServed  OtherClients = "served"
	OthersUnknown OtherClients = "unknown"
)

// OtherModel names both sides of a mix-up.
type OtherModel struct {
	Asked    string `json:"asked"`
	Answered string `json:"answered"`
}

// EngineTimings is what the engine said about a request.
type EngineTimings struct {
	QueueMs  *float64 `json:"queue_ms,omitempty"`
	PromptMs *float64 `json:"prompt_ms,omitempty"`
	DecodeMs *float64 `json:"decode_ms,omitempty"` // first to last token
	// ReportedTokS is the engine's rate as it printed it, whatever its formula.
	ReportedTokS *float64 `json:"reported_tok_s,omitempty"`
	Drafted      *int     `json:"drafted,omitempty"`
	Accepted     *int     `json:"accepted,omitempty"`
}

// TextFacts is what analysis reads from a prompt and its output.
type TextFacts struct {
	Empty      bool     `json:"empty,omitempty"`
	Degenerate bool     `json:"degenerate,omitempty"` // one short piece over and over
	Noise      bool     `json:"noise,omitempty"`      // a jumble of scripts and symbols
	Overlap    *float64 `json:"overlap,omitempty"`    // share of the output found in the input, 0 to 1
	Correct    *bool    `json:"correct,omitempty"`    // nil without a known answer
	// ToolCall is empty unless the suite expects one.
	ToolCall CallOutcome `json:"tool_call,omitempty"`
}
