package analysis

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/record"
)

func TestTheRecordStandsBesideItsRepeats(t *testing.T) {
	runs := launches("arm", 74.3, 114.5, 120.2, 116, 245, 176, 130, 105.08, 300)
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

	ledger := Ledger(all)
	if len(ledger) != 2 || ledger[0].Record != nil || ledger[0].NoRecord != "No run here is valid." {
		t.Fatal(marshal(t, ledger))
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
	near(t, "median", &entry.Repeats.Median, 116)
	near(t, "lowest", &entry.Repeats.Min, 114.5)
}

func TestUnlikeRunsAreNeverRankedTogether(t *testing.T) {
	base := LedgerKey(Summarize(validRun()))
	for name, change := range map[string]func(*record.Run){
		"lane":        func(r *record.Run) { r.Workload.Lane = record.Soak },
		"suite":       func(r *record.Run) { r.Identity.Suite.SHA256 = "s2" },
		"device kind": func(r *record.Run) { r.Identity.Devices[0].Name = "GTX 1070" },
		"two devices": func(r *record.Run) { r.Identity.Devices = append(r.Identity.Devices, card) },
		"cap":         func(r *record.Run) { r.Workload.MaxTokens = 128 },
		"sampling":    func(r *record.Run) { r.Workload.Sampling.Temperature = 0.7 },
		"concurrency": func(r *record.Run) { r.Workload.Concurrency = []int{8} },
	} {
		run := validRun()
		change(&run)
		if LedgerKey(Summarize(run)) == base {
			t.Errorf("another %s has the same key", name)
		}
	}
}

func TestHeldOutPromptsGoStale(t *testing.T) {
	if fresh, stale := Freshness(map[string]int{"a": 3}), Freshness(map[string]int{"a": 4, "b": 1}); len(fresh) != 0 || limitText(stale, limitHeldOutStale) == "" {
		t.Errorf("fresh %v, stale %v", fresh, stale)
	}
}
