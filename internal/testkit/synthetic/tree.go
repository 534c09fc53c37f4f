// Package synthetic builds /sys and /proc trees for devices of which no public
// capture exists. They follow the drivers' source and owners' reports, and
// their readings are made up. Only tests import it.
package synthetic

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// Tree is a folder that stands for a machine's root.
type Tree struct {
	Root string
	t    testing.TB
}

// Files maps names to their content.
type Files map[string]any

// Empty returns a tree without files.
func Empty(t testing.TB) Tree { return Tree{Root: t.TempDir(), t: t} }

func (tree Tree) must(err error) {
	tree.t.Helper()
	if err != nil {
		tree.t.Fatal(err)
	}
}

func (tree Tree) prepare(name string) string {
	full := filepath.Join(tree.Root, name)
	tree.must(os.MkdirAll(filepath.Dir(full), 0o755))
	return full
}

// Write writes files in a folder, in place, so that an open one shows the change.
// Bytes are written as they are, and anything else as a line.
func (tree Tree) Write(dir string, files Files) {
	for name, value := range files {
		raw, binary := value.([]byte)
		if !binary {
			raw = fmt.Appendln(nil, value)
		}
		tree.must(os.WriteFile(tree.prepare(path.Join(dir, name)), raw, 0o644))
	}
}

// Link makes a relative link to another name in the tree, as sysfs does.
func (tree Tree) Link(name, target string) {
	tree.must(os.Symlink(strings.Repeat("../", strings.Count(name, "/"))+target, tree.prepare(name)))
}

// Remove deletes a file or a folder.
func (tree Tree) Remove(name string) { tree.must(os.RemoveAll(filepath.Join(tree.Root, name))) }

// Device is the folder of the PCI device with this address.
func Device(address string) string { return "sys/bus/pci/devices/" + address }

// PCI adds a function below a bridge's folder, and returns its own. An empty driver is none.
func (tree Tree) PCI(parent, address, id, class, driver string) string {
	dir := parent + "/" + address
	vendor, product, _ := strings.Cut(id, ":")
	tree.Write(dir, Files{"vendor": "0x" + vendor, "device": "0x" + product, "class": class, "revision": "0x00", "numa_node": -1})
	tree.Link(Device(address), dir)
	if driver != "" {
		tree.Link(dir+"/driver", "sys/bus/pci/drivers/"+driver)
	}
	return dir
}

// PCIeLink sets a function's link, whose speed is at its highest.
func (tree Tree) PCIeLink(dir string, gts float64, width, maxWidth int) {
	speed := fmt.Sprintf("%.1f GT/s PCIe", gts)
	tree.Write(dir, Files{"current_link_speed": speed, "max_link_speed": speed, "current_link_width": width, "max_link_width": maxWidth})
}

// Node gives a device a node such as "drm/renderD128" or "accel/accel0".
func (tree Tree) Node(dir, node string) {
	tree.Write(dir, Files{node + "/dev": "226:0"})
	tree.Link(dir+"/"+node+"/device", dir)
	tree.Link("sys/class/"+node, dir+"/"+node)
	tree.Write("dev", Files{strings.Replace(node, "drm/", "dri/", 1): ""})
}

// Host adds a CPU with one NUMA node a socket and one thread a core.
func (tree Tree) Host(name string, sockets, cores int, gibibytes uint64) {
	var cpuinfo strings.Builder
	for cpu := range sockets * cores {
		fmt.Fprintf(&cpuinfo, "processor\t: %d\nmodel name\t: %s\nphysical id\t: %d\ncore id\t\t: %d\nflags\t\t: avx avx2 avx512f\n\n", cpu, name, cpu/cores, cpu%cores)
		tree.Write(fmt.Sprint("sys/devices/system/cpu/cpu", cpu), Files{
			"topology/physical_package_id": cpu / cores, "topology/core_id": cpu % cores,
			"cpufreq/scaling_governor": "performance", "cpufreq/scaling_cur_freq": 3_000_000 + cpu*1000,
		})
	}
	for node := range sockets {
		kb := gibibytes << 20 / uint64(sockets)
		tree.Write(fmt.Sprint("sys/devices/system/node/node", node), Files{
			"cpulist": fmt.Sprintf("%d-%d", node*cores, node*cores+cores-1),
			"meminfo": fmt.Sprintf("Node %d MemTotal: %d kB\nNode %[1]d MemFree: %[3]d kB", node, kb, kb/2),
		})
	}
	tree.Write("proc", Files{
		"cpuinfo": cpuinfo.String(), "stat": "cpu  100 0 100 800 0 0 0 0 0 0", "sys/kernel/osrelease": "6.18.0-synthetic",
		"meminfo": fmt.Sprintf("MemTotal: %d kB\nMemFree: 1024 kB\nMemAvailable: %d kB", gibibytes<<20, (gibibytes-4)<<20),
	})
	tree.Write("etc", Files{"os-release": `PRETTY_NAME="Synthetic Linux"`})
}

// Process adds a process that has used some clock ticks, with one fdinfo file for each text.
func (tree Tree) Process(pid int, name string, ticks int, fdinfos ...string) {
	dir := fmt.Sprint("proc/", pid)
	tree.Write(dir, Files{
		"comm": name, "fdinfo/0": "pos:\t0",
		"stat": fmt.Sprintf("%d (%s) S 1 1 1 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 1 1000000 256 0", pid, name, ticks),
	})
	for i, text := range fdinfos {
		tree.Write(dir, Files{fmt.Sprint("fdinfo/", i+3): text})
	}
}
