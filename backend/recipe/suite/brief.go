package suite

import (
	"slices"

	"assay/backend/record"
)

// briefPrompts are two long prompts, two short ones, and one that is held out.
var briefPrompts = []string{"sum-1", "code-1", "prose-1", "chat-1", "explain-1"}

// briefSuite is a part of the everyday suite, for a machine on which every token takes its time.
func briefSuite() record.Suite {
	brief := everyday()
	brief.Prompts = slices.DeleteFunc(brief.Prompts, func(p record.Prompt) bool { return !slices.Contains(briefPrompts, p.ID) })
	brief.Name, brief.SHA256 = Brief, hashPrompts(brief.Prompts)
	return brief
}
