package bundle

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
)

// Each fixture is a real bundle of an earlier Assay; the released commit wrote assay-0.1.0-released.zip.
// Add to them; never write one again.
func TestEveryEarlierBundleOpensAndVerifies(t *testing.T) {
	paths := lo.Must(filepath.Glob("testdata/*.zip"))
	if len(paths) == 0 {
		t.Fatal("no fixture")
	}
	for _, path := range paths {
		b, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if v := b.Verification; !v.OK || v.Numbers == 0 || v.Verdicts == 0 {
			t.Errorf("%s is %s: %v", path, v.Result, lo.Slice(append(v.Mismatches, v.FormulaChanges...), 0, 5))
		}
		if run := lo.Must(b.Records()).Runs[0]; len(run.Requests[0].Chunks) == 0 || len(run.Telemetry) == 0 || run.Log == "" || run.Identity.Model.SHA256 == "" {
			t.Errorf("%s: its first run is not read whole", path)
		}
	}
}

func TestAnOlderBundleCannotPassOffAnEditAsAnotherConfidence(t *testing.T) {
	files := unpack(t, lo.Must(os.ReadFile("testdata/assay-0.1.0-released.zip")))
	for name, edit := range map[string]func(comparison map[string]any){
		"a narrow interval": func(c map[string]any) { c["ci_low_pct"], c["ci_high_pct"] = -20, -10 },
		"a verdict":         func(c map[string]any) { c["verdict"] = "better" },
		"a low confidence":  func(c map[string]any) { c["confidence"] = 0.5 },
	} {
		var results struct {
			Runs, Experiments any
			Comparisons       []map[string]any
		}
		lo.Must0(json.Unmarshal([]byte(files[resultsFile]), &results))
		for _, c := range results.Comparisons {
			if c["scope"] == "held-out" && c["metric"] == "decode_tok_s" && c["workload"] == nil {
				edit(c)
			}
		}
		edited := lo.Must(json.Marshal(map[string]any{"runs": results.Runs, "experiments": results.Experiments, "comparisons": results.Comparisons}))
		v := verified(t, files.with(resultsFile, string(edited)).rehashed().pack())
		if v.OK || !lo.EveryBy(v.FormulaChanges, func(f Finding) bool { return strings.Contains(f.Place, "decode_tok_s, held-out]") }) {
			t.Errorf("%s: %s, %v", name, v.Result, v.FormulaChanges)
		}
	}
}
