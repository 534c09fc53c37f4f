package prepare

import (
	"fmt"
	"testing"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/home"
	"assay/internal/testkit"
)

func TestArmsMustFitTogetherOnEachDevice(t *testing.T) {
	card := func(id string) []record.Device {
		return []record.Device{{ID: id, Name: "a card", MemoryBytes: new(uint64(16 << 30))}}
	}
	arm := &Arm{}
	for _, c := range []struct {
		bytes  uint64
		second string
		fits   bool
	}{{7 << 30, "one", true}, {8 << 30, "one", false}, {12 << 30, "two", true}} {
		all := []Footprint{{arm, card("one"), c.bytes}, {arm, card(c.second), c.bytes}}
		if obstacle := memoryShortage(all[0], all); (obstacle == "") != c.fits {
			t.Errorf("%+v: %q", c, obstacle)
		}
	}
}

func TestTheFullDepthEndsWhereMemoryDoes(t *testing.T) {
	dir := home.Dir(t.TempDir())
	source := fmt.Sprintf("name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = %q\n[workload]\nlane = 'depth'", testkit.TinyModel(t))
	plan := lo.Must(recipe.Parse(source, ""))
	machine := hardware.Probe("")
	p := Preparer{Home: dir, Models: model.NewLibrary(dir), Machine: func() *hardware.Machine { return machine }}
	arm := lo.Must(WithModels(plan.Arms[0], p.Peeker()))
	fitAt := func(depth int) model.Estimate {
		plan.Workload.Depths = []int{depth}
		return p.Fit(plan, arm, nil)
	}
	byContext := lo.Must(p.FullDepth(plan))
	half := fitAt(byContext / 2)
	for i := range machine.Devices {
		if machine.Devices[i].MemoryBytes == nil {
			t.Skip("needs a machine that tells its memory")
		}
		*machine.Devices[i].MemoryBytes = half.WeightsBytes + half.CacheBytes
	}
	byMemory := lo.Must(p.FullDepth(plan))
	if byMemory >= byContext || fitAt(byMemory).Warns() || !fitAt(byMemory+256).Warns() {
		t.Errorf("the full depth is %d by the context, and %d by the memory", byContext, byMemory)
	}
}
