package record

// The roles of a chat.
const (
	RoleSystem    = "system"
	RoleDeveloper = "developer"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// ToolCall is a model's request to run a tool, in the form of the chat completions API.
type ToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"` // always "function"
	Function ToolFunction `json:"function"`
}

// ToolFunction is the tool that a call names. Arguments is JSON, unless the model wrote it wrongly.
type ToolFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Calls returns the tool calls of an assistant's message.
func (m Message) Calls() []ToolCall {
	if m.ToolCalls == nil {
		return nil
	}
	return *m.ToolCalls
}

// Turn is one request of a conversation, as its suite gives it.
type Turn struct {
	// Messages are added to the request of the turn before. Unless they begin
	// with a recorded answer, the model's own goes between.
	Messages []Message `json:"messages,omitempty"`
	// Whole says that Messages take the place of the history, as after an edit.
	Whole bool `json:"whole,omitempty"`
	// Edits, in place of Messages, make this request of the one before.
	Edits []Splice `json:"edits,omitempty"`
	// Tools, if not empty, replaces the conversation's from this turn on. An empty list removes them.
	Tools  string  `json:"tools,omitempty"`
	Expect *Expect `json:"expect,omitempty"`
}

// Splice puts Messages in the place of Drop messages of a request, from the one with the index At.
type Splice struct {
	At       int       `json:"at"`
	Drop     int       `json:"drop"`
	Messages []Message `json:"messages,omitempty"`
}

// TurnFacts is a request's place in its conversation.
type TurnFacts struct {
	Conversation string `json:"conversation"`
	Number       int    `json:"number"` // from 1
	Of           int    `json:"of"`     // the conversation's turns; 0 while an agent is being recorded
	// SharedTokens is how far this prompt begins as that of the turn before did; nil if unknown.
	SharedTokens *int `json:"shared_tokens"`
	// Estimated says that SharedTokens comes from the texts, not from the engine's tokenizer.
	Estimated bool `json:"estimated,omitempty"`
	// OldTokens is how far it would have, had the rendered prompt only grown. Break is where it did not.
	OldTokens *int   `json:"old_tokens,omitempty"`
	Break     *Break `json:"break,omitempty"`
	// Between is how many other conversations the engine served since the turn before.
	Between int   `json:"between,omitempty"`
	Cache   Cache `json:"cache,omitzero"`
	// Recorded says that the conversation is one of an agent's session.
	Recorded bool `json:"recorded,omitempty"`
	// Edited says that the suite changed the history or the tools before this turn.
	Edited bool `json:"edited,omitempty"`
	// OwnAnswer says that the history holds an answer of this model's, for want of a recorded one.
	OwnAnswer bool `json:"own_answer,omitempty"`
	// SameOpening says that an earlier conversation of the launch began with the same message.
	SameOpening bool `json:"same_opening,omitempty"`
}

// CallOutcome is what a model did where its suite expects a tool call.
type CallOutcome string

// The outcomes.
const (
	CallRight     CallOutcome = "right"
	CallWrong     CallOutcome = "wrong"     // another tool, other arguments, or no call
	CallMalformed CallOutcome = "malformed" // not JSON, not by the tool's schema, or left as text
	CallCut       CallOutcome = "cut"       // the token cap came first
)

// ConversationKey names a conversation whatever its requests, which may hold a model's own answers.
func ConversationKey(suite SuiteID, id string) string { return suite.SHA256 + " " + id }
