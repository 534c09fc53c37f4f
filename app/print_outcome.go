package app

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/format"
)

// printOutcome prints an experiment or a comparison: the sentence, each
// candidate by workload, and the limits.
func (c *cli) printOutcome(outcome analysis.Outcome) {
	c.say("%s", strings.TrimSpace(outcome.Name+"  "+outcome.ID))
	for _, text := range lo.Uniq(lo.Compact([]string{outcome.Sentence, outcome.Withheld})) {
		c.paragraph("", text)
	}
	if len(outcome.Comparisons) == 0 {
		c.printArmTable(outcome)
	}
	for _, arm := range lo.Drop(outcome.Arms, 1) {
		c.printCandidate(outcome, arm)
	}
	if control := lo.FirstOrEmpty(outcome.Arms); control.Outputs != nil {
		c.printf("")
		c.paragraph("", control.Outputs.Text)
	}
	c.printOutcomeLimits(outcome)
}

func (c *cli) printArmTable(outcome analysis.Outcome) {
	if len(outcome.Arms) == 0 {
		return
	}
	c.printf("")
	table := c.table("ARM", "LAUNCHES", "FAILED", strings.ToUpper(metricTitle(outcome.Headline)), "HELD OUT", "LIMITS")
	for _, arm := range outcome.Arms {
		heldOut := lo.Ternary(len(arm.HeldOut) > 0, median(arm.HeldOut, outcome.Headline), "not run")
		table.row(arm.Name, fmt.Sprint(arm.Launches), fmt.Sprint(arm.FailedLaunches), median(arm.Metrics, outcome.Headline), heldOut, codes(arm.Limits))
	}
	table.flush()
}

func (c *cli) printCandidate(outcome analysis.Outcome, arm analysis.ArmOutcome) {
	c.printf("")
	c.say("%s against %s", arm.Name, outcome.Arms[0].Name)
	for _, difference := range arm.Differences {
		c.paragraph(lo.Ternary(difference.Major, "  DIFFERENT ", "  differs in "),
			fmt.Sprintf("%s: %s -> %s", difference.Field, lo.CoalesceOrEmpty(difference.Control, "(none)"), lo.CoalesceOrEmpty(difference.Candidate, "(none)")))
	}
	rows := lo.Filter(outcome.Comparisons, func(row analysis.Comparison, _ int) bool {
		return row.Candidate == arm.Name && (row.Metric == outcome.Headline || row.Workload == nil && row.ChangePct != nil)
	})
	if len(rows) > 0 {
		c.printf("")
		c.printComparisons(rows, outcome.Headline)
	}
	if arm.Outputs != nil {
		c.paragraph("  ", arm.Outputs.Text)
	}
	if arm.WavesToSettle > 0 {
		c.paragraph("  ", fmt.Sprintf("A fresh experiment of %d waves would settle a difference of %.2g%%.", arm.WavesToSettle, arm.SettlePct))
	}
}

// printComparisons gives the lane's metric by scope and workload, then the other metrics by scope.
func (c *cli) printComparisons(rows []analysis.Comparison, headline analysis.Metric) {
	table := c.table("  METRIC", "WORK", "CONTROL", "CANDIDATE", "CHANGE", "INTERVAL", "VERDICT")
	metrics := lo.Uniq(append([]analysis.Metric{headline}, lo.Map(rows, func(row analysis.Comparison, _ int) analysis.Metric { return row.Metric })...))
	for _, metric := range metrics {
		title := metricTitle(metric)
		for _, scope := range []analysis.Scope{analysis.Development, analysis.HeldOut} {
			for _, row := range rows {
				if row.Metric != metric || row.Scope != scope {
					continue
				}
				work := lo.Ternary(row.Workload == nil, string(scope), "  "+lo.FromPtr(row.Workload))
				table.row("  "+title, work, format.Number(row.ControlValue), format.Number(row.CandidateValue), format.Change(row.ChangePct), interval(row), string(row.Verdict))
				title = ""
			}
		}
	}
	table.flush()
}

func interval(row analysis.Comparison) string {
	if row.CILowPct == nil || row.CIHighPct == nil {
		return "none"
	}
	return fmt.Sprintf("%s to %s (%.3g%%)", format.Change(row.CILowPct), format.Change(row.CIHighPct), 100*row.Confidence)
}

// printOutcomeLimits names the arms on each limit that not all of them have.
func (c *cli) printOutcomeLimits(outcome analysis.Outcome) {
	var limits []analysis.Limit
	arms := map[analysis.Limit][]string{}
	for _, arm := range outcome.Arms {
		for _, limit := range arm.Limits {
			limits, arms[limit] = append(limits, limit), append(arms[limit], arm.Name)
		}
	}
	ofArms := lo.SliceToMap(limits, func(limit analysis.Limit) (string, bool) { return limit.Code, true })
	for _, row := range outcome.Comparisons {
		if row.Headline {
			limits = append(limits, lo.Reject(row.Limits, func(limit analysis.Limit, _ int) bool { return ofArms[limit.Code] })...)
		}
	}
	limits = lo.Map(lo.Uniq(limits), func(limit analysis.Limit, _ int) analysis.Limit {
		if names := arms[limit]; len(names) > 0 && len(names) < len(outcome.Arms) {
			limit.Text = strings.Join(names, "; ") + ": " + limit.Text
		}
		return limit
	})
	if len(limits) > 0 {
		c.printf("\nWhat these numbers do not establish")
		c.printLimits(lo.Flatten(lo.PartitionBy(limits, func(limit analysis.Limit) string { return limit.Code })))
	}
}
