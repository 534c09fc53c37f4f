package stream

import (
	"cmp"
	"encoding/json"
	"strings"
)

// DecoderFor returns the Decoder of the API at a path, or nil if no chat is asked for there.
func DecoderFor(path string) Decoder {
	switch path = strings.TrimRight(path, "/"); {
	case strings.HasSuffix(path, "/chat/completions"):
		return OpenAI
	case strings.HasSuffix(path, "/messages"):
		return anthropic
	case strings.HasSuffix(path, "/responses"):
		return responses
	}
	return nil
}

type anthropicUsage struct {
	Input   Count `json:"input_tokens"`
	Output  Count `json:"output_tokens"`
	Read    Count `json:"cache_read_input_tokens"`
	Written Count `json:"cache_creation_input_tokens"`
}

type anthropicBlock struct {
	Text        Text   `json:"text"`
	Thinking    Text   `json:"thinking"`
	Name        Text   `json:"name"`
	PartialJSON Text   `json:"partial_json"`
	StopReason  string `json:"stop_reason"`
}

// anthropic reads the Messages API, whose input_tokens leave out the cached ones.
func anthropic(document []byte) (Event, error) {
	var chunk struct {
		Type       string                         `json:"type"`
		Message    struct{ Usage anthropicUsage } `json:"message"`
		Usage      anthropicUsage                 `json:"usage"`
		Delta      anthropicBlock                 `json:"delta"`
		Block      anthropicBlock                 `json:"content_block"`
		Content    []anthropicBlock               `json:"content"` // of an answer that is not streamed
		StopReason string                         `json:"stop_reason"`
	}
	if err := Unmarshal(document, &chunk); err != nil {
		return Event{}, err
	}
	if chunk.Type == "error" {
		return Event{}, ParseRefusal(0, document)
	}
	usage := cmp.Or(chunk.Usage, chunk.Message.Usage)
	event := Event{
		Prompt: Count{usage.Input.Value + usage.Read.Value + usage.Written.Value, usage.Input.Known},
		Cached: usage.Read, Output: chunk.Usage.Output,
		Finish: cmp.Or(chunk.Delta.StopReason, chunk.StopReason),
		Last:   chunk.Type == "message_stop" || chunk.Type == "message",
	}
	for _, block := range append(chunk.Content, chunk.Block, chunk.Delta) {
		event.Content = append(append(append(event.Content, block.Text...), block.Name...), block.PartialJSON...)
		event.Reasoning = append(event.Reasoning, block.Thinking...)
	}
	return event, nil
}

type responsesAnswer struct {
	Status string          `json:"status"`
	Error  json.RawMessage `json:"error"`
	Output []struct {
		Content   Text `json:"content"`
		Arguments Text `json:"arguments"`
	} `json:"output"`
	Usage struct {
		Input   Count `json:"input_tokens"`
		Output  Count `json:"output_tokens"`
		Details struct {
			Cached Count `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

// responses reads the Responses API. An answer that is not streamed is the response itself, and has no type.
func responses(document []byte) (Event, error) {
	var chunk struct {
		responsesAnswer
		Type     string          `json:"type"`
		Delta    Text            `json:"delta"`
		Response responsesAnswer `json:"response"`
	}
	if err := Unmarshal(document, &chunk); err != nil {
		return Event{}, err
	}
	var event Event
	answer := chunk.Response
	switch {
	case chunk.Type == "error" || chunk.Type == "response.failed" || IsSet(chunk.Error):
		return Event{}, ParseRefusal(0, document)
	case strings.Contains(chunk.Type, "reasoning"):
		return Event{Reasoning: chunk.Delta}, nil
	case chunk.Type == "":
		answer = chunk.responsesAnswer
		for _, item := range answer.Output {
			event.Content = append(append(event.Content, item.Content...), item.Arguments...)
		}
	case chunk.Type != "response.completed" && chunk.Type != "response.incomplete":
		return Event{Content: chunk.Delta}, nil
	}
	event.Prompt, event.Cached, event.Output = answer.Usage.Input, answer.Usage.Details.Cached, answer.Usage.Output
	event.Finish, event.Last = cmp.Or(answer.Status, "completed"), true
	return event, nil
}
