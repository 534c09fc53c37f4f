package view

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/service/authoring"
	"assay/internal/format"
)

const suitePageSize = 50

// SuitePage is some of a suite's prompts.
type SuitePage authoring.SuitePage

// SuiteURL is the address of a suite, by its path or its built-in name.
func SuiteURL(ref string) string { return "/suites/view?suite=" + url.QueryEscape(ref) }

// SuiteFacts describes a suite in a few words.
func SuiteFacts(s record.Suite) string {
	if s.Path == "" && s.Name == suite.Ladder {
		return "Text with planted facts, written to each depth"
	}
	noun := "prompt"
	if slices.ContainsFunc(s.Prompts, func(p record.Prompt) bool { return len(p.Turns) > 0 || suite.Scripted(p) }) {
		noun = "conversation"
	}
	facts := format.Count(len(s.Prompts), noun) + " in " + format.Count(len(suiteWorkloads(s)), "workload")
	if heldOut := lo.CountBy(s.Prompts, func(prompt record.Prompt) bool { return prompt.HeldOut }); heldOut > 0 {
		facts += "; " + format.Count(heldOut, noun) + " held out"
	}
	return facts
}

type suiteWorkload struct {
	name    string
	prompts int
	heldOut bool
}

func suiteWorkloads(s record.Suite) []suiteWorkload {
	groups := lo.PartitionBy(s.Prompts, func(prompt record.Prompt) string { return prompt.Workload })
	return lo.Map(groups, func(group []record.Prompt, _ int) suiteWorkload {
		return suiteWorkload{group[0].Workload, len(group), group[0].HeldOut}
	})
}

func (page SuitePage) ref() string { return cmp.Or(page.Suite.Path, page.Suite.Name) }

func (page SuitePage) start() int { return lo.Clamp(page.Offset, 0, len(page.Suite.Prompts)-1) }

func (page SuitePage) at(offset int) string {
	return SuiteURL(page.ref()) + "&offset=" + strconv.Itoa(offset)
}

// action is the address of a change to this revision of the suite. More holds names and values in turn.
func (page SuitePage) action(name string, more ...string) string {
	query := url.Values{"suite": {page.ref()}, "revision": {page.Revision}, "offset": {strconv.Itoa(page.start())}}
	for pair := range slices.Chunk(more, 2) {
		query.Set(pair[0], pair[1])
	}
	return "/suites/" + name + "?" + query.Encode()
}

// suiteTurns gives a prompt's form a field for a system message, which may stay empty.
func suiteTurns(prompt record.Prompt) []record.Message {
	turns := lo.CoalesceSliceOrEmpty(prompt.Messages, []record.Message{{Role: "user"}})
	if turns[0].Role != "system" {
		return append([]record.Message{{Role: "system"}}, turns...)
	}
	return turns
}

// laterTurns is what a conversation sends after its first request; nothing for a single prompt.
func laterTurns(prompt record.Prompt) []record.Turn {
	if len(prompt.Turns) == 0 {
		return nil
	}
	return suite.Turns(prompt)[1:]
}

const newConversation = `{
  "system": "",
  "turns": [
    "The user's first message",
    "The user's next message"
  ]
}`
