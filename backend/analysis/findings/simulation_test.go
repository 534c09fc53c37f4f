package findings_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
)

// world is a simulated lab. Its figures are deviations on the log scale.
type world struct {
	waves, slots, candidates int
	auto                     bool
	gain                     float64 // of the candidates, in percent
	// rough adds device offsets, drift and outliers to the noise of launches and requests.
	rough bool
	// workloads splits the prompts. With any, the first is wild, and noise comes in bursts.
	workloads int
	// calm leaves only the noise of launches, which every workload shares.
	calm bool
}

const (
	launchNoise  = 0.023
	requestNoise = 0.01
	deviceNoise  = 0.03
	driftPerStep = -0.002
	// One request in 100 is 25% slower, and one launch in 50 is 8% slower.
	slowRequests, slowRequest = 0.01, 0.75
	slowLaunches, slowLaunch  = 0.02, 0.92
	// One launch in five meets a burst, which slows three requests in a row by up to 30%.
	burstLaunches, burstLength, burstDepth = 0.2, 3, 0.3
	wildNoise                              = 0.1

	simulatedPrompts = 12
)

func (w world) experiment() record.Experiment {
	plan := record.Plan{Waves: w.waves, AutoWaves: w.auto, MarginPct: 1, Slots: make([][]string, w.slots)}
	for i := range max(w.candidates, 1) + 1 {
		plan.Arms = append(plan.Arms, record.Arm{Name: fmt.Sprint(i)})
	}
	return record.Experiment{State: record.Finished, Plan: plan}
}

// run follows the real schedule, and stops where the real looks say.
func (w world) run(random *rand.Rand) findings.Outcome {
	e := w.experiment()
	offsets := []float64{deviceNoise * random.NormFloat64(), deviceNoise * random.NormFloat64()}
	var runs []analysis.Summary
	for i, step := range recipe.Schedule(e.Plan) {
		if w.auto && i%len(e.Plan.Arms) == 0 && slices.Contains(findings.Looks(e.Plan), step.Wave-1) &&
			findings.LookAt(e, runs, step.Wave-1).Stop != "" {
			break
		}
		for _, launch := range step.Launches {
			speed := math.Exp(launchNoise * random.NormFloat64())
			if w.rough {
				speed *= math.Exp(offsets[launch.Slot]+driftPerStep*float64(i)) * sometimes(random, slowLaunches, slowLaunch)
			}
			if launch.Arm != e.Plan.Arms[0].Name {
				speed *= 1 + w.gain/100
			}
			run := w.launch(random, speed)
			run.ID, run.Arm, run.Wave, run.Slot = fmt.Sprint(i, launch.Slot), launch.Arm, step.Wave, launch.Slot
			runs = append(runs, run)
		}
	}
	return findings.Judge(e, runs)
}

func sometimes(random *rand.Rand, share, factor float64) float64 {
	if random.Float64() < share {
		return factor
	}
	return 1
}

func (w world) launch(random *rand.Rand, speed float64) analysis.Summary {
	run := analysis.Summary{Status: analysis.Valid}
	for i := range w.workloads {
		run.Workloads = append(run.Workloads, analysis.WorkloadSummary{Name: fmt.Sprint(i)})
	}
	burstAt, burst := random.IntN(simulatedPrompts), sometimes(random, burstLaunches, 1-burstDepth*random.Float64())
	for prompt := range simulatedPrompts {
		rate, workload := float64(80+5*prompt)*speed, prompt*w.workloads/simulatedPrompts
		if !w.calm {
			rate *= math.Exp(requestNoise * random.NormFloat64())
		}
		if w.rough {
			rate *= sometimes(random, slowRequests, slowRequest)
		}
		if wild := w.workloads > 0 && !w.calm; wild && workload == 0 {
			rate *= math.Exp(wildNoise * random.NormFloat64())
		} else if wild && prompt >= burstAt && prompt < burstAt+burstLength {
			rate *= burst
		}
		run.Requests = append(run.Requests, analysis.RequestResult{Variant: prompt, Workload: fmt.Sprint(workload), DecodeTokS: &rate})
	}
	return run
}

// rates are percentages of experiments, but for the waves, which are a mean.
type rates struct {
	better, different float64 // some candidate was called so
	covered           float64 // every headline's interval held the truth
	workloadsCovered  float64 // and every workload's that was shown
	workloadsShown    float64 // of the workloads
	waves             float64
}

