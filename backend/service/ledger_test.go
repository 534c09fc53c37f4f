package service

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/testkit/staged"
)

func TestTheLedgerGivesNoRecordToAnArmThatTuneRefused(t *testing.T) {
	s := openHome(t, "")
	set := staged.Set(staged.Lookup().Stage())
	lo.Must(s.store.Import(set.Experiments, set.Runs))
	entry := func() analysis.LedgerEntry {
		entries, _ := lo.Must2(s.Ledger())
		return entries[0]
	}
	if got := entry().Record.Arm; got != "lookup" {
		t.Fatalf("before any tuning, the record is %s's", got)
	}

	report := tune.Report{
		ID: "t-1", State: record.Finished, Winner: "lookup", Stages: []tune.Stage{{Experiment: set.Experiments[0].ID}},
		HeldOut: &analysis.Comparison{Metric: analysis.Decode, Verdict: analysis.Worse, ChangePct: new(-33.0)},
	}
	lo.Must0(s.store.SetSetting("tunings", "t-1"))
	lo.Must0(s.store.SetSetting("tuning/t-1", string(lo.Must(json.Marshal(report)))))
	after := entry()
	if after.Record.Arm != "plain" || len(after.Negative) != 6 || !strings.Contains(after.Negative[0].Curation.Negative, "33") {
		t.Errorf("the record is %s's, and the negatives are %+v", after.Record.Arm, after.Negative)
	}
}
