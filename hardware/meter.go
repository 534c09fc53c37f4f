package hardware

import (
	"bytes"
	"cmp"
	"os"
	"strconv"
	"time"

	"assay/backend/record"
)

// tick is one moment of sampling.
type tick struct {
	now    time.Duration
	since  time.Duration // when sampling began, or was last resumed
	slow   bool          // the slow sensors are due
	engine []int         // the engine's processes
}

// sensor writes its own fields of a reading, each as a new value or nil, so
// that samples already handed out never change.
type sensor func(tick, *record.Reading)

// meter reads one device. What a slow sensor wrote stands until it is next due.
type meter struct {
	id         string
	tree       tree
	clients    *clientWatch
	fast, slow []sensor
	why        reasons
	reading    record.Reading
	energy     energy
	counted    bool // a counter gives the energy, so power need not be integrated
	closers    []func()
}

func (m *meter) read(t tick) record.Reading {
	if t.slow {
		for _, read := range m.slow {
			read(t, &m.reading)
		}
	}
	for _, read := range m.fast {
		read(t, &m.reading)
	}
	if !m.counted {
		m.reading.EnergyJ = m.energy.integrate(t.now, m.reading.PowerW)
	}
	return m.reading
}

func (m *meter) close() {
	for _, release := range m.closers {
		release()
	}
	m.closers = nil
}

// gauge is a file kept open and read from its start, one system call a reading.
type gauge struct {
	tree    tree
	pattern string // a glob, since hwmon's number changes when a driver binds again
	file    *os.File
	buffer  []byte
	err     error
}

func (m *meter) gauge(pattern string, size int) *gauge {
	g := &gauge{tree: m.tree, pattern: pattern, buffer: make([]byte, size)}
	m.closers = append(m.closers, g.close)
	return g
}

// numberBytes holds any one number.
const numberBytes = 32

// bytes is valid until the next call. A file that failed is looked for again
// on slow ticks, so that a device may vanish and come back.
func (g *gauge) bytes(t tick) ([]byte, error) {
	if g.file == nil {
		if g.err == nil || t.slow {
			g.file, g.err = g.tree.open(cmp.Or(g.tree.first(g.pattern), g.pattern))
		}
		if g.err != nil {
			return nil, g.err
		}
	}
	n, err := readStart(g.file, g.buffer)
	if err != nil {
		return nil, g.fail(fileError(g.pattern, err))
	}
	return g.buffer[:n], nil
}

func (g *gauge) number(t tick) (int64, error) {
	raw, err := g.bytes(t)
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseInt(string(bytes.Trim(raw, " \t\r\n\x00")), 10, 64)
	if err != nil {
		return 0, g.fail(oddError(g.pattern, raw))
	}
	return value, nil
}

func (g *gauge) fail(err error) error {
	g.close()
	g.err = err
	return err
}

func (g *gauge) close() {
	if g.file != nil {
		_ = g.file.Close()
		g.file = nil
	}
}

// quantity is a field of a reading, with the range outside which a value is a fault.
type quantity struct {
	field    string
	min, max float64
	in       func(*record.Reading) **float64
}

var (
	temperature       = quantity{fieldTemperature, -60, 160, func(r *record.Reading) **float64 { return &r.TemperatureC }}
	memoryTemperature = quantity{"memory_temperature_c", 1, 160, func(r *record.Reading) **float64 { return &r.MemoryTemperatureC }}
	power             = quantity{fieldPower, 0, 4000, func(r *record.Reading) **float64 { return &r.PowerW }}
	clock             = quantity{fieldClock, 0, 10000, func(r *record.Reading) **float64 { return &r.ClockMHz }}
	busy              = quantity{fieldBusy, 0, 100, func(r *record.Reading) **float64 { return &r.BusyPct }}
)

func (q quantity) possible(value float64) bool { return value >= q.min && value <= q.max }

// What to divide a file's number by.
const (
	whole = 1
	milli = 1e3
	micro = 1e6
)

// file is a sensor that takes a quantity from a file of one number.
func (m *meter) file(q quantity, pattern string, divisor float64) sensor {
	g := m.gauge(pattern, numberBytes)
	return func(t tick, r *record.Reading) {
		raw, err := g.number(t)
		value := float64(raw) / divisor
		if err == nil && !q.possible(value) {
			err = oddError(pattern, strconv.AppendInt(nil, raw, 10))
		}
		*q.in(r) = known(m.why, q.field, value, err)
	}
}

// memoryFiles is a sensor for the sum of files that count bytes in use.
func (m *meter) memoryFiles(patterns ...string) sensor {
	var gauges []*gauge
	for _, pattern := range patterns {
		gauges = append(gauges, m.gauge(pattern, numberBytes))
	}
	return func(t tick, r *record.Reading) {
		var sum uint64
		var failure error
		for _, g := range gauges {
			used, err := g.number(t)
			if used < 0 {
				err = oddError(g.pattern, strconv.AppendInt(nil, used, 10))
			}
			sum, failure = sum+uint64(max(used, 0)), cmp.Or(failure, err)
		}
		r.MemoryUsedBytes = known(m.why, fieldMemoryUsed, sum, failure)
	}
}
