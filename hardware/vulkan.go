package hardware

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

var vulkanHeading = regexp.MustCompile(`(?m)^GPU\d+:\s*$`)

// pinVulkan must bridge from an address to an index in the loader's list.
// Mesa's selection layer does that itself for one card; for several, and for
// NVIDIA's driver, vulkaninfo gives the list.
func (m *Machine) pinVulkan(p *Pinning, gpus []*device) {
	const selector = "GGML_VK_VISIBLE_DEVICES"
	if len(gpus) == 1 && gpus[0].vendor != vendorNVIDIA && pciAddress(gpus[0].ID) != "" {
		p.Env["DRI_PRIME"] = "pci-" + strings.NewReplacer(":", "_", ".", "_").Replace(gpus[0].ID)
		p.Env["MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE"] = "1"
		p.Env[selector] = "0"
		return
	}
	summary := m.tree.text("vulkaninfo.txt")
	if m.tree.live() {
		summary, _ = runTool("vulkaninfo", "--summary")
	}
	order := vulkanOrder(summary, m.gpus())
	if !lo.Every(order, gpus) {
		integrated, cards := lo.FilterReject(m.gpus(), func(d *device, _ int) bool { return d.Integrated })
		if order = slices.Concat(cards, integrated); !lo.Every(order, gpus) {
			p.warnf("Vulkan cannot use every one of the named GPUs, so none is pinned")
			return
		}
		if len(order) > len(gpus) {
			p.warnf("vulkaninfo does not list the GPUs, so Vulkan's order is taken to be their PCI order; install vulkan-tools to be sure")
		}
	}
	p.Env[selector] = indexes(order, gpus)
}

// vulkanOrder matches the devices of "vulkaninfo --summary" with ours. One
// that is none of ours, such as llvmpipe, keeps its place as a nil.
func vulkanOrder(summary string, gpus []*device) []*device {
	var order []*device
	blocks := vulkanHeading.Split(summary, -1)
	for _, block := range blocks[min(1, len(blocks)):] {
		info := splitPairs(block, "=")
		id := strings.TrimPrefix(info["vendorID"], "0x") + ":" + strings.TrimPrefix(info["deviceID"], "0x")
		alike := lo.Filter(gpus, func(d *device, _ int) bool { return d.PCIID != nil && *d.PCIID == id })
		match, _ := lo.Find(alike, func(d *device) bool { return len(alike) == 1 || hasVulkanUUID(d, info["deviceUUID"]) })
		order = append(order, match)
	}
	return order
}

// hasVulkanUUID tells like cards apart: NVIDIA uses the card's own UUID, while
// Mesa puts the PCI bus in byte 4 for AMD and in byte 8 for Intel.
func hasVulkanUUID(d *device, uuid string) bool {
	if d.nvidia != nil {
		return d.nvidia.uuid == "GPU-"+uuid
	}
	raw, err := hex.DecodeString(strings.ReplaceAll(uuid, "-", ""))
	parts := strings.Split(d.ID, ":")
	if err != nil || len(raw) != 16 || len(parts) != 3 {
		return false
	}
	bus, _ := strconv.ParseUint(parts[1], 16, 8)
	if d.vendor == vendorIntel {
		return uint64(raw[8]) == bus
	}
	return uint64(raw[4]) == bus
}
