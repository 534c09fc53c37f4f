package hardware

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// Advice is something that will spoil a measurement, and how to mend it.
type Advice struct {
	Code    string `json:"code"`
	Device  string `json:"device,omitempty"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

const (
	// deniedMark is what a capture holds in place of a device file that its user could not open.
	deniedMark = "denied"
	// crowdingBytes is what another process must hold on a GPU to be worth a word.
	crowdingBytes = 64 << 20
	// busyPct is the load at which a device is taken to be at work.
	busyPct = 25
	// ownLimits holds the limits that an engine inherits.
	ownLimits   = "proc/self/limits"
	memlockName = "Max locked memory"
)

func (m *Machine) advise(nvidiaProblem string) []Advice {
	var all []Advice
	for _, d := range m.devices {
		checks := []func(*device) *Advice{m.noDriver, m.noAccess, m.narrowLink, m.smallBAR, m.smallGTT, m.lowMemlock, m.crowded}
		if d.Kind == record.CPU {
			checks = []func(*device) *Advice{m.powersave}
		}
		for _, check := range checks {
			if advice := check(d); advice != nil {
				advice.Device = d.ID
				all = append(all, *advice)
			}
		}
	}
	if cpu := m.find(record.HostDevice); cpu != nil && lo.FromPtr(cpu.Telemetry.BusyPct) >= busyPct {
		all = append(all, m.busyHost(*cpu.Telemetry.BusyPct))
	}
	// The tools alone, on a machine without such a card, are no problem.
	hasCard := slices.ContainsFunc(m.devices, func(d *device) bool { return d.driver() == "nvidia" })
	if nvidiaProblem != "" && (hasCard || !m.tree.live() || m.tree.exists("dev/nvidiactl")) {
		all = append(all, Advice{
			Code: "nvidia-driver", Problem: "The NVIDIA driver does not answer: " + nvidiaProblem + ".",
			Fix: "Reboot if the driver was updated, and check that nvidia-smi lists the card.",
		})
	}
	return all
}

func (*Machine) noDriver(d *device) *Advice {
	switch d.driver() {
	case "":
		if vendors[d.vendor] == "" {
			return nil // a server's console, most likely
		}
		return &Advice{Code: "no-driver", Problem: "No driver is bound, so an engine will fall back to the CPU.", Fix: noDriverFix(d)}
	case "vfio-pci", "pci-stub":
		return &Advice{
			Code: "no-driver", Problem: "It is held by " + d.driver() + " for a virtual machine, so no engine here can use it.",
			Fix: "Measure inside that machine, or bind the device to its own driver.",
		}
	case "nouveau":
		return &Advice{Code: "no-driver", Problem: "It runs on nouveau, which has no CUDA.", Fix: noDriverFix(d)}
	}
	return nil
}

func noDriverFix(d *device) string {
	switch {
	case d.Kind == record.NPU && d.vendor == vendorAMDCPU:
		return "Use Linux 6.14 or later with current linux-firmware, and take amd_iommu=off off the kernel's command line: amdxdna needs the IOMMU."
	case d.vendor == vendorNVIDIA:
		return "Install NVIDIA's driver. Branch 580 is the last for GTX 10 cards."
	}
	return "Install a newer kernel and linux-firmware, then see 'sudo dmesg | grep " + d.ID + "' for why the driver refuses it."
}

// denied reports whether this user, or the one who made the capture, cannot open a device file.
func (t tree) denied(node string) bool {
	if t.live() {
		return errors.Is(mayUse(t.path(node)), fs.ErrPermission)
	}
	info, err := os.Stat(t.path(node))
	return err == nil && (info.Mode().Perm()&0o444 == 0 || t.line(node) == deniedMark)
}

// nodes lists the device files that an engine must open.
func (d *device) nodes() []string {
	if d.kfd != nil {
		return lo.Compact([]string{d.node, "dev/kfd"})
	}
	return lo.Compact([]string{d.node})
}

func (m *Machine) noAccess(d *device) *Advice {
	if d.node != "" && m.tree.live() && !m.tree.exists(d.node) {
		return &Advice{
			Code: "no-permission", Problem: fmt.Sprintf("/%s is missing, so an engine will fall back to the CPU.", d.node),
			Fix: fmt.Sprintf("In a container, pass it in with --device /%s.", d.node),
		}
	}
	if node, found := lo.Find(d.nodes(), m.tree.denied); found {
		return &Advice{
			Code: "no-permission", Problem: fmt.Sprintf("This user has no permission on /%s, so an engine will fall back to the CPU.", node),
			Fix: "Run 'sudo usermod -aG render,video $USER', then log in again.",
		}
	}
	return nil
}

// narrowLink judges the width alone, since a card lowers its link's speed whenever it rests.
func (*Machine) narrowLink(d *device) *Advice {
	if d.Link == nil || d.Link.Width >= d.Link.MaxWidth {
		return nil
	}
	return &Advice{
		Code:    "narrow-link",
		Problem: fmt.Sprintf("Its PCIe link is x%d, where the card can do x%d. That slows loading, split models and experts kept on the CPU.", d.Link.Width, d.Link.MaxWidth),
		Fix:     "Reseat the card or move it to a wider slot, and check the slot's bifurcation in the firmware setup.",
	}
}

// smallBAR spares NVIDIA: CUDA does not need a large one, and GTX cards have none to offer.
func (m *Machine) smallBAR(d *device) *Advice {
	if d.Integrated || d.vendor != vendorIntel && d.vendor != vendorAMD {
		return nil
	}
	window, err := m.tree.number(d.dir + "/mem_info_vis_vram_total")
	if err != nil {
		window = largestBAR(m.tree, d)
	}
	const smallestCard = 4 << 30
	if window == 0 || window >= lo.FromPtrOr(d.MemoryBytes, smallestCard)/2 {
		return nil
	}
	return &Advice{
		Code:    "small-bar",
		Problem: fmt.Sprintf("The CPU sees only %s of the card's memory (small BAR), which slows transfers and can stop its compute runtime.", format.Bytes(window)),
		Fix:     "Turn on Resizable BAR and Above 4G Decoding in the firmware setup, and turn off CSM.",
	}
}

// smallGTT is for a machine whose integrated GPU is the one that runs models.
func (m *Machine) smallGTT(d *device) *Advice {
	if !d.Integrated || d.MemoryBytes == nil || len(d.Pools) < 2 || slices.ContainsFunc(m.gpus(), func(gpu *device) bool { return !gpu.Integrated }) {
		return nil
	}
	host := hostBytes(m.tree)
	carveOut, gtt := *d.Pools[0].Bytes, *d.Pools[1].Bytes
	if carveOut+gtt >= (carveOut+host)/3*2 {
		return nil
	}
	const pageBytes = 4096
	wanted := host / 8 * 7 >> 30 << 30
	return &Advice{
		Code:    "small-gtt",
		Problem: fmt.Sprintf("The GTT limit lets the GPU use only %s of the host's %s, so a larger model will not load on it.", format.Bytes(gtt), format.Bytes(host)),
		Fix:     fmt.Sprintf("For %s, add ttm.pages_limit=%d to the kernel's command line, drop any amdgpu.gttsize, and reboot.", format.Bytes(wanted), wanted/pageBytes),
	}
}

// memlock is the soft limit on locked memory as the kernel words it; "" if unknown.
func memlock(t tree) string {
	_, rest, _ := strings.Cut(t.text(ownLimits), memlockName)
	return lo.FirstOrEmpty(strings.Fields(rest))
}

// lowMemlock is for the NPU, whose driver pins all that a model holds.
func (m *Machine) lowMemlock(d *device) *Advice {
	limit := leadingNumber(memlock(m.tree))
	if d.driver() != "amdxdna" || limit == nil {
		return nil
	}
	return &Advice{
		Code:    "low-memlock",
		Problem: fmt.Sprintf("This user may lock %s of memory, so a larger model will not load on the NPU.", format.Bytes(uint64(*limit))),
		Fix:     "Add '* - memlock unlimited' to /etc/security/limits.conf and log in again. A service needs LimitMEMLOCK=infinity.",
	}
}

// busyHost names no device: an engine needs the CPU between tokens, wherever the model is.
func (m *Machine) busyHost(load float64) Advice {
	advice := Advice{
		Code: "busy-cpu", Problem: fmt.Sprintf("The CPU is %.0f%% busy, which slows a model on any device and makes it vary.", load),
		Fix: "Close what keeps it busy, or wait until that ends.",
	}
	if len(engines.ours(m.tree)) > 1 {
		advice.Fix = "Some of that is the measurement that is running. Look again when it has ended."
	}
	return advice
}

func (m *Machine) crowded(d *device) *Advice {
	ours := engines.ours(m.tree)
	var others []string
	for _, p := range d.Processes {
		if p.MemoryBytes >= crowdingBytes && !slices.Contains(ours, p.PID) {
			others = append(others, fmt.Sprintf("%s (process %d, %s)", p.Name, p.PID, format.Bytes(p.MemoryBytes)))
		}
	}
	const listed = 4
	advice := &Advice{Code: "other-process", Fix: "Close it before measuring, or name another device in the recipe."}
	switch load := lo.FromPtr(d.Telemetry.BusyPct); {
	case len(others) > listed:
		advice.Problem = fmt.Sprintf("It is in use by %s and %d more.", strings.Join(others[:listed], ", "), len(others)-listed)
	case len(others) > 0:
		advice.Problem = "It is in use by " + strings.Join(others, ", ") + "."
	case len(d.Processes) == 0 && load >= busyPct && d.Kind == record.GPU:
		advice.Problem = fmt.Sprintf("A process that this user cannot see keeps it %.0f%% busy.", load)
	case load >= busyPct && d.Driver != nil && !slices.ContainsFunc(d.Processes, func(p process) bool { return slices.Contains(ours, p.PID) }):
		advice.Problem = fmt.Sprintf("Other work keeps it %.0f%% busy.", load)
	default:
		return nil
	}
	return advice
}

// powersave spares the pstate drivers when they are told to prefer performance: the name misleads there.
func (m *Machine) powersave(d *device) *Advice {
	if !strings.Contains(lo.FromPtr(d.CPU.Governor), "powersave") || m.tree.line(cpuDir+"/cpu0/cpufreq/energy_performance_preference") == "performance" {
		return nil
	}
	return &Advice{
		Code: "powersave", Problem: "The CPU governor is powersave, which slows the work between tokens and makes it vary.",
		Fix: "Run 'sudo cpupower frequency-set -g performance', or 'powerprofilesctl set performance'.",
	}
}
