package sheet

import (
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

type (
	run        = analysis.Summary
	comparison = findings.Comparison
)

// Runs writes one row a run.
func Runs(w io.Writer, runs iter.Seq2[analysis.Summary, error]) error {
	limits := limitColumns(func(r run) []analysis.Limit { return r.Limits })
	metrics := metricColumns(func(m analysis.MetricSpec) bool {
		return m.Name != analysis.Aggregate && m.Name != analysis.JoulesPerToken // those are of a whole run
	})
	return write(w, slices.Concat(identityColumns, metrics, otherColumns, limits), runs)
}

// Comparisons writes one row a comparison.
func Comparisons(w io.Writer, comparisons []findings.Comparison) error {
	limits := limitColumns(func(c comparison) []analysis.Limit { return c.Limits })
	return write(w, slices.Concat(comparisonColumns, limits), Rows(comparisons))
}

var identityColumns = []column[run]{
	text("id", func(r run) string { return r.ID }),
	text("experiment", func(r run) string { return r.Experiment }),
	text("name", func(r run) string { return r.Name }),
	text("arm", func(r run) string { return r.Arm }),
	count("wave", func(r run) int { return r.Wave }),
	count("slot", func(r run) int { return r.Slot }),
	text("started", func(r run) string {
		if r.Started.IsZero() {
			return ""
		}
		return r.Started.UTC().Format(time.RFC3339)
	}),
	text("lane", func(r run) string { return string(r.Lane) }),
	text("status", func(r run) string { return string(r.Status) }),
	text("engine", func(r run) string { return string(r.Identity.Engine.Kind) }),
	text("engine_version", func(r run) string { return r.Identity.Engine.Version }),
	text("engine_args", func(r run) string { return strings.Join(r.Identity.Engine.Args, " ") }),
	text("model", func(r run) string { return r.Identity.Model.Name }),
	text("quantization", func(r run) string { return r.Identity.Model.Quantization }),
	text("model_sha256", func(r run) string { return r.Identity.Model.SHA256 }),
	text("suite", func(r run) string { return r.Identity.Suite.Name }),
	text("devices", func(r run) string {
		return strings.Join(lo.Map(r.Identity.Devices, func(d record.Device, _ int) string { return d.Name }), " + ")
	}),
}

func metricColumns(keep func(analysis.MetricSpec) bool) []column[run] {
	var columns []column[run]
	for _, metric := range analysis.MetricsWhere(keep) {
		name := string(metric)
		columns = append(columns,
			number(name+"_value", func(r run) *float64 { return r.Metrics[metric].Value }),
			number(name+"_median", func(r run) *float64 { return r.Metrics[metric].Median }),
			number(name+"_p10", func(r run) *float64 { return r.Metrics[metric].P10 }),
			number(name+"_mean", func(r run) *float64 { return r.Metrics[metric].Mean }),
			number(name+"_balanced", func(r run) *float64 { return r.Metrics[metric].Balanced }),
			number("held_out_"+name+"_median", func(r run) *float64 { return r.HeldOut[metric].Median }),
		)
	}
	return columns
}

var otherColumns = []column[run]{
	number("aggregate_tok_s", func(r run) *float64 { return r.Metrics[analysis.Aggregate].Median }),
	number("joules_per_token", func(r run) *float64 { return lo.FromPtr(r.Telemetry).JoulesPerToken }),
	number("mean_power_w", func(r run) *float64 { return lo.FromPtr(r.Telemetry).MeanPowerW }),
	number("load_ms", func(r run) *float64 { return r.LoadMs }),
	number("first_request_ttft_ms", func(r run) *float64 { return r.FirstTTFTMs }),
	number("answered", func(r run) *float64 { return requestCount(r, r.Answered, lo.FromPtr(r.Imported).Completed) }),
	number("failed_requests", func(r run) *float64 { return requestCount(r, r.FailedRequests, lo.FromPtr(r.Imported).Failed) }),
	text("imported_tool", func(r run) string { return lo.FromPtr(r.Imported).Tool }),
	text("imported_test", func(r run) string { return lo.FromPtr(r.Imported).Test }),
	text("imported_figure", func(r run) string { return headlineFigure(r).Name }),
	number("imported_value", func(r run) *float64 { return headlineFigure(r).Value }),
	number("imported_stddev", func(r run) *float64 { return headlineFigure(r).StdDev }),
	text("imported_unit", func(r run) string { return headlineFigure(r).Unit }),
	text("origin", func(r run) string { return lo.FromPtr(r.Origin).File }),
	text("tags", func(r run) string { return strings.Join(r.Curation.Tags, ", ") }),
	text("note", func(r run) string { return r.Curation.Note }),
	text("negative", func(r run) string { return r.Curation.Negative }),
	text("retracted", func(r run) string { return r.Curation.Retracted }),
	text("error", func(r run) string { return lo.FromPtr(r.Error) }),
}

// requestCount is unknown for another tool's run whose file does not give it.
func requestCount(r run, counted int, imported *int) *float64 {
	switch {
	case imported != nil:
		return new(float64(*imported))
	case r.Imported != nil && r.Answered+r.FailedRequests == 0:
		return nil
	default:
		return new(float64(counted))
	}
}

func headlineFigure(r run) record.Figure { return lo.FirstOrEmpty(lo.FromPtr(r.Imported).Figures) }

var comparisonColumns = []column[comparison]{
	text("experiment", func(c comparison) string { return c.Experiment }),
	text("control", func(c comparison) string { return c.Control }),
	text("candidate", func(c comparison) string { return c.Candidate }),
	text("metric", func(c comparison) string { return string(c.Metric) }),
	text("scope", func(c comparison) string { return string(c.Scope) }),
	text("workload", func(c comparison) string { return lo.FromPtr(c.Workload) }),
	text("paired", func(c comparison) string { return strconv.FormatBool(c.Paired) }),
	count("pairs", func(c comparison) int { return c.Pairs }),
	number("control_value", func(c comparison) *float64 { return c.ControlValue }),
	number("candidate_value", func(c comparison) *float64 { return c.CandidateValue }),
	number("change_pct", func(c comparison) *float64 { return c.ChangePct }),
	number("ci_low_pct", func(c comparison) *float64 { return c.CILowPct }),
	number("ci_high_pct", func(c comparison) *float64 { return c.CIHighPct }),
	number("confidence", func(c comparison) *float64 { return &c.Confidence }),
	text("verdict", func(c comparison) string { return string(c.Verdict) }),
}
