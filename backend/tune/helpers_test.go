package tune

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit/scripted"
)

// TestMain lets the test binary stand in for an engine.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "scripted" {
		log.Fatal(scripted.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const suiteLines = `{"id": "one", "workload": "prose", "prompt": "Describe a harbour."}
{"id": "two", "workload": "prose", "prompt": "Describe a desert."}
{"id": "three", "workload": "planning", "held_out": true, "prompt": "Plan a move."}
`

// configOf has a real lab on an empty home, and a recipe that launches the scripted server.
func configOf(t *testing.T, tables string) Config {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("ASSAY_LOCK_DIR", dir)
	must(t, os.WriteFile(filepath.Join(dir, "suite.jsonl"), []byte(suiteLines), 0o600))
	plan, err := recipe.Parse(fmt.Sprintf(`name = "test"
[engine]
kind = "openai"
model = "m"
command = [%q, "scripted"]
args = ["--port", "{port}"]
[workload]
suite = "suite.jsonl"
max_tokens = 8
[gates]
canary_repeats = 0
%s`, lo.Must(os.Executable()), tables), filepath.Join(dir, "recipe.toml"))
	must(t, err)
	history, err := store.Open(home.Dir(dir))
	must(t, err)
	bench := lab.New(home.Dir(dir), history)
	t.Cleanup(func() {
		bench.Close()
		must(t, history.Close())
	})
	return Config{Lab: bench, Store: history, Plan: plan, Budget: time.Hour}
}

// speed is the decode rate of an arm, by its swept value; 0 fails the request.
type speed func(value string, plan record.Plan, prompt record.Prompt) float64

// instantLab writes runs of a chosen speed into history, as if each launch had taken 10 s.
type instantLab struct {
	Lab
	history *store.Store
	speed   speed
}

func (l instantLab) Attend(context.Context, string) error { return nil }

func (l instantLab) Submit(plan record.Plan) (string, error) {
	const launchTime = 10 * time.Second
	claim, err := l.history.Create(plan)
	if err != nil {
		return "", err
	}
	steps := recipe.Schedule(plan)
	for i, step := range steps {
		arm, _ := lo.Find(plan.Arms, func(arm record.Arm) bool { return arm.Name == step.Launches[0].Arm })
		run := record.Run{
			Experiment: claim.Experiment.ID, Arm: arm.Name, Wave: step.Wave, State: record.Running, Workload: plan.Workload,
			Started: time.Now().Add(time.Duration(i-len(steps)) * launchTime), Elapsed: launchTime, Identity: record.Identity{Model: record.Model{Name: "m"}},
		}
		requests := lo.Map(prompts(plan), func(prompt record.Prompt, seq int) record.Request {
			rate := l.speed(arm.Swept["--x"], plan, prompt) * (1 + 0.001*float64(i%3))
			var failure string
			if rate == 0 {
				failure = "out of memory"
			}
			return record.Request{
				Seq: seq, Phase: record.Timed, Prompt: prompt, PromptSHA256: recipe.HashPrompt(prompt), Output: "An answer.",
				Counting: record.CountedPerChunk, Error: failure,
				Chunks: []record.Chunk{{At: time.Second, Tokens: 1}, {At: time.Second + duration(100/max(rate, 1)), Tokens: 100}},
			}
		})
		lo.Must0(l.history.Begin(&run))
		lo.Must0(l.history.Append(run.ID, requests, nil))
		run.State = record.Finished
		lo.Must(l.history.Update(run))
	}
	return claim.Experiment.ID, claim.End(record.Finished, "")
}

func instantConfig(t *testing.T, tables string, of speed) Config {
	t.Helper()
	config := configOf(t, tables)
	config.Lab = instantLab{config.Lab, config.Store, of}
	return config
}

// story tells the stages in order, as "kind arms×waves".
func story(report Report) string {
	return strings.Join(lo.Map(report.Stages, func(stage Stage, _ int) string {
		return fmt.Sprintf("%s %d×%d", stage.Kind, len(stage.Arms), stage.Waves)
	}), ", ")
}
