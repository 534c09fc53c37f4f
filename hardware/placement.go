package hardware

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

// A runtime leaves a little on every device that it lists. A device holds the
// model only above this size, and above this part of what the fullest one holds.
const (
	landedBytes = 16 << 20
	landedPart  = 20
)

// proxies start an engine that is no child of theirs, so what they hold says nothing of it.
var proxies = []string{"docker", "podman", "toolbox", "distrobox", "distrobox-enter", "nerdctl", "kubectl", "flatpak-spawn", "systemd-run", "ssh", "sudo"}

// Landed returns the devices on which the processes hold memory, or the CPU
// alone when they hold none on any accelerator. It is not known where the
// driver, a container or another user hides them.
func (m *Machine) Landed(pids []int) (deviceIDs []string, known bool) {
	accelerators := m.accelerators()
	watch := newClientWatch(m.tree, accelerators)
	visible := len(pids) > 0
	var nodes []string
	for _, pid := range pids {
		open, ok := watch.search(pid, 0)
		nodes = append(nodes, open...)
		visible = visible && ok && !slices.Contains(proxies, m.tree.line(processDir(pid)+"/comm"))
	}
	held := map[string]uint64{}
	for _, d := range accelerators {
		held[d.ID] = lo.FromPtr(heldBy(holdersNow(watch, d), pids))
	}
	fullest := lo.Max(lo.Values(held))
	for _, d := range accelerators {
		if held[d.ID] >= max(landedBytes, fullest/landedPart) {
			deviceIDs = append(deviceIDs, d.ID)
		}
	}
	switch {
	case len(deviceIDs) > 0:
		return deviceIDs, true
	case !visible || slices.ContainsFunc(nodes, func(node string) bool { return unaccounted(node, fullest) }):
		return nil, false
	}
	return []string{record.HostDevice}, true
}

func holdersNow(watch *clientWatch, d *device) []process {
	switch {
	case d.nvidia == nil:
		return watch.holders(d.ID)
	case d.nvidia.holders == nil:
		return d.nvidia.processes
	}
	processes, _ := d.nvidia.holders()
	return processes
}

// unaccounted is true of an open device whose driver may hold memory that it does not report.
func unaccounted(node string, reported uint64) bool {
	for _, prefix := range []string{"/dev/kfd", "/dev/accel/", "/dev/nvidia", "/dev/dxg"} {
		if strings.HasPrefix(node, prefix) {
			return true
		}
	}
	return strings.HasPrefix(node, "/dev/dri/") && reported == 0
}
