package stream

import (
	"cmp"
	"encoding/json"
	"time"
)

// chatChunk is an OpenAI chat chunk, with what engines add to it.
type chatChunk struct {
	Model   Text            `json:"model"`
	Object  string          `json:"object"`
	Error   json.RawMessage `json:"error"`
	Choices []chatChoice    `json:"choices"`
	Usage   struct {
		Prompt     Count `json:"prompt_tokens"`
		Completion Count `json:"completion_tokens"`
		Details    struct {
			Cached Count `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		CacheHits Count `json:"prompt_cache_hit_tokens"`
		Output    struct {
			Reasoning Count `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
		Reasoning Count `json:"reasoning_tokens"` // SGLang's place for it

		// FastFlowLM's, in seconds.
		Prefill  Number `json:"prefill_duration_ttft"`
		Decoding Number `json:"decoding_duration"`
		Speed    Number `json:"decoding_speed_tps"`
	} `json:"usage"`

	// llama-server's.
	Timings struct {
		Cached      Count  `json:"cache_n"`
		Prompt      Count  `json:"prompt_n"`
		PromptMs    Number `json:"prompt_ms"`
		Predicted   Count  `json:"predicted_n"`
		PredictedMs Number `json:"predicted_ms"`
		PerSecond   Number `json:"predicted_per_second"`
		Drafted     Count  `json:"draft_n"`
		Accepted    Count  `json:"draft_n_accepted"`
	} `json:"timings"`

	// vLLM's.
	Metrics struct {
		QueueMs      Number `json:"queue_time_ms"`
		FirstTokenMs Number `json:"time_to_first_token_ms"`
		GenerationMs Number `json:"generation_time_ms"`
		PerSecond    Number `json:"tokens_per_second"`
		Speculation  struct {
			Drafted  Count `json:"num_draft_tokens"`
			Accepted Count `json:"num_accepted_draft_tokens"`
		} `json:"speculative_decoding"`
	} `json:"metrics"`
}

type chatChoice struct {
	Delta    chatDelta  `json:"delta"`
	Message  *chatDelta `json:"message"` // from a server that does not stream
	Text     Text       `json:"text"`
	Finish   string     `json:"finish_reason"`
	TokenIDs []Count    `json:"token_ids"`
	Logprobs struct {
		Content []struct{} `json:"content"`
	} `json:"logprobs"`
}

type chatDelta struct {
	Content          Text `json:"content"`
	Refusal          Text `json:"refusal"`
	Reasoning        Text `json:"reasoning"`
	ReasoningContent Text `json:"reasoning_content"`
	ToolCalls        []struct {
		Index    Count        `json:"index"`
		ID       string       `json:"id"`
		Function chatFunction `json:"function"`
	} `json:"tool_calls"`
	FunctionCall chatFunction `json:"function_call"`
}

type chatFunction struct {
	Name      Text `json:"name"`
	Arguments Text `json:"arguments"`
}

// OpenAI is the Decoder of chat completions.
func OpenAI(document []byte) (Event, error) {
	var chunk chatChunk
	if err := Unmarshal(document, &chunk); err != nil {
		return Event{}, err
	}
	if IsSet(chunk.Error) || chunk.Object == "error" {
		return Event{}, ParseRefusal(0, document)
	}
	event := chunk.counts()
	if len(chunk.Choices) == 0 {
		event.Closing = event.Output.Known
		return event, nil
	}
	choice := &chunk.Choices[0]
	if choice.Finish == "error" || choice.Finish == "abort" {
		return Event{}, &Refusal{Message: "it ended the answer with the reason " + choice.Finish}
	}
	event.Finish, event.Last = choice.Finish, choice.Message != nil
	event.Holds = max(len(choice.TokenIDs), len(choice.Logprobs.Content))
	cmp.Or(choice.Message, &choice.Delta).read(&event)
	if len(event.Content) == 0 {
		event.Content = choice.Text
	}
	return event, nil
}

func (c *chatChunk) counts() Event {
	usage, llama, vllm := &c.Usage, &c.Timings, &c.Metrics
	output := cmp.Or(usage.Completion, llama.Predicted)
	return Event{
		Generated: output.Value,
		Output:    output,
		Reasoned:  cmp.Or(usage.Output.Reasoning, usage.Reasoning),
		Model:     c.Model,
		Prompt:    cmp.Or(usage.Prompt, Count{llama.Prompt.Value + llama.Cached.Value, llama.Prompt.Known}),
		Cached:    cmp.Or(usage.Details.Cached, llama.Cached, usage.CacheHits),
		Timings: Timings{
			QueueMs:  vllm.QueueMs,
			PromptMs: cmp.Or(llama.PromptMs, vllm.FirstTokenMs, usage.Prefill.Milliseconds(time.Second)),
			DecodeMs: cmp.Or(llama.PredictedMs, vllm.GenerationMs, usage.Decoding.Milliseconds(time.Second)),
			TokS:     cmp.Or(llama.PerSecond, vllm.PerSecond, usage.Speed),
			Drafted:  cmp.Or(llama.Drafted, vllm.Speculation.Drafted),
			Accepted: cmp.Or(llama.Accepted, vllm.Speculation.Accepted),
		},
	}
}

func (d *chatDelta) read(event *Event) {
	event.Reasoning = d.Reasoning
	if len(d.Reasoning) == 0 { // some servers send the same text under both names
		event.Reasoning = d.ReasoningContent
	}
	event.Content = append(append(append(d.Content, d.Refusal...), d.FunctionCall.Name...), d.FunctionCall.Arguments...)
	for _, call := range d.ToolCalls {
		event.Content = append(append(event.Content, call.Function.Name...), call.Function.Arguments...)
		event.ToolCall = event.ToolCall || call.ID != ""
		event.Calls = append(event.Calls, CallPart{call.Index, call.ID, call.Function.Name, call.Function.Arguments})
	}
	if old := d.FunctionCall; len(old.Name)+len(old.Arguments) > 0 {
		event.Calls = append(event.Calls, CallPart{Name: old.Name, Arguments: old.Arguments})
	}
}
