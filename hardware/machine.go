// Package hardware finds a machine's devices, reads their sensors, and pins
// and locks them for a launch. It needs no root and changes no setting.
//
// Everything is read through one tree of files, which is either the live
// machine or a capture of one. A file that is missing or odd costs the one
// value that it holds, and the reason is kept beside the null.
package hardware

import (
	"encoding/json"
	"runtime"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

// rateWindow separates the two readings from which a probe takes its rates.
const rateWindow = 100 * time.Millisecond

// Machine is what one probe found. It never changes, and is safe for concurrent use.
type Machine struct {
	Devices []record.Device // accelerators in PCI order, then the CPU
	Host    record.Host
	Advice  []Advice

	tree    tree
	devices []*device // parallel to Devices
}

// detail is what the probe knows beyond what a run records.
type detail struct {
	Integrated   bool       `json:"integrated,omitempty"`
	Architecture string     `json:"architecture,omitempty"`
	Link         *link      `json:"pcie,omitempty"`
	Pools        []pool     `json:"memory_pools,omitempty"`
	MaxClockMHz  *float64   `json:"max_clock_mhz,omitempty"`
	FansRPM      []float64  `json:"fans_rpm,omitempty"`
	Processes    []process  `json:"processes,omitempty"`
	CPU          *processor `json:"cpu,omitempty"`
}

// pool is one kind of memory that a device can allocate from.
type pool struct {
	Name      string  `json:"name"`
	Bytes     *uint64 `json:"bytes"`
	UsedBytes *uint64 `json:"used_bytes"`
}

// device is a device with the means to read it again.
type device struct {
	record.Device
	detail

	dir    string // in the tree; empty where sysfs does not show the device
	vendor string
	node   string // the file in /dev that an engine opens
	model  model
	kfd    *kfdNode
	nvidia *nvidiaCard
	wire   func(*meter) // connects its sensors
}

func (d *device) driver() string {
	if d.Driver == nil {
		return ""
	}
	return *d.Driver
}

// Probe reads the machine. With a root it reads the capture in that folder,
// and nothing of the live machine.
func Probe(root string) *Machine {
	t := tree(root)
	return survey(t, findNVIDIA(t))
}

func survey(t tree, nvidia nvidiaDriver) *Machine {
	m := &Machine{tree: t, devices: addNVIDIA(findPCI(t), nvidia)}
	if cpu := findCPU(t); cpu != nil {
		m.devices = append(m.devices, cpu)
	}
	sharePackage(m.devices)
	m.readOnce()
	m.Devices = make([]record.Device, len(m.devices))
	for i, d := range m.devices {
		explainNulls(d)
		m.Devices[i] = d.Device
	}
	m.Host = m.describeHost()
	m.Advice = m.advise(nvidia.problem)
	return m
}

// readOnce gives each device its telemetry, and the reasons for what is missing.
func (m *Machine) readOnce() {
	sampler := newSampler(m.tree, m.devices, record.StartClock())
	defer sampler.Close()
	sampler.explain = true
	samples := sampler.Sample(nil)
	if m.tree.live() {
		time.Sleep(rateWindow)
		samples = sampler.Sample(nil)
		if len(engines.ours(m.tree)) == 1 { // else the load is a measurement's own
			samples = m.settled(samples, func() []record.Sample {
				time.Sleep(rateWindow)
				return sampler.Sample(nil)
			})
		}
	}
	for i, d := range m.devices {
		d.Telemetry = samples[i].Reading
		d.Telemetry.EnergyJ = nil // it counts from the start of a run
		for field, reason := range sampler.meters[i].why {
			reasons(d.Unknown).note(field, reason)
		}
		if d.nvidia != nil {
			d.Processes = named(m.tree, d.nvidia.processes)
		} else {
			d.Processes = named(m.tree, sampler.clients.holders(d.ID))
		}
	}
}

// settled reads again while a GPU seems busy. Drivers give the mean load of up to
// the last second, which may be that of a program that has ended.
func (m *Machine) settled(samples []record.Sample, next func() []record.Sample) []record.Sample {
	const lag = 1500 * time.Millisecond
	working := func(sample record.Sample) bool {
		return m.find(sample.Device).Kind == record.GPU && lo.FromPtr(sample.BusyPct) >= busyPct
	}
	for waited := time.Duration(0); waited < lag && slices.ContainsFunc(samples, working); waited += rateWindow {
		samples = next()
	}
	return samples
}

func (m *Machine) describeHost() record.Host {
	t := m.tree
	host := record.Host{
		OS:     unquote(t.pairs("etc/os-release", "=")["PRETTY_NAME"]),
		Kernel: t.line("proc/sys/kernel/osrelease"),
		Arch:   t.line("proc/sys/kernel/arch"),
	}
	if t.live() {
		host.Arch = runtime.GOARCH
		if host.OS == "" {
			host.OS = runtime.GOOS
		}
	}
	if cpu := m.find(record.HostDevice); cpu != nil {
		host.CPU, host.Threads, host.MemoryBytes = cpu.Name, cpu.CPU.Threads, cpu.MemoryBytes
	}
	return host
}

func (m *Machine) accelerators() []*device {
	return slices.DeleteFunc(slices.Clone(m.devices), func(d *device) bool { return d.Kind == record.CPU })
}

// MarshalJSON gives the document that "assay probe --json" prints.
func (m *Machine) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Devices []*device   `json:"devices"`
		Host    record.Host `json:"host"`
		Advice  []Advice    `json:"advice"`
	}{append([]*device{}, m.devices...), m.Host, append([]Advice{}, m.Advice...)})
}
