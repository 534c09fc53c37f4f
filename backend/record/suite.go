package record

// SuiteID names a suite without carrying its prompts.
type SuiteID struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// SHA256 covers the prompts as parsed, not the bytes of the file.
	SHA256    string `json:"sha256"`
	Synthetic bool   `json:"synthetic,omitempty"`
}

// Suite is a fixed list of prompts.
type Suite struct {
	SuiteID
	// Path is the file or folder that it was read from; empty for a built-in suite.
	Path    string   `json:"path,omitempty"`
	Prompts []Prompt `json:"prompts"`
}

// Prompt is one thing to ask.
type Prompt struct {
	ID       string    `json:"id"`
	Workload string    `json:"workload"`
	HeldOut  bool      `json:"held_out"`
	Messages []Message `json:"messages,omitempty"`
	Expect   *Expect   `json:"expect,omitempty"`
	// Variant is above 0 when a suite's prompt is used again under another opening.
	Variant int `json:"variant,omitempty"`
}

// Message is one turn of a chat.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Expect is a known answer.
type Expect struct {
	Match Match  `json:"match"`
	Value string `json:"value"`
}

// Match says how an output is compared with a known answer.
type Match string

// The ways to compare.
const (
	MatchExact Match = "exact"
	MatchRegex Match = "regex"
	MatchJSON  Match = "json"
)
