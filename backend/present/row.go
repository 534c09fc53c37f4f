package present

import (
	"fmt"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/format"
)

// Row is one workload, one level or a whole scope.
type Row struct {
	Workload string // empty for the whole scope
	Level    bool   // Workload then holds the level's label
	Label    string
	Cells    []Cell // one for each arm of the board
	// Limits holds one limit of each code. Those of a whole scope also hold for its workloads.
	Limits []analysis.Limit
}

// Cell is one arm on one row.
type Cell struct {
	Arm        Arm
	Value      *float64
	Launches   []float64
	Overlap    *float64
	Acceptance *float64
	// Comparison is nil for the control, and while verdicts are withheld.
	Comparison *analysis.Comparison

	control *float64
}

// Candidates are the cells of all arms but the control.
func (r Row) Candidates() []Cell { return r.Cells[1:] }

// Facts gives the row's input/output overlap and draft acceptance, where they are known.
func (r Row) Facts() []string {
	var overlaps, acceptances []float64
	for _, cell := range r.Cells {
		overlaps = append(overlaps, chart.Values(cell.Overlap)...)
		acceptances = append(acceptances, chart.Values(cell.Acceptance)...)
	}
	var facts []string
	if len(overlaps) > 0 {
		facts = append(facts, "overlap "+shares(overlaps))
	}
	if len(acceptances) > 0 {
		facts = append(facts, "drafts accepted "+shares(acceptances))
	}
	return facts
}

func shares(values []float64) string {
	low, high := fmt.Sprintf("%.0f", 100*slices.Min(values)), fmt.Sprintf("%.0f", 100*slices.Max(values))
	if low == high {
		return low + "%"
	}
	return low + "–" + high + "%"
}

// Codes lists the codes of the row's special limits.
func (r Row) Codes() string { return strings.Join(codesOf(Special(r.Limits)), ", ") }

// Bar is the cell's value and launches, with the control's value marked.
func (c Cell) Bar() chart.Bar {
	return chart.Bar{Value: c.Value, Dots: c.Launches, Reference: c.control, Color: c.Arm.Color()}
}

// Interval is the cell's change. It is empty without a comparison.
func (c Cell) Interval() chart.Interval {
	if c.Comparison == nil {
		return chart.Interval{}
	}
	return chart.Interval{
		Value: c.Comparison.ChangePct, Low: c.Comparison.CILowPct, High: c.Comparison.CIHighPct,
		Dots: c.Comparison.PairChangesPct, Color: c.Arm.Color(), Settled: c.Verdict() != analysis.Inconclusive,
	}
}

// Verdict is empty without a comparison.
func (c Cell) Verdict() analysis.Verdict {
	if c.Comparison == nil {
		return ""
	}
	return c.Comparison.Verdict
}

// Change is the change in percent, with its sign.
func (c Cell) Change() string {
	if c.Comparison == nil {
		return "unknown"
	}
	return format.Change(c.Comparison.ChangePct)
}

// Range is the change's interval in words.
func (c Cell) Range() string {
	if c.Comparison == nil || c.Comparison.CILowPct == nil || c.Comparison.CIHighPct == nil {
		return "no interval"
	}
	return format.Change(c.Comparison.CILowPct) + " to " + format.Change(c.Comparison.CIHighPct)
}

// sign marks the verdict for those who cannot tell its colour.
func (c Cell) sign() string {
	return map[analysis.Verdict]string{analysis.Better: "▲", analysis.Worse: "▼", analysis.Equivalent: "=", analysis.Inconclusive: "?"}[c.Verdict()]
}

func (c Cell) tone() chart.Tone {
	switch c.Verdict() {
	case analysis.Better:
		return chart.Good
	case analysis.Worse:
		return chart.Bad
	default:
		return chart.Muted
	}
}
