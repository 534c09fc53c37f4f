package hardware

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
)

// Pinning is what keeps a launch on its devices.
type Pinning struct {
	Env      map[string]string
	Prefix   []string // goes before the engine's command
	Warnings []string
}

func (p *Pinning) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// backendVendors holds the backends that serve one maker's GPUs.
var backendVendors = map[string]string{"cuda": vendorNVIDIA, "sycl": vendorIntel, "xpu": vendorIntel, "hip": vendorAMD, "rocm": vendorAMD}

// Pin returns the selectors that show an engine the named devices alone.
// Where the backend is unknown (""), it sets those of each that could serve.
func (m *Machine) Pin(ids []string, kind record.EngineKind, backend string) Pinning {
	p, engine := Pinning{Env: map[string]string{}}, adapter.For(kind).Pinning
	byKind := lo.GroupBy(m.findAll(ids), func(d *device) record.DeviceKind { return d.Kind })
	gpus := byKind[record.GPU]
	m.pinNodes(&p, byKind[record.CPU])
	if len(byKind[record.NPU]) > 0 && !engine.NPU {
		able, _ := lo.Find(adapter.All, func(e *adapter.Engine) bool { return e.Pinning.NPU })
		p.warnf("%s cannot run on an NPU; %s can", kind, able.Label)
	}
	if len(gpus) == 0 {
		if len(byKind[record.CPU]) > 0 && len(byKind[record.NPU]) == 0 {
			m.hideGPUs(&p, engine.CPUOnly)
		}
		return p
	}
	backend = chooseBackend(&p, strings.Split(backend, "+"), gpus)
	for _, gpu := range gpus {
		if vendor, native := backendVendors[backend]; backend == "cpu" || native && vendor != gpu.vendor {
			p.warnf("the engine's %s backend cannot use %s (%s)", backend, gpu.ID, gpu.Name)
		}
	}
	if backend != "vulkan" && backend != "cpu" {
		byVendor := lo.GroupBy(gpus, func(d *device) string { return d.vendor })
		m.pinCUDA(&p, byVendor[vendorNVIDIA], engine.CUDAByIndex)
		m.pinLevelZero(&p, byVendor[vendorIntel])
		m.pinROCm(&p, byVendor[vendorAMD])
	}
	if backend == "vulkan" || (backend == "" || engine.AlsoVulkan) && !engine.NeverVulkan && len(m.gpus()) > len(gpus) {
		m.pinVulkan(&p, gpus)
	}
	return p
}

// backendOff holds the variable and value that leave a backend without devices.
var backendOff = map[string][2]string{
	"cuda": {"CUDA_VISIBLE_DEVICES", "-1"}, "hip": {"ROCR_VISIBLE_DEVICES", "-1"},
	"vulkan": {"GGML_VK_VISIBLE_DEVICES", ""}, "sycl": {"ONEAPI_DEVICE_SELECTOR", "!*:gpu"},
}

// chooseBackend picks one of a build's backends for the GPUs, their maker's if it can, and
// turns the others off: through those, the engine would see every device again.
func chooseBackend(p *Pinning, backends []string, gpus []*device) string {
	chosen := backends[0]
	if slices.Contains(backends, "vulkan") {
		chosen = "vulkan"
	}
	chosen = lo.FindOrElse(backends, chosen, func(backend string) bool {
		return lo.EveryBy(gpus, func(d *device) bool { return d.vendor == backendVendors[backend] })
	})
	for _, other := range lo.Without(backends, chosen) {
		if off, ok := backendOff[other]; ok {
			p.Env[off[0]] = off[1]
		}
	}
	return chosen
}

// gpus lists those that an engine could use, in PCI order.
func (m *Machine) gpus() []*device {
	return lo.Filter(m.devices, func(d *device, _ int) bool {
		return d.Kind == record.GPU && (d.node != "" || slices.Contains([]string{"xe", "i915", "amdgpu", "nvidia"}, d.driver()))
	})
}

// indexes joins the places that the chosen devices have in an order.
func indexes(order, chosen []*device) string {
	return strings.Join(lo.Map(chosen, func(d *device, _ int) string { return strconv.Itoa(slices.Index(order, d)) }), ",")
}

