package reproduce

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/format"
)

// Beside sets a claim beside its reproduction.
type Beside struct {
	// Claimed and Measured are the two experiments' outcomes in words.
	Claimed  string `json:"claimed"`
	Measured string `json:"measured"`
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
	Differences []analysis.Difference `json:"differences"`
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
	Verdict   analysis.Verdict `json:"verdict,omitempty"`
}

// SetBeside compares each measured arm with the claimed arm of its name, as runs that were not interleaved.
func SetBeside(claimed, measured analysis.Results) Beside {
	beside := Beside{Claimed: lo.FirstOrEmpty(claimed.Experiments).Sentence, Measured: lo.FirstOrEmpty(measured.Experiments).Sentence, Arms: []Arm{}}
	beside.Changes = changesBeside(claimed, measured)
	armOf := func(run analysis.Summary) string { return run.Arm }
	there := lo.GroupBy(claimed.Runs, armOf)
	for _, here := range lo.PartitionBy(measured.Runs, armOf) {
		if name := here[0].Arm; len(there[name]) > 0 {
			outcome := analysis.CompareRuns(named("claimed", there[name]), named("measured", here))
			beside.Arms = append(beside.Arms, armBeside(name, outcome, claimed.Comparisons, measured.Comparisons))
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

func armBeside(name string, outcome analysis.Outcome, claimed, measured []analysis.Comparison) Arm {
	there, here := outcome.Arms[0], outcome.Arms[1]
	arm := Arm{Name: name, Withheld: outcome.Withheld, Differences: append([]analysis.Difference{}, here.Differences...), Outputs: lo.FromPtr(here.Outputs).Text}
	var limits []analysis.Limit
	for _, row := range rowsOf(outcome) {
		place := analysis.Comparison{Metric: row.Metric, Scope: row.Scope, Workload: row.Workload}
		ofClaim, ofMeasured := ownFigure(claimed, name, place), ownFigure(measured, name, place)
		if ofClaim != nil {
			row.Claimed = ofClaim
		}
		if c, judged := lo.Find(outcome.Comparisons, func(c analysis.Comparison) bool { return sameRow(c, place) }); judged {
			row.ChangePct, row.CILowPct, row.CIHighPct, row.Verdict = c.ChangePct, c.CILowPct, c.CIHighPct, c.Verdict
			limits, ofMeasured = append(limits, c.Limits...), cmp.Or(ofMeasured, c.CandidateValue)
		}
		if ofClaim != nil { // or else both stay medians
			row.Measured = ofMeasured
		}
		if row.Claimed != nil || row.Measured != nil {
			arm.Rows = append(arm.Rows, row)
		}
	}
	arm.Limits = lo.UniqBy(slices.Concat(limits, there.Limits, here.Limits), func(limit analysis.Limit) string { return limit.Code })
	return arm
}

// rowsOf has each compared metric over both scopes, and the lane's own for each
// workload, with the medians that an experiment of one arm reports.
func rowsOf(outcome analysis.Outcome) []Row {
	there, here := outcome.Arms[0], outcome.Arms[1]
	var rows []Row
	for _, metric := range analysis.LaneOf(outcome.Lane).Compared() {
		add := func(scope analysis.Scope, workload *string, claimed, measured analysis.Metrics) {
			rows = append(rows, Row{Metric: metric, Scope: scope, Workload: workload, Claimed: claimed[metric].Median, Measured: measured[metric].Median})
		}
		add(analysis.Development, nil, there.Metrics, here.Metrics)
		add(analysis.HeldOut, nil, there.HeldOut, here.HeldOut)
		if metric != outcome.Headline {
			continue
		}
		for _, part := range slices.Concat(there.Workloads, there.Levels) {
			same, _ := lo.Find(slices.Concat(here.Workloads, here.Levels), func(w analysis.WorkloadSummary) bool {
				return w.Name == part.Name && w.HeldOut == part.HeldOut
			})
			scope := analysis.Development
			if part.HeldOut {
				scope = analysis.HeldOut
			}
			add(scope, &part.Name, part.Metrics, same.Metrics)
		}
	}
	return rows
}

// ownFigure is the value that an experiment's comparisons give an arm; nil without any.
func ownFigure(comparisons []analysis.Comparison, arm string, place analysis.Comparison) *float64 {
	for _, c := range comparisons {
		switch {
		case !sameRow(c, place):
		case c.Candidate == arm:
			return c.CandidateValue
		case c.Control == arm:
			return c.ControlValue
		}
	}
	return nil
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
