package analysis

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

// world is a simulated lab. Its figures are deviations on the log scale.
type world struct {
	waves, slots, candidates int
	gain                     float64 // of the candidates, as a factor
	// rough adds device offsets, drift and outliers to the noise of launches and requests.
	rough bool
}

const (
	launchNoise  = 0.023
	requestNoise = 0.01
	deviceNoise  = 0.03
	driftPerStep = -0.002
	// One request in 100 is 25% slower, and one launch in 50 is 8% slower.
	slowRequests, slowRequest = 0.01, 0.75
	slowLaunches, slowLaunch  = 0.02, 0.92

	simulatedPrompts = 12
)

func (w world) simulate(random *rand.Rand) (record.Experiment, []Summary) {
	roughness := lo.Ternary(w.rough, 1.0, 0)
	outlier := func(share, factor float64) float64 { return lo.Ternary(random.Float64() < share*roughness, factor, 1) }
	e := experiment(w.waves, lo.Times(w.candidates+1, func(i int) string { return fmt.Sprint(i) })...)
	e.Plan.Slots = make([][]string, w.slots)
	offsets := lo.Times(w.slots, func(int) float64 { return roughness * deviceNoise * random.NormFloat64() })
	arms := len(e.Plan.Arms)
	var runs []Summary
	for step := range w.waves * arms {
		wave := step / arms
		for slot, offset := range offsets {
			arm := (lo.Ternary(wave%2 == 0, step%arms, arms-1-step%arms) + slot) % arms
			speed := math.Exp(offset+roughness*driftPerStep*float64(step)+launchNoise*random.NormFloat64()) *
				outlier(slowLaunches, slowLaunch) * lo.Ternary(arm > 0, w.gain, 1)
			run := Summary{ID: fmt.Sprint(step, slot), Experiment: e.ID, Arm: e.Plan.Arms[arm].Name, Wave: wave + 1, Slot: slot, Status: Valid}
			run.Requests = lo.Times(simulatedPrompts, func(prompt int) RequestResult {
				rate := float64(80+5*prompt) * speed * math.Exp(requestNoise*random.NormFloat64()) * outlier(slowRequests, slowRequest)
				return RequestResult{Variant: prompt, DecodeTokS: &rate}
			})
			runs = append(runs, run)
		}
	}
	return e, runs
}

// rates returns the percentages of experiments in which some candidate was called better, and different.
func (w world) rates(trials int) (better, different float64) {
	random := rand.New(rand.NewPCG(2026, 1))
	for range trials {
		headlines := lo.Filter(Judge(w.simulate(random)).Comparisons, func(c Comparison, _ int) bool { return c.Headline })
		if lo.SomeBy(headlines, func(c Comparison) bool { return c.Verdict == Better }) {
			better++
		}
		if lo.SomeBy(headlines, func(c Comparison) bool { return c.Verdict == Better || c.Verdict == Worse }) {
			different++
		}
	}
	return 100 * better / float64(trials), 100 * different / float64(trials)
}

var trials = flag.Int("trials", 1000, "experiments in each simulation")

// simulationError is two standard errors of a percentage from a short
// simulation. The full one, whose figures the docs give, is allowed none.
func simulationError(pct float64) float64 {
	return lo.Ternary(*trials >= 20000, 0, 2*math.Sqrt(pct*(100-pct)/float64(*trials)))
}

func TestSimulatedIdenticalArmsAreRarelyCalledDifferent(t *testing.T) {
	for _, w := range []world{
		{waves: 6, slots: 1, candidates: 1, gain: 1, rough: true},
		{waves: 8, slots: 1, candidates: 1, gain: 1, rough: true},
		{waves: 4, slots: 2, candidates: 1, gain: 1, rough: true},
		{waves: 4, slots: 1, candidates: 4, gain: 1, rough: true},
	} {
		_, different := w.rates(*trials)
		t.Logf("%+v: called different %.2f%% of the time", w, different)
		if different > 5+simulationError(5) {
			t.Errorf("%+v: over 5%%", w)
		}
	}
}

func TestSimulatedGainOf5PercentIsFoundIn8Waves(t *testing.T) {
	for _, slots := range []int{1, 2} {
		w := world{waves: 8, slots: slots, candidates: 1, gain: 1.05, rough: true}
		better, _ := w.rates(*trials)
		t.Logf("%+v: found %.2f%% of the time", w, better)
		if better < 80 {
			t.Errorf("%+v: under 80%%", w)
		}
	}
}

func TestSimulatedExperimentOfTheOfferedSizeSettlesTheChange(t *testing.T) {
	waves := WavesToSettle(Comparison{Pairs: 1, Confidence: 0.95}, 3)
	better, _ := world{waves: waves, slots: 1, candidates: 1, gain: 1.03}.rates(*trials)
	t.Logf("%d waves found 3%% %.2f%% of the time", waves, better)
	if better < 80-simulationError(80) || better > 90 {
		t.Error("want a little over 80%, within the simulation's own error")
	}
}
