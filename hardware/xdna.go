package hardware

import "assay/backend/record"

// describeXDNA serves AMD's NPUs. It leaves the driver's own sensor query and
// hwmon alone, since each such reading can leak kernel memory.
func describeXDNA(t tree, d *device) {
	d.Firmware = optional(t.line(d.dir + "/fw_version"))
	d.Architecture = t.line(d.dir + "/vbnv")
	why := reasons(d.Unknown)
	why.note(fieldMemory, "it has none of its own, and uses the host's")
	why.note(fieldMemoryUsed, "it has none of its own, and uses the host's")
	why.note(fieldPowerCap, "it shares the package's limit, which the driver does not report")
	d.wire = func(m *meter) {
		m.slow = append(m.slow, m.clientUse(), func(tick, *record.Reading) {
			noteNPU(m.why, "it comes from the integrated Radeon's gpu_metrics, and there is no such GPU")
		})
	}
}

func joinNPU(npu, gpu *device) {
	npu.PowerDomain, npu.PowerCapW = packageDomain, gpu.PowerCapW
	npu.PowerScope = "the NPU alone, without the CPU and memory that feed it"
	npu.wire = func(m *meter) {
		read := m.metrics(gpu)
		m.slow = append(m.slow, m.clientUse(), packageThrottle(m, gpu, record.NPU))
		m.fast = append(m.fast, func(t tick, r *record.Reading) {
			table, err := read(t)
			r.PowerW, r.BusyPct, r.ClockMHz, r.TemperatureC = table.npuW, table.npuBusy, table.npuMHz, table.socC
			if err != nil {
				noteNPU(m.why, err.Error())
			}
			noteNPU(m.why, "the firmware leaves it unset in gpu_metrics")
		})
	}
}

func noteNPU(why reasons, reason string) {
	for _, field := range [...]string{fieldPower, fieldBusy, fieldClock, fieldTemperature} {
		why.note(field, reason)
	}
}
