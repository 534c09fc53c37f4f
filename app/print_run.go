package app

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/format"
)

// requestRows bounds the table of requests; --json has them all.
const requestRows = 40

var runMetrics = []analysis.Metric{analysis.Decode, analysis.DecodeFull, analysis.Wall, analysis.TTFT, analysis.Prefill}

func (c *cli) printRun(run analysis.Summary) {
	c.say("%s, arm %s: %s", run.Name, run.Arm, standing(run))
	c.printFacts(identityFacts(run))
	if run.Error != nil {
		c.printf("")
		c.lines("", *run.Error)
	}
	if run.Imported != nil {
		c.printImported(*run.Imported)
	}
	if run.Answered > 0 {
		c.printMetrics(run)
		c.printWorkloads(run.Workloads)
		c.printLevels(run.Levels)
		c.printf("")
		c.printFacts(otherFigures(run))
	}
	c.printRequests(run.Requests)
	if len(run.Gates) > 0 {
		c.printf("\nGates")
	}
	for _, gate := range run.Gates {
		c.paragraph(fmt.Sprintf("  %-10s %-10s ", gate.Name, gate.Result), gate.Reason)
	}
	c.printf("\nWhat these numbers do not establish")
	c.printLimits(run.Limits)
}

// fact is a label and its text. One without text is not shown.
type fact [2]string

func (c *cli) printFacts(facts []fact) {
	table := c.table()
	for _, f := range facts {
		if f[1] != "" {
			table.row("  "+f[0], f[1])
		}
	}
	table.flush()
}

func identityFacts(run analysis.Summary) []fact {
	identity := run.Identity
	devices := lo.Map(identity.Devices, func(device record.Device, _ int) string { return device.Name + " (" + device.ID + ")" })
	facts := []fact{
		{"Run", fmt.Sprintf("%s of experiment %s, %s", run.ID, run.Experiment, run.Started.Local().Format("2006-01-02 15:04"))},
		{"Engine", words(string(identity.Engine.Kind), identity.Engine.Version, shortHash(identity.Engine.Binary.SHA256))},
		{"Flags", format.CommandLine(identity.Engine.Env, identity.Engine.Args)},
		{"Model", words(identity.Model.Name, identity.Model.Quantization, shortHash(identity.Model.SHA256))},
		{"Devices", lo.CoalesceOrEmpty(strings.Join(devices, ", "), "unknown")},
		{"Origin", lo.FromPtr(run.Origin).File},
		{"Tags", strings.Join(run.Curation.Tags, ", ")},
		{"Note", run.Curation.Note},
		{"Negative", run.Curation.Negative},
		{"Retracted", run.Curation.Retracted},
	}
	for _, warning := range run.Warnings {
		facts = append(facts, fact{"Warning", warning})
	}
	return facts
}

func words(parts ...string) string { return strings.Join(lo.Compact(parts), " ") }

func shortHash(sha string) string {
	return lo.Ternary(sha == "", "", fmt.Sprintf("(sha256 %.12s)", sha))
}

func otherFigures(run analysis.Summary) []fact {
	facts := []fact{
		{"Engine's own decode rate", withUnit(run.EngineDecodeTokS, "tok/s")},
		{"Load time", withUnit(run.LoadMs, "ms")},
		{"TTFT before warm-up", withUnit(run.FirstTTFTMs, "ms")},
	}
	if t := run.Telemetry; t != nil {
		facts = append(facts,
			fact{"Energy", words(withUnit(t.JoulesPerToken, "J a token"), t.PowerScope)},
			fact{"Power, mean and peak", withUnit(t.MeanPowerW, "W") + ", " + withUnit(t.PeakPowerW, "W")},
			fact{"Peak temperature", withUnit(t.PeakTemperatureC, "°C")})
		if t.PeakMemoryBytes != nil {
			facts = append(facts, fact{"Peak memory", format.Bytes(*t.PeakMemoryBytes)})
		}
	}
	if ceiling := run.Ceiling; ceiling != nil {
		facts = append(facts, fact{"Bandwidth ceiling", fmt.Sprintf("%.0f%% of an estimated %s", ceiling.SharePct, withUnit(&ceiling.TokS, "tok/s"))})
	}
	if soak := run.Soak; soak != nil {
		growth := lo.Ternary(soak.MemoryGrowthBytes == nil, "unknown", fmt.Sprintf("%+.1f MiB", lo.FromPtr(soak.MemoryGrowthBytes)/(1<<20)))
		facts = append(facts, fact{"Soak", fmt.Sprintf("%s, drift %s, memory growth %s", format.Count(soak.Faults, "fault"), format.Change(soak.DriftPct), growth)})
	}
	return facts
}

func withUnit(value *float64, unit string) string {
	return lo.Ternary(value == nil, "unknown", format.Number(value)+" "+unit)
}

