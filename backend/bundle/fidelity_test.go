package bundle

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/internal/redact"
	"assay/backend/record"
)

func TestVerifyRecomputesFidelity(t *testing.T) {
	positions := func(logProbs ...float32) []byte {
		reference := record.Prediction{Tokens: []uint32{1, 2}, LogProbs: []float32{-0.5, -1}}
		one, _ := analysis.AppendPosition(nil, reference, record.Prediction{Tokens: reference.Tokens, LogProbs: logProbs})
		return slices.Repeat(one, 16)
	}
	set, measured := lookupSet(), positions(-0.2, -2)
	run := &set.Runs[slices.IndexFunc(set.Runs, func(run record.Run) bool { return !run.Control })]
	run.Scoring = &record.Scoring{Reference: "f16.gguf", Asked: 16, Texts: []record.ScoredText{{Workload: "prose", Positions: measured}}}
	files := unpack(t, written(t, set, redact.LeaveOut{Prompts: true, Outputs: true}))
	if v := verified(t, files.pack()); !v.OK || !strings.Contains(files[pageFile], "Speed and fidelity") {
		t.Fatalf("the page lacks fidelity, or: %v", v.Mismatches)
	}
	encode := base64.StdEncoding.EncodeToString
	flattered := files.edited(t, runPath(run.ID, runFile), encode(measured), encode(positions(-0.5, -1))).rehashed()
	found := verified(t, flattered.pack()).Mismatches
	if !slices.ContainsFunc(found, func(f Finding) bool { return strings.Contains(f.Place, "kld_mean") }) {
		t.Errorf("other probabilities gave %v", found)
	}
}
