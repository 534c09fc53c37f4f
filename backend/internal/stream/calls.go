package stream

import "assay/backend/record"

// CallPart is a piece of a tool call. Its texts are still escaped.
type CallPart struct {
	// Index says which call it continues. Without one, a name starts a call.
	Index           Count
	ID              string
	Name, Arguments Text
}

// calls joins the pieces of an answer's tool calls.
type calls []CallPart

func (c *calls) add(part CallPart) {
	const most = 1024
	for i := len(*c) - 1; i >= 0; i-- {
		call := &(*c)[i]
		another := part.ID != "" && call.ID != "" && part.ID != call.ID // some servers number every call 0
		if !another && (part.Index.Known && part.Index == call.Index || !part.Index.Known && len(part.Name) == 0) {
			call.Name, call.Arguments = append(call.Name, part.Name...), append(call.Arguments, part.Arguments...)
			return
		}
	}
	if len(*c) < most {
		// The event's bytes are reused.
		part.Name, part.Arguments = append(Text{}, part.Name...), append(Text{}, part.Arguments...)
		*c = append(*c, part)
	}
}

func (c calls) record() []record.ToolCall {
	var recorded []record.ToolCall
	for _, call := range c {
		function := record.ToolFunction{Name: unescape(call.Name), Arguments: unescape(call.Arguments)}
		recorded = append(recorded, record.ToolCall{ID: call.ID, Type: "function", Function: function})
	}
	return recorded
}
