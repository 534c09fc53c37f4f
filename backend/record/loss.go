package record

// Cause is why a turn read tokens that its cache could have kept.
type Cause string

// The causes.
const (
	ByClient   Cause = "client"    // the request changed early
	ByTemplate Cause = "template"  // the request only grew, and the chat template rewrote earlier turns
	Evicted    Cause = "evicted"   // other work took the cache
	NoRewind   Cause = "no-rewind" // the model's cache cannot go back to where the prompts part
	ByEngine   Cause = "engine"    // any other reason, such as a cache that is off
)

// Break is where a prompt parts from that of the turn before.
type Break struct {
	// Token is how many tokens the two share.
	Token int  `json:"token"`
	In    Part `json:"in"`
	// Message is the place of the one that changed, from 1; 0 for the tools or the template.
	Message int `json:"message,omitempty"`
	// Before and After are the few words that differ.
	Before string `json:"before"`
	After  string `json:"after"`
	// Holdable says that the request would have meant the same without the change, as with a clock.
	Holdable bool `json:"holdable,omitempty"`
	// Recorded says that the words are a recording's, which are private.
	Recorded bool `json:"recorded,omitempty"`
}

// Part is a part of a rendered prompt.
type Part string

// The parts.
const (
	InSystem   Part = "system"
	InTools    Part = "tools"
	InHistory  Part = "history"
	InTemplate Part = "template"
)

// Cache is how an engine keeps prompts, as far as its settings and its model tell.
type Cache struct {
	Off bool `json:"off,omitempty"`
	// Forgets is why the model cannot go back to any token. It is empty if it can, or if nothing says.
	Forgets Forgetting `json:"forgets,omitempty"`
	// NoCheckpoints says that the engine saves no earlier states for such a model.
	NoCheckpoints bool `json:"no_checkpoints,omitempty"`
	// Slots is the conversations that it holds at once; 0 if unknown. Spills says that it keeps more in RAM.
	Slots  int  `json:"slots,omitempty"`
	Spills bool `json:"spills,omitempty"`
	// Block is the tokens that it keeps as one piece.
	Block int `json:"block,omitempty"`
}

// Forgetting is a way in which a model keeps less than its whole context.
type Forgetting string

// The ways.
const (
	SlidingWindow  Forgetting = "sliding-window"
	RecurrentState Forgetting = "recurrent"
)
