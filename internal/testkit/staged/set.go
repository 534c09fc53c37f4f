package staged

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/recipe/suite"
)

// Set gathers whole experiments as an export would, with the prompts' true hashes.
func Set(experiments ...Experiment) findings.Set {
	set := findings.Set{Whole: map[string]bool{}}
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

// Ledger is the ledger of some runs, of which no arm was dropped.
func Ledger(runs []analysis.Summary) []series.LedgerEntry {
	byID := lo.KeyBy(runs, func(run analysis.Summary) string { return run.ID })
	standings := lo.Map(runs, func(run analysis.Summary, _ int) series.Standing { return series.StandingOf(run) })
	return lo.Must(series.Ledger(standings, series.LedgerSource{
		Run:  func(id string) (analysis.Summary, error) { return byID[id], nil },
		Harm: func(string, string) (series.Harm, error) { return series.Harm{}, nil },
	}))
}
