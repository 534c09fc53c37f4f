package hardware

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"assay/backend/record"
)

const (
	// loadSpacing is the time between readings of /proc/stat for each thread
	// of the machine, since the kernel's work for one grows with their number.
	loadSpacing = 5 * time.Millisecond
	// clockedCPUs bounds how many threads are asked for their clock.
	clockedCPUs = 8
)

func wireHost(m *meter, cpu *processor) {
	load := &hostLoad{
		meter: m, stat: m.gauge("proc/stat", 256), spacing: time.Duration(cpu.Threads) * loadSpacing,
		processes: map[int]*gauge{},
	}
	m.closers = append(m.closers, func() { load.keep(nil) })
	m.fast = append(m.fast, load.read, hostPower(m, cpu))
	m.slow = append(m.slow, hostMemory(m), hostClock(m), hostTemperature(m))
	if cpu.packageGPU != nil {
		m.slow = append(m.slow, packageThrottle(m, cpu.packageGPU, record.CPU))
	}
}

// absent is a sensor that only says why there is none.
func (m *meter) absent(field, reason string) sensor {
	return func(tick, *record.Reading) { m.why.note(field, reason) }
}

func hostPower(m *meter, cpu *processor) sensor {
	if cpu.packageGPU != nil {
		return packagePower(m, cpu.packageGPU)
	}
	packages := slices.Collect(maps.Values(cpu.rapl))
	if len(packages) == 0 {
		return m.absent(fieldPower, "the kernel shows no RAPL counter")
	}
	if _, err := m.tree.number(packages[0].pattern); err != nil {
		return m.absent(fieldPower, "RAPL is for root alone on most kernels: "+err.Error())
	}
	return m.counters(packages...)
}

func hostMemory(m *meter) sensor {
	file := m.gauge("proc/meminfo", 256)
	return func(t tick, r *record.Reading) {
		raw, _ := file.bytes(t)
		r.MemoryUsedBytes = difference(meminfoValue(raw, "MemTotal:"), meminfoValue(raw, "MemAvailable:"))
		m.why.note(fieldMemoryUsed, "/proc/meminfo gives no MemAvailable")
	}
}

func nodeMemory(m *meter, node numaNode) sensor {
	file := m.gauge(fmt.Sprintf("%s/node%d/meminfo", nodeDir, node.Node), 256)
	return func(t tick, r *record.Reading) {
		raw, _ := file.bytes(t)
		r.MemoryUsedBytes = difference(meminfoValue(raw, "MemTotal:"), meminfoValue(raw, "MemFree:"))
	}
}

func meminfoValue(raw []byte, key string) *uint64 {
	_, rest, _ := bytes.Cut(raw, []byte(key))
	number, _, _ := bytes.Cut(rest, []byte("kB"))
	value, err := strconv.ParseUint(string(bytes.TrimSpace(number)), 10, 54)
	if err != nil {
		return nil
	}
	return new(value << 10)
}

func difference(total, free *uint64) *uint64 {
	if total == nil || free == nil || *free > *total {
		return nil
	}
	return new(*total - *free)
}

func hostClock(m *meter) sensor {
	files := m.tree.glob(cpuDir + "/cpu[0-9]*/cpufreq/scaling_cur_freq")
	if len(files) == 0 {
		return m.absent(fieldClock, "the kernel shows no cpufreq files")
	}
	var spread []string
	for i := 0; i < len(files); i += (len(files) + clockedCPUs - 1) / clockedCPUs {
		spread = append(spread, files[i])
	}
	return m.highest(clock, spread, milli)
}

func hostTemperature(m *meter) sensor {
	var files []string
	for _, name := range cpuHwmons(m.tree) {
		files = append(files, path.Dir(name)+"/temp1_input") // the package's, or Tctl
	}
	if len(files) == 0 {
		return m.absent(fieldTemperature, "neither coretemp nor k10temp is loaded")
	}
	return m.highest(temperature, files, milli)
}

// cpuHwmons lists the name files of the CPU's thermal drivers.
func cpuHwmons(t tree) []string {
	return slices.DeleteFunc(t.glob("sys/class/hwmon/*/name"), func(name string) bool {
		return !slices.Contains([]string{"coretemp", "k10temp", "zenpower", "cpu_thermal"}, t.line(name))
	})
}

func (m *meter) highest(q quantity, files []string, divisor float64) sensor {
	var sensors []sensor
	for _, file := range files {
		sensors = append(sensors, m.file(q, file, divisor))
	}
	return func(t tick, r *record.Reading) {
		var highest *float64
		for _, read := range sensors {
			read(t, r)
			if value := *q.in(r); value != nil && (highest == nil || *value > *highest) {
				highest = value
			}
		}
		*q.in(r) = highest
	}
}

