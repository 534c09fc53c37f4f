package lab

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestALaunchWaitsForCoolAndIdleDevices(t *testing.T) {
	for name, c := range map[string]struct {
		want    record.Rest
		devices []string
		looks   int
		warning string
	}{
		"cools":        {record.Rest{CoolToC: 60, MaxWaitS: 600}, []string{"gpu"}, 4, ""},
		"idles":        {record.Rest{IdlePct: 10, MaxWaitS: 600}, []string{"gpu"}, 9, ""},
		"never cools":  {record.Rest{CoolToC: 20, MaxWaitS: 3}, []string{"gpu"}, 3, "for gpu to cool from 65 °C to 20 °C"},
		"has no probe": {record.Rest{CoolToC: 60, MaxWaitS: 600}, []string{"cpu"}, 1, "cpu, which gives no temperature"},
	} {
		looks := 0
		warnings := lo.Must(awaitRest(c.want, c.devices, func(string) ([]record.Sample, time.Duration, error) {
			looks++
			return []record.Sample{
				{Device: "gpu", Reading: record.Reading{TemperatureC: new(80 - 5*float64(looks)), BusyPct: new(0.0)}},
				{Device: "cpu", Reading: record.Reading{BusyPct: new(100 - 10*float64(looks))}},
			}, time.Duration(looks) * time.Second, nil
		}))
		if got := strings.Join(warnings, " "); looks != c.looks || !strings.Contains(got, c.warning) || c.warning == "" && got != "" {
			t.Errorf("%s: %d looks, want %d; warnings %q", name, looks, c.looks, got)
		}
	}
}

func TestARunSaysWhatItCouldNotWaitFor(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	id := run(t, l, planOf(t, launched(), shortDecode, "[experiment]\ncool_to_c = 1\nmax_wait_s = 0.5\n")).Runs[0].ID
	if warnings := strings.Join(lo.Must(l.store.Run(id)).Warnings, " "); !strings.Contains(warnings, "The launch ") {
		t.Errorf("no device is at 1 °C, but the run says only %q", warnings)
	}
}
