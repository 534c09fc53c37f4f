package hardware

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"assay/backend/record"
)

// slowEvery spaces the readings that cost much and change little. It is just
// under a second, so that the tenth tick at 10 Hz is not missed by jitter.
const slowEvery = 950 * time.Millisecond

// Sampler reads a run's devices and the host. It is for one goroutine.
type Sampler struct {
	now      func() time.Duration
	meters   []*meter
	clients  *clientWatch
	nextSlow time.Duration
	since    *time.Duration // nil before the first sample
	resumed  bool           // the next sample ends a pause
	explain  bool           // for a probe: every tick is slow, and reasons are kept
}

// Sampler returns a sampler for the named devices and, last, the host. It
// passes over an id that names nothing.
func (m *Machine) Sampler(ids []string, clock record.Clock) *Sampler {
	devices := slices.DeleteFunc(m.findAll(ids), func(d *device) bool { return d.ID == record.HostDevice })
	if cpu := m.find(record.HostDevice); cpu != nil {
		devices = append(devices, cpu)
	}
	return newSampler(m.tree, devices, clock)
}

func newSampler(t tree, devices []*device, clock record.Clock) *Sampler {
	s := &Sampler{now: clock.Now, clients: newClientWatch(t, devices)}
	for _, d := range devices {
		m := &meter{id: d.ID, tree: t, clients: s.clients}
		if d.wire != nil {
			d.wire(m)
		}
		s.meters = append(s.meters, m)
	}
	return s
}

// Sample reads each device once. The engine's processes tell its load and
// memory from those of others; without them both stay unknown.
func (s *Sampler) Sample(enginePIDs []int) []record.Sample {
	t := tick{now: s.now(), engine: enginePIDs}
	if s.since == nil || s.resumed {
		s.since = new(t.now)
	}
	t.since = *s.since
	if t.slow = s.explain || t.now >= s.nextSlow; t.slow {
		s.nextSlow = t.now + slowEvery
		engines.set(s, enginePIDs)
		s.clients.update(t)
	}
	samples := make([]record.Sample, len(s.meters))
	for i, m := range s.meters {
		if s.explain {
			m.why = reasons{}
		}
		// Each has its own time, since a rate is only as good as its interval.
		t.now = s.now()
		m.read(t)
		if s.resumed {
			m.forgetRates()
		}
		samples[i] = record.Sample{At: t.now, Device: m.id, Reading: m.reading}
	}
	s.resumed = false
	creditNode(samples)
	s.creditUnified(samples)
	return samples
}

// Hasten makes the next sample read every sensor, the slow ones too.
func (s *Sampler) Hasten() { s.nextSlow = 0 }

// Resume says that the time since the last sample was not the run's. The next
// sample starts every rate afresh, and gives none for that time.
func (s *Sampler) Resume() { s.nextSlow, s.resumed = 0, true }

// forgetRates drops the readings that are means since the reading before.
func (m *meter) forgetRates() {
	m.reading.BusyPct, m.reading.OthersBusyPct = nil, nil
	if m.counted {
		m.reading.PowerW = nil
	}
}

// creditNode gives an engine's resident memory to the one NUMA node that it is
// held to. The node's own figure counts every process and the page cache.
func creditNode(samples []record.Sample) {
	isNode := func(sample record.Sample) bool { return strings.HasPrefix(sample.Device, nodeName) }
	if first := slices.IndexFunc(samples, isNode); first >= 0 && !slices.ContainsFunc(samples[first+1:], isNode) {
		samples[first].EngineMemoryBytes = samples[len(samples)-1].EngineMemoryBytes
	}
}

// creditUnified lets an integrated GPU count the engine's resident memory where that is more.
// Such a GPU can read ordinary memory in place, which its driver then leaves out.
func (s *Sampler) creditUnified(samples []record.Sample) {
	for i, sample := range samples {
		d, resident := s.clients.devices[sample.Device], samples[len(samples)-1].EngineMemoryBytes
		if d != nil && d.Integrated && sample.EngineMemoryBytes != nil && resident != nil {
			samples[i].EngineMemoryBytes = new(max(*sample.EngineMemoryBytes, *resident))
		}
	}
}

// Close releases the sampler's files and helpers.
func (s *Sampler) Close() {
	engines.set(s, nil)
	for _, m := range s.meters {
		m.close()
	}
	s.meters = nil
}

// engines knows the processes of every launch being sampled, so that a replica
// in the next slot does not count as somebody else's load on the host.
var engines = engineSet{pids: map[*Sampler][]int{}}

type engineSet struct {
	mutex sync.Mutex
	pids  map[*Sampler][]int
}

func (e *engineSet) set(s *Sampler, pids []int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(pids) == 0 {
		delete(e.pids, s)
	} else {
		e.pids[s] = slices.Clone(pids)
	}
}

// ours lists the engines and, on the live machine, Assay itself.
func (e *engineSet) ours(t tree) []int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var all []int
	if t.live() {
		all = append(all, os.Getpid())
	}
	for _, pids := range e.pids {
		all = append(all, pids...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
