package series

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

func summaries(runs ...[]record.Run) []analysis.Summary {
	return lo.Map(slices.Concat(runs...), func(run record.Run, _ int) analysis.Summary { return analysis.Summarize(run) })
}

func limitText(limits []analysis.Limit, code string) string {
	return lo.FindOrElse(limits, analysis.Limit{}, func(l analysis.Limit) bool { return l.Code == code }).Text
}
