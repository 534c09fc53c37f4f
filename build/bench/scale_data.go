//go:build linux

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit/staged"
)

// stock writes made-up measurements straight into a new history, which takes seconds where running them takes a year.
func stock(dir string, fill func(*store.Store) error) error {
	history, err := store.Open(home.Dir(dir))
	if err != nil {
		return err
	}
	return errors.Join(fill(history), history.Close())
}

func add(history *store.Store, e staged.Experiment) error {
	_, err := history.Merge([]record.Experiment{e.Experiment}, e.Runs)
	return err
}

var oneArm = staged.Lookup().Arms[:1]

// soakRun is the ID of the run that stockSoak writes.
var soakRun = staged.Script{Name: "soak", Arms: oneArm, Waves: 1}.Stage().Runs[0].ID

// stockSoak writes one run of so many requests, no two alike, with five samples of telemetry for each.
func stockSoak(history *store.Store, requests int) error {
	e := staged.Script{Name: "soak", Arms: oneArm, Waves: 1, Lane: record.Soak}.Stage()
	run, random := &e.Runs[0], rand.New(rand.NewPCG(1, 1))
	patterns := run.Requests[:len(staged.Workloads)]
	run.Requests, run.Elapsed, run.Planned = nil, 0, requests
	for seq := range requests {
		request := patterns[seq%len(patterns)]
		request.Seq, request.Sent, request.Chunks = seq, run.Elapsed, slices.Clone(request.Chunks)
		for i := range request.Chunks {
			run.Elapsed += 20*time.Millisecond + time.Duration(random.IntN(1e6))
			request.Chunks[i].At = run.Elapsed
			if i%22 == 0 {
				reading := record.Reading{PowerW: new(100 + random.Float64())}
				run.Telemetry = append(run.Telemetry, record.Sample{At: run.Elapsed, Device: record.HostDevice, Reading: reading})
			}
		}
		var words []string
		for range 60 {
			words = append(words, fmt.Sprint("word", random.IntN(1000)))
		}
		request.Ended, request.Output = run.Elapsed, strings.Join(words, " ")
		request.PromptSHA256 = suite.HashPrompt(request.Prompt)
		request.OutputSHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(request.Output)))
		run.Requests = append(run.Requests, request)
	}
	return add(history, e)
}

// stockHistory writes experiments of two arms and five waves, on ten models, each with flags of its own.
func stockHistory(history *store.Store, runs int) error {
	for i := range runs / 10 {
		script := staged.Lookup()
		script.Name, script.Waves = fmt.Sprint("experiment ", i), 5
		script.Change = func(run *record.Run) {
			run.Started = run.Started.Add(time.Duration(i) * time.Hour)
			run.Identity.Model.SHA256 = fmt.Sprintf("%064d", i%10)
			run.Identity.Engine.Args = append(run.Identity.Engine.Args, "--try", fmt.Sprint(i))
		}
		if err := add(history, script.Stage()); err != nil {
			return err
		}
	}
	return nil
}

// stockWorkloads writes a comparison of three waves whose every prompt is a workload.
func stockWorkloads(history *store.Store, workloads int) error {
	script := staged.Lookup()
	script.Waves = 3
	script.Change = func(run *record.Run) {
		pattern := run.Requests[0]
		run.Requests, run.Planned = nil, workloads
		for seq := range workloads {
			name := fmt.Sprint("workload ", seq)
			pattern.Seq, pattern.Prompt.ID, pattern.Prompt.Workload = seq, name, name
			pattern.PromptSHA256 = suite.HashPrompt(pattern.Prompt)
			run.Requests = append(run.Requests, pattern)
		}
	}
	return add(history, script.Stage())
}

// llamaBenchResults is a file of so many tests.
func llamaBenchResults(tests int) []byte {
	var lines []byte
	for i := range tests {
		lines = fmt.Appendf(lines, `{"build_commit":"abc1234","build_number":1,"model_filename":"m.gguf","model_type":"llama Q8_0",`+
			`"n_prompt":0,"n_gen":128,"n_depth":%d,"test_time":"2026-03-02T09:00:00Z","avg_ns":2560000000,"stddev_ns":0,`+
			`"avg_ts":50.0,"stddev_ts":0.1}`+"\n", i)
	}
	return lines
}
