package store

import (
	"compress/gzip"
	"io"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/home"
)

// The fixture holds real runs, as a release stored them. Add others; never write one again.
func TestHistoryOfFormat1OpensWhole(t *testing.T) {
	packed := lo.Must(os.Open("testdata/format-1.db.gz"))
	defer func() { _ = packed.Close() }()
	dir := home.Dir(t.TempDir())
	must(t, os.WriteFile(dir.Database(), lo.Must(io.ReadAll(lo.Must(gzip.NewReader(packed)))), 0o600))
	s := openIn(t, dir)

	if got := listed(t, s, Query{}); len(got) != 7 || !slices.Equal(listed(t, s, Query{Tag: "keep"}), []string{"plain"}) {
		t.Errorf("history lists %v", got)
	}
	run := lo.Must(s.Run("r-75cbb26fe3e2"))
	if run.Curation.Note != "The first launch." || len(run.Telemetry) == 0 || run.Log == "" || run.Identity.Model.SHA256 == "" {
		t.Errorf("the run is not read whole: %+v", run.Curation)
	}
	results := lo.Must(s.Results(run.Experiment))
	if rate := results.Runs[0].Metrics[analysis.Decode].Median; len(results.Comparisons) == 0 || math.Abs(*rate-11.15764) > 1e-5 {
		t.Errorf("%v tok/s, %d comparisons", *rate, len(results.Comparisons))
	}
	if got := lo.Must(s.Summary("r-05e47ef447f1")).Curation.Retracted; got != "A busy machine." {
		t.Errorf("retracted for %q", got)
	}
}
