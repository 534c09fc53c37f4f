package analysis

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

// sample adds a device's readings at 10 Hz over the whole run.
func sample(run *record.Run, device string, read func(at time.Duration) record.Reading) {
	run.Workload.TelemetryHz = 10
	for at := time.Duration(0); at < run.Requests[len(run.Requests)-1].Ended+100*made.Millisecond; at += 100 * made.Millisecond {
		run.Telemetry = append(run.Telemetry, record.Sample{At: at, Device: device, Reading: read(at)})
	}
	slices.SortStableFunc(run.Telemetry, func(a, b record.Sample) int { return cmp.Compare(a.At, b.At) })
}

func steady(watts float64) func(time.Duration) record.Reading {
	return func(time.Duration) record.Reading { return record.Reading{PowerW: &watts} }
}

// tenSeconds holds one request of 101 tokens that takes 10.1 s.
func tenSeconds() record.Run { return made.ValidRun(made.AtRate("p", "chat", 10)) }

func TestEnergy(t *testing.T) {
	second := record.Device{ID: "second", Kind: record.GPU}
	for _, c := range []struct {
		name         string
		prepare      func(*record.Run)
		joules, peak float64
	}{
		{"from power, without the host's", func(r *record.Run) { sample(r, made.Card.ID, steady(200)); sample(r, "cpu", steady(50)) }, 20, 200},
		{"from a counter that is reset", func(r *record.Run) {
			sample(r, made.Card.ID, func(at time.Duration) record.Reading {
				return record.Reading{EnergyJ: new(150 * (at % (4 * time.Second)).Seconds())}
			})
		}, 15, made.Unknown},
		{"of a split model", func(r *record.Run) {
			r.Identity.Devices = append(r.Identity.Devices, second)
			sample(r, made.Card.ID, steady(200))
			sample(r, second.ID, steady(100))
		}, 30, 300},
		{"of one package, once", func(r *record.Run) {
			r.Identity.Devices = []record.Device{{ID: "igpu", PowerDomain: "soc"}, {ID: "npu", PowerDomain: "soc"}}
			sample(r, "npu", steady(2))
			sample(r, "igpu", steady(90))
		}, 9, 90},
		{"unknown when one card is silent", func(r *record.Run) {
			r.Identity.Devices = append(r.Identity.Devices, second)
			sample(r, made.Card.ID, steady(200))
		}, made.Unknown, made.Unknown},
		{"unknown when the card vanishes", func(r *record.Run) { sample(r, made.Card.ID, steady(200)); r.Telemetry = r.Telemetry[:10] }, made.Unknown, made.Unknown},
		{"never for another host", func(r *record.Run) { sample(r, made.Card.ID, steady(200)); r.Identity.Engine.Remote = true }, made.Unknown, made.Unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := tenSeconds()
			c.prepare(&run)
			s := Summarize(run)
			made.Near(t, "the run's J/token", lo.FromPtr(s.Telemetry).JoulesPerToken, c.joules)
			made.Near(t, "the request's J/token", s.Requests[0].JoulesPerToken, c.joules)
			made.Near(t, "peak power", lo.FromPtr(s.Telemetry).PeakPowerW, c.peak)
			if explained := strings.Contains(limitText(s.Limits, LimitUnmeasured), "energy"); explained != (s.Requests[0].JoulesPerToken == nil) {
				t.Errorf("limits %v", s.Limits)
			}
		})
	}
}

func TestSimultaneousRequestsShareTheirEnergy(t *testing.T) {
	run := chats(4)
	sample(&run, made.Card.ID, steady(200))
	made.Near(t, "J/token", Summarize(run).Metrics[JoulesPerToken].Median, 200*1.1/404)
}

func TestABlipIsNeitherThrottlingNorABusyMachine(t *testing.T) {
	for lasting, want := range map[time.Duration]bool{300 * made.Millisecond: false, 4 * time.Second: true} {
		run := tenSeconds()
		sample(&run, made.Card.ID, func(at time.Duration) record.Reading {
			if at < lasting {
				return record.Reading{Throttle: []string{"thermal"}}
			}
			return record.Reading{}
		})
		sample(&run, "cpu", func(at time.Duration) record.Reading {
			if at < lasting {
				return record.Reading{OthersBusyPct: new(100.0)}
			}
			return record.Reading{OthersBusyPct: new(2.0)}
		})
		for _, code := range []string{limitThrottled, limitBusyMachine} {
			if text := limitText(Summarize(run).Limits, code); (text != "") != want {
				t.Errorf("after %v, %s = %q", lasting, code, text)
			}
		}
	}
}

func TestARateAboveTheCeilingIsFlaggedUnlessSpeculated(t *testing.T) {
	run := made.ValidRun(made.AtRate("p", "chat", 150))
	run.Identity.Devices[0].BandwidthGBs, run.Identity.Model.ActiveBytes = new(600.0), 6e9
	s := Summarize(run)
	made.Near(t, "share", &s.Ceiling.SharePct, 150)
	run.Identity.Engine.Speculation = "draft-mtp"
	if limitText(s.Limits, limitAboveCeiling) == "" || limitText(Summarize(run).Limits, limitAboveCeiling) != "" {
		t.Errorf("without speculation %v\nwith %v", s.Limits, Summarize(run).Limits)
	}
}

func TestOnlyATensorSplitRaisesTheCeiling(t *testing.T) {
	run := made.ValidRun(made.AtRate("p", "chat", 50))
	run.Identity.Devices[0].BandwidthGBs, run.Identity.Model.ActiveBytes = new(600.0), 6e9
	second := run.Identity.Devices[0]
	second.ID = "second"
	run.Identity.Devices = append(run.Identity.Devices, second)
	for arg, want := range map[string]float64{"-ngl=99": 100, "-sm=layer": 100, "-sm=tensor": 200, "-tp=2": 200} {
		run.Identity.Engine.Args = []string{arg}
		made.Near(t, arg, &Summarize(run).Ceiling.TokS, want)
	}
}