// pinCUDA goes by UUID, since CUDA and NVML number the cards differently.
// For an engine that takes only numbers, it has CUDA count as NVML does.
func (m *Machine) pinCUDA(p *Pinning, gpus []*device, byIndex bool) {
	if byIndex && len(gpus) > 0 {
		cards := lo.Filter(m.gpus(), func(d *device, _ int) bool { return d.driver() == "nvidia" })
		p.Env["CUDA_DEVICE_ORDER"], p.Env["CUDA_VISIBLE_DEVICES"] = "PCI_BUS_ID", indexes(cards, gpus)
		return
	}
	var uuids []string
	for _, gpu := range gpus {
		if gpu.nvidia == nil || gpu.nvidia.uuid == "" {
			p.warnf("%s cannot be pinned, since the NVIDIA driver gives no UUID for it", gpu.ID)
			return
		}
		uuids = append(uuids, gpu.nvidia.uuid)
	}
	if len(uuids) > 0 {
		p.Env["CUDA_VISIBLE_DEVICES"] = strings.Join(uuids, ",")
	}
}

// pinLevelZero masks in the driver, which serves llama.cpp and vLLM alike. Asked
// for PCI order, the runtime counts an integrated GPU too, and so counts it first.
func (m *Machine) pinLevelZero(p *Pinning, gpus []*device) {
	if len(gpus) == 0 {
		return
	}
	intel := lo.Filter(m.gpus(), func(d *device, _ int) bool { return inLevelZero(d) })
	if !lo.Every(intel, gpus) {
		p.warnf("Level Zero does not list Intel graphics older than Gen12, so none is pinned")
		return
	}
	p.Env["ZE_ENABLE_PCI_ID_DEVICE_ORDER"] = "1"
	p.Env["ZE_AFFINITY_MASK"] = indexes(intel, gpus)
	p.Env["ONEAPI_DEVICE_SELECTOR"] = "level_zero:*" // or OpenCL lists every card again
}

// pinROCm sets ROCR_VISIBLE_DEVICES alone: HIP's own variable would index what that one left.
func (m *Machine) pinROCm(p *Pinning, gpus []*device) {
	if len(gpus) == 0 {
		return
	}
	if lo.EveryBy(gpus, func(d *device) bool { return d.kfd != nil }) {
		p.Env["ROCR_VISIBLE_DEVICES"] = strings.Join(lo.Map(gpus, func(d *device, _ int) string { return strconv.Itoa(d.kfd.index) }), ",")
		return
	}
	radeons := lo.Filter(m.gpus(), func(d *device, _ int) bool { return d.vendor == vendorAMD })
	p.Env["ROCR_VISIBLE_DEVICES"] = indexes(radeons, gpus)
	if len(radeons) > 1 {
		p.warnf("the kernel shows no KFD topology, so ROCm's order of the GPUs is taken to be their PCI order")
	}
}

func (m *Machine) hideGPUs(p *Pinning, enginesOwn map[string]string) {
	for _, gpu := range m.gpus() {
		switch {
		case len(enginesOwn) > 0:
			maps.Copy(p.Env, enginesOwn)
		case gpu.vendor == vendorNVIDIA:
			p.Env["CUDA_VISIBLE_DEVICES"], p.Env["GGML_VK_VISIBLE_DEVICES"] = "-1", ""
		case gpu.vendor == vendorAMD:
			p.Env["HIP_VISIBLE_DEVICES"], p.Env["GGML_VK_VISIBLE_DEVICES"] = "-1", ""
		default:
			p.Env["GGML_VK_VISIBLE_DEVICES"] = ""
		}
	}
}

func (m *Machine) pinNodes(p *Pinning, cpus []*device) {
	if len(cpus) == 0 || slices.ContainsFunc(cpus, func(d *device) bool { return d.ID == record.HostDevice }) {
		return
	}
	var all, withCPUs, threads []string
	for _, d := range cpus {
		node := d.CPU.Nodes[0]
		all = append(all, strconv.Itoa(node.Node))
		if node.CPUs != "" {
			withCPUs, threads = append(withCPUs, strconv.Itoa(node.Node)), append(threads, node.CPUs)
		}
	}
	switch {
	case installed("numactl"):
		p.Prefix = []string{"numactl", "--membind=" + strings.Join(all, ",")}
		if len(withCPUs) > 0 {
			p.Prefix = append(p.Prefix, "--cpunodebind="+strings.Join(withCPUs, ","))
		}
	case installed("taskset") && len(threads) > 0:
		p.Prefix = []string{"taskset", "-c", strings.Join(threads, ",")}
		p.warnf("numactl is not installed, so the engine's threads are held to the node but its memory is not")
	default:
		p.warnf("numactl is not installed, so the engine is not held to its NUMA node")
	}
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
