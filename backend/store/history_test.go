package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/fault"
)

func TestHistoryQueries(t *testing.T) {
	s := openNew(t)
	slow, fast, other, failed := runAt(1, "e-one", "slow", 10), runAt(2, "e-one", "fast", 90), runAt(3, "e-two", "other", 50), runAt(4, "e-two", "failed", 1)
	other.Identity.Model = record.Model{Name: "100%_big.gguf", SHA256: "bb"}
	other.Identity.Devices = []record.Device{{ID: "0000:23:00.0", Name: "Card"}}
	failed.State, failed.Requests = record.Failed, nil
	add(t, s, slow, fast, other, failed)
	must(t, s.Curate([]string{fast.ID}, func(c *record.Curation) { c.Tags, c.Note = []string{"keep"}, "Über gut" }))

	for name, c := range map[string]struct {
		query Query
		want  []string
	}{
		"newest first":               {Query{}, []string{"failed", "other", "fast", "slow"}},
		"page":                       {Query{Offset: 1, Limit: 2}, []string{"other", "fast"}},
		"filters combine":            {Query{Model: "small.gguf", Experiment: "e-two"}, []string{"failed"}},
		"status":                     {Query{Status: "failed"}, []string{"failed"}},
		"tag":                        {Query{Tag: "keep"}, []string{"fast"}},
		"device by name":             {Query{Device: "Card"}, []string{"other"}},
		"device by id":               {Query{Device: "0000:23:00.0"}, []string{"other"}},
		"dates":                      {Query{Since: day.Add(2 * time.Hour), Until: day.Add(4 * time.Hour), Lane: "short-decode"}, []string{"other", "fast"}},
		"search ignores case":        {Query{Search: "GUT über"}, []string{"fast"}},
		"search has no wildcard":     {Query{Search: "%_"}, []string{"other"}},
		"search is no SQL":           {Query{Search: "' OR 1=1 --"}, nil},
		"models are ranked apart":    {Query{Sort: "decode_tok_s"}, []string{"other", "fast", "slow", "failed"}},
		"unknown is not the slowest": {Query{Sort: "decode_tok_s", Ascending: true, Model: "small.gguf"}, []string{"slow", "fast", "failed"}},
		"by arm":                     {Query{Sort: "arm", Ascending: true}, []string{"failed", "fast", "other", "slow"}},
	} {
		if got := listed(t, s, c.query); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	for limit, more := range map[int]bool{3: true, 4: false} {
		if page, _ := s.History(Query{Limit: limit}); page.More != more {
			t.Errorf("More is %v at a limit of %d", page.More, limit)
		}
	}
	if _, err := s.History(Query{Sort: "1; DROP TABLE runs"}); len(fault.Inputs(err)) == 0 {
		t.Errorf("an unknown sort gave %v", err)
	}
	if facets, _ := s.Facets(); !slices.Equal(facets["model"], []string{"100%_big.gguf", "small.gguf"}) {
		t.Errorf("facets: %v", facets)
	}
}

func TestSelect(t *testing.T) {
	s := openNew(t)
	add(t, s, runAt(0x100, "e-one", "a", 50), runAt(0x101, "e-one", "-ub 1, -fa: on", 50), runAt(0x200, "e-two", "a", 50))
	for _, c := range []struct {
		ids   []string
		runs  int
		whole bool
	}{
		{[]string{"e-one"}, 2, true},
		{[]string{"e-on:-ub 1, -fa: on"}, 1, false},
		{[]string{"r-000000000100", "r-000000000101", "r-000000000100"}, 2, true},
		{[]string{"last"}, 1, true},
		{[]string{"r-0000000002"}, 1, true},
	} {
		got, err := s.Select(c.ids...)
		if err != nil || len(got.RunIDs) != c.runs || got.Whole[got.Experiments[0].ID] != c.whole {
			t.Errorf("%v: got %v, whole %v, %v", c.ids, got.RunIDs, got.Whole, err)
		}
	}
	for _, bad := range []string{"", "r-0000000001", "e-one:nobody", "e-%", "nothing"} {
		if _, err := s.Select(bad); len(fault.Inputs(err)) == 0 {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}

func TestComparePairsOnlyWholeArmsOfOneExperiment(t *testing.T) {
	s := openNew(t)
	var runs []record.Run
	for n := range 6 {
		run := runAt(n, "e-one", []string{"a", "b"}[n%2], 50+float64(n%2)*10+float64(n)/10)
		run.Wave = 1 + n/2
		runs = append(runs, run)
	}
	add(t, s, runs...)
	for sides, paired := range map[[2]string]bool{
		{"e-one:a", "e-one:b"}: true,
		{"a", "b"}:             true,
		{runs[0].ID + "," + runs[2].ID, "e-one:b"}: false,
	} {
		outcome, _, err := s.Compare(sides[0], sides[1])
		if err != nil || len(outcome.Comparisons) == 0 || outcome.Comparisons[0].Paired != paired {
			t.Errorf("%v: %+v, %v", sides, outcome.Comparisons, err)
		}
	}
	if _, _, err := s.Compare("e-one", "e-one:b"); len(fault.Inputs(err)) == 0 {
		t.Errorf("runs on both sides gave %v", err)
	}
}

// BenchmarkHistory shows how the time of a page grows with history.
func BenchmarkHistory(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		s := openNew(b)
		for first := 0; first < size; first += 1000 {
			runs := make([]record.Run, 1000)
			for i := range runs {
				n := first + i
				runs[i] = runAt(n, fmt.Sprintf("e-%012x", n/10), fmt.Sprint("arm ", n%2), 20+float64(n%997))
				runs[i].Identity.Model.Name = fmt.Sprint("model-", n%10)
			}
			add(b, s, runs...)
		}
		page := func(query Query) func() error {
			return func() error {
				query.Limit = 50
				if _, err := s.Facets(); err != nil {
					return err
				}
				_, err := s.History(query)
				return err
			}
		}
		for _, c := range []struct {
			name string
			do   func() error
		}{
			{"first page", page(Query{})},
			{"filter", page(Query{Model: "model-3", Engine: "llama.cpp"})},
			{"sort", page(Query{Sort: "decode_tok_s"})},
			{"search", page(Query{Search: "model-3"})},
			{"search without a match", page(Query{Search: "nowhere"})},
			{"one run", func() error { _, err := s.Results(runAt(size/2, "", "", 1).ID); return err }},
		} {
			b.Run(fmt.Sprintf("%s/%d", c.name, size), func(b *testing.B) {
				for b.Loop() {
					must(b, c.do())
				}
			})
		}
	}
}