func (c *cli) printImported(imported record.Imported) {
	c.printf("")
	table := c.table(strings.ToUpper(imported.Tool), "VALUE", "DEFINITION")
	for _, figure := range imported.Figures {
		value := withUnit(figure.Value, figure.Unit)
		if figure.StdDev != nil {
			value += " ± " + format.Number(figure.StdDev)
		}
		table.row(figure.Name, value, figure.Definition)
	}
	table.flush()
}

func (c *cli) printMetrics(run analysis.Summary) {
	c.printf("")
	table := c.table("DEVELOPMENT WORK", "MEDIAN", "P10", "MEAN", "BALANCED", "HELD-OUT MEDIAN")
	for _, metric := range runMetrics {
		stat := run.Metrics[metric]
		table.row(metricTitle(metric), format.Number(stat.Median), format.Number(stat.P10), format.Number(stat.Mean), format.Number(stat.Balanced),
			lo.Ternary(len(run.HeldOut) > 0, median(run.HeldOut, metric), "not run"))
	}
	table.flush()
}

func (c *cli) printWorkloads(workloads []analysis.WorkloadSummary) {
	if len(workloads) < 2 {
		return
	}
	c.printf("")
	table := c.table("WORKLOAD", "DECODE TOK/S", "TTFT MS", "OVERLAP", "DRAFTS ACCEPTED", "ITS OWN LIMITS")
	for _, workload := range workloads {
		table.row(workload.Name+lo.Ternary(workload.HeldOut, " (held out)", ""), median(workload.Metrics, analysis.Decode), median(workload.Metrics, analysis.TTFT),
			percent(workload.Overlap, "unknown"), percent(workload.Acceptance, "none reported"), codes(workload.Limits))
	}
	table.flush()
}

func percent(share *float64, otherwise string) string {
	return lo.Ternary(share == nil, otherwise, fmt.Sprintf("%.0f%%", 100*lo.FromPtr(share)))
}

func (c *cli) printLevels(levels []analysis.LevelSummary) {
	if len(levels) == 0 {
		return
	}
	c.printf("")
	if levels[0].Depth > 0 {
		c.printDepths(levels)
		return
	}
	table := c.table("LOAD", "REACHED", "FAILED", "AGGREGATE TOK/S", "PER USER TOK/S", "TTFT P50/P99 MS", "INTER-TOKEN P50/P99 MS", "GOODPUT TOK/S")
	spread := func(p analysis.Percentiles) string { return format.Number(p.P50) + " / " + format.Number(p.P99) }
	for _, level := range levels {
		table.row(lo.Ternary(level.ArrivalRate > 0, fmt.Sprintf("%g a second", level.ArrivalRate), fmt.Sprintf("%d at once", level.Concurrency)),
			strconv.Itoa(level.Reached), fmt.Sprintf("%d of %d", level.Failed, level.Requests), format.Number(level.AggregateTokS),
			median(level.Metrics, analysis.Decode), spread(level.TTFT), spread(level.InterToken),
			lo.Ternary(level.GoodputTokS == nil, "no target", format.Number(level.GoodputTokS)))
	}
	table.flush()
}

func (c *cli) printDepths(levels []analysis.LevelSummary) {
	table := c.table("DEPTH", "PROMPT TOKENS", "PREFILL TOK/S", "TTFT MS", "DECODE TOK/S", "FACTS FOUND", "FAILED")
	for _, level := range levels {
		table.row(strconv.Itoa(level.Depth), format.Number(level.PromptTokens), median(level.Metrics, analysis.Prefill), median(level.Metrics, analysis.TTFT),
			median(level.Metrics, analysis.Decode), fmt.Sprintf("%s of %d", whole(level.Correct), level.Requests), strconv.Itoa(level.Failed))
	}
	table.flush()
}

// printRequests shows the first requests, and failed ones in preference.
func (c *cli) printRequests(requests []analysis.RequestResult) {
	if len(requests) == 0 {
		return
	}
	shown := requests
	if len(requests) > requestRows {
		failed, answered := lo.FilterReject(requests, func(request analysis.RequestResult, _ int) bool { return request.Error != nil })
		shown = append(failed, answered...)[:requestRows]
	}
	c.printf("")
	table := c.table("REQUEST", "TOKENS IN", "CACHED", "OUT", "TTFT MS", "DECODE TOK/S", "ENDED")
	for _, request := range shown {
		table.row(request.ID, whole(request.PromptTokens), whole(request.CachedTokens), whole(request.OutputTokens),
			format.Number(request.TTFTMs), format.Number(request.DecodeTokS), clip(lo.FromPtrOr(request.Error, request.Finish), 160))
	}
	table.flush()
	if left := len(requests) - len(shown); left > 0 {
		c.printf("and %d more, which --json lists", left)
	}
}

func whole(n *int) string { return lo.Ternary(n == nil, "unknown", strconv.Itoa(lo.FromPtr(n))) }
