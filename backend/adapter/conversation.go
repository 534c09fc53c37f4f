package adapter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"assay/backend/record"
)

// keepsCaches says that a workload measures the engine's caches, so they stay as the user has them.
func keepsCaches(w record.Workload) bool { return w.Lane == record.Conversation || fillsDepths(w) }

// chatFields is what a prompt gives a request of the chat completions API.
func chatFields(model string, prompt record.Prompt) map[string]any {
	fields := map[string]any{"model": model, "messages": prompt.Messages}
	if prompt.Tools != "" {
		fields["tools"] = json.RawMessage(prompt.Tools)
	}
	if prompt.ToolChoice != "" {
		fields["tool_choice"] = json.RawMessage(prompt.ToolChoice)
	}
	return fields
}

// converse starts a conversation cold, and leaves its later turns to the server's own settings.
func converse(fields, options map[string]any, call Call) {
	_, asked := fields["cache_prompt"]
	_, chosen := options["cache_prompt"]
	switch {
	case call.Turn == 1 && asked:
		fields["cache_prompt"] = false
	case call.Turn > 1 && !chosen:
		delete(fields, "cache_prompt")
	}
}

// llamaPromptTokens names the model for a server in router mode.
func llamaPromptTokens(ctx context.Context, s *Server, prompt record.Prompt) ([]int, error) {
	var applied struct{ Prompt string }
	if err := s.post(ctx, "/apply-template", chatFields(s.Model, prompt), &applied); err != nil || applied.Prompt == "" {
		return nil, err
	}
	var reply struct{ Tokens []int }
	err := s.post(ctx, "/tokenize", map[string]any{"model": s.Model, "content": applied.Prompt, "add_special": true}, &reply)
	return reply.Tokens, err
}

func vllmPromptTokens(ctx context.Context, s *Server, prompt record.Prompt) ([]int, error) {
	var reply struct{ Tokens []int }
	err := s.post(ctx, "/tokenize", chatFields(s.Model, prompt), &reply)
	return reply.Tokens, err
}

func lemonadePromptTokens(ctx context.Context, s *Server, prompt record.Prompt) ([]int, error) {
	_, loaded := lemonadeLoaded(ctx, s)
	backend, ok := llamaBehind(s, loaded)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return llamaPromptTokens(ctx, &Server{Endpoint: backend, Model: s.Model}, prompt)
}

func openAIPromptTokens(ctx context.Context, s *Server, prompt record.Prompt) ([]int, error) {
	if tokens, _ := llamaPromptTokens(ctx, s, prompt); len(tokens) > 0 {
		return tokens, nil
	}
	return vllmPromptTokens(ctx, s, prompt)
}

// ollamaMessages gives a chat the form of Ollama's own API, where a call's
// arguments are an object, and a result names its tool.
func ollamaMessages(chat []record.Message) []map[string]any {
	var messages []map[string]any
	toolOf := map[string]string{}
	for _, m := range chat {
		message := map[string]any{"role": m.Role, "content": m.Content}
		var calls []any
		for _, call := range m.Calls() {
			toolOf[call.ID] = call.Function.Name
			function := map[string]any{"name": call.Function.Name, "arguments": json.RawMessage(call.Function.Arguments)}
			calls = append(calls, map[string]any{"id": call.ID, "function": function})
		}
		if calls != nil {
			message["tool_calls"] = calls
		}
		if m.Reasoning != "" {
			message["thinking"] = m.Reasoning
		}
		if m.Role == record.RoleTool {
			message["tool_call_id"], message["tool_name"] = m.ToolCallID, cmp.Or(toolOf[m.ToolCallID], m.Name)
		}
		messages = append(messages, message)
	}
	return messages
}
