package reproduce

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

// Finding is what a reproduction makes of a claimed change.
type Finding string

// The findings.
const (
	Reproduced    Finding = "reproduced"     // the same verdict, and no other size was shown
	OtherSize     Finding = "other size"     // the same verdict, but a larger or a smaller change
	NotReproduced Finding = "not reproduced" // another verdict, and the two changes were shown to differ
	Unsettled     Finding = "inconclusive"
)

// Change is one arm's change against its control, there and here. Two
// machines seldom share a rate, so this is what a reproduction has to show.
type Change struct {
	Claimed  findings.Comparison `json:"claimed"`
	Measured findings.Comparison `json:"measured"`
	Finding  Finding             `json:"finding"`
}

// Decisions is the decision on one candidate, there and here.
type Decisions struct {
	Candidate string          `json:"candidate"`
	Claimed   findings.Action `json:"claimed"`
	Measured  findings.Action `json:"measured"`
	Finding   Finding         `json:"finding"`
}

func decisionsBeside(claimed, measured findings.Results) []Decisions {
	pairs := []Decisions{}
	for _, here := range measured.Decisions {
		there := lo.FirstOrEmpty(claimed.Experiments).Decision(here.Candidate)
		if there == nil {
			continue
		}
		pair := Decisions{here.Candidate, there.Action, here.Action, NotReproduced}
		if there.Action == findings.Open || here.Action == findings.Open {
			pair.Finding = Unsettled
		} else if there.Action == here.Action {
			pair.Finding = Reproduced
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// changesBeside pairs the rows of the headline's metric, and all others that decide or veto.
func changesBeside(claimed, measured findings.Results) []Change {
	changes := []Change{}
	for _, here := range measured.Comparisons {
		i := slices.IndexFunc(claimed.Comparisons, func(there findings.Comparison) bool {
			return there.Control == here.Control && there.Candidate == here.Candidate && sameRow(there, here)
		})
		if i >= 0 && len(measured.Runs) > 0 && (here.Role != "" || here.Metric == measured.Runs[0].Headline) {
			changes = append(changes, Change{claimed.Comparisons[i], here, findingOf(claimed.Comparisons[i], here)})
		}
	}
	return changes
}

func sameRow(a, b findings.Comparison) bool {
	return a.Metric == b.Metric && work(a.Scope, a.Workload) == work(b.Scope, b.Workload)
}

// findingOf takes two changes to differ when the gap between them is over 1%,
// and over their intervals' half-widths combined as independent errors are.
func findingOf(claimed, measured findings.Comparison) Finding {
	if claimed.CILowPct == nil || measured.CILowPct == nil {
		return Unsettled
	}
	logOf := func(pct *float64) float64 { return math.Log1p(*pct / 100) }
	reach := func(c findings.Comparison) float64 { return logOf(c.CIHighPct) - logOf(c.ChangePct) }
	differ := math.Abs(logOf(claimed.ChangePct)-logOf(measured.ChangePct)) > max(math.Hypot(reach(claimed), reach(measured)), 0.01)
	agree := claimed.Verdict == measured.Verdict && claimed.Verdict != findings.Inconclusive
	switch {
	case agree && differ:
		return OtherSize
	case agree:
		return Reproduced
	case differ:
		return NotReproduced
	}
	return Unsettled
}

// Work names the part of the suite that changed.
func (c Change) Work() string { return work(c.Claimed.Scope, c.Claimed.Workload) }

// Figures gives the claimed and the measured change in words, each with its interval.
func (c Change) Figures() (claimed, measured string) {
	words := func(one findings.Comparison) string {
		if one.CILowPct == nil {
			return format.Change(one.ChangePct) + " (no interval)"
		}
		return format.Change(one.ChangePct) + " (" + format.Change(one.CILowPct) + " to " + format.Change(one.CIHighPct) + ")"
	}
	return words(c.Claimed), words(c.Measured)
}

func work(scope analysis.Scope, workload *string) string {
	switch {
	case workload == nil:
		return string(scope)
	case scope == analysis.HeldOut:
		return *workload + " (held out)"
	}
	return *workload
}
