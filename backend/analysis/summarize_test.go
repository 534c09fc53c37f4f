package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/backend/record"
)

func TestStatisticsCoverAnsweredDevelopmentWorkAlone(t *testing.T) {
	failed, aborted := atRate("e", "code", 1), atRate("f", "code", 1)
	failed.Error, aborted.Aborted, aborted.Error = "HTTP 503", true, "context canceled"
	s := Summarize(validRun(
		atRate("a", "chat", 10), atRate("b", "chat", 20), atRate("c", "chat", 30), atRate("d", "code", 100),
		failed, aborted, atRate("h", "explanation", 500),
	))
	decode := s.Metrics[Decode]
	near(t, "median", decode.Median, 25)
	near(t, "p10", decode.P10, 13)
	near(t, "mean", decode.Mean, 40)
	near(t, "balanced", decode.Balanced, 60)
	near(t, "held out", s.HeldOut[Decode].Median, 500)
	if s.Answered != 5 || s.FailedRequests != 1 || len(s.Requests) != 7 || s.Requests[5].Error != nil {
		t.Errorf("%d answered, %d failed, requests %s", s.Answered, s.FailedRequests, marshal(t, s.Requests))
	}
	if got, want := limitText(s.Limits, limitFailedRequests), "1 of 7 requests (e) failed (HTTP 503). The figures cover the others only."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	want := "Holds for suite everyday v1 (5 answers, prompts of 50 tokens, outputs of 101 tokens; cap 512, greedy, concurrency 1) with m.gguf (Q8_0, m1) on Arc Pro B70."
	if got := limitText(s.Limits, limitWorkload); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusFollowsFromTheGates(t *testing.T) {
	type run = *record.Run
	const timed, check = 0, 1
	waive := func(r run) { r.Gates.Waive = []string{"canaries"} }
	ladder := func(r run, output string) {
		r.Workload.Lane, r.Requests[timed].Output = record.LongContext, output
		r.Requests[timed].Prompt.Expect = &record.Expect{Match: record.MatchJSON, Value: `{"key":7}`}
	}
	for _, c := range []struct {
		name     string
		change   func(run)
		status   Status
		violated bool
		gate     string
		result   GateResult
		limit    string
	}{
		{"clean", func(run) {}, Valid, false, gateCanaries, GatePassed, limitSingleLaunch},
		{"cached", func(r run) { r.Requests[timed].CachedTokens = new(3) }, Diagnostic, true, gateCold, GateFailed, limitCached},
		{"seen", func(r run) { r.Requests[timed].Seen = true }, Diagnostic, true, gateCold, GateFailed, limitWarmed},
		{"seen in a soak", func(r run) { r.Requests[timed].Seen, r.Workload.Lane = true, record.Soak }, Valid, false, gateCold, "", limitWarmed},
		{"silent cache, launched", func(r run) { r.Requests[timed].CachedTokens = nil }, Valid, false, gateCold, GatePassed, limitCacheUnknown},
		{"silent cache, attached", func(r run) { r.Requests[timed].CachedTokens, r.Identity.Engine.Attached = nil, true }, Diagnostic, false, gateCold, GateUnchecked, limitIdentity},
		{"cut by the context", func(r run) { r.Requests[timed].Truncated = true }, Diagnostic, true, gateComplete, GateFailed, limitTruncated},
		{"a prompt is missing", func(r run) { r.Planned++ }, Diagnostic, true, gateComplete, GateFailed, limitGateFailed},
		{"a request failed", func(r run) { r.Requests[timed].Error = "cut" }, Failed, true, gateComplete, GateFailed, limitFailedRequests},
		{"the engine died", func(r run) { r.State, r.Requests = record.Failed, nil }, Failed, true, gateSane, GateUnchecked, limitIncomplete},
		{"cancelled", func(r run) { r.State, r.Requests = record.Cancelled, r.Requests[:1]; r.Requests[timed].Aborted = true }, Cancelled, false, gateComplete, GateUnchecked, limitIncomplete},
		{"running", func(r run) { r.State, r.Requests = record.Running, r.Requests[:1] }, Running, false, gateCanaries, GatePending, limitIncomplete},
		{"empty", func(r run) { r.Requests[timed].Output = " \n" }, Diagnostic, true, gateSane, GateFailed, limitGateFailed},
		{"text left out", func(r run) {
			r.Requests[timed].Output, r.Requests[timed].Stated = "", &record.TextFacts{Overlap: new(0.9)}
		}, Valid, false, gateSane, GatePassed, limitOverlap},
		{"a loop, though waived", func(r run) { r.Requests[timed].Output = strings.Repeat("!", 99); waive(r) }, Diagnostic, true, gateSane, GateFailed, limitGateFailed},
		{"wrong canary", func(r run) { r.Requests[check].Output = "41" }, Diagnostic, true, gateCanaries, GateFailed, limitGateFailed},
		{"wrong canary, waived", func(r run) { r.Requests[check].Output = "41"; waive(r) }, Valid, false, gateCanaries, GateWaived, limitUncheckedOutput},
		{"right canary, waived", waive, Valid, false, gateCanaries, GatePassed, limitUncheckedOutput},
		{"no canaries", func(r run) { r.Gates.CanaryRepeats, r.Requests = 0, r.Requests[:1] }, Valid, false, gateCanaries, GateWaived, limitUncheckedOutput},
		{"canaries went missing", func(r run) { r.Requests = r.Requests[:1] }, Diagnostic, false, gateCanaries, GateUnchecked, limitUncheckedOutput},
		{"facts found", func(r run) { ladder(r, `{"key": 7}`) }, Valid, false, gateAnswers, GatePassed, limitPrefillApproximate},
		{"facts lost", func(r run) { ladder(r, `{"key": 8}`) }, Diagnostic, true, gateAnswers, GateFailed, limitGateFailed},
		{"facts lost, waived", func(r run) { ladder(r, "?"); r.Gates.Waive = []string{"answers"} }, Valid, false, gateAnswers, GateWaived, limitUncheckedOutput},
		{"concurrency", func(r run) { r.Workload.Lane = record.Concurrency }, Valid, false, gateCold, GatePassed, limitDecodeOnly},
		{"fell back", func(r run) { r.Placement = record.Placement{AcceleratorAsked: true, OnCPU: new(true)} }, Diagnostic, true, gatePlacement, GateFailed, limitCPUFallback},
		{"wrong card", func(r run) { r.Placement = record.Placement{Wanted: []string{"a"}, Landed: []string{"b"}} }, Diagnostic, true, gatePlacement, GateFailed, limitGateFailed},
		{"placement unknown", func(r run) { r.Placement.AcceleratorAsked = true }, Diagnostic, false, gatePlacement, GateUnchecked, limitPlacementUnknown},
		{"profiler", func(r run) { r.Identity.Engine.Profilers = []string{"GGML_SYCL_NODE_PROFILE=1"} }, Diagnostic, false, gateRealistic, GateUnchecked, limitProfiler},
		{"forced length", func(r run) { r.Workload.IgnoreEOS, r.Requests[timed].Output = true, strings.Repeat("!", 99) }, Diagnostic, false, gateRealistic, GateUnchecked, limitSynthetic},
		{"imported", func(r run) { r.Imported, r.Requests = &record.Imported{Tool: "llama-bench"}, nil }, Diagnostic, false, gateImported, GateUnchecked, limitImported},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := validRun(atRate("p", "chat", 50))
			c.change(&r)
			s := Summarize(r)
			if s.Status != c.status || s.Violated() != c.violated || gateResult(s, c.gate) != c.result || limitText(s.Limits, c.limit) == "" {
				t.Errorf("status %s, violated %v\ngates %v\nlimits %v", s.Status, s.Violated(), s.Gates, s.Limits)
			}
		})
	}
}

