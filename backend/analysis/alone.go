package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// aloneSentence is the outcome of an arm that has nothing to be compared with.
func aloneSentence(s side, headline Metric) string {
	if len(s.runs) == 0 {
		return "Nothing has been measured."
	}
	if imported := s.runs[0].Imported; imported != nil {
		return fmt.Sprintf("%s from %s, under that tool's definitions.", format.Count(len(s.runs), "result"), imported.Tool)
	}
	if s.stillborn() {
		return s.name + " failed before its first answer, so nothing was measured."
	}
	_, unit, _ := Explain(headline)
	values := present(s.shown(), Summary.Value)
	text := fmt.Sprintf("%s has no %s", s.name, headline.Spec().Noun)
	if len(values) > 0 {
		text = fmt.Sprintf("%s's %s is %s %s", s.name, headline.Spec().Noun, format.Number(median(values)), unit)
		text = strings.TrimSpace(text + " " + s.underLoad(headline))
	}
	switch {
	case len(s.counted) == 0:
		text += ", in a run that has not come to its end"
	case len(values) > 1:
		text += fmt.Sprintf(", the median of %d runs from %s to %s", len(values), format.Number(new(slices.Min(values))), format.Number(new(slices.Max(values))))
	case len(values) == 1:
		text += ", in one launch"
	}
	return strings.Join(slices.Concat([]string{text}, s.goodputClause(), soakClause(s.shown()), s.leakClause(), s.faults("")), "; ") + "."
}

// soakClause tells what a soak is run for: its faults, and its worst drift.
func soakClause(runs []Summary) []string {
	soaks := lo.FilterMap(runs, func(run Summary, _ int) (*SoakSummary, bool) { return run.Soak, run.Soak != nil })
	if len(soaks) == 0 {
		return nil
	}
	text := "the soak had " + format.Count(lo.SumBy(soaks, func(soak *SoakSummary) int { return soak.Faults }), "fault")
	if drifts := present(soaks, func(soak *SoakSummary) *float64 { return soak.DriftPct }); len(drifts) > 0 {
		text += ", and a drift of " + format.Change(new(slices.Min(drifts))) + when(len(drifts) > 1, " at worst")
	}
	return []string{text}
}

// leakClause names a side whose memory grew as a leak's does, within a launch or from launch to launch.
func (s side) leakClause() []string {
	soaks := lo.FilterMap(s.shown(), func(run Summary, _ int) (*SoakSummary, bool) { return run.Soak, run.Soak != nil })
	if len(soaks) > 1 {
		soaks = append(soaks, cycles(s.shown()))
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
	return []string{fmt.Sprintf("%s's memory grew by %s, which looks like a leak", s.name, format.Bytes(worst))}
}

// loads lists the loads at which a side ran, the lightest first. It is empty for one chat at a time.
func (s side) loads() []record.Level {
	var loads []record.Level
	for _, run := range s.shown() {
		for _, level := range run.Levels {
			loads = append(loads, record.Level{Concurrency: level.Concurrency, ArrivalRate: level.ArrivalRate})
		}
	}
	slices.SortFunc(loads, CompareLevels)
	if loads = slices.Compact(loads); len(loads) == 0 || loads[len(loads)-1].Concurrency <= 1 && loads[len(loads)-1].ArrivalRate == 0 {
		return nil
	}
	return loads
}

// underLoad says which load a side's headline belongs to. An aggregate rate is that of the highest.
func (s side) underLoad(headline Metric) string {
	loads := s.loads()
	if len(loads) == 0 {
		return ""
	}
	top := loads[len(loads)-1]
	phrase := fmt.Sprintf("%d chats at once", top.Concurrency)
	if top.ArrivalRate > 0 {
		phrase = LevelLabel(top)
	}
	if len(loads) > 1 && headline != Aggregate {
		return "over loads of up to " + phrase
	}
	return "with " + phrase
}

// goodput is the median of the launches' goodput at their highest load; nil without latency targets.
func (s side) goodput() *float64 {
	return median(present(s.shown(), func(run Summary) *float64 { return lo.LastOrEmpty(run.Levels).GoodputTokS }))
}

func (s side) goodputClause() []string {
	if s.goodput() == nil {
		return nil
	}
	return []string{fmt.Sprintf("its goodput, within the latency targets, is %s tok/s", format.Number(s.goodput()))}
}

// loadClause says of a comparison what underLoad and goodputClause say of one side.
func (c contest) loadClause() []string {
	var clauses []string
	if load := c.candidate.underLoad(c.lane.Headline); load != "" {
		clauses = append(clauses, "that is "+load)
	}
	if before, after := c.control.goodput(), c.candidate.goodput(); before != nil && after != nil {
		clauses = append(clauses, fmt.Sprintf("its goodput, within the latency targets, is %s tok/s against %s",
			format.Number(after), format.Number(before)))
	}
	return clauses
}
