package reproduce

import (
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
	Arms     []Arm  `json:"arms"`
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

// Row is one metric over one scope.
type Row struct {
	Metric    analysis.Metric  `json:"metric"`
	Scope     analysis.Scope   `json:"scope"`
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
	armOf := func(run analysis.Summary) string { return run.Arm }
	there := lo.GroupBy(claimed.Runs, armOf)
	for _, here := range lo.PartitionBy(measured.Runs, armOf) {
		if name := here[0].Arm; len(there[name]) > 0 {
			beside.Arms = append(beside.Arms, armBeside(name, analysis.CompareRuns(named("claimed", there[name]), named("measured", here))))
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

func armBeside(name string, outcome analysis.Outcome) Arm {
	there, here := outcome.Arms[0], outcome.Arms[1]
	arm := Arm{Name: name, Withheld: outcome.Withheld, Differences: append([]analysis.Difference{}, here.Differences...), Outputs: lo.FromPtr(here.Outputs).Text}
	var limits []analysis.Limit
	for _, metric := range lo.Uniq([]analysis.Metric{outcome.Headline, analysis.Decode, analysis.TTFT}) {
		for _, row := range []Row{
			{Scope: analysis.Development, Claimed: there.Metrics[metric].Median, Measured: here.Metrics[metric].Median},
			{Scope: analysis.HeldOut, Claimed: there.HeldOut[metric].Median, Measured: here.HeldOut[metric].Median},
		} {
			row.Metric = metric
			c, judged := lo.Find(outcome.Comparisons, func(c analysis.Comparison) bool {
				return c.Metric == metric && c.Scope == row.Scope && c.Workload == nil
			})
			if judged {
				row = Row{metric, row.Scope, c.ControlValue, c.CandidateValue, c.ChangePct, c.CILowPct, c.CIHighPct, c.Verdict}
				limits = append(limits, c.Limits...)
			}
			if row.Claimed != nil || row.Measured != nil {
				arm.Rows = append(arm.Rows, row)
			}
		}
	}
	arm.Limits = lo.UniqBy(slices.Concat(limits, there.Limits, here.Limits), func(limit analysis.Limit) string { return limit.Code })
	return arm
}

// Interval gives the change's interval in words.
func (r Row) Interval() string {
	if r.CILowPct == nil || r.CIHighPct == nil {
		return "none"
	}
	return format.Change(r.CILowPct) + " to " + format.Change(r.CIHighPct)
}
