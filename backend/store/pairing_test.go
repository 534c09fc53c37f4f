package store

import (
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/home"
)

func TestAFailedReadDoesNotUnpairAComparison(t *testing.T) {
	s := lo.Must(Open(home.Dir(t.TempDir())))
	lo.Must0(s.Close())
	half := side{runs: []analysis.Summary{{ID: "r-1", Experiment: "e-1", Arm: "a"}}}
	if _, err := s.areWholeArms("e-1", half); err == nil {
		t.Error("a history that cannot be read passed for one with other runs")
	}
}
