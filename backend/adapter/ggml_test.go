package adapter

import "testing"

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
