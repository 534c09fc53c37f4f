package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/staged"
)

func TestASubmissionNamesHardwareAsTheLeaderboardDoes(t *testing.T) {
	card := func(name string, gib uint64) record.Device {
		return record.Device{Kind: record.GPU, Name: name, MemoryBytes: new(gib << 30)}
	}
	const cpu = "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S"
	b70 := card("Intel(R) Arc(TM) Pro B70 Graphics", 32)
	for _, test := range []struct {
		devices []record.Device
		want    hardware
	}{
		{[]record.Device{b70, b70}, hardware{Class: "DISCRETE_GPU", GPUName: "Intel Arc Pro B70", GPUCount: 2, VRAMGb: 32, RAMGb: 128}},
		{
			[]record.Device{b70, card("NVIDIA GeForce GTX 1070", 8)},
			hardware{Class: "DISCRETE_GPU", RAMGb: 128, GPUs: []gpuSlot{{"Intel Arc Pro B70", 1, 32}, {"NVIDIA GeForce GTX 1070", 1, 8}}},
		},
		{
			[]record.Device{card("AMD Radeon 8060S (Strix Halo)", 96)},
			hardware{Class: "UNIFIED", ChipVendor: "AMD", ChipFamily: "Ryzen AI Max", ChipVariant: "Ryzen AI Max+ 395", UnifiedMemoryGb: 128},
		},
	} {
		identity := record.Identity{Host: record.Host{CPU: cpu, MemoryBytes: new(uint64(128 << 30))}, Devices: test.devices}
		test.want.CPU = cpu
		if diff := cmp.Diff(test.want, hardwareOf(analysis.Summary{Identity: identity}, record.Placement{})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASubmissionOwnsUpToItsArmsHeldOutLoss(t *testing.T) {
	results := staged.Lookup().Stage().Results()
	for _, run := range results.Runs[:2] {
		notes := notesOf(run, results.Comparisons)
		if lost := strings.Contains(notes, "Held-out loss: its decode rate is -16"); lost != (run.Arm == "lookup") {
			t.Errorf("%s: %.300s", run.Arm, notes)
		}
	}
}

func TestASubmissionHasACarveOutAndItsSpeculation(t *testing.T) {
	identity := record.Identity{
		Host: record.Host{MemoryBytes: new(uint64(31 << 30))}, Engine: record.Engine{Speculation: "draft-mtp"},
		Devices: []record.Device{{Kind: record.GPU, Name: "AMD Radeon 8060S (Strix Halo)", CarveOutBytes: 96 << 30}},
	}
	if got := hardwareOf(analysis.Summary{Identity: identity}, record.Placement{}).UnifiedMemoryGb; got != 128 {
		t.Errorf("it has %g GB", got)
	}
	if line := engineLineOf(identity); !line.Speculates || line.SpecMethod != "draft-mtp" {
		t.Errorf("its flags are %+v", line)
	}
}
