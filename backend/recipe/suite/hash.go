package suite

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"assay/backend/record"
)

// HashPrompt identifies what a prompt asks, whatever its ID or workload.
// A part that a prompt lacks adds nothing, so plain prompts hash as they always have.
func HashPrompt(prompt record.Prompt) string {
	hash := sha256.New()
	hashMessages(hash, prompt.Messages)
	hashPart(hash, keyTools, prompt.Tools)
	hashPart(hash, keyToolChoice, prompt.ToolChoice)
	for _, turn := range prompt.Turns {
		fmt.Fprintf(hash, "turn %t\n", turn.Whole)
		hashMessages(hash, turn.Messages)
		for _, edit := range turn.Edits {
			fmt.Fprintf(hash, "edit %d %d\n", edit.At, edit.Drop)
			hashMessages(hash, edit.Messages)
		}
		hashPart(hash, keyTools, turn.Tools)
		if turn.Expect != nil {
			hashPart(hash, string(turn.Expect.Match), turn.Expect.Value)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func hashMessages(hash io.Writer, messages []record.Message) {
	for _, message := range messages {
		_, _ = fmt.Fprintf(hash, "%s %d\n%s\n", message.Role, len(message.Content), message.Content)
		hashPart(hash, "name", message.Name)
		hashPart(hash, "reasoning", message.Reasoning)
		hashPart(hash, "result", message.ToolCallID)
		for _, call := range message.Calls() {
			hashPart(hash, "call", call.ID)
			hashPart(hash, "function", call.Function.Name)
			hashPart(hash, "arguments", call.Function.Arguments)
		}
	}
}

func hashPart(hash io.Writer, name, text string) {
	if text != "" {
		_, _ = fmt.Fprintf(hash, "%s %d\n%s\n", name, len(text), text)
	}
}

func hashPrompts(prompts []record.Prompt) string {
	hash := sha256.New()
	for _, prompt := range prompts {
		expect, workload := cmp.Or(prompt.Expect, &record.Expect{}), strings.ToLower(prompt.Workload)
		fmt.Fprintf(hash, "%d:%s %d:%s %t %s %s %d:%s\n", len(prompt.ID), prompt.ID, len(workload), workload,
			prompt.HeldOut, HashPrompt(prompt), expect.Match, len(expect.Value), expect.Value)
		if prompt.Order != nil {
			fmt.Fprintln(hash, prompt.Order)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}
