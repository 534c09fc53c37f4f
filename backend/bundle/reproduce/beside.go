package reproduce

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

// Beside sets a claim beside its reproduction.
type Beside struct {
	// Claimed and Measured are the two experiments' outcomes in words.
	Claimed  string `json:"claimed"`
	Measured string `json:"measured"`
	// Decisions has each candidate's, there and here.
	Decisions []Decisions `json:"decisions"`
	// Changes is empty unless both experiments have verdicts.
	Changes []Change `json:"changes"`
	Arms    []Arm    `json:"arms"`
}

// Arm is one arm, there and here.
type Arm struct {
	Name     string `json:"name"`
	Withheld string `json:"withheld,omitempty"`
	Rows     []Row  `json:"rows"`
	// Differences has the claim as its control.
	Differences []findings.Difference `json:"differences"`
	Outputs     string                `json:"outputs,omitempty"`
	Limits      []analysis.Limit      `json:"limits"`
}

// Row is one metric over one scope, or one workload of it. Claimed and Measured
// are the figures that each experiment gives by itself.
type Row struct {
	Metric    analysis.Metric  `json:"metric"`
	Scope     analysis.Scope   `json:"scope"`
	Workload  *string          `json:"workload,omitempty"`
	Claimed   *float64         `json:"claimed"`
	Measured  *float64         `json:"measured"`
	ChangePct *float64         `json:"change_pct"`
	CILowPct  *float64         `json:"ci_low_pct"`
	CIHighPct *float64         `json:"ci_high_pct"`
	Verdict   findings.Verdict `json:"verdict,omitempty"`
}

// SetBeside compares each measured arm with the claimed arm of its name, as runs that were not interleaved.
func SetBeside(claimed, measured findings.Results) Beside {
	beside := Beside{Claimed: lo.FirstOrEmpty(claimed.Experiments).Sentence, Measured: lo.FirstOrEmpty(measured.Experiments).Sentence, Arms: []Arm{}}
	beside.Decisions, beside.Changes = decisionsBeside(claimed, measured), changesBeside(claimed, measured)
	armOf := func(run analysis.Summary) string { return run.Arm }
	there := lo.GroupBy(claimed.Runs, armOf)
	for _, here := range lo.PartitionBy(measured.Runs, armOf) {
		if name := here[0].Arm; len(there[name]) > 0 {
			outcome := findings.CompareRuns(named("claimed", there[name]), named("measured", here))
			beside.Arms = append(beside.Arms, armBeside(name, outcome))
		}
	}
	return beside
}

// named tells the two sides apart in sentences, since both have the recipe's name.
func named(name string, runs []analysis.Summary) []analysis.Summary {
	return lo.Map(runs, func(run analysis.Summary, _ int) analysis.Summary {
		run.Name = name
		return run
	})
}

func armBeside(name string, outcome findings.Outcome) Arm {
	there, here := outcome.Arms[0], outcome.Arms[1]
	arm := Arm{
		Name: name, Withheld: outcome.Withheld, Outputs: lo.FromPtr(here.Outputs).Text,
		Differences: append([]findings.Difference{}, here.Differences...),
	}
	var limits []analysis.Limit
	byRow := func(f findings.Figure) string { return string(f.Metric) + " " + work(f.Scope, f.Workload) }
	for _, both := range lo.PartitionBy(outcome.Figures, byRow) {
		first := both[0]
		if first.Workload != nil && first.Role == "" && first.Metric != outcome.Headline {
			continue
		}
		row := Row{Metric: first.Metric, Scope: first.Scope, Workload: first.Workload}
		for _, f := range both {
			*lo.Ternary(f.Arm == there.Name, &row.Claimed, &row.Measured) = f.Value
		}
		place := findings.Comparison{Metric: row.Metric, Scope: row.Scope, Workload: row.Workload}
		if c, judged := lo.Find(outcome.Comparisons, func(c findings.Comparison) bool { return sameRow(c, place) }); judged {
			row.ChangePct, row.CILowPct, row.CIHighPct, row.Verdict = c.ChangePct, c.CILowPct, c.CIHighPct, c.Verdict
			limits = append(limits, c.Limits...)
		}
		arm.Rows = append(arm.Rows, row)
	}
	arm.Limits = attributed(slices.Concat(limits, there.Limits, here.Limits), there.Limits, here.Limits)
	return arm
}

// attributed has each limit once, and marks those that hold only for the claim's machine.
func attributed(all, claimed, measured []analysis.Limit) []analysis.Limit {
	codeOf := func(limit analysis.Limit) string { return limit.Code }
	there, here := lo.KeyBy(claimed, codeOf), lo.KeyBy(measured, codeOf)
	return lo.Map(lo.UniqBy(all, codeOf), func(limit analysis.Limit, _ int) analysis.Limit {
		if own, ok := here[limit.Code]; ok {
			return own
		}
		if theirs, ok := there[limit.Code]; ok {
			limit.Text = "On the author's machine: " + theirs.Text
		}
		return limit
	})
}

// Work names the part of the suite that the row covers.
func (r Row) Work() string { return work(r.Scope, r.Workload) }

// Interval gives the change's interval in words.
func (r Row) Interval() string {
	if r.CILowPct == nil || r.CIHighPct == nil {
		return "none"
	}
	return format.Change(r.CILowPct) + " to " + format.Change(r.CIHighPct)
}
