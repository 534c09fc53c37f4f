package adapter

import (
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestReadPlacement(t *testing.T) {
	const cpu = "0.00.006.574 I   - CPU     : AMD EPYC (24105 MiB, 24105 MiB free)\n"
	const arc = "0.00.006.538 I   - SYCL0   : Intel(R) Arc(TM) Pro B70 Graphics (32656 MiB, 32000 MiB free)\n"
	for log, want := range map[string]string{
		"0.00.006.538 I   - BLAS    : MKL (0 MiB, 0 MiB free)\n" + cpu: "cpu",
		arc + cpu: "sycl",
		"  Vulkan0: llvmpipe (LLVM 15.0.6, 256 bits) (24105 MiB, 24105 MiB free)\n":               "cpu",
		"\n  ROCm0: Radeon 8060S Graphics (98304 MiB, 98000 MiB free)\n":                          "hip",
		"llama_model_load: using device CUDA0 (GTX 1070) (0000:01:00.0) - 8000 MiB free\n":        "cuda",
		"ggml_cuda_init: failed to initialize CUDA: no CUDA-capable device is detected\n":         "cpu",
		"warning: no usable GPU found, --gpu-layers option will be ignored\n":                     "cpu",
		arc + "load_tensors: offloaded 0/33 layers to GPU\n":                                      "cpu",
		arc + "SYCL0 model buffer size =     0.00 MiB\nCUDA_Host model buffer size =  3.64 MiB\n": "cpu",
		"CPU_Mapped model buffer size =   300.00 MiB\nVulkan0 model buffer size =  4000.00 MiB\n": "vulkan",
		"INFO Initializing a V1 LLM engine with config: model='m', device_config=xpu, seed=0\n":   "xpu",
		"INFO Initializing a V1 LLM engine with config: model='m', device_config=cpu, seed=0\n":   "cpu",
		arc + "  - Vulkan1 : llvmpipe (1 MiB, 1 MiB free)\n":                                      "sycl",
		arc + "load_tensors: Meta() model buffer size = 9000.00 MiB\n":                            "sycl",
		"ggml_vulkan: No devices found.\nCUDA0 model buffer size = 9.00 MiB\n":                    "cuda",
		"  - Vulkan0 : llvmpipe (1 MiB, 1 MiB free)\nVulkan0 model buffer size = 9.00 MiB\n":      "cpu",
		"llm_load_tensors:      CUDA0 buffer size =  4156.00 MiB\n":                               "cuda",
		"listening\n": "",
	} {
		seen := readPlacement(log)
		if seen.Backend != want || (seen.OnCPU == nil) != (want == "") || want != "" && *seen.OnCPU != (want == "cpu") {
			t.Errorf("%q gave %+v, want %s", log, seen, want)
		}
	}
}

func FuzzEngineText(f *testing.F) {
	f.Add("  - SYCL0 : Arc (1 MiB, 1 MiB free)\noffloaded 3/4 layers to GPU")
	f.Add(`{"message":{"content":"a","tool_calls":[{"function":{"name":"f","arguments":{"k":1}}}]},"done":true,"eval_duration":5}`)
	f.Fuzz(func(t *testing.T, text string) {
		if seen := readPlacement(text); (seen.OnCPU == nil) != (seen.Evidence == "") {
			t.Fatalf("a verdict and its evidence do not come together: %+v", seen)
		}
		if event, err := decodeOllama([]byte(text)); err == nil && event.Last && event.Finish == "" {
			t.Fatal("an end without a reason")
		}
	})
}

// The logs are excerpts of b9222's on an H100, each with the passes in which --fit only estimates.
func TestWhereLlamaServerPutTheWeights(t *testing.T) {
	logged := func(name string) string {
		return string(lo.Must(os.ReadFile("testdata/b9222-vulkan-" + name + ".log")))
	}
	whole, half, fitted := logged("whole"), logged("ngl-8"), logged("fit")
	for _, c := range []struct {
		name, log, args   string
		layers, mebibytes int
		partial, asked    bool
	}{
		{"whole", whole, "", 17, 576, false, false},
		{"whole, then a draft model", whole + half, "", 17, 576, false, false},
		{"by -ngl", half, "-ngl 8", 8, 282, true, true},
		{"by --fit", fitted + whole, "", 9, 315, true, false},
		{"experts by --fit", "fit: - Vulkan0: 17 layers (12 overflowing), 576 MiB used\n" + whole, "", 17, 576, true, false},
		{"experts by hand", whole, "-ncmoe 12", 17, 576, true, true},
	} {
		seen := llamaObserve(&Server{}, Program{Settings: Settings{Args: strings.Fields(c.args), Dialect: llamaFlags}}, c.log)
		split := lo.FromPtr(seen.Split)
		if seen.Backend != "vulkan" || split.GPULayers != c.layers || split.Layers != 17 ||
			split.Held["Vulkan0"]>>20 != int64(c.mebibytes) || split.Partial != c.partial || split.Asked != c.asked {
			t.Errorf("%s: %s, %+v", c.name, seen.Backend, split)
		}
	}
	if seen := readPlacement(logged("ngl-0")); !lo.FromPtr(seen.OnCPU) {
		t.Errorf("-ngl 0 beside a card: %+v", seen)
	}
}

func TestTheListOfDevicesSpeaksForASilentLog(t *testing.T) {
	const card, sameCard = "  CUDA0: GTX 1070 (8192 MiB, 8000 MiB free)\n", "  Vulkan0: GTX 1070 (8192 MiB, 8000 MiB free)\n"
	for list, want := range map[string][2]string{
		"  (none)\n": {"cpu", "cpu"}, card: {"cuda", "cuda"}, card + sameCard: {"cuda+vulkan", "cuda"},
	} {
		p := Program{Ask: func(string) string { return "Available devices:\n" + list }}
		got := [2]string{llamaBackend(record.EngineSpec{}, p), llamaObserve(&Server{}, p, "ggml_vulkan: No devices found.\n").Backend}
		if got != want {
			t.Errorf("%q: before and after the launch %v, want %v", list, got, want)
		}
	}
}

func TestLibrariesRefineTheBackend(t *testing.T) {
	for _, c := range []struct{ said, libraries, want string }{
		{"", "libggml-cpu.so libggml-rpc.so", "cpu"},
		{"", "libggml-cpu.so libggml-rpc.so libggml-sycl.so", "sycl"},
		{"", "libggml-cpu.so libggml-vulkan.so", ""},
		{"cuda", "libtorch_cpu.so libtorch_hip.so", "hip"},
		{"cuda", "libtorch_cuda.so", "cuda"},
	} {
		loaded := lo.Map(strings.Fields(c.libraries), func(path string, _ int) record.File { return record.File{Path: path} })
		if got := Refine(c.said, loaded); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
