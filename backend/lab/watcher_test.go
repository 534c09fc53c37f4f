package lab

import (
	"testing"

	"assay/backend/lab/live"

	"github.com/samber/lo"
)

func TestLatePageGetsEveryTokenOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	asleep := l.Watch(true) // never read: the run must not wait for it
	defer asleep.Close()
	id, err := l.Submit(planOf(t, launched("--interval", "4ms"), shortDecode))
	must(t, err)
	watchUntil(t, l, func(run live.RunUpdate) bool { return run.RequestsDone > 0 })

	page := l.Watch(true)
	defer page.Close()
	texts, tokens, results := map[int]string{}, map[int][]int{}, map[int]int{}
	for running := true; running; {
		update, err := page.Next(t.Context())
		must(t, err)
		running = len(update.Queue) > 0
		for _, request := range lo.FlatMap(update.Runs, func(run live.RunUpdate, _ int) []live.RequestUpdate { return run.Requests }) {
			texts[request.Seq] += request.Text
			tokens[request.Seq] = append(tokens[request.Seq], request.Tokens...)
			if request.Result != nil {
				results[request.Seq]++
			}
		}
	}

	stored := lo.Must(l.store.Run(resultsOf(t, l, id).Runs[0].ID))
	if !stored.LiveView || len(stored.Requests) != 4 {
		t.Errorf("live view %v, %d requests", stored.LiveView, len(stored.Requests))
	}
	for _, request := range stored.Requests {
		got := tokens[request.Seq]
		if texts[request.Seq] != request.Output || len(got) != len(request.Chunks) || lo.LastOrEmpty(got) != *request.OutputTokens || results[request.Seq] != 1 {
			t.Errorf("request %d: %d points, %d results, text %q", request.Seq, len(got), results[request.Seq], texts[request.Seq])
		}
	}
}
