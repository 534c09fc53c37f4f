package app

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/format"
)

// printResults prints one run in full, and several as a table with their experiments' outcomes.
func (c *cli) printResults(results analysis.Results) error {
	if c.json {
		return c.printJSON(results)
	}
	if len(results.Runs) == 1 {
		c.printRun(results.Runs[0])
		return nil
	}
	if len(results.Runs) > 0 {
		c.printRunTable(results.Runs)
	}
	// Another tool's rows have no arms to set against each other.
	outcomes := lo.Reject(results.Experiments, func(outcome analysis.Outcome, _ int) bool {
		return lo.ContainsBy(results.Runs, func(run analysis.Summary) bool { return run.Experiment == outcome.ID && run.Imported != nil })
	})
	for _, outcome := range outcomes {
		c.printf("")
		c.printOutcome(outcome)
	}
	judged := lo.Keyify(lo.Map(outcomes, func(outcome analysis.Outcome, _ int) string { return outcome.ID }))
	unexplained := lo.FlatMap(results.Runs, func(run analysis.Summary, _ int) []analysis.Limit {
		return lo.Ternary(lo.HasKey(judged, run.Experiment), nil, run.Limits)
	})
	if len(unexplained) > 0 {
		c.printf("\nWhat these numbers do not establish")
		c.printLimits(lo.Uniq(unexplained))
	}
	return nil
}

func (c *cli) printRunTable(runs []analysis.Summary) {
	table := c.table("RUN", "WAVE", "ARM", "STATUS", "RESULT", "TTFT MS", "LIMITS")
	for _, run := range runs {
		table.row(run.ID, strconv.Itoa(run.Wave), run.Arm, standing(run), headline(run), median(run.Metrics, analysis.TTFT), codes(run.Limits))
	}
	table.flush()
	for _, warning := range lo.Uniq(lo.FlatMap(runs, func(run analysis.Summary, _ int) []string { return run.Warnings })) {
		c.paragraph("Warning: ", warning)
	}
	for _, run := range runs {
		if run.Error != nil {
			c.say("\n%s (%s) failed:", run.ID, run.Arm)
			c.lines("  ", *run.Error)
			continue
		}
		for _, gate := range run.Gates {
			if gate.Result == analysis.GateFailed {
				c.paragraph("", fmt.Sprintf("%s (%s) failed the gate %s: %s", run.ID, run.Arm, gate.Name, gate.Reason))
			}
		}
	}
}

func (c *cli) printLimits(limits []analysis.Limit) {
	width := lo.Max(lo.Map(limits, func(limit analysis.Limit, _ int) int { return len(limit.Code) }))
	for _, limit := range limits {
		c.paragraph(fmt.Sprintf("  %-*s  ", width, limit.Code), limit.Text)
	}
}

// standing is a run's status, with what the user has said of it since.
func standing(run analysis.Summary) string {
	switch {
	case run.Curation.Retracted != "":
		return string(run.Status) + ", retracted"
	case run.Curation.Negative != "":
		return string(run.Status) + ", negative"
	default:
		return string(run.Status)
	}
}

// headline is the lane's figure, or another tool's own.
func headline(run analysis.Summary) string {
	if run.Imported != nil && len(run.Imported.Figures) > 0 {
		figure := run.Imported.Figures[0]
		return fmt.Sprintf("%s %s %s", format.Number(figure.Value), figure.Unit, figure.Name)
	}
	if run.Metrics[run.Headline].Median == nil {
		return "unknown"
	}
	label, unit, _ := analysis.Explain(run.Headline)
	return fmt.Sprintf("%s %s %s", median(run.Metrics, run.Headline), unit, strings.ToLower(label))
}

func median(metrics analysis.Metrics, metric analysis.Metric) string {
	return format.Number(metrics[metric].Median)
}

func metricTitle(metric analysis.Metric) string {
	label, unit, _ := analysis.Explain(metric)
	return label + ", " + unit
}

func codes(limits []analysis.Limit) string {
	return strings.Join(lo.Uniq(lo.Map(limits, func(limit analysis.Limit, _ int) string { return limit.Code })), ", ")
}
