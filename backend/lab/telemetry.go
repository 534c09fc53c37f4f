package lab

import (
	"sync"
	"time"

	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/internal/wait"
	"assay/backend/record"
	"assay/hardware"
)

// pidsEvery is how often the engine's processes are listed anew, which costs more than a sample.
const pidsEvery = 5 * time.Second

// telemetry samples a launch's devices and the host while the launch has its
// turn. A nil one samples nothing.
type telemetry struct {
	launch  *launch
	sampler *hardware.Sampler
	every   time.Duration

	pids   []int
	listed time.Time

	stopped  chan struct{} // nil while paused
	sampling sync.WaitGroup

	othersSum  float64 // of the load of other processes on the accelerators
	othersRead int
}

// newTelemetry returns a paused telemetry.
func (l *launch) newTelemetry() *telemetry {
	hz := l.record.Workload.TelemetryHz
	if hz <= 0 || l.record.Identity.Engine.Remote {
		return nil
	}
	sampler := l.experiment.lab.Machine().Sampler(prepare.DeviceIDs(l.record.Identity.Devices), l.clock)
	return &telemetry{launch: l, sampler: sampler, every: wait.Seconds(1 / hz)}
}

func (t *telemetry) resume() {
	if t == nil {
		return
	}
	if !t.listed.IsZero() {
		t.sampler.Resume()
	}
	t.sample()
	stopped := make(chan struct{})
	t.stopped = stopped
	t.sampling.Go(func() {
		ticker := time.NewTicker(t.every)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				t.sample()
			case <-stopped:
				return
			}
		}
	})
}

func (t *telemetry) pause() {
	if t == nil || t.stopped == nil {
		return
	}
	close(t.stopped)
	t.sampling.Wait()
	t.stopped = nil
	if t.launch.shares() {
		t.sampler.Hasten() // a turn may be shorter than the time between readings of the load
	}
	t.sample() // so that samples enclose the last token
}

func (t *telemetry) close() {
	if t != nil {
		t.pause()
		t.sampler.Close()
	}
}

func (t *telemetry) sample() {
	if time.Since(t.listed) > pidsEvery {
		t.pids, t.listed = t.launch.server.PIDs(), time.Now()
	}
	samples := t.sampler.Sample(t.pids)
	for i := range samples {
		t.attribute(&samples[i])
		if load := samples[i].OthersBusyPct; load != nil && samples[i].Device != record.HostDevice {
			t.othersSum, t.othersRead = t.othersSum+*load, t.othersRead+1
		}
	}
	t.launch.recorder.addSamples(samples)
}

// attribute makes a reading unknown where it would hold this experiment's own
// doing: an engine that cannot be found, those of other slots, or those at rest.
func (t *telemetry) attribute(sample *record.Sample) {
	if len(t.pids) == 0 || (!t.launch.alone && sample.Device == record.HostDevice) {
		sample.OthersBusyPct = nil
	}
	if t.launch.shares() && sample.EngineMemoryBytes == nil {
		sample.MemoryUsedBytes = nil // it would stand in for the engine's
	}
}

// othersOnDevice is the mean load of other processes, resting engines among them, on the accelerators.
func (t *telemetry) othersOnDevice() *float64 {
	if t == nil || t.othersRead == 0 || !t.launch.shares() {
		return nil
	}
	return new(t.othersSum / float64(t.othersRead))
}
