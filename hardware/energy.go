package hardware

import (
	"cmp"
	"time"

	"assay/backend/record"
)

const (
	// maxBridge is the longest gap in the readings that is filled with the last known power.
	maxBridge = 3 * time.Second
	// minInterval keeps two readings in quick succession from giving a wild rate.
	minInterval = 20 * time.Millisecond
)

// energy totals a device's joules. After a gap too long to bridge the total
// is unknown for good: one that left the gap out would flatter the run.
type energy struct {
	joules  float64
	watts   *float64 // the last known
	at      time.Duration
	started bool
	gap     bool // a reading has failed since at
	lost    bool
}

func (e *energy) total() *float64 {
	if e.lost {
		return nil
	}
	return new(e.joules)
}

// integrate adds a reading of power by the trapezoid rule.
func (e *energy) integrate(now time.Duration, watts *float64) *float64 {
	if watts == nil {
		e.gap = e.started
		return nil
	}
	if e.started {
		e.lost = e.lost || e.gap && now-e.at > maxBridge
		e.joules += (*e.watts + *watts) / 2 * (now - e.at).Seconds()
	}
	e.watts, e.at, e.started, e.gap = watts, now, true, false
	return e.total()
}

// count adds what a counter gained, and returns the power over that interval.
// Where the counter was reset, the last known power stands in for the total.
func (e *energy) count(now time.Duration, joules float64, continuous bool) *float64 {
	elapsed := now - e.at
	e.at = now
	if watts := joules / elapsed.Seconds(); continuous && power.possible(watts) {
		e.joules, e.watts = e.joules+joules, &watts
		return e.watts
	}
	if e.watts == nil || elapsed > maxBridge {
		e.lost = true
	} else {
		e.joules += *e.watts * elapsed.Seconds()
	}
	return nil
}

// counter is a file that counts microjoules.
type counter struct {
	pattern string
	wrapsAt int64 // 0 where the driver undoes the wraps itself

	gauge     *gauge
	last, now int64
}

// gain is false where the counter started over.
func (c *counter) gain() (int64, bool) {
	if c.now >= c.last {
		return c.now - c.last, true
	}
	return c.now + c.wrapsAt - c.last, c.wrapsAt >= c.last
}

// counters is a sensor that takes power and energy from the sum of counters.
func (m *meter) counters(counters ...counter) sensor {
	m.counted = true
	sum := &counterSum{meter: m, parts: append([]counter{}, counters...)}
	for i := range sum.parts {
		sum.parts[i].gauge = m.gauge(sum.parts[i].pattern, numberBytes)
	}
	return sum.read
}

type counterSum struct {
	*meter
	parts []counter
}

// read moves each counter's baseline only when it has used the gain, so that
// joules from an interval too short for a rate count in the next one.
func (s *counterSum) read(t tick, r *record.Reading) {
	var gained int64
	var failure error
	continuous := true
	for i := range s.parts {
		part := &s.parts[i]
		value, err := part.gauge.number(t)
		part.now, failure = value, cmp.Or(failure, err)
		gain, ok := part.gain()
		gained, continuous = gained+gain, continuous && ok
	}
	elapsed := t.now - s.energy.at
	switch {
	case failure != nil:
		r.PowerW, r.EnergyJ = known(s.why, fieldPower, 0.0, failure), nil
		return
	case !s.energy.started:
		s.energy.started, s.energy.at = true, t.now
		r.EnergyJ = s.energy.total()
		if !s.tree.live() {
			s.why.note(fieldPower, "it comes from an energy counter: "+oneReading)
		}
	case gained == 0 || elapsed < minInterval:
		// A counter may step more slowly than it is read. One that stands still is broken, not at 0 W.
		if elapsed > maxBridge || r.PowerW == nil {
			r.PowerW, r.EnergyJ = nil, nil
			s.why.note(fieldPower, "the energy counter did not advance")
		}
		return
	default:
		r.PowerW = s.energy.count(t.now, float64(gained)/micro, continuous)
		r.EnergyJ = s.energy.total()
	}
	for i := range s.parts {
		s.parts[i].last = s.parts[i].now
	}
}
