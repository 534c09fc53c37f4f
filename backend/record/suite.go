package record

// SuiteID names a suite without carrying its prompts.
type SuiteID struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// SHA256 covers the prompts as parsed, not the bytes of the file.
	SHA256    string `json:"sha256"`
	Synthetic bool   `json:"synthetic,omitempty"`
	// Recorded says that it holds an agent's real requests, whose text is private.
	Recorded bool `json:"recorded,omitempty"`
}

// Suite is a fixed list of prompts.
type Suite struct {
	SuiteID
	// Path is the file or folder that it was read from; empty for a built-in suite.
	Path    string   `json:"path,omitempty"`
	Prompts []Prompt `json:"prompts"`
	// Notes says what the file holds that is not sent as it stands.
	Notes []string `json:"notes,omitempty"`
	// Split is set where the recipe, not the file, chose what is held out.
	Split Split `json:"split,omitzero"`
}

// Split is a share of a suite that is held out by lot.
type Split struct {
	Percent float64 `json:"percent"`
	Seed    int     `json:"seed"`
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

	// Tools and ToolChoice are JSON, as the chat completions API takes them.
	Tools      string `json:"tools,omitempty"`
	ToolChoice string `json:"tool_choice,omitempty"`
	// Turns makes it a conversation. Messages and Expect are then those of the first turn, and Turns the rest.
	Turns []Turn `json:"turns,omitempty"`
	// Order is the place of each turn among all the requests of a recorded session.
	Order []int `json:"order,omitempty"`
}

// Message is one message of a chat. Its JSON is that of the chat completions API.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`

	Name      string `json:"name,omitempty"`
	Reasoning string `json:"reasoning_content,omitempty"`
	// ToolCalls is a pointer so that a Message stays comparable; Calls reads it.
	ToolCalls  *[]ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string      `json:"tool_call_id,omitempty"`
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
	// MatchTool expects a tool call. The value is JSON: its name, and any of its arguments.
	MatchTool Match = "tool"
)
