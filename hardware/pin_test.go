package hardware

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/synthetic"
)

type env = map[string]string

func levelZero(mask string) env {
	return env{"ZE_AFFINITY_MASK": mask, "ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1", "ONEAPI_DEVICE_SELECTOR": "level_zero:*"}
}

func TestEachBackendGetsItsSelector(t *testing.T) {
	four, halo, gtx := Probe(synthetic.FourB70s(t).Root), Probe(synthetic.StrixHalo(t).Root), Probe(gtxTree(t).Root)
	tree := synthetic.FourB70s(t)
	tree.PCI("sys/devices/pci0000:00", "0000:00:02.0", "8086:a780", "0x030000", "i915")
	var list strings.Builder
	for i, bus := range []string{"47", "", "23", "43", "27"} {
		fmt.Fprintf(&list, "GPU%d:\n\tvendorID = 0x8086\n\tdeviceID = 0xe223\n\tdeviceUUID = 868023e2-0000-0000-%s00-000000000000\n", i, bus)
	}
	tree.Write("", files{"vulkaninfo.txt": list.String()})
	withIGPU := Probe(tree.Root)

	for _, test := range []struct {
		name    string
		machine *Machine
		ids     []string
		kind    record.EngineKind
		backend string
		want    env
		warning string
	}{
		{"by address, not card number", four, b70[3:], record.LlamaCpp, "sycl", levelZero("3"), ""},
		{"a split model in the recipe's order", four, []string{b70[2], "27:00.0"}, record.VLLM, "xpu", levelZero("2,1"), ""},
		{"an iGPU counts", withIGPU, b70[:1], record.VLLM, "", levelZero("1"), ""},
		{"ROCm", halo, []string{synthetic.HaloGPU}, record.LlamaCpp, "hip", env{"ROCR_VISIBLE_DEVICES": "0"}, ""},
		{"CUDA", gtx, []string{"00000000:81:00.0"}, record.LlamaCpp, "cuda", env{"CUDA_VISIBLE_DEVICES": "GPU-bbbb"}, ""},
		{"CUDA by number", gtx, []string{"0000:81:00.0"}, record.VLLM, "cuda",
			env{"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": "1"}, ""},
		{"CUDA beside Vulkan", gtx, []string{"0000:81:00.0"}, record.LlamaCpp, "cuda+vulkan",
			env{"CUDA_VISIBLE_DEVICES": "GPU-bbbb", "GGML_VK_VISIBLE_DEVICES": ""}, ""},
		{"Vulkan beside CUDA", withIGPU, b70[:2], record.LlamaCpp, "cuda+vulkan",
			env{"GGML_VK_VISIBLE_DEVICES": "2,4", "CUDA_VISIBLE_DEVICES": "-1"}, ""},
		{"one card on Mesa", four, b70[1:2], record.LlamaCpp, "vulkan",
			env{"DRI_PRIME": "pci-0000_27_00_0", "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE": "1", "GGML_VK_VISIBLE_DEVICES": "0"}, ""},
		{"Vulkan's own order", withIGPU, b70[:2], record.LlamaCpp, "vulkan", env{"GGML_VK_VISIBLE_DEVICES": "2,4"}, ""},
		{"Vulkan's order guessed", four, b70[2:], record.LlamaCpp, "vulkan", env{"GGML_VK_VISIBLE_DEVICES": "2,3"}, "vulkaninfo"},
		{"the wrong build", four, b70[:1], record.LlamaCpp, "cpu", env{}, "cpu backend cannot use"},
		{"the NPU", halo, []string{synthetic.HaloNPU}, record.Lemonade, "", env{}, ""},
		{"the NPU under the wrong engine", halo, []string{synthetic.HaloNPU}, record.LlamaCpp, "", env{}, "Lemonade"},
		{"the CPU beside GPUs", four, []string{"cpu"}, record.LlamaCpp, "sycl", env{"LLAMA_ARG_DEVICE": "none"}, ""},
		{"nothing named", four, nil, record.LlamaCpp, "sycl", env{}, ""},
	} {
		got := test.machine.Pin(test.ids, test.kind, test.backend)
		equal(t, test.name, got.Env, test.want)
		if warnings := strings.Join(got.Warnings, " "); !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
			t.Errorf("%s: the warnings are %q, want %q", test.name, warnings, test.warning)
		}
	}
}

func TestANUMANodeIsPinnedWithWhatIsInstalled(t *testing.T) {
	m, tools := Probe(synthetic.FourB70s(t).Root), t.TempDir()
	t.Setenv("PATH", tools)
	for _, test := range []struct {
		install  string
		want     []string
		warnings int
	}{{"ls", nil, 1}, {"taskset", []string{"taskset", "-c", "4-7"}, 1}, {"numactl", []string{"numactl", "--membind=1", "--cpunodebind=1"}, 0}} {
		if err := os.WriteFile(filepath.Join(tools, test.install), nil, 0o755); err != nil {
			t.Fatal(err)
		}
		got := m.Pin([]string{b70[2], "node1"}, record.LlamaCpp, "sycl")
		equal(t, "with "+test.install, []any{got.Prefix, len(got.Warnings), got.Env}, []any{test.want, test.warnings, levelZero("2")})
	}
}

func TestSelect(t *testing.T) {
	m := Probe(synthetic.FourB70s(t).Root)
	devices, err := m.Select([]string{"43:00.0", b70[2], "CPU:1"})
	if err != nil || len(devices) != 2 || devices[0].ID != b70[2] || devices[1].ID != "cpu:1" || *devices[1].MemoryBytes != 64<<30 {
		t.Errorf("got %+v, %v", devices, err)
	}
	_, err = m.Select([]string{"card0", "cpu:2", "", b70[0]})
	if problems := fault.Inputs(err); len(problems) != 3 || !strings.Contains(problems[0].Fix, b70[3]) || !strings.Contains(problems[0].Fix, "cpu:1") {
		t.Errorf("got %v, want three refusals that list the ids", err)
	}
}

func TestLandedGoesByMemory(t *testing.T) {
	tree := synthetic.FourB70s(t)
	tree.Write("", files{"nvidia-smi.xml": twoGTXs})
	client := func(card int, mebibytes uint64) string { return synthetic.XeClient(b70[card], card, mebibytes, 0, 0) }
	tree.Process(10, "wrapper", 0)
	tree.Process(11, "llama-server", 0, client(0, 2), client(1, 15_000), client(2, 9000), client(3, 300))
	tree.Process(12, "llama-server", 0, client(0, 2))
	tree.Process(13, "podman", 0)
	tree.Process(14, "in-a-container", 0, "pos: 0")
	tree.Process(40, "trainer", 0)
	tree.Write("proc/14/fd", files{"0": ""})
	if err := os.Symlink("/dev/nvidia0", filepath.Join(tree.Root, "proc/14/fd/3")); err != nil {
		t.Fatal(err)
	}
	m := Probe(tree.Root)
	for _, test := range []struct {
		pids []int
		want []string
	}{
		{[]int{10, 11}, b70[1:3]}, {[]int{12}, []string{"cpu"}}, {[]int{40}, []string{"0000:81:00.0"}},
		{[]int{13}, nil}, {[]int{14}, nil}, {[]int{99}, nil}, {nil, nil},
	} {
		landed, known := m.Landed(test.pids)
		equal(t, fmt.Sprint("processes ", test.pids), []any{landed, known}, []any{test.want, test.want != nil})
	}
}
