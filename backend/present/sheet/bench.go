package sheet

import (
	"io"

	"github.com/samber/lo"

	"assay/backend/analysis"
)

// Trials writes the tests of the depth lane, one row each, as csv, jsonl or sql.
// Columns that llama-bench has too go by its names.
func Trials(w io.Writer, form string, trials []analysis.Trial) error {
	type trial = analysis.Trial
	columns := []column[trial]{
		text("experiment", func(t trial) string { return t.Runs[0].Experiment }),
		text("arm", func(t trial) string { return t.Arm }),
		text("model", func(t trial) string { return t.Runs[0].Identity.Model.Name }),
		text("engine", func(t trial) string { return t.Runs[0].Identity.Engine.Version }),
		text("test", trial.Name),
		count("n_prompt", func(t trial) int { return lo.T2(t.Level.Lengths(t.Test)).A }),
		count("n_gen", func(t trial) int { return lo.T2(t.Level.Lengths(t.Test)).B }),
		count("n_depth", func(t trial) int { return t.Level.Depth }),
		text("metric", func(t trial) string { return string(t.Metric) }),
		number("value_ts", func(t trial) *float64 { return t.Value }),
		number("median_ts", func(t trial) *float64 { return t.Median }),
		number("stddev_ts", func(t trial) *float64 { return t.StdDev }),
		count("samples", func(t trial) int { return t.Samples }),
		count("launches", func(t trial) int { return len(t.Runs) }),
		number("power_w", func(t trial) *float64 { return t.PowerW }),
		number("peak_memory_bytes", func(t trial) *float64 {
			if held := lo.FromPtr(t.Runs[0].Telemetry).PeakMemoryBytes; held != nil {
				return new(float64(*held))
			}
			return nil
		}),
		text("status", func(t trial) string {
			weakest, _ := lo.Find(t.Runs, func(run analysis.Summary) bool { return run.Status != analysis.Valid })
			return string(lo.CoalesceOrEmpty(weakest.Status, analysis.Valid))
		}),
	}
	limits := limitColumns(func(t trial) []analysis.Limit {
		all := lo.FlatMap(t.Runs, func(run analysis.Summary, _ int) []analysis.Limit { return run.Limits })
		return lo.UniqBy(all, func(limit analysis.Limit) string { return limit.Code })
	})
	columns = append(columns, limits...)
	switch form {
	case "jsonl":
		return writeJSONLines(w, columns, trials)
	case "sql":
		return writeSQL(w, "assay_bench", columns, trials)
	}
	return write(w, columns, Rows(trials))
}
