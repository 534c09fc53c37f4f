// Package series follows the findings of runs that may be ranked together through history.
// The trend and the ledger are its two views.
package series

import (
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

// Exclusion is why a run is left out of a view of its series. The zero value leaves it in.
type Exclusion string

// The exclusions, in words that follow "3 runs that".
const (
	Unfinished   Exclusion = "did not come to their end"
	Unsound      Exclusion = "failed or broke a gate"
	Retracted    Exclusion = "were retracted"
	NoFigure     Exclusion = "gave no figure"
	Unvouched    Exclusion = "skipped or waived a check, or had no token counts" // in the ledger
	DroppedArm   Exclusion = "were dropped for a loss or a fault"                // in the ledger
	Elsewhere    Exclusion = "were measured on another machine"                  // in a trend
	TuningsStage Exclusion = "were stages of a tuning"
)

// LeftOut counts the runs that a view leaves out for one reason.
type LeftOut struct {
	Reason Exclusion `json:"reason"`
	Runs   int       `json:"runs"`
}

// exclusion gives the first reason for which no view follows a run.
func exclusion(run analysis.Summary) Exclusion {
	switch {
	case !run.Completed():
		return Unfinished
	case run.Violated():
		return Unsound
	case run.Curation.Retracted != "":
		return Retracted
	case lo.FromPtr(run.Value()) <= 0:
		return NoFigure
	}
	return ""
}

func countLeftOut(reasons []Exclusion) []LeftOut {
	counts := lo.CountValues(lo.Compact(reasons))
	return lo.Map(slices.Sorted(maps.Keys(counts)), func(reason Exclusion, _ int) LeftOut {
		return LeftOut{reason, counts[reason]}
	})
}

// LeftOutText says what a view left out, and why; "" if nothing.
func LeftOutText(all []LeftOut) string {
	if len(all) == 0 {
		return ""
	}
	singular := strings.NewReplacer("were stages", "was a stage", "were", "was", "their", "its")
	parts := lo.Map(all, func(some LeftOut, _ int) string {
		reason := string(some.Reason)
		return format.Count(some.Runs, "run") + " that " + lo.Ternary(some.Runs == 1, singular.Replace(reason), reason)
	})
	return "Left out: " + strings.Join(parts, "; ") + "."
}

// follows names the figure that stands for a run, as "decode rate at depth 4096 (tg128)".
func follows(run analysis.Summary) string {
	headline, _ := lo.Find(findings.FiguresOf(run), func(f findings.Figure) bool { return f.Headline })
	return run.Headline.Spec().Noun + headline.Where()
}
