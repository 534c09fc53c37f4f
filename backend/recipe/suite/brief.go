package suite

import (
	"slices"

	"assay/backend/record"
)

// briefPrompts are two long prompts, two short ones, and one that is held out.
var briefPrompts = []string{"sum-1", "code-1", "prose-1", "chat-1", "explain-1"}

// trioPrompts are the fewest that still have a long prompt, a short one, and one that is held out.
var trioPrompts = []string{"sum-1", "prose-1", "explain-1"}

// partOfEveryday is for a machine on which every token takes its time.
func partOfEveryday(name string, ids []string) record.Suite {
	part := everyday()
	part.Prompts = slices.DeleteFunc(part.Prompts, func(p record.Prompt) bool { return !slices.Contains(ids, p.ID) })
	part.Name, part.SHA256 = name, hashPrompts(part.Prompts)
	return part
}
