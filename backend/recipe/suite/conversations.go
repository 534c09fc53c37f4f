package suite

import (
	"fmt"
	"slices"
	"strings"

	"assay/backend/record"
)

const (
	conversationsVersion = "1"
	// scriptTurns is the length of every built-in conversation. A larger context makes its messages longer.
	scriptTurns = 12
)

// script writes the turns of one built-in conversation, with about size bytes of generated text in its longest request.
type script struct {
	id, suite, workload string
	heldOut             bool
	write               func(d dice, size int) []record.Turn
}

var scripts = []script{
	{"agent", Agent, "coding agent", false, warehouseAgent.turns},
	{"chat", LongChat, "long chat", false, gardenChat.turns},
	{"document", Document, "document questions", false, logQuestions.turns},
	{"debugging", Agent, "debugging agent", true, railwayAgent.turns},
	{"planning", LongChat, "planning chat", true, festivalChat.turns},
	{"minutes", Document, "questions on minutes", true, minutesQuestions.turns},
}

func conversationSuite(name string) record.Suite {
	// The text is generated, so a sample of it stands for the whole.
	const sampleBytes = 12_000
	s := record.Suite{SuiteID: record.SuiteID{Name: name, Version: conversationsVersion}}
	var samples []record.Prompt
	for _, script := range scripts {
		if name == Conversations || name == script.suite {
			prompt := record.Prompt{ID: script.id, Workload: script.workload, HeldOut: script.heldOut}
			s.Prompts, samples = append(s.Prompts, prompt), append(samples, script.conversation(prompt, sampleBytes))
		}
	}
	s.SHA256 = hashPrompts(samples)
	return s
}

// Scripted says whether a prompt is a built-in conversation that Compose has yet to write.
func Scripted(prompt record.Prompt) bool { return len(prompt.Messages) == 0 && scriptOf(prompt) >= 0 }

func scriptOf(prompt record.Prompt) int {
	id, _, _ := strings.Cut(prompt.ID, ".") // a repeat has a suffix
	return slices.IndexFunc(scripts, func(s script) bool { return s.id == id && s.workload == prompt.Workload })
}

// TurnCount is the number of requests that a prompt makes as a conversation.
func TurnCount(prompt record.Prompt) int {
	if Scripted(prompt) {
		return scriptTurns
	}
	return len(Turns(prompt))
}

func (s script) conversation(prompt record.Prompt, size int) record.Prompt {
	turns := s.write(newDice(prompt.ID), size)
	prompt.Messages, prompt.Tools, prompt.Expect, prompt.Turns = turns[0].Messages, turns[0].Tools, turns[0].Expect, turns[1:]
	return prompt
}

// Compose writes a built-in conversation whose longest request has at most so
// many tokens. It goes by an estimate, so that every engine reads the same
// text. Only if count finds that too long is the text shortened; count may be nil.
func Compose(prompt record.Prompt, tokens int, count func(record.Prompt) (int, error)) (
	conversation record.Prompt, shortened bool, err error,
) {
	if !Scripted(prompt) {
		return prompt, false, nil
	}
	script := scripts[scriptOf(prompt)]
	fit := func(size int, count func(record.Prompt) (int, error)) (int, error) {
		for {
			conversation = script.conversation(prompt, size)
			longest, _ := Longest(conversation)
			counted, err := count(longest)
			switch {
			case err != nil || counted <= tokens:
				return size, nil // an engine that cannot count leaves it to the estimate
			case size == 0:
				return 0, fmt.Errorf("the conversation %s needs %d more tokens of context: raise context, or lower max_tokens",
					prompt.ID, counted-tokens)
			}
			size = max(0, size-max((counted-tokens)*Bytes(longest)/counted, size/100, 16))
		}
	}
	estimated, err := fit(4*tokens, estimateRequest)
	if err != nil || count == nil {
		return conversation, false, err
	}
	size, err := fit(estimated, count)
	return conversation, size < estimated, err
}

// estimateRequest errs on the high side for common vocabularies, in which code takes more tokens than prose.
func estimateRequest(request record.Prompt) (int, error) {
	const template, perMessage, toolTemplate, prose, code = 64, 8, 256, 3.9, 2.7
	tokens := template + perMessage*len(request.Messages)
	if request.Tools != "" {
		return tokens + toolTemplate + int(float64(Bytes(request))/code), nil
	}
	return tokens + int(float64(Bytes(request))/prose), nil
}

func systemMessage(text string) record.Message {
	return record.Message{Role: record.RoleSystem, Content: text}
}

func answerMessage(text string) record.Message {
	return record.Message{Role: record.RoleAssistant, Content: text}
}
