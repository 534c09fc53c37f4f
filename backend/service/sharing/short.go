package sharing

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
)

// ShortPost tells of an experiment or a run in a few lines of redacted Markdown.
func (s *Sharer) ShortPost(ids ...string) (string, error) {
	export, err := s.PrepareExport(ExportRequest{IDs: ids})
	if err != nil {
		return "", err
	}
	post, err := present.Short(export.Set, export.Set.Results())
	return post.Markdown(), err
}

// ShortComparison is ShortPost for the two sides that Compare takes.
func (s *Sharer) ShortComparison(a, b string) (string, error) {
	compared, err := s.history.Compare(a, b)
	if err != nil {
		return "", err
	}
	arms := compared.Outcome.Arms
	export, err := s.PrepareExport(ExportRequest{IDs: slices.Concat(arms[0].Runs, arms[1].Runs)})
	if err != nil {
		return "", err
	}
	// The sides are judged again from the redacted runs, whose names may differ.
	results := export.Set.Results()
	control, candidate := lo.FilterReject(results.Runs, func(run analysis.Summary, _ int) bool { return slices.Contains(arms[0].Runs, run.ID) })
	if compared.Experiment == nil {
		results.Experiments = []findings.Outcome{findings.CompareRuns(control, candidate)}
	} else {
		results.Experiments = []findings.Outcome{findings.CompareArms(export.Set.Experiments[0], results.Runs, control[0].Arm, candidate[0].Arm)}
		results.Experiments[0].ID = "" // the post then cites its two sides, which the experiment's ID would not name
	}
	post, err := present.Short(export.Set, results)
	return post.Markdown(), err
}
