package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/series"
	"assay/backend/record"
	"assay/internal/fault"
)

// Trends follows the recipes of that name, else those whose name holds it in any letter case. "" is all of them.
func (r *Reader) Trends(name string) ([]series.Trend, error) {
	page, err := r.History(Query{Search: name})
	if err != nil {
		return nil, err
	}
	runs := lo.Filter(page.Runs, func(run analysis.Summary, _ int) bool { return run.Name == name })
	if len(runs) == 0 {
		runs = slices.DeleteFunc(page.Runs, func(run analysis.Summary) bool {
			return !strings.Contains(strings.ToLower(run.Name), strings.ToLower(name))
		})
	}
	tries, err := r.ws.Store.Tries()
	if err != nil {
		return nil, err
	}
	// A try or a bisection has a result of its own, and its candidates are no history of one engine.
	tried := lo.Keyify(lo.FlatMap(tries, func(try record.Try, _ int) []string { return try.Experiments }))
	runs = slices.DeleteFunc(runs, func(run analysis.Summary) bool { return lo.HasKey(tried, run.Experiment) })
	stages, err := r.tuningStages()
	if err != nil {
		return nil, err
	}
	trends := series.Trends(runs, func(experiment string) bool { return lo.HasKey(stages, experiment) })
	if len(trends) == 0 && name != "" {
		return nil, &fault.Input{
			Problem: fmt.Sprintf("no recipe named %q has a sound run that was measured here", name),
			Fix:     "'assay trend' lists those that have", NotFound: true,
		}
	}
	return trends, nil
}
