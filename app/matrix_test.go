package app

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/testkit/staged"
)

// truth is a difference that is planted in a candidate, with the decision that it calls for.
type truth struct {
	name string
	// serve is how the candidate serves a request. The control serves each at speed 1.
	serve func(l layout, level record.Level, prompt record.Prompt) staged.Service
	// needs says whether a lane has the work to plant it in; nil for every lane.
	needs  func(layout) bool
	action findings.Action
	reason string
	// speed is the candidate's on the figure that the decision rests on; 0 where it rests on a gate.
	speed float64
}

// layout is the work that a lane sends.
type layout struct {
	levels  []record.Level
	quoted  record.Level
	heldOut bool
}

func severalLevels(l layout) bool { return len(l.levels) > 1 }

func everywhere(service staged.Service) func(layout, record.Level, record.Prompt) staged.Service {
	return func(layout, record.Level, record.Prompt) staged.Service { return service }
}

// Where a truth is a loss, the candidate is faster on everything else, so that a reader of the wrong figure is fooled.
var truths = []truth{
	{"a gain", everywhere(staged.Service{Speed: 1.25}), nil, findings.Keep, findings.ReasonBetter, 1.25},
	{"a loss", everywhere(staged.Service{Speed: 0.8}), nil, findings.Drop, findings.ReasonWorse, 0.8},
	{"no change", everywhere(staged.Service{Speed: 1}), nil, findings.Same, findings.ReasonEquivalent, 1},
	{"a loss at one level", func(l layout, level record.Level, _ record.Prompt) staged.Service {
		return staged.Service{Speed: lo.Ternary(level == l.quoted, 1.6, 0.8)}
	}, severalLevels, findings.Drop, findings.ReasonWorse, 0.8},
	{"a held-out loss", func(_ layout, _ record.Level, prompt record.Prompt) staged.Service {
		return staged.Service{Speed: lo.Ternary(prompt.HeldOut, 0.8, 1.25)}
	}, func(l layout) bool { return l.heldOut }, findings.Drop, findings.ReasonHeldOutLoss, 0.8},
	{"a failed gate", everywhere(staged.Service{Speed: 1.25, Wrong: true}), nil, findings.Drop, findings.ReasonGateFailed, 0},
	{"wrong text", everywhere(staged.Service{Speed: 1.25, Strays: true}), nil, findings.Drop, findings.ReasonGateFailed, 0},
	{"a failed top level", func(l layout, level record.Level, prompt record.Prompt) staged.Service {
		fails := level == l.levels[len(l.levels)-1] && prompt.ID != "canary"
		return staged.Service{Speed: 1.25, Error: lo.Ternary(fails, "out of memory", "")}
	}, nil, findings.Drop, findings.ReasonFailures, 0},
}

// TestEveryReaderGivesTheSameTrueAnswer plants each truth in each lane, and asks every reader about it.
func TestEveryReaderGivesTheSameTrueAnswer(t *testing.T) {
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	planted := map[string]int{}
	for _, lane := range analysis.Lanes {
		plan := matrixPlan(t, lane)
		work := layoutOf(lane, plan)
		if lane.Axis == analysis.ByDepth || lane.Axis == analysis.ByLoad {
			lo.Must0(severalLevels(work), "the lane %s has one level", lane.Name)
		}
		for _, truth := range truths {
			if truth.needs != nil && !truth.needs(work) {
				continue
			}
			planted[truth.name]++
			t.Run(fmt.Sprintf("%s/%s", lane.Name, truth.name), func(t *testing.T) {
				cell := plant(t, plan, truth, work)
				for _, reader := range readers {
					t.Run(reader.name, func(t *testing.T) { reader.check(cell.in(t)) })
				}
			})
		}
	}
	if len(planted) != len(truths) {
		t.Errorf("some truth was planted in no lane: %v", planted)
	}
}

const (
	control   = "plain"
	candidate = "patched"
)

// matrixPlan is a lane's own suite, at two levels where it has an axis.
func matrixPlan(t *testing.T, lane analysis.LaneSpec) record.Plan {
	keys := map[analysis.Axis]string{
		analysis.ByDepth: "depths = [512, 2048]\n", analysis.ByLoad: "concurrency = [1, 2]\n",
	}[lane.Axis]
	for key, value := range lane.Starts {
		keys += fmt.Sprintf("%s = %q\n", key, value)
	}
	plan, err := recipe.Parse(fmt.Sprintf(`name = "matrix"
[engine]
kind = "openai"
model = "small"
command = ["true", "--port", "{port}"]
[workload]
lane = %q
%s
[experiment]
waves = 3
[[arms]]
name = %q
[[arms]]
name = %q
args = ["--patched"]
`, lane.Name, keys, control, candidate), "")
	if err != nil {
		t.Fatal(err)
	}
	// One prompt for each of two workloads in each scope keeps the test short.
	scopes := lo.PartitionBy(plan.Suite.Prompts, func(p record.Prompt) bool { return p.HeldOut })
	plan.Suite.Prompts = lo.FlatMap(scopes, func(prompts []record.Prompt, _ int) []record.Prompt {
		return lo.Slice(lo.UniqBy(prompts, func(p record.Prompt) string { return p.Workload }), 0, 2)
	})
	return plan
}

func layoutOf(lane analysis.LaneSpec, plan record.Plan) (l layout) {
	for _, batch := range recipe.Batches(plan) {
		l.levels = lo.Uniq(append(l.levels, batch.Level))
		l.heldOut = l.heldOut || slices.ContainsFunc(batch.Prompts, func(p record.Prompt) bool { return p.HeldOut })
	}
	l.quoted = lane.At(l.levels).QuotedLevel(l.levels)
	return l
}

// engine serves the truth, with a tenth of a percent of noise between launches.
func (tr truth) engine(l layout) staged.Engine {
	return func(launch staged.Launch, level record.Level, prompt record.Prompt) staged.Service {
		service, phase := staged.Service{Speed: 1}, float64(launch.Wave)
		if slices.Contains(launch.Args, "--patched") {
			service, phase = tr.serve(l, level, prompt), phase+0.3
		}
		service.Speed *= 1 + 0.0003*math.Sin(2*phase)
		return service
	}
}
