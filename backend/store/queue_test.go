package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestProcessesThatWriteAtOnceLoseNoEntry(t *testing.T) {
	const writers = 20
	one := openNew(t)
	stores := []*Store{one, openIn(t, one.home)}
	var writing sync.WaitGroup
	for i := range writers {
		writing.Go(func() {
			s, name := stores[i%2], fmt.Sprint("t-", i)
			err := errors.Join(s.Remember(RecentRecipes, name), s.SaveTuning(Tuning{ID: name, State: record.Finished}))
			if err != nil {
				t.Error(err)
			}
		})
	}
	writing.Wait()
	must(t, one.Remember(RecentRecipes, "t-3"))
	recent, tunings := lo.Must(one.Remembered(RecentRecipes)), lo.Must(one.Tunings())
	if len(recent) != writers || recent[0] != "t-3" || len(tunings) != writers {
		t.Errorf("%d tunings, and recipes %v", len(tunings), recent)
	}
}

func TestAKilledTuningIsUnfinishedOnceUntilItIsGivenUp(t *testing.T) {
	s := openNew(t)
	expect := func(when string, want ...string) {
		t.Helper()
		if got := lo.Must(s.Unfinished()); !slices.Equal(got, want) {
			t.Errorf("%s: unfinished %v, want %v", when, got, want)
		}
	}
	letGo := lo.Must(s.HoldTuning("t-one"))
	must(t, s.SaveTuning(Tuning{ID: "t-one", State: record.Running, Config: []byte("{}")}))
	plan := planOf("a")
	plan.Tuning = &record.Tuning{ID: "t-one"}
	must(t, lo.Must(s.Create(plan)).End(record.Finished, ""))
	expect("while it runs")
	letGo()
	expect("between two stages", "t-one")

	stage := lo.Must(s.Create(plan))
	must(t, stage.End(record.Interrupted, ""))
	expect("within a stage", stage.Experiment.ID)
	must(t, s.Withdraw(stage.Experiment.ID))
	expect("given up")
}
