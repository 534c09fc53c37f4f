package hardware

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	searchEvery = 5 * time.Second
	// searchesPerProcess gives a new process time to open a GPU. Searching
	// every process every time would cost more than all the rest of sampling.
	searchesPerProcess = 3
)

// process is a process that holds memory on a device.
type process struct {
	PID         int    `json:"pid"`
	Name        string `json:"name"`
	MemoryBytes uint64 `json:"memory_bytes"`
	// HostBytes is what a card's driver holds for it in the host's memory, and EvictedBytes the part meant for the card.
	HostBytes    uint64 `json:"host_bytes,omitempty"`
	EvictedBytes uint64 `json:"evicted_bytes,omitempty"`
}

// named fills in the processes' names and puts the largest first.
func named(t tree, processes []process) []process {
	processes = slices.Clone(processes)
	for i, p := range processes {
		processes[i].Name = cmp.Or(t.line(processDir(p.PID)+"/comm"), p.Name, "a process")
	}
	slices.SortFunc(processes, func(a, b process) int {
		return cmp.Or(cmp.Compare(b.MemoryBytes, a.MemoryBytes), a.PID-b.PID)
	})
	return processes
}

// client is one opening of a device: https://docs.kernel.org/gpu/drm-usage-stats.html
type client struct {
	pid  int
	file string // its fdinfo
	info fdinfo
	at   time.Duration
	busy map[string]float64 // percent of each engine class since the reading before
}

type clientKey struct{ device, id string }

// clientWatch follows the processes that have a DRM or accel device open.
type clientWatch struct {
	tree       tree
	devices    map[string]*device
	clients    map[clientKey]*client
	searches   map[int]int // left for each process seen
	nextSearch time.Duration
}

func newClientWatch(t tree, devices []*device) *clientWatch {
	w := &clientWatch{tree: t, devices: map[string]*device{}, clients: map[clientKey]*client{}}
	for _, d := range devices {
		if d.dir != "" && d.Driver != nil && d.nvidia == nil {
			w.devices[d.ID] = d
		}
	}
	return w
}

// update reads the known clients again. New ones are looked for every few
// seconds, and in the engine's processes at once until it has opened a device.
func (w *clientWatch) update(t tick) {
	if len(w.devices) == 0 {
		return
	}
	for key, c := range w.clients {
		info, ok := parseFdinfo(w.tree.text(c.file))
		if !ok || info.key != key {
			delete(w.clients, key)
			continue
		}
		c.info, c.busy, c.at = info, info.busySince(c.info, t.now-c.at), t.now
	}
	if t.now >= w.nextSearch {
		w.nextSearch = t.now + searchEvery
		w.searchAll(t)
	} else if !w.opened(t.engine) {
		for _, pid := range t.engine {
			w.search(pid, t.now)
		}
	}
}

func (w *clientWatch) opened(pids []int) bool {
	for _, c := range w.clients {
		if slices.Contains(pids, c.pid) {
			return true
		}
	}
	return false
}

// searchAll looks into each process a few times after it first appears, and into the engine's always.
func (w *clientWatch) searchAll(t tick) {
	names, _ := w.tree.list("proc")
	searches := make(map[int]int, len(names))
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || w.tree.live() && pid == os.Getpid() {
			continue
		}
		left, seen := w.searches[pid]
		switch {
		case w.searches == nil:
			left = 1 // it was there before the run
		case !seen:
			left = searchesPerProcess
		}
		if left > 0 || slices.Contains(t.engine, pid) {
			w.search(pid, t.now)
		}
		searches[pid] = max(left-1, 0)
	}
	w.searches = searches
}

// search adds a process's clients, and returns the files in /dev that it has
// open; ok is false for another user's process.
func (w *clientWatch) search(pid int, now time.Duration) (nodes []string, ok bool) {
	dir := processDir(pid)
	descriptors, err := w.tree.list(dir + "/fdinfo")
	for _, descriptor := range descriptors {
		target := w.tree.target(dir + "/fd/" + descriptor)
		if strings.HasPrefix(target, "/dev/") {
			nodes = append(nodes, target)
		}
		ok = ok || target != "" || !w.tree.live()
		if w.tree.live() && !strings.HasPrefix(target, "/dev/dri/") && !strings.HasPrefix(target, "/dev/accel/") {
			continue
		}
		file := dir + "/fdinfo/" + descriptor
		if info, isClient := parseFdinfo(w.tree.text(file)); isClient && w.devices[info.key.device] != nil && w.clients[info.key] == nil {
			w.clients[info.key] = &client{pid: pid, file: file, info: info, at: now}
		}
	}
	return nodes, ok && err == nil
}

