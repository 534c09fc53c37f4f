package analysis

import (
	"strings"
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestStatisticsCoverAnsweredDevelopmentWorkAlone(t *testing.T) {
	failed, aborted := made.AtRate("e", "code", 1), made.AtRate("f", "code", 1)
	failed.Error, aborted.Aborted, aborted.Error = "HTTP 503", true, "context canceled"
	s := Summarize(made.ValidRun(
		made.AtRate("a", "chat", 10), made.AtRate("b", "chat", 20), made.AtRate("c", "chat", 30), made.AtRate("d", "code", 100),
		failed, aborted, made.AtRate("h", "explanation", 500),
	))
	decode := s.Metrics[Decode]
	made.Near(t, "median", decode.Median, 25)
	made.Near(t, "p10", decode.P10, 13)
	made.Near(t, "mean", decode.Mean, 40)
	made.Near(t, "balanced", decode.Balanced, 60)
	made.Near(t, "held out", s.HeldOut[Decode].Median, 500)
	if s.Answered != 5 || s.FailedRequests != 1 || len(s.Requests) != 7 || s.Requests[5].Error != nil {
		t.Errorf("%d answered, %d failed, requests %s", s.Answered, s.FailedRequests, made.Marshal(t, s.Requests))
	}
	if got, want := limitText(s.Limits, limitFailedRequests), "1 of 7 requests (e) failed (HTTP 503). The figures cover the others only."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	want := "Holds for suite everyday v1 (5 answers, prompts of 50 tokens, outputs of 101 tokens; cap 512, greedy, concurrency 1) with m.gguf (Q8_0, m1) on Arc Pro B70."
	if got := limitText(s.Limits, LimitWorkload); got != want {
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
		{"clean", func(run) {}, Valid, false, GateCanaries, GatePassed, LimitSingleLaunch},
		{"cached", func(r run) { r.Requests[timed].CachedTokens = new(3) }, Diagnostic, true, gateCold, GateFailed, limitCached},
		{"seen", func(r run) { r.Requests[timed].Seen = true }, Diagnostic, true, gateCold, GateFailed, limitWarmed},
		{"seen in a soak", func(r run) { r.Requests[timed].Seen, r.Workload.Lane = true, record.Soak }, Valid, false, gateCold, "", limitWarmed},
		{"silent cache, launched", func(r run) { r.Requests[timed].CachedTokens = nil }, Valid, false, gateCold, GatePassed, limitCacheUnknown},
		{"silent cache, attached", func(r run) { r.Requests[timed].CachedTokens, r.Identity.Engine.Attached = nil, true }, Diagnostic, false, gateCold, GateUnchecked, limitIdentity},
		{"cut by the context", func(r run) { r.Requests[timed].Truncated = true }, Diagnostic, true, GateComplete, GateFailed, limitTruncated},
		{"a prompt is missing", func(r run) { r.Planned++ }, Diagnostic, true, GateComplete, GateFailed, limitGateFailed},
		{"a request failed", func(r run) { r.Requests[timed].Error = "cut" }, Failed, true, GateComplete, GateFailed, limitFailedRequests},
		{"the engine died", func(r run) { r.State, r.Requests = record.Failed, nil }, Failed, true, gateSane, GateUnchecked, limitIncomplete},
		{"cancelled", func(r run) { r.State, r.Requests = record.Cancelled, r.Requests[:1]; r.Requests[timed].Aborted = true }, Cancelled, false, GateComplete, GateUnchecked, limitIncomplete},
		{"running", func(r run) { r.State, r.Requests = record.Running, r.Requests[:1] }, Running, false, GateCanaries, GatePending, limitIncomplete},
		{"empty", func(r run) { r.Requests[timed].Output = " \n" }, Diagnostic, true, gateSane, GateFailed, limitGateFailed},
		{"text left out", func(r run) {
			r.Requests[timed].Output, r.Requests[timed].Stated = "", &record.TextFacts{Overlap: new(0.9)}
		}, Valid, false, gateSane, GatePassed, LimitOverlap},
		{"a loop, though waived", func(r run) { r.Requests[timed].Output = strings.Repeat("!", 99); waive(r) }, Diagnostic, true, gateSane, GateFailed, limitGateFailed},
		{"wrong canary", func(r run) { r.Requests[check].Output = "41" }, Diagnostic, true, GateCanaries, GateFailed, limitGateFailed},
		{"wrong canary, waived", func(r run) { r.Requests[check].Output = "41"; waive(r) }, Valid, false, GateCanaries, GateWaived, LimitUncheckedOutput},
		{"right canary, waived", waive, Valid, false, GateCanaries, GatePassed, LimitUncheckedOutput},
		{"no canaries", func(r run) { r.Gates.CanaryRepeats, r.Requests = 0, r.Requests[:1] }, Valid, false, GateCanaries, GateWaived, LimitUncheckedOutput},
		{"canaries went missing", func(r run) { r.Requests = r.Requests[:1] }, Diagnostic, false, GateCanaries, GateUnchecked, LimitUncheckedOutput},
		{"facts found", func(r run) { ladder(r, `{"key": 7}`) }, Valid, false, gateAnswers, GatePassed, limitPrefillApproximate},
		{"facts lost", func(r run) { ladder(r, `{"key": 8}`) }, Diagnostic, true, gateAnswers, GateFailed, limitGateFailed},
		{"facts lost, waived", func(r run) { ladder(r, "?"); r.Gates.Waive = []string{"answers"} }, Valid, false, gateAnswers, GateWaived, LimitUncheckedOutput},
		{"concurrency", func(r run) { r.Workload.Lane = record.Concurrency }, Valid, false, gateCold, GatePassed, limitDecodeOnly},
		{"fell back", func(r run) { r.Placement = record.Placement{AcceleratorAsked: true, OnCPU: new(true)} }, Diagnostic, true, gatePlacement, GateFailed, limitCPUFallback},
		{"wrong card", func(r run) { r.Placement = record.Placement{Wanted: []string{"a"}, Landed: []string{"b"}} }, Diagnostic, true, gatePlacement, GateFailed, limitGateFailed},
		{"placement unknown", func(r run) { r.Placement.AcceleratorAsked = true }, Diagnostic, false, gatePlacement, GateUnchecked, limitPlacementUnknown},
		{"profiler", func(r run) { r.Identity.Engine.Profilers = []string{"GGML_SYCL_NODE_PROFILE=1"} }, Diagnostic, false, gateRealistic, GateUnchecked, limitProfiler},
		{"forced length", func(r run) { r.Workload.IgnoreEOS, r.Requests[timed].Output = true, strings.Repeat("!", 99) }, Diagnostic, false, gateRealistic, GateUnchecked, limitSynthetic},
		{"imported", func(r run) { r.Imported, r.Requests = &record.Imported{Tool: "llama-bench"}, nil }, Diagnostic, false, gateImported, GateUnchecked, limitImported},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := made.ValidRun(made.AtRate("p", "chat", 50))
			c.change(&r)
			s := Summarize(r)
			if s.Status != c.status || s.Violated() != c.violated || gateResult(s, c.gate) != c.result || limitText(s.Limits, c.limit) == "" {
				t.Errorf("status %s, violated %v\ngates %v\nlimits %v", s.Status, s.Violated(), s.Gates, s.Limits)
			}
		})
	}
}

func TestAPlanForetellsItsLimits(t *testing.T) {
	plan := made.Experiment(6, "control", "other").Plan
	plan.Workload.MaxTokens, plan.Arms[1].Engine.URL = 64, "http://127.0.0.1:8080"
	limits := ExpectedLimits(plan)
	for _, code := range []string{LimitUncheckedOutput, limitShortOutput, LimitAttached, limitWarmed, LimitSingleLaunch, LimitWorkload} {
		if limitText(limits, code) == "" {
			t.Errorf("no %s in %v", code, limits)
		}
	}
}

func BenchmarkSummarizeOneRequestOf512Tokens(b *testing.B) {
	request := made.Answer(100*made.Millisecond, 5*made.Millisecond, made.Repeat(1, 512)...)
	request.Prompt.Messages, request.Output = []record.Message{{Content: strings.Repeat(prose, 10)}}, strings.Repeat(prose, 24)
	run := made.ValidRun(request)
	for b.Loop() {
		Summarize(run)
	}
}
