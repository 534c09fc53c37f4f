package hardware

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
)

// nodeAlias accepts the names that other tools give a NUMA node.
var nodeAlias = regexp.MustCompile(`^(?:cpu:|numa:?|node:?)(\d+)$`)

// Select returns the devices that a recipe names, each once. A NUMA node is "cpu:0", "cpu:1" and so on.
func (m *Machine) Select(ids []string) ([]record.Device, error) {
	var problems []error
	for _, id := range ids {
		switch d := m.find(id); {
		case d == nil:
			problems = append(problems, &fault.Input{
				Key: "engine.devices", Problem: fmt.Sprintf("this machine has no device %q", id),
				Fix: "use an id from 'assay probe': " + m.choices(),
			})
		case d.Kind != record.CPU && d.Driver == nil:
			problems = append(problems, &fault.Input{
				Key: "engine.devices", Problem: fmt.Sprintf("no driver is bound to %s (%s)", d.ID, d.Name),
				Fix: noDriverFix(d),
			})
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	var devices []record.Device
	for _, d := range m.findAll(ids) {
		devices = append(devices, d.Device)
	}
	return devices, nil
}

// Nodes returns the NUMA nodes as devices, where there are several to choose from.
func (m *Machine) Nodes() []record.Device {
	cpu := m.find(record.HostDevice)
	if cpu == nil || len(cpu.CPU.Nodes) < 2 {
		return nil
	}
	var nodes []record.Device
	for _, node := range cpu.CPU.Nodes {
		nodes = append(nodes, nodeDevice(m.tree, cpu, node).Device)
	}
	return nodes
}

func (m *Machine) choices() string {
	var choices []string
	for _, d := range slices.Concat(m.Devices, m.Nodes()) {
		choices = append(choices, fmt.Sprintf("%q (%s)", d.ID, d.Name))
	}
	return strings.Join(choices, ", ")
}

// find also takes an address as lspci or nvidia-smi spell it, and an NVIDIA UUID.
func (m *Machine) find(id string) *device {
	id = strings.ToLower(trim(id))
	node := nodeAlias.FindStringSubmatch(id)
	for _, d := range m.devices {
		if strings.EqualFold(d.ID, id) || d.ID == pciAddress(id) || d.nvidia != nil && id != "" && strings.EqualFold(d.nvidia.uuid, id) {
			return d
		}
		if d.Kind == record.CPU && node != nil {
			if i := slices.IndexFunc(d.CPU.Nodes, func(n numaNode) bool { return n.ID == nodeName+node[1] }); i >= 0 {
				return nodeDevice(m.tree, d, d.CPU.Nodes[i])
			}
		}
	}
	return nil
}

func (m *Machine) findAll(ids []string) []*device {
	var found []*device
	for _, id := range ids {
		if d := m.find(id); d != nil && !slices.ContainsFunc(found, func(other *device) bool { return other.ID == d.ID }) {
			found = append(found, d)
		}
	}
	return found
}

// Preferred returns the devices that an engine fills when none is named: the
// cards, or else an integrated GPU, or else the CPU. A server's console is none of them.
func (m *Machine) Preferred() []record.Device {
	var cards, integrated []record.Device
	for _, d := range m.gpus() {
		if d.Integrated {
			integrated = append(integrated, d.Device)
		} else {
			cards = append(cards, d.Device)
		}
	}
	switch cpu := m.find(record.HostDevice); {
	case len(cards) > 0:
		return cards
	case len(integrated) > 0 || cpu == nil:
		return integrated
	default:
		return []record.Device{cpu.Device}
	}
}

// Cores is the number of the host's physical cores, or 0 if unknown.
func (m *Machine) Cores() int {
	if cpu := m.find(record.HostDevice); cpu != nil {
		return cpu.CPU.Cores
	}
	return 0
}

// FastCores is how many of them are performance cores, or 0 where all are alike.
func (m *Machine) FastCores() int {
	if cpu := m.find(record.HostDevice); cpu != nil {
		return cpu.CPU.FastCores
	}
	return 0
}

// Capacity is the memory that a launch on these devices can fill with any backend, or 0 if unknown.
func Capacity(devices []record.Device) uint64 { return CapacityFor(devices, "") }

// CapacityFor is that of one backend. Devices of one package share their memory, so the largest counts.
func CapacityFor(devices []record.Device, backend string) uint64 {
	var sum uint64
	shared := map[string]uint64{}
	for _, d := range devices {
		switch {
		case d.MemoryBytes == nil && d.PowerDomain == "":
			return 0
		case d.MemoryBytes == nil:
		case d.PowerDomain == "":
			sum += usableBytes(d, backend)
		default:
			shared[d.PowerDomain] = max(shared[d.PowerDomain], usableBytes(d, backend))
		}
	}
	for _, bytes := range shared {
		sum += bytes
	}
	return sum
}

func usableBytes(d record.Device, backend string) uint64 {
	const levelZeroPct = 95 // what Intel's runtime hands out
	switch {
	case backend == "vulkan":
		return max(d.VulkanBytes, *d.MemoryBytes)
	case d.Driver != nil && *d.Driver == "xe":
		return *d.MemoryBytes / 100 * levelZeroPct
	}
	return *d.MemoryBytes
}
