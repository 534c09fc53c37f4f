package analysis

import (
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"assay/backend/record"
)

// usualAnswer is llama-bench's length of an answer. The rate of a longer one is read to its end.
const usualAnswer = 128

// Trial is one test of the depth lane on one arm: a row of llama-bench's table.
type Trial struct {
	Arm    string
	Level  record.Level
	Test   string
	Metric Metric
	// Median and StdDev are over the repetitions of one launch, or over the medians of several.
	Median, StdDev *float64
	Samples        int
	PowerW         *float64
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
		if whole := lo.Filter(launches, func(run Summary, _ int) bool { return run.completed() }); len(whole) > 0 {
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
	trial = Trial{Arm: launches[0].Arm, Level: level, Test: test, Metric: metricOfTest(level, test), Runs: launches}
	var values, watts []float64
	for _, run := range launches {
		requests := lo.Filter(run.Requests, func(r RequestResult, _ int) bool {
			return r.Level == level && r.Workload == test && !r.Aborted
		})
		if len(requests) == 0 || run.Status == Running && len(requests) < run.Workload.RequestsPerLevel {
			continue
		}
		own := present(requests, func(r RequestResult) *float64 { return r.Value(trial.Metric) })
		if len(launches) > 1 && len(own) > 0 {
			own = []float64{*median(own)}
		}
		tried, values = true, append(values, own...)
		watts = append(watts, present(requests, func(r RequestResult) *float64 { return r.PowerW })...)
	}
	trial.Median, trial.Samples, trial.PowerW = median(values), len(values), median(watts)
	if len(values) > 1 {
		trial.StdDev = finite(stat.StdDev(values, nil))
	}
	return trial, tried
}

func metricOfTest(level record.Level, test string) Metric {
	switch {
	case test == record.PrefillTest:
		return Prefill
	case test == record.BothTest:
		return Total
	case level.AnswerTokens > usualAnswer:
		return DecodeFull
	}
	return Decode
}
