package bundle

import (
	"path/filepath"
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
		if run := b.Set.Runs[0]; len(run.Requests[0].Chunks) == 0 || len(run.Telemetry) == 0 || run.Log == "" || run.Identity.Model.SHA256 == "" {
			t.Errorf("%s: its first run is not read whole", path)
		}
	}
}
