package analysis

import (
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// Trial is one test of the depth lane on one arm: a row of llama-bench's table.
type Trial struct {
	Arm    string
	Level  record.Level
	Test   string
	Metric Metric
	// Value is the test's figure. Median and StdDev are over the repetitions of one launch, or the values of several.
	Value, Median, StdDev *float64
	Samples               int
	PowerW                *float64
	// Runs are the arm's launches, in which the limits and the rest of its figures are.
	Runs []Summary
}

// Name is the test's as llama-bench writes it.
func (t Trial) Name() string { return t.Level.TestName(t.Test) }

// Trials lists the tests of runs that have their requests, arm by arm. Of a
// run that is still going, it has those whose repetitions are all in.
func Trials(runs ...Summary) []Trial {
	var trials []Trial
	for _, launches := range lo.PartitionBy(runs, func(run Summary) string { return run.Arm }) {
		if whole := lo.Filter(launches, func(run Summary, _ int) bool { return run.Completed() }); len(whole) > 0 {
			launches = whole
		}
		var levels []record.Level
		for _, run := range launches {
			for _, request := range run.Requests {
				if request.Level.Sized() && !slices.Contains(levels, request.Level) {
					levels = append(levels, request.Level)
				}
			}
		}
		for _, level := range levels {
			for _, test := range level.Tests() {
				if trial, tried := newTrial(launches, level, test); tried {
					trials = append(trials, trial)
				}
			}
		}
	}
	return trials
}

func newTrial(launches []Summary, level record.Level, test string) (trial Trial, tried bool) {
	trial = Trial{Arm: launches[0].Arm, Level: level, Test: test, Metric: MetricOfTest(level, test), Runs: launches}
	var values, watts []float64
	for _, run := range launches {
		requests := lo.Filter(run.Requests, func(r RequestResult, _ int) bool {
			return r.Level == level && r.Workload == test && !r.Aborted
		})
		if len(requests) == 0 || run.Status == Running && len(requests) < run.Workload.RequestsPerLevel {
			continue
		}
		own := stats.Present(requests, func(r RequestResult) *float64 { return r.Value(trial.Metric) })
		if len(launches) > 1 && len(own) > 0 {
			own = []float64{*stats.GeometricMean(own)}
		}
		tried, values = true, append(values, own...)
		watts = append(watts, stats.Present(requests, func(r RequestResult) *float64 { return r.PowerW })...)
	}
	trial.Value, trial.Samples, trial.PowerW = stats.GeometricMean(values), len(values), stats.Median(watts)
	trial.Median = stats.Median(values)
	if len(values) > 1 {
		trial.StdDev = stats.Finite(stat.StdDev(values, nil))
	}
	return trial, tried
}
