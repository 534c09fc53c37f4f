package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/internal/format"
)

// aloneSentence is the outcome of an arm that has nothing to be compared with.
func aloneSentence(s side, figures []Figure) string {
	if len(s.runs) == 0 {
		return "Nothing has been measured."
	}
	if imported := s.runs[0].Imported; imported != nil {
		return fmt.Sprintf("%s from %s, under that tool's definitions.", format.Count(len(s.runs), "result"), imported.Tool)
	}
	name := s.name
	if name == defaultArmName || name == "defaults" {
		name = cmp.Or(strings.TrimSuffix(s.runs[0].Identity.Model.Name, ".gguf"), s.runs[0].Name)
	}
	if s.stillborn() {
		return name + " failed before its first answer, so nothing was measured."
	}
	text := name + " " + speeds(figures)
	switch launches := s.launches(); {
	case launches == 0:
		text += ", in a run that has not come to its end"
	case launches > 1:
		text += fmt.Sprintf(", over %d launches", launches)
	}
	var failed []string
	for _, g := range s.gatesThat(analysis.GateFailed) {
		failed = append(failed, "it "+s.failed(g))
	}
	if also := slices.Concat(failed, s.goodputClause(), soakClause(s.shown()), s.leakClause()); len(also) > 0 {
		text += ". Note that " + phrase.List(also)
	}
	return text + "."
}

// defaultArmName is what a recipe without arms calls its only one.
const defaultArmName = "control"

// speeds gives each deciding metric at its first level and at its last.
func speeds(figures []Figure) string {
	deciding := lo.Filter(figures, func(f Figure, _ int) bool { return f.Role == Decides })
	var clauses []string
	for _, levels := range lo.PartitionBy(deciding, func(f Figure) analysis.Metric { return f.Metric }) {
		spec := levels[0].Metric.Spec()
		levels = lo.Filter(levels, func(f Figure, _ int) bool { return f.Value != nil })
		if len(levels) == 0 {
			clauses = append(clauses, "has no "+spec.Noun)
			continue
		}
		first, last := levels[0], levels[len(levels)-1]
		clause := lo.Ternary(spec.Verb != "", spec.Verb+" at", "has "+withArticle(spec.Noun)+" of")
		clause += fmt.Sprintf(" %s %s%s", format.Number(first.Value), spec.Unit, first.Where())
		if len(levels) > 1 {
			clause += fmt.Sprintf(" and %s%s", format.Number(last.Value), last.Where())
		}
		clauses = append(clauses, clause)
	}
	return strings.Join(clauses, ", and ")
}

func withArticle(noun string) string {
	return lo.Ternary(strings.IndexAny(noun, "aeiou") == 0, "an ", "a ") + noun
}

// soakClause tells what a soak is run for: its faults, and its worst drift.
func soakClause(runs []analysis.Summary) []string {
	soaks := lo.FilterMap(runs, func(run analysis.Summary, _ int) (*analysis.SoakSummary, bool) { return run.Soak, run.Soak != nil })
	if len(soaks) == 0 {
		return nil
	}
	text := "the soak had " + format.Count(lo.SumBy(soaks, func(soak *analysis.SoakSummary) int { return soak.Faults }), "fault")
	if drifts := stats.Present(soaks, func(soak *analysis.SoakSummary) *float64 { return soak.DriftPct }); len(drifts) > 0 {
		text += ", and a drift of " + format.Change(new(slices.Min(drifts))) + phrase.When(len(drifts) > 1, " at worst")
	}
	return []string{text}
}

// leakClause names a side whose memory grew as a leak's does, within a launch or from launch to launch.
func (s side) leakClause() []string {
	soaks := lo.FilterMap(s.shown(), func(run analysis.Summary, _ int) (*analysis.SoakSummary, bool) { return run.Soak, run.Soak != nil })
	if len(soaks) > 1 {
		soaks = append(soaks, analysis.SoakOfLaunches(s.shown()))
	}
	worst := 0.0
	for _, soak := range soaks {
		if soak.Leaks() {
			worst = max(worst, *soak.MemoryGrowthBytes)
		}
	}
	if worst == 0 {
		return nil
	}
	return []string{fmt.Sprintf("memory grew by %s with %s, which looks like a leak", format.Bytes(worst), s.name)}
}

// goodput is the median of the launches' goodput at their highest load; nil without latency targets.
func (s side) goodput() *float64 {
	return stats.Median(stats.Present(s.shown(), func(run analysis.Summary) *float64 { return lo.LastOrEmpty(run.Levels).GoodputTokS }))
}

func (s side) goodputClause() []string {
	if s.goodput() == nil {
		return nil
	}
	return []string{fmt.Sprintf("its goodput, within the latency targets, is %s tok/s", format.Number(s.goodput()))}
}
