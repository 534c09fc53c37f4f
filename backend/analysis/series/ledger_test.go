package series

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/testkit/made"
)

// ledgerOf is the ledger of some runs, and of the outcomes of their experiments.
func ledgerOf(runs []analysis.Summary, outcomes ...findings.Outcome) []LedgerEntry {
	byID := lo.KeyBy(runs, func(run analysis.Summary) string { return run.ID })
	return lo.Must(Ledger(lo.Map(runs, func(run analysis.Summary, _ int) Standing { return StandingOf(run) }), LedgerSource{
		Run: func(id string) (analysis.Summary, error) { return byID[id], nil },
		Harm: func(experiment, arm string) (Harm, error) {
			return HarmOf(lo.FindOrElse(outcomes, findings.Outcome{}, func(o findings.Outcome) bool { return o.ID == experiment }), arm), nil
		},
	}))
}

func TestSettingsWithAKnownLossHoldNoRecordEvenWhenRunAlone(t *testing.T) {
	lookup := func(wave int) record.Run {
		run := made.Launch("b", wave, 0, made.AtRate("p", "chat", 150), made.AtRate("h", "explanation", 70))
		run.Identity.Engine.Args = []string{"--spec-type", "ngram-mod"}
		return run
	}
	var runs []record.Run
	for wave := 1; wave <= 3; wave++ {
		runs = append(runs, made.Launch("a", wave, 0, made.AtRate("p", "chat", 100), made.AtRate("h", "explanation", 100)), lookup(wave))
	}
	outcome := findings.Judge(made.Experiment(3, "a", "b"), summaries(runs))
	alone := lookup(9)
	alone.Experiment, alone.Control = "later", true
	entry := ledgerOf(summaries(append(runs, alone)), outcome)[0]
	if entry.Record.Arm != "a" || len(entry.Negative) != 4 || !cmp.Equal(entry.LeftOut, []LeftOut{{DroppedArm, 4}}) {
		t.Error(made.Marshal(t, entry))
	}
}

func TestTheRecordStandsBesideItsRepeats(t *testing.T) {
	runs := made.Launches("arm", 74.3, 114.5, 120.2, 116, 245, 176, 130, 105.08, 300)
	const control, warmed, unchecked, retracted, negative, otherFile = 0, 4, 5, 6, 7, 8
	for i := range runs[1:] {
		runs[i+1].Identity.Engine.Args = []string{"--spec-type", "draft-mtp"}
	}
	runs[3].Identity.Devices[0].ID, runs[3].Identity.Engine.Env = "0000:27:00.0", map[string]string{"ONEAPI_DEVICE_SELECTOR": "level_zero:1"}
	runs[control].Control = true
	runs[warmed].Requests[0].Seen = true
	runs[unchecked].Gates.CanaryRepeats, runs[unchecked].Requests = 0, runs[unchecked].Requests[:1]
	runs[retracted].Curation.Retracted = "wrong build"
	runs[negative].Curation.Negative, runs[negative].Identity.Engine.Args = "slower", []string{"-ub", "64"}
	runs[otherFile].Identity.Model.SHA256, runs[otherFile].Requests[1].Output = "m2", "41"
	all := summaries(runs, []record.Run{{ID: "theirs", Imported: &record.Imported{Completed: new(1)}}})
	for i := range all {
		all[i].Requests, all[i].Canaries = nil, nil // as history has them
	}

	ledger := ledgerOf(all)
	if len(ledger) != 2 || ledger[0].Record != nil || ledger[0].NoRecord != "Left out: 1 run that failed or broke a gate." {
		t.Fatal(made.Marshal(t, ledger))
	}
	entry := ledger[1]
	names := func(runs ...LedgerRun) []string {
		return lo.Map(runs, func(run LedgerRun, _ int) string { return run.ID })
	}
	got := [][]string{names(*entry.Record), names(entry.Support...), names(entry.Superseded...), names(entry.Controls...), names(entry.Retracted...), names(entry.Negative...)}
	want := [][]string{{"arm-3-0"}, {"arm-2-0", "arm-4-0"}, {"arm-1-0", "arm-2-0"}, {"arm-1-0"}, {"arm-7-0"}, {"arm-8-0"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	made.Near(t, "median", &entry.Repeats.Median, 116)
	made.Near(t, "lowest", &entry.Repeats.Min, 114.5)
}

func TestCountedChunksSetNoRecord(t *testing.T) {
	request := made.Answer(100*made.Millisecond, 30*made.Millisecond, made.Repeat(1, 40)...)
	request.Counting, request.OutputTokens = record.NotCounted, nil
	if entry := ledgerOf(summaries([]record.Run{made.ValidRun(request)}))[0]; entry.Record != nil {
		t.Errorf("a record of %v", *entry.Record.Value)
	}
}

func TestUnlikeRunsAreNeverRankedTogether(t *testing.T) {
	base := findings.LedgerKey(analysis.Summarize(made.ValidRun()))
	for name, change := range map[string]func(*record.Run){
		"lane":        func(r *record.Run) { r.Workload.Lane = record.Soak },
		"suite":       func(r *record.Run) { r.Identity.Suite.SHA256 = "s2" },
		"device kind": func(r *record.Run) { r.Identity.Devices[0].Name = "GTX 1070" },
		"two devices": func(r *record.Run) { r.Identity.Devices = append(r.Identity.Devices, made.Card) },
		"cap":         func(r *record.Run) { r.Workload.MaxTokens = 128 },
		"sampling":    func(r *record.Run) { r.Workload.Sampling.Temperature = 0.7 },
		"concurrency": func(r *record.Run) { r.Workload.Concurrency = []int{8} },
	} {
		run := made.ValidRun()
		change(&run)
		if findings.LedgerKey(analysis.Summarize(run)) == base {
			t.Errorf("another %s has the same key", name)
		}
	}
}

func TestHeldOutPromptsGoStale(t *testing.T) {
	if fresh, stale := analysis.Freshness(map[string]int{"a": 3}), analysis.Freshness(map[string]int{"a": 4, "b": 1}); len(fresh) != 0 || limitText(stale, analysis.LimitHeldOutStale) == "" {
		t.Errorf("fresh %v, stale %v", fresh, stale)
	}
}
