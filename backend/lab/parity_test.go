package lab

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/testkit/scripted"
)

var (
	harbourText = "Small boats rock beside the quay while gulls follow the last trawler home through evening mist."
	desertText  = "Dunes stretch to every horizon, and at noon nothing moves there except the trembling of hot air."
)

// answering is the arguments of a scripted engine that gives these answers about the harbour and the desert.
func answering(t *testing.T, harbour, desert string) string {
	file := filepath.Join(t.TempDir(), "answers.json")
	must(t, os.WriteFile(file, lo.Must(json.Marshal(map[string]string{"harbour": harbour, "desert": desert})), 0o600))
	return fmt.Sprintf("args = [\"--answers\", %q]\n", file)
}

func TestTheVerdictOnTextReachesTheDecision(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		desert, tables string
		verdict        analysis.TextVerdict
		gate           analysis.GateResult
	}{
		"equal":   {desertText, "", analysis.TextIdentical, analysis.GatePassed},
		"crossed": {harbourText, "", analysis.TextDifferent, analysis.GateFailed},
		"other":   {"Sand, mostly.", "", analysis.TextUnchecked, analysis.GateUnchecked},
		"off":     {harbourText, "[parity]\ntokens = 0\n", analysis.TextUnchecked, analysis.GateWaived},
		"sampled": {harbourText, "temperature = 0.7\n", analysis.TextDifferent, analysis.GateFailed},
		"waived":  {harbourText, "[gates]\nwaive = [\"parity\"]\n", analysis.TextDifferent, analysis.GateWaived},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tables := "[workload]\nsuite = \"suite.jsonl\"\n" + c.tables
			if !strings.Contains(tables, "[gates]") {
				tables += "[gates]\n"
			}
			results := run(t, newLab(t), planOf(t, launched(), tables, "canary_repeats = 0\n[experiment]\nwaves = 1\n",
				"[[arms]]\nname = \"a\"\n", answering(t, harbourText, desertText),
				"[[arms]]\nname = \"b\"\n", answering(t, harbourText, c.desert)))

			decision, gate := results.Decisions[0], analysis.FindGate(results.Experiments[0].Arms[1].Gates, analysis.ParityGate)
			if len(results.Parity) != 1 || results.Parity[0].Verdict != c.verdict || gate.Result != c.gate {
				t.Fatalf("%+v, %+v", results.Parity, gate)
			}
			failed := c.gate == analysis.GateFailed
			if decision.Has(findings.ReasonGateFailed) != failed || results.Runs[1].Violated() != failed ||
				decision.Has(findings.ReasonTextUnchecked) != (c.gate == analysis.GateUnchecked) {
				t.Errorf("%+v", decision)
			}
		})
	}
}

func TestASingleArmIsCheckedOnlyWhereItsTextIsAtRisk(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	// It gives its first so many requests the answer about the harbour.
	serve := func(crossesUntil int32) string {
		asked.Store(0)
		server := httptest.NewServer(scripted.New(scripted.Script{Interval: time.Millisecond, Answer: func(prompt string) string {
			if !strings.Contains(prompt, "Describe a ") && !strings.Contains(prompt, "Plan a") {
				return ""
			}
			crosses := asked.Add(1) <= crossesUntil
			return lo.Ternary(strings.Contains(prompt, "desert") && !crosses, desertText, harbourText)
		}}))
		t.Cleanup(server.Close)
		return attached(server.URL)
	}
	const twoAtOnce = "[gates]\ncanary_repeats = 0\n[workload]\nsuite = \"suite.jsonl\"\nlane = \"concurrency\"\nconcurrency = [2]\n"

	if alone := run(t, newLab(t), planOf(t, serve(0), shortDecode)); len(alone.Parity) > 0 || asked.Load() != 3 {
		t.Errorf("one chat at a time: %d requests, %+v", asked.Load(), alone.Parity)
	}
	for crossesUntil, want := range map[int32]analysis.TextVerdict{0: analysis.TextIdentical, 2: analysis.TextDifferent} {
		results := run(t, newLab(t), planOf(t, serve(crossesUntil), twoAtOnce))
		if len(results.Parity) != 1 || results.Parity[0].Verdict != want || results.Runs[0].Violated() != (want == analysis.TextDifferent) {
			t.Errorf("want %s: %+v", want, results.Parity)
		}
	}
}
