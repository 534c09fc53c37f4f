package staged

import (
	"slices"

	"assay/backend/analysis"
	"assay/backend/recipe/suite"
)

// Set gathers whole experiments as an export would, with the prompts' true hashes.
func Set(experiments ...Experiment) analysis.Set {
	set := analysis.Set{Whole: map[string]bool{}}
	for _, e := range experiments {
		set.Experiments, set.Whole[e.ID] = append(set.Experiments, e.Experiment), true
		for _, run := range e.Runs {
			run.Requests = slices.Clone(run.Requests)
			for i, request := range run.Requests {
				run.Requests[i].PromptSHA256 = suite.HashPrompt(request.Prompt)
			}
			set.Runs = append(set.Runs, run)
		}
	}
	return set
}
