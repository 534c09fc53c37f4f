package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/lab/internal/prepare"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/testkit"
)

func TestWhatTheMachineLacksIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	model := fmt.Sprintf("model = %q\n", testkit.TinyModel(t))
	for _, c := range []struct {
		engine, says string
		line         int
	}{
		{"command = \"true\"\nmodel = \"absent.gguf\"\n", "absent.gguf", 5},
		{model + "command = \"no-such-engine\"\n", "no-such-engine", 5},
		{model + "command = \"true\"\ndevices = [\"0000:99:00.0\"]\n", "0000:99:00.0", 6},
		{model + "command = \"true\"\nquantization = \"Q4_K_M\"\n", "pins Q4_K_M", 6},
		{model + "command = \"true\"\nmodel_sha256 = \"" + strings.Repeat("0", 64) + "\"\n", "SHA-256", 6},
		{model + "command = \"true\"\napi_key_env = \"ASSAY_TEST_UNSET\"\n", "is not set", 6},
	} {
		l := newLab(t)
		_, err := l.Submit(planOf(t, "[engine]\nkind = \"llama.cpp\"\n", c.engine, twoArms))
		problems := fault.Inputs(err)
		if len(problems) != 1 || problems[0].Line != c.line || !strings.Contains(problems[0].Problem, c.says) || problems[0].Fix == "" {
			t.Errorf("%s: got %v", c.says, err)
		}
		if stored := lo.Must(l.store.Experiments(0, 0)); len(stored) > 0 {
			t.Errorf("%s: an experiment was stored", c.says)
		}
	}
}

func TestPreviewLearnsFromHistoryWhateverTheRecipesName(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	plan := planOf(t, launched(), shortDecode)
	before := lo.Must(l.Preview(t.Context(), plan))
	if before.Launches != 1 || before.Requests != 3 || before.Seconds != nil || before.Arms[0].Tried != "" {
		t.Errorf("before any run: %+v", before)
	}
	id := run(t, l, plan).Runs[0].ID
	must(t, l.store.Curate([]string{id}, func(c *record.Curation) { c.Negative = "no gain" }))
	plan.Name, plan.Arms[0].Name = "renamed", "renamed"
	after := lo.Must(l.Preview(t.Context(), plan))
	if tried := after.Arms[0].Tried; after.Seconds == nil || !strings.Contains(tried, id) || !strings.Contains(tried, "no gain") {
		t.Errorf("after one: %+v", after)
	}
}

// synthetic is a machine with two cards, and a Strix Halo's iGPU and NPU.
func synthetic(t *testing.T) *hardware.Machine {
	root := t.TempDir()
	for address, id := range map[string][4]string{
		card0: {"0x8086", "0xe223", "0x030000", "xe"}, card1: {"0x8086", "0xe223", "0x030000", "xe"},
		igpu: {"0x1002", "0x1586", "0x038000", "amdgpu"}, npu: {"0x1022", "0x17f0", "0x118000", "amdxdna"},
	} {
		dir := filepath.Join(root, "sys/bus/pci/devices", address)
		must(t, os.MkdirAll(dir, 0o700))
		for name, text := range map[string]string{"vendor": id[0], "device": id[1], "class": id[2], "uevent": "DRIVER=" + id[3]} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600))
		}
	}
	must(t, os.MkdirAll(filepath.Join(root, "proc"), 0o700))
	must(t, os.WriteFile(filepath.Join(root, "proc/cpuinfo"), []byte("processor\t: 0\nmodel name\t: Synthetic\n"), 0o600))
	return hardware.Probe(root)
}

const card0, card1, igpu, npu = "0000:03:00.0", "0000:07:00.0", "0000:c5:00.0", "0000:c6:00.1"

func TestDevicesOnOnePowerBudgetNeverRunAtOnce(t *testing.T) {
	plan := record.Plan{Waves: 1, Arms: []record.Arm{{Name: "a"}}, Slots: [][]string{{igpu}, {npu}, {card0}, {card1}}}
	machine := synthetic(t)
	steps := prepare.Preparer{Machine: func() *hardware.Machine { return machine }}.Schedule(plan)
	got := lo.Map(steps, func(part recipe.Step, _ int) []string {
		return lo.FlatMap(part.Launches, func(planned recipe.Launch, _ int) []string { return planned.Devices })
	})
	if diff := cmp.Diff([][]string{{igpu, card0, card1}, {npu}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyDevicesThatDidTheWorkAreCredited(t *testing.T) {
	machine := synthetic(t)
	card := prepare.DevicesByID(machine, []string{card0})
	for name, c := range map[string]struct {
		placement record.Placement
		named     []record.Device
		local     bool
		want      string
	}{
		"landed elsewhere":     {record.Placement{Landed: []string{card1}}, card, true, card1},
		"no evidence":          {record.Placement{AcceleratorAsked: true}, card, true, card0},
		"fell back to the CPU": {record.Placement{AcceleratorAsked: true, OnCPU: new(true)}, card, true, "cpu"},
		"unknown":              {record.Placement{}, nil, true, ""},
		"through a tunnel":     {record.Placement{OnCPU: new(true)}, nil, false, ""},
	} {
		if got := strings.Join(prepare.DeviceIDs(credited(machine, c.placement, c.named, c.local)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPreviewSaysWhenHeldOutWorkIsNoLongerFresh(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	plan := planOf(t, launched(), shortDecode, "[experiment]\nwaves = 1\n[[arms]]\nname = \"a\"\n[[arms]]\nname = \"b\"\n")
	for uses := range 5 {
		warnings := strings.Join(lo.Must(l.Outline(t.Context(), plan)).Warnings, " ")
		if stale := strings.Contains(warnings, "no longer fresh"); stale != (uses == 4) {
			t.Errorf("after %d experiments: %q", uses, warnings)
		}
		plan.Name += " again"
		run(t, l, plan)
	}
}

func TestPreviewNamesARepeatedPrompt(t *testing.T) {
	plan := planOf(t, launched(), shortDecode)
	plan.Suite.Prompts[2].Messages = plan.Suite.Prompts[0].Messages
	if got := lo.Must(newLab(t).Outline(t.Context(), plan)).Warnings; !strings.Contains(strings.Join(got, " "), "three asks the same as one") {
		t.Errorf("got %q", got)
	}
}
