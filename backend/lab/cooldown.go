package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/lab/internal/prepare"
	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// restLook is the time between two looks at the sensors, and so the stretch over which a load is measured.
const restLook = time.Second

// rest waits before some launches for what the plan asks: cool devices, or an
// idle machine. It returns warnings for their runs, on what it could not see or did not get.
func (e *experiment) rest(ctx context.Context, steps []recipe.Step) (warnings []string, err error) {
	if e.Plan.Rest == (record.Rest{}) {
		return nil, nil
	}
	ids := prepare.DeviceIDs(e.devicesOf(steps, (*prepare.Arm).Expected))
	clock := record.StartClock()
	sampler := e.lab.Machine().Sampler(ids, clock)
	defer sampler.Close()
	sampler.Sample(nil) // a load is a difference between two readings
	return awaitRest(e.Plan.Rest, ids, func(waitingFor string) ([]record.Sample, time.Duration, error) {
		e.progress.Activity("Waiting for "+waitingFor, 0, 0)
		if !wait.For(ctx, restLook) {
			return nil, 0, ctx.Err()
		}
		return sampler.Sample(nil), clock.Now(), nil
	})
}

// awaitRest looks until the samples show what is wanted, or its time is up.
func awaitRest(
	want record.Rest, devices []string, look func(waitingFor string) ([]record.Sample, time.Duration, error),
) (warnings []string, err error) {
	for waitingFor := "a reading of the sensors"; ; {
		samples, waited, err := look(waitingFor)
		if err != nil {
			return nil, err
		}
		unmet, unknown := unmetConditions(want, devices, samples)
		if len(unmet) == 0 {
			return unknown, nil
		}
		waitingFor = strings.Join(unmet, " and ")
		if waited.Seconds() >= want.MaxWaitS {
			gaveUp := fmt.Sprintf("The launch went ahead after waiting %s for %s.", format.Duration(waited), waitingFor)
			return append(unknown, gaveUp), nil
		}
	}
}

// unmetConditions says what the samples still lack, and what they cannot tell.
// The host counts for idleness always, and for temperature only when it does the work.
func unmetConditions(want record.Rest, devices []string, samples []record.Sample) (unmet, unknown []string) {
	check := func(sample record.Sample, reading *float64, limit float64, sensor, goal string) {
		switch {
		case limit == 0:
		case reading == nil:
			unknown = append(unknown, fmt.Sprintf("The launch could not wait for %s, which gives no %s.", sample.Device, sensor))
		case *reading > limit:
			unmet = append(unmet, fmt.Sprintf(goal, sample.Device, *reading, limit))
		}
	}
	for _, sample := range samples {
		if slices.Contains(devices, sample.Device) {
			check(sample, sample.TemperatureC, want.CoolToC, "temperature", "%s to cool from %.0f °C to %g °C")
		}
		check(sample, lo.CoalesceOrEmpty(sample.BusyPct, sample.OthersBusyPct), want.IdlePct, "load", "the load of %s to fall from %.0f%% to %g%%")
	}
	return unmet, unknown
}
