package app

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
)

// homeWithRivals holds the experiment e-rivals: four waves of a control and of
// arms that are 10% faster, 10% slower, and faster with a wrong canary.
func homeWithRivals(t *testing.T) string {
	t.Helper()
	dir, workload := t.TempDir(), record.Workload{Lane: record.ShortDecode}
	experiment := record.Experiment{ID: "e-rivals", State: record.Finished, Plan: record.Plan{Name: "rivals", Waves: 4, Workload: workload}}
	var runs []record.Run
	for i, arm := range []string{"control", "fast", "slow", "wrong"} {
		experiment.Plan.Arms = append(experiment.Plan.Arms, record.Arm{Name: arm})
		answer := "42"
		if arm == "wrong" {
			answer = "41"
		}
		for wave := 1; wave <= 4; wave++ {
			rate := []float64{100, 110, 90, 200}[i] + 0.1*float64(wave)
			chunks := []record.Chunk{{At: time.Second, Tokens: 1}, {At: time.Second + time.Duration(100e9/rate), Tokens: 100}}
			runs = append(runs, record.Run{
				ID: fmt.Sprintf("r-%s%d", arm, wave), Experiment: experiment.ID, Arm: arm, Control: i == 0, Wave: wave, State: record.Finished,
				Started: time.Date(2026, 7, wave, i, 0, 0, 0, time.UTC), Workload: workload, Gates: record.GatePolicy{CanaryRepeats: 1},
				Identity: record.Identity{Engine: record.Engine{Args: []string{"--" + arm}}},
				Requests: []record.Request{
					{Phase: record.Timed, Chunks: chunks, Counting: record.CountedPerChunk, Output: "An answer."},
					{Seq: 1, Phase: record.Canary, Prompt: record.Prompt{Expect: &record.Expect{Value: "42"}}, Output: answer},
				},
			})
		}
	}
	history := lo.Must(store.Open(home.Dir(dir)))
	lo.Must(history.Merge([]record.Experiment{experiment}, runs))
	lo.Must0(history.Close())
	return dir
}

// exchange is a command, its exit status and a part of what it prints.
type exchange struct {
	command string
	status  int
	prints  string
}

func converse(t *testing.T, dir string, exchanges []exchange) {
	t.Helper()
	for _, e := range exchanges {
		var output bytes.Buffer
		status := execute(t.Context(), nil, &output, &output, append(strings.Fields(e.command), "--home", dir))
		if status != e.status || !strings.Contains(output.String(), e.prints) {
			t.Errorf("assay %s exited %d, want %d and %q:\n%s", e.command, status, e.status, e.prints, &output)
		}
	}
}

func TestCompareAsARegressionGate(t *testing.T) {
	converse(t, homeWithRivals(t), []exchange{
		{"compare control slow", 0, "10% slower"},
		{"compare control slow --fail-on worse", 1, "--fail-on: Drop slow: it writes 10% slower"},
		{"compare control fast --fail-on worse --json", 0, `"verdict": "better"`},
		{"compare control wrong --fail-on worse", 1, "Drop wrong: it failed the canaries gate"},
		{"compare r-control1,r-control2 r-slow1,r-slow2 --fail-on worse", 1, "not interleaved"},
		{"compare r-control1 r-slow1 --fail-on worse", 1, "no deciding figure has a verdict"},
		{"compare r-control1 r-slow1 --fail-on worse,inconclusive", 1, "from one launch"},
		{"compare r-control1 r-slow1 --settle 3", 0, "12 waves would settle a difference of 3%"},
		{"compare control slow --fail-on slower", 2, `does not know "slower"`},
		{"compare control nothing", 2, "fix:"},
	})
}

func TestARetractedRunStaysVisibleButIsNoRecord(t *testing.T) {
	converse(t, homeWithRivals(t), []exchange{
		{"ledger", 0, "Record: 110.4 tok/s. The best of many is a lucky one: the 4 runs of this configuration have a median of 110."},
		{"retract r-fast4", 2, "either a reason or --undo"},
		{"retract r-fast4 the fan was off", 0, "Changed 1 run"},
		{"ledger", 0, "Record: 110.3"},
		{"ledger", 0, "the fan was off"},
		{"retract r-fast4 --undo", 0, "Changed 1 run"},
		{"ledger short-decode", 0, "Record: 110.4"},
		{"ledger soak --json", 0, `"ledger": []`},
		{"close e-rivals:slow no use", 0, "Changed 4 runs"},
		{"ledger --json", 0, `"negative": "no use"`},
		{"note r-slow1 see the log", 0, "Changed"},
		{"tag r-slow1 draft keep", 0, "Changed"},
		{"tag r-slow1 draft --undo", 0, "Changed"},
		{"show r-slow1 --json", 0, "\"note\": \"see the log\",\n        \"tags\": [\n          \"keep\"\n"},
	})
}
