package store

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
)

func TestRunComesBackWhole(t *testing.T) {
	s := openNew(t)
	want := runAt(1, "e-one", "a'; DROP TABLE runs; --", 50)
	want.Log, want.Curation = "line\x00with a NUL\n", record.Curation{Note: "n", Tags: []string{"t"}}
	for i := range 2*samplesPerRow + 1 {
		want.Telemetry = append(want.Telemetry, record.Sample{At: time.Duration(i), Device: "cpu", Reading: record.Reading{PowerW: new(float64(i) / 3)}})
	}
	add(t, s, want)
	got, err := s.Run(want.ID)
	must(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChunksSurvivePacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.Make[record.Chunk]()).Draw(t, "chunks")
		got, err := decodeChunks(encodeChunks(want))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestRunOfDeadProcessReadsInterruptedWithItsRequests(t *testing.T) {
	writer := openNew(t)
	claim, err := writer.Create(planOf("a"))
	must(t, err)
	run := runAt(1, claim.Experiment.ID, "a", 50)
	run.State, run.Requests, run.Planned = record.Running, nil, 2
	must(t, writer.Begin(&run))
	must(t, writer.Append(run.ID, []record.Request{requestAt(0, 50)}, nil))

	reader := openIn(t, writer.home)
	if got := listed(t, reader, Query{Status: "running"}); len(got) != 1 {
		t.Fatalf("a run whose process lives is not listed as running: %v", got)
	}
	if _, err := reader.Reopen(claim.Experiment); len(fault.Inputs(err)) == 0 {
		t.Fatalf("a running experiment was claimed twice: %v", err)
	}
	must(t, claim.lock.Close()) // as the system does when a process dies

	page, err := reader.History(Query{})
	must(t, err)
	if got := page.Runs[0]; got.Status != analysis.Interrupted || got.Answered != 1 {
		t.Errorf("got %s with %d requests", got.Status, got.Answered)
	}
	if experiment, _ := reader.Experiment(run.Experiment); experiment.State != record.Interrupted {
		t.Errorf("the experiment is %s", experiment.State)
	}
}

func TestImportIsAllOrNothingAndAddsNothingTwice(t *testing.T) {
	s := openNew(t)
	experiments := []record.Experiment{{ID: "e-one", State: record.Running, Plan: planOf("a")}}
	good, orphan := runAt(1, "e-one", "a", 50), runAt(2, "e-none", "b", 50)
	if _, err := s.Merge(experiments, []record.Run{good, orphan}); err == nil {
		t.Fatal("a run without its experiment was accepted")
	}
	if got := listed(t, s, Query{}); len(got) > 0 {
		t.Fatalf("a failed import left %v", got)
	}
	for _, isNew := range []bool{true, false} {
		merged, err := s.Merge(experiments, []record.Run{good})
		if err != nil || (merged.Fates[good.ID] == Added) != isNew {
			t.Fatalf("%v, %v; it is new: %v", merged.Fates, err, isNew)
		}
	}
}

func TestCacheOfOtherFormulasIsRebuilt(t *testing.T) {
	for name, spoil := range map[string]string{
		"stale":   `UPDATE summaries SET formulas = formulas - 1, summary = '{}'`,
		"emptied": `DELETE FROM summaries`,
	} {
		t.Run(name, func(t *testing.T) {
			s := openNew(t)
			add(t, s, runAt(1, "e-one", "a", 50))
			must(t, s.exec(spoil))
			page, err := openIn(t, s.home).History(Query{Model: "small.gguf"})
			must(t, err)
			if len(page.Runs) != 1 || math.Abs(*page.Runs[0].Metrics[analysis.Decode].Median-50) > 1e-6 {
				t.Errorf("got %+v", page.Runs)
			}
		})
	}
}

func TestDeleteCanBeUndoneUntilPurged(t *testing.T) {
	s := openNew(t)
	run := runAt(1, "e-one", "a", 50)
	add(t, s, run)
	ids := []string{run.ID}
	must(t, s.Delete(ids))
	if experiments, _ := s.Experiments(0, 0); len(listed(t, s, Query{}))+len(experiments) > 0 {
		t.Fatal("a deleted run is still listed")
	}
	must(t, openIn(t, s.home).Restore(ids))
	if !slices.Equal(listed(t, s, Query{}), []string{"a"}) {
		t.Fatal("the run did not come back")
	}

	must(t, s.Delete(ids))
	must(t, s.exec(`UPDATE runs SET deleted = deleted - ?`, int(undoPeriod.Seconds())+1))
	if err := openIn(t, s.home).Restore(ids); len(fault.Inputs(err)) == 0 {
		t.Errorf("restoring a purged run gave %v", err)
	}
}

func TestHeldOutUsesOutliveDeletionAndCountExperiments(t *testing.T) {
	s := openNew(t)
	runs := []record.Run{runAt(1, "e-one", "a", 50), runAt(2, "e-one", "b", 50), runAt(3, "e-two", "a", 50), runAt(4, "e-far", "a", 50)}
	for i := range runs {
		runs[i].Requests[0].Prompt.HeldOut = true
	}
	runs[3].Origin = &record.Origin{Kind: "bundle"}
	add(t, s, runs...)
	must(t, s.Delete([]string{runs[2].ID}))
	got, err := s.HeldOutUses("aa", []string{"hash0", "never"})
	must(t, err)
	if diff := cmp.Diff(map[string]int{"hash0": 2, "never": 0}, got); diff != "" {
		t.Error(diff)
	}
}
