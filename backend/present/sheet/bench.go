package sheet

import (
	"io"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// Trials writes the tests of the depth lane, one row each. Columns that llama-bench has too go by its names.
func Trials(w io.Writer, trials []analysis.Trial) error {
	type trial = analysis.Trial
	tokens := func(without string, of func(record.Level) int) func(trial) int {
		return func(t trial) int {
			if t.Test == without {
				return 0
			}
			return of(t.Level)
		}
	}
	columns := []column[trial]{
		text("experiment", func(t trial) string { return t.Runs[0].Experiment }),
		text("arm", func(t trial) string { return t.Arm }),
		text("model", func(t trial) string { return t.Runs[0].Identity.Model.Name }),
		text("engine", func(t trial) string { return t.Runs[0].Identity.Engine.Version }),
		text("test", trial.Name),
		count("n_prompt", tokens(record.DecodeTest, func(l record.Level) int { return l.NewTokens })),
		count("n_gen", tokens(record.PrefillTest, func(l record.Level) int { return l.AnswerTokens })),
		count("n_depth", func(t trial) int { return t.Level.Depth }),
		text("metric", func(t trial) string { return string(t.Metric) }),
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
	return write(w, append(columns, limits...), Rows(trials))
}
