package adapter

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

var (
	// These read llama.cpp's log, which Ollama's and Lemonade's may contain.
	deviceLine = regexp.MustCompile(`(?m)^.*?(?:  - |using device |^\s+)([A-Za-z]+\d*)\s*[:(] ?(.*)MiB free\)?\s*$`)
	bufferLine = regexp.MustCompile(`(?:llm_load_tensors: +(\S+)|(\S+) model) buffer size = +([\d.]+) MiB`)
	// overflowLine is --fit moving parts of layers, such as their experts, to the CPU.
	overflowLine = regexp.MustCompile(`layers \( *[1-9]\d* overflowing\)`)
	offloadLine  = regexp.MustCompile(`offloaded (\d+)/(\d+) layers to GPU`)
	noGPULine    = regexp.MustCompile(`(?i)no usable GPU found|not compiled with GPU offload support|failed to initialize (CUDA|ROCm|HIP)[^\n]*|ggml_vulkan: No devices found`)
	softwareGPU  = regexp.MustCompile(`(?i)llvmpipe|lavapipe|swiftshader`)
	platformLine = regexp.MustCompile(`(?:detected platform |device_config=)(cuda|xpu|rocm|cpu)\b`)
)

// backendNames maps the beginnings of ggml's device names, and of its
// libraries' suffixes, to backends.
var backendNames = [][2]string{
	{"cuda", "cuda"}, {"rocm", "hip"}, {"hip", "hip"}, {"sycl", "sycl"}, {"xpu", "xpu"}, {"vulkan", "vulkan"},
	{"metal", "metal"}, {"mtl", "metal"}, {"gpuopencl", "opencl"}, {"musa", "musa"}, {"cann", "cann"}, {"rpc", "rpc"},
}

// AcceleratorBackend is the backend of a device or buffer, or "" for the host's.
func AcceleratorBackend(device string) string {
	device = strings.ToLower(device)
	for _, pair := range backendNames {
		if strings.HasPrefix(device, pair[0]) && !strings.HasSuffix(device, "_host") {
			return pair[1]
		}
	}
	return ""
}

// listedGPUs returns the backends of the real GPUs that a text lists, in order, and the name of one in software.
func listedGPUs(text string) (backends []string, software string) {
	for _, device := range deviceLine.FindAllStringSubmatch(text, -1) {
		switch backend := AcceleratorBackend(device[1]); {
		case backend != "" && softwareGPU.MatchString(device[2]):
			software = device[1]
		case backend != "" && !slices.Contains(backends, backend):
			backends = append(backends, backend)
		}
	}
	return backends, software
}

// readWeights reads the buffers of the first model that a log shows loaded. A draft model comes later,
// and a pass that only estimates has empty buffers. The split is nil if the log shows none.
func readWeights(log string) (split *record.Offload, inHost string) {
	found := record.Offload{Held: map[string]int64{}, Partial: overflowLine.MatchString(log)}
	for line := range strings.Lines(log) {
		buffer, offload := bufferLine.FindStringSubmatch(line), offloadLine.FindStringSubmatch(line)
		switch {
		case split != nil && (offload != nil || strings.Contains(line, "llama_model_loader:")):
			return split, inHost
		case offload != nil:
			found.GPULayers, found.Layers = number(offload[1]), number(offload[2])
		case buffer != nil && strings.Trim(buffer[3], "0.") != "":
			split, found.Partial = &found, found.Partial || found.GPULayers < found.Layers
			mebibytes, _ := strconv.ParseFloat(buffer[3], 64)
			// Meta() is the buffer of a split by tensors, over all the GPUs in use.
			if name := buffer[1] + buffer[2]; AcceleratorBackend(name) != "" || strings.HasPrefix(name, "Meta(") {
				found.Held[name] += int64(mebibytes * (1 << 20))
			} else {
				inHost = buffer[0]
			}
		}
	}
	return split, inHost
}

// readPlacement takes the strongest evidence in a log: where the weights went,
// else which devices the engine found.
func readPlacement(log string) Sighting {
	gpus, software := listedGPUs(log)
	gpu := lo.FirstOrEmpty(gpus)
	split, inHost := readWeights(log)
	var holders []string
	if split != nil {
		holders = lo.Without(slices.Sorted(maps.Keys(split.Held)), software)
	}
	offload := lo.LastOrEmpty(offloadLine.FindAllStringSubmatch(log, -1))
	platform := platformLine.FindStringSubmatch(log)
	switch warning := noGPULine.FindString(log); {
	case len(holders) > 0:
		seen := onGPU(cmp.Or(AcceleratorBackend(strings.TrimPrefix(holders[0], "Meta(")), gpu),
			"the log has weights on "+strings.Join(holders, " and "))
		seen.Split = split
		return seen
	case software != "" && (gpu == "" || split != nil):
		return onCPU("the log lists " + software + ", which is a GPU in software")
	case inHost != "":
		return onCPU("the log has the weights in host memory alone: " + inHost)
	case warning != "" && gpu == "":
		return onCPU("the log says: " + warning)
	case offload != nil && offload[1] == "0":
		return onCPU("the log says: " + offload[0])
	case offload != nil:
		return onGPU(gpu, "the log says: "+offload[0])
	case gpu != "":
		return onGPU(gpu, "the log lists a "+gpu+" device, and the flags allow offloading to it")
	case deviceLine.MatchString(log):
		return onCPU("the log lists no device but the CPU")
	case platform != nil && platform[1] == "cpu":
		return onCPU("the log says: " + platform[0])
	case platform != nil:
		return onGPU(AcceleratorBackend(platform[1]), "the log says: "+platform[0])
	}
	return Sighting{}
}

// Refine corrects a backend, or finds one that the engine did not name, by the libraries in its processes.
func Refine(backend string, loaded []record.File) string {
	var found []string
	ggml := false
	for _, library := range loaded {
		name := filepath.Base(library.Path)
		if backend == "cuda" && strings.HasPrefix(name, "libtorch_hip") { // PyTorch calls an AMD card cuda too
			return "hip"
		}
		if suffix, ok := strings.CutPrefix(name, "libggml-"); ok {
			ggml, found = true, append(found, AcceleratorBackend(suffix))
		}
	}
	// Many builds load RPC and Vulkan without using them.
	switch found = lo.Uniq(lo.Without(found, "", "rpc")); {
	case backend != "" || !ggml:
		return backend
	case len(found) == 0:
		return "cpu"
	case len(found) == 1 && found[0] != "vulkan":
		return found[0]
	}
	return ""
}
