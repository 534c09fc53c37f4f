// Package staged writes the raw events of experiments that never ran, with
// known rates, for tests of what is shown. It is no part of the product.
package staged

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// Workloads are those of every staged suite. The last is held out.
var Workloads = []string{"summarization", "prose", "explanation"}

// Arm is a configuration and its true decode rate on each of Workloads.
type Arm struct {
	Name  string
	Rates [3]float64
	Swept map[string]string
	// Ending is what it writes at the end of each answer, which sets its outputs apart.
	Ending string
}

// Script is an experiment to stage.
type Script struct {
	Name   string // the IDs derive from it
	Arms   []Arm
	Waves  int
	Noise  float64 // the most that a launch is off, as a share
	Lane   record.Lane
	Levels []record.Level
	// Change may alter each run before it is returned.
	Change func(*record.Run)
}

// Experiment is a staged experiment with its runs.
type Experiment struct {
	record.Experiment
	Runs []record.Run
}

// Lookup is the case that Assay exists for: a large gain on one workload, and a loss on held-out work.
func Lookup() Script {
	return Script{Name: "Lookup decoding", Waves: 6, Noise: 0.004, Arms: []Arm{
		{Name: "plain", Rates: [3]float64{50.3, 49.8, 50.2}},
		{Name: "lookup", Rates: [3]float64{82.2, 49.8, 42.1}, Ending: " And then <b>more</b>."},
	}}
}

// Stage plays the script. The same script gives the same events.
func (s Script) Stage() Experiment {
	began := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	plan := record.Plan{Name: s.Name, Waves: s.Waves, MarginPct: 1, Gates: record.GatePolicy{CanaryRepeats: 1}}
	plan.Workload = record.Workload{Lane: cmp.Or(s.Lane, record.ShortDecode), MaxTokens: 128, Concurrency: []int{1}}
	plan.Suite.SuiteID = record.SuiteID{Name: "staged", SHA256: hash("suite")}
	for i, workload := range Workloads {
		plan.Suite.Prompts = append(plan.Suite.Prompts, record.Prompt{ID: workload + "-1", Workload: workload, HeldOut: i == len(Workloads)-1,
			Messages: []record.Message{{Role: "user", Content: "Give me some " + workload + "."}}})
	}
	for _, arm := range s.Arms {
		plan.Arms = append(plan.Arms, record.Arm{Name: arm.Name, Swept: arm.Swept, Engine: record.EngineSpec{Kind: record.LlamaCpp, Model: "/models/small.gguf"}})
	}
	e := Experiment{Experiment: record.Experiment{ID: "e-" + hash(s.Name)[:12], Created: began, State: record.Finished, Plan: plan}}
	random := rand.New(rand.NewPCG(1, 2))
	for wave := 1; wave <= s.Waves; wave++ {
		for _, arm := range s.Arms {
			run := s.launch(e.Experiment, arm, 1+s.Noise*(2*random.Float64()-1))
			run.ID, run.Wave = "r-"+hash(fmt.Sprint(s.Name, arm.Name, wave))[:12], wave
			run.Started = began.Add(time.Duration(len(e.Runs)) * time.Minute)
			if s.Change != nil {
				s.Change(&run)
			}
			e.Runs = append(e.Runs, run)
		}
	}
	return e
}

func (s Script) launch(experiment record.Experiment, arm Arm, luck float64) record.Run {
	plan := experiment.Plan
	run := record.Run{Experiment: experiment.ID, Name: s.Name, Arm: arm.Name, Control: arm.Name == s.Arms[0].Name,
		State: record.Finished, Workload: plan.Workload, Gates: plan.Gates}
	run.Identity = record.Identity{
		Engine:  record.Engine{Kind: record.LlamaCpp, Binary: record.File{Path: "llama-server", SHA256: hash("engine")}, Args: []string{"--mode", arm.Name}},
		Model:   record.Model{Name: "small.gguf", SHA256: hash("model"), Quantization: "Q8_0"},
		Devices: []record.Device{{ID: record.HostDevice, Kind: record.CPU, Name: "Test CPU"}},
		Suite:   plan.Suite.SuiteID,
	}
	for step, level := range lo.CoalesceSliceOrEmpty(s.Levels, []record.Level{{Concurrency: 1}}) {
		for i, prompt := range plan.Suite.Prompts {
			// Each level is a tenth slower than the first.
			request := answer(prompt, run.Elapsed, arm.Rates[i]*luck/(1+0.1*float64(step)), arm.Ending)
			request.Seq, request.Level = len(run.Requests), level
			run.Requests, run.Elapsed = append(run.Requests, request), request.Ended
		}
	}
	run.Planned = len(run.Requests)
	canary := answer(record.Prompt{ID: "canary", Expect: &record.Expect{Match: record.MatchRegex, Value: "answer"}}, run.Elapsed, 100, "")
	canary.Seq, canary.Phase = len(run.Requests), record.Canary
	run.Requests = append(run.Requests, canary)
	return run
}

func answer(prompt record.Prompt, sent time.Duration, rate float64, ending string) record.Request {
	const tokens, wait = 110, 200 * time.Millisecond
	request := record.Request{Phase: record.Timed, Prompt: prompt, PromptSHA256: hash(prompt.ID), Sent: sent, Finish: "stop",
		Counting: record.CountedPerChunk, PromptTokens: new(256), OutputTokens: new(tokens), CachedTokens: new(0)}
	for i := range tokens {
		request.Ended = sent + wait + time.Duration(float64(i)/rate*float64(time.Second))
		request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: 1})
	}
	request.Output = "Here is one plain answer, written for " + prompt.ID + "." + ending
	request.OutputSHA256 = hash(request.Output)
	return request
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Results is what history would make of the experiment.
func (e Experiment) Results() findings.Results {
	runs := lo.Map(e.Runs, func(run record.Run, _ int) analysis.Summary { return analysis.Summarize(run) })
	return findings.Collect([]record.Experiment{e.Experiment}, runs)
}