// holders lists the processes that hold memory on a device.
func (w *clientWatch) holders(id string) []process {
	d := w.devices[id]
	held := map[int]process{}
	for key, c := range w.clients {
		if key.device != id {
			continue
		}
		p := held[c.pid]
		p.PID, p.MemoryBytes = c.pid, p.MemoryBytes+c.info.memory(d.Integrated)
		if !d.Integrated {
			p.HostBytes, p.EvictedBytes = p.HostBytes+c.info.inHost(), p.EvictedBytes+c.info.evicted()
		}
		held[c.pid] = p
	}
	var processes []process
	for _, p := range held {
		// Older kernels leave ROCm's buffers out of fdinfo. Its own count goes by where they were meant to be.
		if rocm, _ := w.rocmBytes(d, p.PID); rocm <= lo.FromPtrOr(d.MemoryBytes, impossibleBytes) {
			p.MemoryBytes = max(p.MemoryBytes, rocm-min(rocm, p.EvictedBytes))
		}
		if p.MemoryBytes+p.EvictedBytes > 0 {
			processes = append(processes, p)
		}
	}
	return processes
}

// rocmBytes is ROCm's count of a process's memory on a device, and whether the process uses ROCm there.
func (w *clientWatch) rocmBytes(d *device, pid int) (bytes uint64, uses bool) {
	if d.kfd == nil {
		return 0, false
	}
	bytes, err := w.tree.number(kfdDir + "/proc/" + strconv.Itoa(pid) + "/vram_" + d.kfd.gpuID)
	return bytes, err == nil
}

// load is the share of a device's busiest engine class that the chosen processes use.
func (w *clientWatch) load(id string, chosen func(pid int) bool) (percent float64, measured bool) {
	classes := map[string]float64{}
	for key, c := range w.clients {
		if key.device != id {
			continue
		}
		measured = measured || len(c.busy) > 0
		for class, share := range c.busy {
			if chosen(c.pid) {
				classes[class] += share
			}
		}
	}
	return min(slices.Max(append(slices.Collect(maps.Values(classes)), 0)), 100), measured
}

// clientUse is a sensor for the engine's memory and the load of others.
func (m *meter) clientUse() sensor {
	return func(t tick, r *record.Reading) {
		holders := m.clients.holders(m.id)
		r.EngineMemoryBytes, r.OthersBusyPct = heldBy(holders, t.engine), nil
		r.EngineHostBytes, r.EngineEvictedBytes = 0, 0
		unseen := false // the driver leaves ROCm's queues out of a process's load
		for _, p := range holders {
			if slices.Contains(t.engine, p.PID) {
				r.EngineHostBytes += p.HostBytes
				r.EngineEvictedBytes += p.EvictedBytes
			} else if _, uses := m.clients.rocmBytes(m.clients.devices[m.id], p.PID); uses {
				unseen = true
			}
		}
		others, measured := m.clients.load(m.id, func(pid int) bool { return !slices.Contains(t.engine, pid) })
		// An engine that is not found here may be one of the "others", behind a container.
		if measured && r.EngineMemoryBytes != nil && (!unseen || others >= busyPct) {
			r.OthersBusyPct = &others
		}
	}
}

// clientLoad is a sensor for the load of a device whose driver gives no total.
func (m *meter) clientLoad() sensor {
	return func(t tick, r *record.Reading) {
		r.BusyPct = nil
		total, ok := m.clients.load(m.id, func(int) bool { return true })
		if ok && (len(t.engine) == 0 || m.clients.opened(t.engine)) {
			r.BusyPct = &total
		}
		if !m.tree.live() {
			m.why.note(fieldBusy, oneReading)
		}
		m.why.note(fieldBusy, "the driver reports load by process, and none of this user's has the device open")
	}
}

func heldBy(processes []process, pids []int) *uint64 {
	var sum uint64
	for _, p := range processes {
		if slices.Contains(pids, p.PID) {
			sum += p.MemoryBytes
		}
	}
	if sum == 0 {
		return nil
	}
	return &sum
}
