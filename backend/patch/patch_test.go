package patch_test

import (
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/internal/testkit/simulated"
)

// The rates themselves take thousands of tries, and are a row of `make bench`.
func TestLuckIsNotKeptAndAGainIs(t *testing.T) {
	lab := simulated.New(1)
	for speed, want := range map[float64]findings.Action{1.1: findings.Keep, 0.8: findings.Drop} {
		if got := simulated.New(2).Try(speed); got != want {
			t.Errorf("at %g times the speed: %s, want %s", speed, got, want)
		}
	}
	if kept := lo.Count(lo.Times(20, func(int) findings.Action { return lab.Try(1) }), findings.Keep); kept > 0 {
		t.Errorf("%d of 20 patches that change nothing were kept", kept)
	}
}

func TestBisectionFindsAPlantedFaultThroughNoise(t *testing.T) {
	for _, faulty := range []simulated.Build{{Speed: 0.9}, {Speed: 1, WrongToken: true}} {
		lab := simulated.New(1)
		if found := lo.Count(lo.Times(2, func(int) bool { return lab.Bisect(32, faulty) }), true); found < 2 {
			t.Errorf("%+v was found in %d of 2", faulty, found)
		}
	}
	if simulated.New(1).Bisect(32, simulated.Build{Speed: 1}) {
		t.Error("a commit was blamed where none is at fault")
	}
}
