package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/home"
)

var day = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func openIn(t testing.TB, dir home.Dir) *Store {
	t.Helper()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openNew(t testing.TB) *Store { return openIn(t, home.Dir(t.TempDir())) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func planOf(arms ...string) record.Plan {
	return record.Plan{
		Name: "plan", Waves: 1, MarginPct: 1, Workload: record.Workload{Lane: record.ShortDecode, MaxTokens: 128, Concurrency: []int{1}},
		Arms: lo.Map(arms, func(name string, _ int) record.Arm { return record.Arm{Name: name} }),
	}
}

// requestAt answers 120 tokens at a steady rate.
func requestAt(seq int, tokS float64) record.Request {
	sent := time.Duration(seq) * time.Minute
	request := record.Request{
		Seq: seq, Phase: record.Timed, Sent: sent, Counting: record.CountedPerChunk, Finish: "length",
		Prompt:       record.Prompt{ID: fmt.Sprint("p", seq), Workload: "prose", Messages: []record.Message{{Role: "user", Content: "Say something."}}},
		PromptSHA256: fmt.Sprint("hash", seq), Level: record.Level{Concurrency: 1},
		PromptTokens: new(10), OutputTokens: new(120), CachedTokens: new(0), Output: "A plain answer, with 'quotes' and ünïcode.",
	}
	for i := range 120 {
		request.Ended = sent + time.Second + time.Duration(float64(i)/tokS*float64(time.Second))
		request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: 1})
	}
	return request
}

// runAt is the nth run of history, one hour after the one before.
func runAt(n int, experiment, arm string, tokS float64) record.Run {
	return record.Run{
		ID: fmt.Sprintf("r-%012x", n), Experiment: experiment, Name: "plan", Arm: arm, Wave: 1, Planned: 1,
		Started: day.Add(time.Duration(n) * time.Hour), State: record.Finished, Workload: planOf().Workload,
		Identity: record.Identity{Engine: record.Engine{Kind: record.LlamaCpp}, Model: record.Model{Name: "small.gguf", SHA256: "aa"}},
		Requests: []record.Request{requestAt(0, tokS)},
	}
}

// add imports runs, with an experiment for each that they name.
func add(t testing.TB, s *Store, runs ...record.Run) {
	t.Helper()
	var experiments []record.Experiment
	for id, own := range lo.GroupBy(runs, func(run record.Run) string { return run.Experiment }) {
		plan := planOf(lo.Uniq(lo.Map(own, func(run record.Run, _ int) string { return run.Arm }))...)
		plan.Waves = own[len(own)-1].Wave
		experiments = append(experiments, record.Experiment{ID: id, Created: own[0].Started, State: record.Finished, Plan: plan})
	}
	_, err := s.Merge(experiments, runs)
	must(t, err)
}

// listed returns the arms of the runs that a query finds.
func listed(t testing.TB, s *Store, query Query) []string {
	t.Helper()
	page, err := s.History(query)
	must(t, err)
	return lo.Map(page.Runs, func(run analysis.Summary, _ int) string { return run.Arm })
}
