package service

import (
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit/staged"
)

func TestTheLedgerGivesNoRecordToADroppedArm(t *testing.T) {
	s := openHome(t, "")
	set := staged.Set(staged.Lookup().Stage())
	lo.Must(s.ws.Store.Merge(set.Experiments, set.Runs))
	entries, _ := lo.Must2(s.Ledger())
	got := entries[0]
	if got.Record.Arm != "plain" || len(got.Negative) != 6 || !strings.Contains(got.Negative[0].Curation.Negative, "held-out") {
		t.Errorf("the record is %s's, and the negatives are %+v", got.Record.Arm, got.Negative)
	}
}