var trials = flag.Int("trials", 0, "experiments in each simulation, in place of the short run's")

// simulate runs so many experiments, unless the flag asks for another number.
func (w world) simulate(t *testing.T, short int) (r rates, slack func(pct float64) float64) {
	n := short
	if *trials > 0 {
		n = *trials
	}
	count := func(rate *float64, holds bool) {
		if holds {
			*rate += 100 / float64(n)
		}
	}
	random := rand.New(rand.NewPCG(2026, 1))
	for range n {
		var better, different, missed, workloadMissed bool
		for _, c := range w.run(random).Comparisons {
			miss := c.CILowPct != nil && (*c.CILowPct > w.gain || *c.CIHighPct < w.gain)
			if c.Headline {
				better, missed = better || c.Verdict == findings.Better, missed || miss
				different = different || c.Verdict == findings.Better || c.Verdict == findings.Worse
				r.waves += float64(c.Pairs) / float64(n*max(w.candidates, 1))
			} else if c.Metric == analysis.Decode && c.CILowPct != nil {
				workloadMissed = workloadMissed || miss
				r.workloadsShown += 100 / float64(n*w.workloads*max(w.candidates, 1))
			}
		}
		count(&r.better, better)
		count(&r.different, different)
		count(&r.covered, !missed)
		count(&r.workloadsCovered, !workloadMissed)
	}
	t.Logf("%+v: %+.2f", w, r)
	// A short run is allowed two standard errors. The full one, whose figures the docs give, is allowed none.
	return r, func(pct float64) float64 {
		if n >= 20000 {
			return 0
		}
		return 2 * math.Sqrt(pct*(100-pct)/float64(n))
	}
}

func TestSimulatedIdenticalArmsAreRarelyCalledDifferent(t *testing.T) {
	for _, w := range []world{
		{waves: 6, rough: true},
		{waves: 4, slots: 2, rough: true},
		{waves: 4, candidates: 4, rough: true},
	} {
		if r, slack := w.simulate(t, 500); r.different > 5+slack(5) {
			t.Error("over 5%")
		}
	}
}

func TestSimulatedGainOf5PercentIsFoundIn8Waves(t *testing.T) {
	if r, slack := (world{waves: 8, gain: 5, rough: true}).simulate(t, 500); r.better < 80-slack(80) {
		t.Error("under 80%")
	}
}

func TestSimulatedExperimentOfTheOfferedSizeSettlesTheChange(t *testing.T) {
	waves := findings.WavesToSettle(findings.Comparison{Pairs: 1, Confidence: 0.95}, 3)
	if r, slack := (world{waves: waves, gain: 3}).simulate(t, 500); r.better < 80-slack(80) || r.better > 90 {
		t.Error("want a little over 80%")
	}
}

func TestSimulatedLooksStopSoonerAndKeepTheirErrorRate(t *testing.T) {
	for _, c := range []struct {
		world
		found, waves float64
	}{
		{world{}, 0, 9}, {world{rough: true}, 0, 9},
		{world{gain: 3}, 67, 12}, {world{gain: 5}, 96, 9}, {world{gain: 10}, 99, 5}, {world{gain: 20}, 99, 3.7},
	} {
		c.world.waves, c.auto = 12, true
		r, slack := c.simulate(t, 200)
		if r.better < c.found-slack(c.found) || r.waves > c.waves || r.covered < 95-slack(5) {
			t.Errorf("want at least %g%% found in at most %g waves, and 95%% covered", c.found, c.waves)
		}
	}
}

func TestSimulatedWorkloadIntervalsHoldTogether(t *testing.T) {
	for _, w := range []world{
		{waves: 3, workloads: 6, gain: 10},
		{waves: 3, workloads: 4, gain: 10, calm: true},
		{waves: 6, workloads: 6, gain: 10},
		{waves: 12, auto: true, workloads: 4, gain: 10},
		{waves: 12, auto: true, workloads: 4, calm: true},
	} {
		if r, slack := w.simulate(t, 100); r.workloadsCovered < 95-slack(5) || r.workloadsShown < 80 {
			t.Error("want 95% covered, with most of them shown")
		}
	}
}
