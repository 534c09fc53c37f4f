package engine

import (
	"cmp"
	"context"
	"fmt"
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

// acceleratorBackend is the backend of a device or buffer, or "" for the host's.
func acceleratorBackend(device string) string {
	device = strings.ToLower(device)
	for _, pair := range backendNames {
		if strings.HasPrefix(device, pair[0]) && !strings.HasSuffix(device, "_host") {
			return pair[1]
		}
	}
	return ""
}

// Placement says whether the engine's settings ask for an accelerator, and
// whether the engine says that it got one.
func (s *Server) Placement(context.Context) record.Placement {
	args, env := s.settings(s.mainProcess())
	seen := s.observe(args, env)
	return record.Placement{AcceleratorAsked: s.asksForAccelerator(args, env), OnCPU: seen.onCPU, Evidence: seen.evidence}
}

// offloading returns llama.cpp's two settings for it. Either may be empty.
func offloading(args []string, env map[string]string) (layers, devices string) {
	return cmp.Or(flagValue(record.LlamaCpp, args, "--n-gpu-layers"), env["LLAMA_ARG_N_GPU_LAYERS"]),
		cmp.Or(flagValue(record.LlamaCpp, args, "--device"), env["LLAMA_ARG_DEVICE"])
}

func (s *Server) asksForAccelerator(args []string, env map[string]string) bool {
	options := s.launch.Spec.Options
	switch s.kind() {
	case record.LlamaCpp:
		layers, devices := offloading(args, env)
		return layers != "0" && devices != "none" && (layers != "" && layers != "auto" || acceleratorBackend(devices) != "")
	case record.Ollama:
		return options["num_gpu"] != nil && fmt.Sprint(options["num_gpu"]) != "0"
	case record.Lemonade:
		return acceleratorBackend(fmt.Sprint(options["llamacpp_backend"])) != "" || s.facts.backend == "flm"
	default:
		return acceleratorBackend(flagValue(record.VLLM, args, "--device")) != ""
	}
}

// sighting is what an engine said about where the model is.
type sighting struct {
	onCPU             *bool
	backend, evidence string
}

func onCPU(evidence string) sighting { return sighting{new(true), "cpu", evidence} }

func (s *Server) observe(args []string, env map[string]string) sighting {
	logged := readPlacement(s.log.head())
	layers, devices := offloading(args, env)
	switch {
	case s.kind() == record.LlamaCpp && (layers == "0" || devices == "none"):
		return onCPU("its flags keep every layer on the CPU")
	// Lemonade names the device that it meant; only its backend's log shows a fallback.
	case s.facts.onCPU == nil || s.kind() == record.Lemonade && logged.backend == "cpu":
		return logged
	case *s.facts.onCPU:
		return onCPU(s.facts.evidence)
	}
	return sighting{s.facts.onCPU, strings.TrimPrefix(logged.backend, "cpu"), s.facts.evidence}
}

// readPlacement takes the strongest evidence in a log: where the weights went,
// else which devices the engine found.
func readPlacement(log string) sighting {
	var gpu, gpuName string
	devices := deviceLine.FindAllStringSubmatch(log, -1)
	for _, device := range devices {
		switch backend := acceleratorBackend(device[1]); {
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
		if backend := acceleratorBackend(buffer[1]); backend != "" {
			return sighting{new(false), backend, "the log says: " + buffer[0]}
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
		return sighting{new(false), gpu, "the log says: " + offloads[len(offloads)-1][0]}
	case gpu != "":
		return sighting{new(false), gpu, "the log lists " + gpuName + ", and the flags allow offloading to it"}
	case len(devices) > 0:
		return onCPU("the log lists no device but the CPU")
	case platform != nil && platform[1] == "cpu":
		return onCPU("the log says: " + platform[0])
	case platform != nil:
		return sighting{new(false), acceleratorBackend(platform[1]), "the log says: " + platform[0]}
	}
	return sighting{}
}

// backend is the one that the engine says it uses, or else the only one that it loaded.
func (s *Server) backend(loaded []record.File) string {
	if said := cmp.Or(s.observe(s.settings(s.mainProcess())).backend, acceleratorBackend(s.facts.backend), s.facts.backend); said != "" {
		return said
	}
	var found []string
	for _, library := range loaded {
		if suffix, ok := strings.CutPrefix(filepath.Base(library.Path), "libggml-"); ok {
			found = append(found, acceleratorBackend(suffix))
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
