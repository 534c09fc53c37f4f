package analysis

import (
	"strings"
	"testing"
)

func TestDiagnoseFindsTheLineThatTells(t *testing.T) {
	const (
		exited = "the engine exited before it was ready (exit status 1)\nThe end of its log:\n"
		before = "0.00.001.000 I loading\n0.00.002.000 W failed to mlock: Cannot allocate memory\n"
		after  = "\n0.00.010.021 E llama_model_load_from_file_impl: failed to load model\n0.00.010.700 E srv exiting"
	)
	for _, c := range []struct{ cause, line string }{
		{"unknown-flag", "error: invalid argument: --flsh-attn"},
		{"unknown-flag", "vllm: error: unrecognized arguments: --max-len 3"},
		{"bad-value", `error while handling argument "-ub": stoi`},
		{"cache-type", `error while handling argument "-ctk": Unsupported cache type: q9`},
		{"cache-type", "llama_init_from_model: V cache quantization requires flash_attn"},
		{"unknown-device", `error while handling argument "-dev": invalid device: CUDA0`},
		{"missing-file", `error while handling argument "--chat-template-file": error: failed to open file 'nope'`},
		{"missing-file", "gguf_init_from_file: failed to open GGUF file 'nope.gguf' (No such file or directory)"},
		{"missing-library", "llama-server: error while loading shared libraries: libsvml.so: No such file or directory"},
		{"architecture", "llama_model_load: error loading model: unknown model architecture: 'llamx'"},
		{"damaged-model", "error loading model: tensor 'a' is not within the file bounds, model is corrupted or incomplete"},
		{"out-of-memory", "allocating 9000.00 MiB on device 0: cudaMalloc failed: out of memory"},
		{"out-of-memory", "vk::Device::allocateMemory: ErrorOutOfDeviceMemory"},
		{"instruction-set", "CUDA error: no kernel image is available for execution on the device"},
		{"", "ggml.c:12: GGML_ASSERT(n > 0) failed"},
	} {
		got := Diagnose(exited + before + c.line + after)
		if got.Cause != c.cause || got.Said != c.line || (got.Fix == "") != (c.cause == "") {
			t.Errorf("%s\nwant cause %q, got %+v", c.line, c.cause, got)
		}
	}
	for failure, want := range map[string]Failure{
		"cannot use the server at http://127.0.0.1:1: connection refused": {Cause: "server-down"},
		"the engine exited (signal: killed)\n" + before:                   {Cause: "killed"},
		exited + before:                          {},
		exited + "0.00.010.493 E the first\nE 2": {Said: "the first"},
	} {
		if got := Diagnose(failure); got.Cause != want.Cause || got.Said != want.Said || strings.Contains(got.What, "\n") {
			t.Errorf("%s\nwant %+v, got %+v", failure, want, got)
		}
	}
}