func TestAPlanForetellsItsLimits(t *testing.T) {
	plan := experiment(6, "control", "other").Plan
	plan.Workload.MaxTokens, plan.Arms[1].Engine.URL = 64, "http://127.0.0.1:8080"
	limits := ExpectedLimits(plan)
	for _, code := range []string{limitUncheckedOutput, limitShortOutput, limitAttached, limitWarmed, limitSingleLaunch, limitWorkload} {
		if limitText(limits, code) == "" {
			t.Errorf("no %s in %v", code, limits)
		}
	}
}

func anyRun(t *rapid.T) record.Run {
	count, moment := rapid.IntRange(-1, 300), rapid.Map(rapid.Int64Range(-1, 5), func(n int64) time.Duration { return time.Duration(n * n * n * 1e7) })
	run := validRun()
	run.Workload.Lane = rapid.SampledFrom([]record.Lane{record.ShortDecode, record.LongContext, record.Concurrency, record.Soak}).Draw(t, "lane")
	run.Workload.TPOTTargetMs = float64(count.Draw(t, "target"))
	for seq := range rapid.IntRange(0, 9).Draw(t, "requests") {
		request := answer(moment.Draw(t, "first"), moment.Draw(t, "gap"), rapid.SliceOfN(count, 0, 4).Draw(t, "tokens")...)
		request.Seq, request.Sent, request.Prompt.HeldOut = seq+1, moment.Draw(t, "sent"), rapid.Bool().Draw(t, "held out")
		request.Counting = rapid.SampledFrom([]record.Counting{record.CountedPerChunk, record.CountedInTotal, record.NotCounted}).Draw(t, "counting")
		request.OutputTokens, request.CachedTokens = rapid.Ptr(count, true).Draw(t, "output"), rapid.Ptr(count, true).Draw(t, "cached")
		request.Level.Concurrency = rapid.IntRange(1, 2).Draw(t, "level")
		request.Error = rapid.SampledFrom([]string{"", "", "", "cut"}).Draw(t, "error")
		run.Requests = append(run.Requests, request)
	}
	reading := rapid.Ptr(rapid.Float64Range(-1, 300), true)
	for range rapid.IntRange(0, 6).Draw(t, "samples") {
		run.Telemetry = append(run.Telemetry, record.Sample{At: moment.Draw(t, "at"), Device: card.ID, Reading: record.Reading{
			PowerW: reading.Draw(t, "power"), EnergyJ: reading.Draw(t, "energy"),
		}})
	}
	return run
}

func TestOddRecordsGiveFiniteResultsInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := anyRun(t)
		want := marshal(t, Summarize(run))
		run.Requests = rapid.Permutation(run.Requests).Draw(t, "order")
		if got := marshal(t, Summarize(run)); got != want {
			t.Fatalf("the order of requests changed\n%s\nto\n%s", want, got)
		}
		runs := slices.Concat(launches("a", 1, 2), launches("b", 1, 2))
		for i := range runs {
			runs[i].Workload, runs[i].Requests, runs[i].Telemetry = run.Workload, anyRun(t).Requests, run.Telemetry
		}
		all, both := summaries(runs), experiment(2, "a", "b")
		both.Plan.Workload = run.Workload
		unpaired := CompareRuns(all[:2], all[2:])
		marshal(t, []any{Collect([]record.Experiment{both}, all), unpaired, unpaired.Comparisons, Ledger(all)})
	})
}

func BenchmarkSummarizeOneRequestOf512Tokens(b *testing.B) {
	request := answer(100*ms, 5*ms, repeat(1, 512)...)
	request.Prompt.Messages, request.Output = []record.Message{{Content: strings.Repeat(prose, 10)}}, strings.Repeat(prose, 24)
	run := validRun(request)
	for b.Loop() {
		Summarize(run)
	}
}
