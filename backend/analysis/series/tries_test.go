package series

import (
	"testing"

	"assay/backend/analysis/findings"
	"assay/backend/record"
)

func TestAGainIsKeptOnlyWhenItShowsTwice(t *testing.T) {
	outcome := func(action findings.Action) findings.Outcome {
		return findings.Outcome{State: record.Finished, Decisions: []findings.Decision{{Action: action}}}
	}
	keep, open := outcome(findings.Keep), outcome(findings.Open)
	for _, test := range []struct {
		outcomes []findings.Outcome
		want     findings.Action
		reason   string
	}{
		{[]findings.Outcome{keep}, findings.Open, ReasonNotConfirmed},
		{[]findings.Outcome{keep, open}, findings.Open, ReasonNotConfirmed},
		{[]findings.Outcome{keep, keep}, findings.Keep, ReasonConfirmed},
		{nil, findings.Same, ReasonSameFiles},
	} {
		if got := (Tried{Outcomes: test.outcomes}).Decision(); got.Action != test.want || !got.Has(test.reason) {
			t.Errorf("%+v: %+v, want %s for %s", test.outcomes, got, test.want, test.reason)
		}
	}
}

func TestAChainEndsWhereItsNameWasKeptByHand(t *testing.T) {
	try := func(from, to string, accepted bool) record.Try {
		return record.Try{Against: record.Build{Name: "base", ID: from}, Build: record.Build{ID: to}, Accepted: accepted}
	}
	chains := Chains([]record.Try{try("d", "e", true), try("d", "x", false), try("c", "d", true), try("a", "b", true)})
	if len(chains) != 1 || len(chains[0].Links) != 2 || chains[0].Links[0].Against.ID != "c" {
		t.Errorf("%+v", chains)
	}
}