// cpuTime is time summed over all threads, in clock ticks.
type cpuTime struct{ busy, total uint64 }

// share is the percentage of the time since before that was busy, less what is excused.
func (c cpuTime) share(before cpuTime, excused uint64) *float64 {
	if before.total == 0 || c.total <= before.total {
		return nil
	}
	busy := float64(c.busy) - float64(before.busy) - float64(excused)
	return new(min(max(100*busy/float64(c.total-before.total), 0), 100))
}

// hostLoad splits the CPU's time between the run and everything else.
type hostLoad struct {
	*meter
	stat    *gauge
	spacing time.Duration
	due     time.Duration
	last    cpuTime

	processes map[int]*gauge
	lastSlow  cpuTime
	spent     map[int]uint64 // by each of our processes, at lastSlow
}

func (h *hostLoad) read(t tick, r *record.Reading) {
	if t.now < h.due && !t.slow {
		return
	}
	h.due = t.now + h.spacing
	raw, err := h.stat.bytes(t)
	var now cpuTime
	if err == nil {
		now, err = parseStat(raw)
	}
	if err != nil {
		r.BusyPct, r.OthersBusyPct = known(h.why, fieldBusy, 0.0, err), nil
		return
	}
	if now != h.last {
		r.BusyPct, h.last = now.share(h.last, 0), now
	}
	h.why.note(fieldBusy, oneReading)
	if t.slow {
		h.split(t, now, r)
	}
}

// split leaves the others' load unknown over an interval in which one of our
// processes came or went, because its share of that interval is unknown.
func (h *hostLoad) split(t tick, now cpuTime, r *record.Reading) {
	r.OthersBusyPct, r.EngineMemoryBytes = nil, nil
	if len(t.engine) == 0 {
		h.spent = nil
		return
	}
	ours := engines.ours(h.tree)
	h.keep(ours)
	spent := make(map[int]uint64, len(ours))
	var gained, resident uint64
	steady := true
	for _, pid := range ours {
		raw, _ := h.processes[pid].bytes(t)
		ticks, pages, ok := parseProcessStat(raw)
		if !ok {
			continue
		}
		before, seen := h.spent[pid]
		spent[pid], gained, steady = ticks, gained+ticks-before, steady && seen && ticks >= before
		if slices.Contains(t.engine, pid) {
			resident += pages * uint64(os.Getpagesize())
		}
	}
	if resident > 0 {
		r.EngineMemoryBytes = &resident
		if steady && len(spent) == len(h.spent) {
			r.OthersBusyPct = now.share(h.lastSlow, gained)
		}
	}
	h.spent, h.lastSlow = spent, now
}

// keep holds the stat file of each of these processes open, and of no other.
func (h *hostLoad) keep(pids []int) {
	for pid, file := range h.processes {
		if !slices.Contains(pids, pid) {
			file.close()
			delete(h.processes, pid)
		}
	}
	for _, pid := range pids {
		if h.processes[pid] == nil {
			h.processes[pid] = &gauge{tree: h.tree, pattern: processDir(pid) + "/stat", buffer: make([]byte, 1024)}
		}
	}
}

func processDir(pid int) string { return "proc/" + strconv.Itoa(pid) }

// parseStat reads the first line of /proc/stat. Time stolen by a hypervisor
// counts as busy; guest time is part of user time already.
func parseStat(raw []byte) (cpuTime, error) {
	const idle, waiting, steal = 4, 5, 8
	line, _, _ := bytes.Cut(raw, []byte("\n"))
	var sum cpuTime
	column := 0
	for field := range bytes.FieldsSeq(line) {
		if column > 0 && column <= steal {
			ticks, err := strconv.ParseUint(string(field), 10, 56)
			if err != nil {
				return cpuTime{}, oddError("stat", line)
			}
			if sum.total += ticks; column != idle && column != waiting {
				sum.busy += ticks
			}
		}
		column++
	}
	if column <= idle {
		return cpuTime{}, errors.New("/proc/stat gives no CPU times")
	}
	return sum, nil
}

// parseProcessStat counts its fields from the end of the name, which may hold spaces and brackets.
func parseProcessStat(raw []byte) (ticks, residentPages uint64, ok bool) {
	const user, system, resident = 11, 12, 21
	fields := bytes.Fields(raw[bytes.LastIndexByte(raw, ')')+1:])
	if len(fields) <= resident {
		return 0, 0, false
	}
	number := func(i int) uint64 {
		value, _ := strconv.ParseUint(string(fields[i]), 10, 48)
		return value
	}
	return number(user) + number(system), number(resident), true
}
