package hardware

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"assay/backend/record"
)

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expect compares values of a device's JSON, named by paths such as "telemetry.power_w".
// A null must have its reason.
func expect(t *testing.T, d *device, want map[string]any) {
	t.Helper()
	if d == nil {
		t.Fatal("the device was not found")
	}
	document := reencode(t, d)
	for name, value := range want {
		got, last := document, ""
		for last = range strings.SplitSeq(name, ".") {
			object, _ := got.(map[string]any)
			got = object[last]
		}
		equal(t, d.ID+" "+name, got, reencode(t, value))
		if value == nil && d.Unknown[last] == "" {
			t.Errorf("%s %s is null without a reason", d.ID, name)
		}
	}
}

func reencode(t *testing.T, value any) (decoded any) {
	t.Helper()
	raw, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(raw, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func adviceCodes(m *Machine) []string {
	var codes []string
	for _, advice := range m.Advice {
		codes = append(codes, advice.Device+" "+advice.Code)
	}
	return codes
}

// stepper samples on a clock that the test moves.
type stepper struct {
	*Sampler
	at     time.Duration
	engine []int
}

func newStepper(t testing.TB, root string, ids ...string) *stepper {
	s := &stepper{Sampler: Probe(root).Sampler(ids, record.StartClock())}
	s.now = func() time.Duration { return s.at }
	t.Cleanup(s.Close)
	return s
}

func (s *stepper) after(step time.Duration, id string) record.Reading {
	s.at += step
	samples := s.Sample(s.engine)
	return samples[slices.IndexFunc(samples, func(sample record.Sample) bool { return sample.Device == id })].Reading
}
