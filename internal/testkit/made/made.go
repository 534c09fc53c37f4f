// Package made builds single requests and runs with known times, for the tests of analysis.
package made

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Millisecond keeps tables of times short.
const Millisecond = time.Millisecond

// Seconds is a duration to the nanosecond.
func Seconds(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }

// Answer is a request sent at 0 whose chunks, of so many tokens each, come from first on, a gap apart.
func Answer(first, gap time.Duration, tokens ...int) record.Request {
	request := record.Request{
		Phase: record.Timed, Prompt: record.Prompt{ID: "p", Workload: "chat"}, Counting: record.CountedPerChunk,
		PromptTokens: new(50), OutputTokens: new(lo.Sum(tokens)), CachedTokens: new(0), Finish: "length",
		Output: "An ordinary answer.", OutputSHA256: "same",
	}
	for i, n := range tokens {
		request.Ended = first + time.Duration(i)*gap
		request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: n})
	}
	return request
}

// Repeat is so many chunks of so many tokens each.
func Repeat(tokens, chunks int) []int { return slices.Repeat([]int{tokens}, chunks) }

// AtRate is an answer of 101 tokens in two chunks, after a wait of 100 ms.
func AtRate(id, workload string, tokS float64) record.Request {
	request := Answer(100*Millisecond, Seconds(100/tokS), 1, 100)
	request.Prompt = record.Prompt{ID: id, Workload: workload, HeldOut: workload == "explanation"}
	return request
}

// SentAt moves a request to another time.
func SentAt(at time.Duration, request record.Request) record.Request {
	request.Chunks = slices.Clone(request.Chunks)
	for i := range request.Chunks {
		request.Chunks[i].At += at - request.Sent
	}
	request.Sent, request.Ended = at, request.Ended+at-request.Sent
	return request
}

func canary(output string) record.Request {
	request := Answer(10*Millisecond, 0, 1)
	request.Phase, request.Output = record.Canary, output
	request.Prompt = record.Prompt{ID: "sum", Expect: &record.Expect{Match: record.MatchExact, Value: "42"}}
	return request
}

// Card is the device of every run.
var Card = record.Device{ID: "0000:23:00.0", Kind: record.GPU, Name: "Arc Pro B70"}

// ValidRun sends the requests one after another, and then a canary that passes.
func ValidRun(requests ...record.Request) record.Run {
	run := record.Run{
		ID: "run", Experiment: "exp", Name: "recipe", Arm: "control", Wave: 1, State: record.Finished, Planned: len(requests),
		Workload: record.Workload{Lane: record.ShortDecode, MaxTokens: 512, Concurrency: []int{1}},
		Gates:    record.GatePolicy{CanaryRepeats: 1}, Load: new(time.Second),
		Identity: record.Identity{
			Engine:  record.Engine{Kind: record.LlamaCpp, Binary: record.File{SHA256: "b1"}},
			Model:   record.Model{Name: "m.gguf", SHA256: "m1", Quantization: "Q8_0"},
			Suite:   record.SuiteID{Name: "everyday", Version: "1", SHA256: "s1"},
			Devices: []record.Device{Card},
		},
	}
	var now time.Duration
	for i, request := range slices.Concat(requests, []record.Request{canary("42")}) {
		request = SentAt(now, request)
		request.Seq, now = i, request.Ended
		run.Requests = append(run.Requests, request)
	}
	return run
}

var epoch = time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)

// Launch is a valid run in its place in an experiment.
func Launch(arm string, wave, slot int, requests ...record.Request) record.Run {
	run := ValidRun(requests...)
	run.ID, run.Arm, run.Wave, run.Slot = fmt.Sprintf("%s-%d-%d", arm, wave, slot), arm, wave, slot
	run.Started = epoch.Add(time.Duration(wave) * time.Hour)
	return run
}

// Launches gives an arm one launch of one prompt in each wave.
func Launches(arm string, rates ...float64) []record.Run {
	return lo.Map(rates, func(rate float64, i int) record.Run { return Launch(arm, i+1, 0, AtRate("p", "chat", rate)) })
}

// Experiment is a finished one with these arms.
func Experiment(waves int, arms ...string) record.Experiment {
	return record.Experiment{ID: "exp", State: record.Finished, Plan: record.Plan{
		Name: "recipe", Waves: waves, MarginPct: 1, Workload: record.Workload{Lane: record.ShortDecode},
		Arms: lo.Map(arms, func(name string, _ int) record.Arm { return record.Arm{Name: name} }),
	}}
}

// Near wants nil where want is NaN.
func Near(t *testing.T, name string, got *float64, want float64) {
	t.Helper()
	switch {
	case got == nil && math.IsNaN(want):
	case got == nil:
		t.Errorf("%s is unknown, want %g", name, want)
	case !(math.Abs(*got-want) <= 2e-4*math.Abs(want)+1e-6):
		t.Errorf("%s = %g, want %g", name, *got, want)
	}
}

// Unknown makes Near want no value.
var Unknown = math.NaN()

// Marshal fails on NaN and Inf.
func Marshal(t interface{ Fatal(...any) }, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
