package series

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestOddRecordsGiveFiniteResultsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t)
		want := made.Marshal(t, analysis.Summarize(run))
		run.Requests = rapid.Permutation(run.Requests).Draw(t, "order")
		if got := made.Marshal(t, analysis.Summarize(run)); got != want {
			t.Fatalf("the order of requests changed\n%s\nto\n%s", want, got)
		}
		runs := slices.Concat(made.Launches("a", 1, 2), made.Launches("b", 1, 2))
		for i := range runs {
			runs[i].Workload, runs[i].Requests, runs[i].Telemetry = run.Workload, anyRun(t).Requests, run.Telemetry
		}
		all, both := summaries(runs), made.Experiment(2, "a", "b")
		both.Plan.Workload = run.Workload
		unpaired := findings.CompareRuns(all[:2], all[2:])
		made.Marshal(t, []any{findings.Collect([]record.Experiment{both}, all), unpaired, unpaired.Comparisons, ledgerOf(all)})
	})
}

func anyRun(t *rapid.T) record.Run {
	count, moment := rapid.IntRange(-1, 300), rapid.Map(rapid.Int64Range(-1, 5), func(n int64) time.Duration { return time.Duration(n * n * n * 1e7) })
	run := made.ValidRun()
	run.Workload.Lane = rapid.SampledFrom([]record.Lane{record.ShortDecode, record.LongContext, record.Concurrency, record.Soak}).Draw(t, "lane")
	run.Workload.TPOTTargetMs = float64(count.Draw(t, "target"))
	for seq := range rapid.IntRange(0, 9).Draw(t, "requests") {
		request := made.Answer(moment.Draw(t, "first"), moment.Draw(t, "gap"), rapid.SliceOfN(count, 0, 4).Draw(t, "tokens")...)
		request.Seq, request.Sent, request.Prompt.HeldOut = seq+1, moment.Draw(t, "sent"), rapid.Bool().Draw(t, "held out")
		request.Counting = rapid.SampledFrom([]record.Counting{record.CountedPerChunk, record.CountedInTotal, record.NotCounted}).Draw(t, "counting")
		request.OutputTokens, request.CachedTokens = rapid.Ptr(count, true).Draw(t, "output"), rapid.Ptr(count, true).Draw(t, "cached")
		request.Level.Concurrency = rapid.IntRange(1, 2).Draw(t, "level")
		request.Error = rapid.SampledFrom([]string{"", "", "", "cut"}).Draw(t, "error")
		run.Requests = append(run.Requests, request)
	}
	reading := rapid.Ptr(rapid.Float64Range(-1, 300), true)
	for range rapid.IntRange(0, 6).Draw(t, "samples") {
		run.Telemetry = append(run.Telemetry, record.Sample{At: moment.Draw(t, "at"), Device: made.Card.ID, Reading: record.Reading{
			PowerW: reading.Draw(t, "power"), EnergyJ: reading.Draw(t, "energy"),
		}})
	}
	return run
}
