package hardware

import (
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/synthetic"
)

func TestTheLoadOfAProgramThatHasEndedIsWaitedOut(t *testing.T) {
	m := &Machine{devices: []*device{{Device: record.Device{ID: "card", Kind: record.GPU}}}}
	load := func(pct float64) []record.Sample {
		return []record.Sample{{Device: "card", Reading: record.Reading{BusyPct: &pct}}}
	}
	for staleReadings, want := range map[int]float64{0: 0, 9: 0, 1000: 62} {
		settled := m.settled(load(62), func() []record.Sample {
			if staleReadings--; staleReadings < 0 {
				return load(0)
			}
			return load(62)
		})
		if got := *settled[0].BusyPct; got != want {
			t.Errorf("the load is %g, want %g", got, want)
		}
	}
}

func TestEfficientCoresAreToldFromFastOnes(t *testing.T) {
	tree := synthetic.StrixHalo(t)
	alike := Probe(tree.Root)
	equal(t, "where all are alike", alike.FastCores(), 0)
	tree.Write("sys/devices/cpu_atom", files{"cpus": "2-3,7"})
	equal(t, "beside three efficient ones", Probe(tree.Root).FastCores(), alike.Cores()-3)
}
