// Package parity has a reference read along in an arm's answers, and records where it would have written
// something else, and by what margin. The method is that of Token-DiFR at temperature 0 (arXiv 2511.20621).
// It judges nothing: package analysis does, from the record.
package parity

import (
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// Answer is a greedy answer of an arm.
type Answer struct {
	record.Request
	Run string
	// Tokens is its prompt, where that was sent as tokens and they are still known.
	Tokens []int
	// Forced says that the model was not allowed to end it.
	Forced bool
	// Trusted is the reference's own answer to the same prompt, if it gave one in the timing.
	Trusted *Answer
}

// content is the answer's text between its reasoning and its tool calls.
func (a Answer) content() string {
	calls := lo.SumBy(a.ToolCalls, func(call record.ToolCall) int {
		return len(call.Function.Name) + len(call.Function.Arguments)
	})
	return a.Output[:max(len(a.Output)-calls, 0)]
}

func (a Answer) text() string { return a.Reasoning + a.Output }

// mostAnswers bounds what is kept of an arm, since a soak has any number.
const mostAnswers = 1024

// Answers are the distinct answers of one arm.
type Answers struct {
	Kept []*Answer
	// hashes has each pair of a prompt's and its answer's.
	hashes map[string]bool
}

// Add keeps an answer unless the arm has given it before.
func (all *Answers) Add(answer Answer) {
	if all.Has(answer) {
		return
	}
	if all.hashes == nil {
		all.hashes = map[string]bool{}
	}
	all.hashes[answer.PromptSHA256+answer.OutputSHA256] = true
	if answer.Chunks = nil; len(all.Kept) < mostAnswers {
		all.Kept = append(all.Kept, &answer)
	}
}

// Has says that the arm gave this very answer to its prompt.
func (all *Answers) Has(answer Answer) bool {
	return all.hashes[answer.PromptSHA256+answer.OutputSHA256]
}

// Count is the number of distinct answers.
func (all *Answers) Count() int { return len(all.hashes) }

// To returns the arm's first answer to the prompt of another answer, or nil.
func (all *Answers) To(other Answer) *Answer {
	return lo.FindOrElse(all.Kept, nil, func(a *Answer) bool { return a.PromptSHA256 == other.PromptSHA256 })
}

// Crossings finds the answers that go far further with the reference's answer to another request than with
// that to their own. It needs no log-probabilities.
func Crossings(answers, trusted []*Answer) []record.Crossing {
	const tellingBytes = 64
	var found []record.Crossing
	for _, answer := range answers {
		if answer.Trusted == nil {
			continue
		}
		needed := shared(answer, answer.Trusted) + tellingBytes
		owner, crossed := lo.Find(trusted, func(other *Answer) bool {
			return !analysis.AskAlike(other.Prompt.ID, answer.Prompt.ID) && shared(answer, other) >= needed
		})
		if crossed && !answer.Level.Sized() { // the tests of a depth are asked alike
			found = append(found, record.Crossing{Request: answer.Prompt.ID, Owner: owner.Prompt.ID})
		}
	}
	return found
}

// shared is the bytes with which two answers both begin.
func shared(a, b *Answer) int {
	offset, _ := analysis.Diverge(strings.TrimSpace(a.text()), strings.TrimSpace(b.text()))
	return offset
}
