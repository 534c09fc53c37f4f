package store

import (
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// storedRequest is a request in its row. A later turn of a conversation holds only
// how it differs from the one before, so that history grows with the text and not its square.
type storedRequest struct {
	record.Request
	Since *since `json:"since_last_turn,omitempty"`
}

type since struct {
	Edits     []record.Splice `json:"edits"`
	SameTools bool            `json:"same_tools,omitempty"`
}

// lastTurns holds the latest request of each of a run's conversations.
type lastTurns map[string]record.Prompt

func (l lastTurns) pack(request record.Request) storedRequest {
	stored := storedRequest{Request: request}
	if request.Turn == nil {
		return stored
	}
	if last, known := l[request.Turn.Conversation]; known {
		stored.Since = &since{suite.Splices(last.Messages, request.Prompt.Messages), last.Tools == request.Prompt.Tools}
		stored.Prompt.Messages = nil
		if stored.Since.SameTools {
			stored.Prompt.Tools = ""
		}
	}
	l[request.Turn.Conversation] = request.Prompt
	return stored
}

// unpack must get a run's requests in order.
func (l lastTurns) unpack(stored storedRequest) record.Request {
	request := stored.Request
	if request.Turn == nil {
		return request
	}
	if last := l[request.Turn.Conversation]; stored.Since != nil {
		if messages := suite.Spliced(last.Messages, stored.Since.Edits); len(messages) > 0 {
			request.Prompt.Messages = messages
		}
		if stored.Since.SameTools {
			request.Prompt.Tools = last.Tools
		}
	}
	l[request.Turn.Conversation] = request.Prompt
	return request
}
