package lab

import (
	"sync"
	"time"

	"assay/backend/record"
)

// pidsEvery is how often the engine's processes are listed anew, which costs more than a sample.
const pidsEvery = 5 * time.Second

// startTelemetry samples the launch's devices and the host until stop is called.
func (l *launch) startTelemetry() (stop func()) {
	hz := l.record.Workload.TelemetryHz
	if hz <= 0 || l.record.Identity.Engine.Remote {
		return func() {}
	}
	sampler := l.experiment.lab.Machine().Sampler(deviceIDs(l.record.Identity.Devices), l.clock)
	pids, listed := l.server.PIDs(), time.Now()
	sample := func() {
		if time.Since(listed) > pidsEvery {
			pids, listed = l.server.PIDs(), time.Now()
		}
		l.recorder.addSamples(l.attribute(sampler.Sample(pids), len(pids) > 0))
	}

	stopped := make(chan struct{})
	var sampling sync.WaitGroup
	sample()
	sampling.Go(func() {
		ticker := time.NewTicker(seconds(1 / hz))
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				sample()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		sampling.Wait()
		sample() // so that samples enclose the last token
		sampler.Close()
	}
}

// attribute makes the load of others unknown where it would hold this
// experiment's own work: an engine that cannot be found, or those of other slots.
func (l *launch) attribute(samples []record.Sample, engineFound bool) []record.Sample {
	for i := range samples {
		if !engineFound || (!l.alone && samples[i].Device == record.HostDevice) {
			samples[i].OthersBusyPct = nil
		}
	}
	return samples
}
