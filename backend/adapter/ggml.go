package adapter

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/backend/record"
)

var (
	// These read llama.cpp's log, which Ollama's and Lemonade's may contain.
	deviceLine   = regexp.MustCompile(`(?m)^.*?(?:  - |using device |^\s+)([A-Za-z]+\d*)\s*[:(] ?(.*)MiB free\)?\s*$`)
	bufferLine   = regexp.MustCompile(`(\S+) model buffer size = +([\d.]+) MiB`)
	offloadLine  = regexp.MustCompile(`offloaded (\d+)/\d+ layers to GPU`)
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

// readPlacement takes the strongest evidence in a log: where the weights went,
// else which devices the engine found.
func readPlacement(log string) Sighting {
	var gpu, gpuName string
	devices := deviceLine.FindAllStringSubmatch(log, -1)
	for _, device := range devices {
		switch backend := AcceleratorBackend(device[1]); {
		case backend != "" && softwareGPU.MatchString(device[2]):
			return onCPU("the log lists " + device[1] + ", which is a GPU in software")
		case gpu == "" && backend != "":
			gpu, gpuName = backend, device[1]
		}
	}

	var inHost string
	for _, buffer := range bufferLine.FindAllStringSubmatch(log, -1) {
		if strings.Trim(buffer[2], "0.") == "" { // a pass that only estimates
			continue
		}
		if backend := AcceleratorBackend(buffer[1]); backend != "" {
			return onGPU(backend, "the log says: "+buffer[0])
		}
		inHost = buffer[0]
	}
	offloads := offloadLine.FindAllStringSubmatch(log, -1)
	platform := platformLine.FindStringSubmatch(log)
	switch warning := noGPULine.FindString(log); {
	case warning != "" && gpu == "":
		return onCPU("the log says: " + warning)
	case inHost != "":
		return onCPU("the log has the weights in host memory alone: " + inHost)
	case len(offloads) > 0 && offloads[len(offloads)-1][1] == "0":
		return onCPU("the log says: " + offloads[len(offloads)-1][0])
	case len(offloads) > 0:
		return onGPU(gpu, "the log says: "+offloads[len(offloads)-1][0])
	case gpu != "":
		return onGPU(gpu, "the log lists "+gpuName+", and the flags allow offloading to it")
	case len(devices) > 0:
		return onCPU("the log lists no device but the CPU")
	case platform != nil && platform[1] == "cpu":
		return onCPU("the log says: " + platform[0])
	case platform != nil:
		return onGPU(AcceleratorBackend(platform[1]), "the log says: "+platform[0])
	}
	return Sighting{}
}

// LoadedBackend is the only backend among ggml's libraries in a process, or "".
func LoadedBackend(loaded []record.File) string {
	var found []string
	for _, library := range loaded {
		if suffix, ok := strings.CutPrefix(filepath.Base(library.Path), "libggml-"); ok {
			found = append(found, AcceleratorBackend(suffix))
		}
	}
	slices.Sort(found)
	switch found = slices.Compact(found); {
	case slices.Equal(found, []string{""}):
		return "cpu"
	case len(found) == 2 && found[1] != "vulkan": // many builds load Vulkan without using it
		return found[1]
	}
	return ""
}
