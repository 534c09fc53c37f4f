package lab

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// workOf returns the timed requests of one launch in each of a plan's waves.
func workOf(plan record.Plan) []int {
	requests := make([]int, plan.Waves)
	for wave := range requests {
		if wave == 0 || (plan.Quick && wave == analysis.FirstLook) {
			one := recipe.ForWave(plan, wave+1)
			requests[wave] = plannedRequests(one, recipe.Batches(one))
		} else {
			requests[wave] = requests[wave-1]
		}
	}
	return requests
}

// expectTime goes by earlier runs on this machine, since nothing else tells an engine's speed.
func (p *Preview) expectTime(plan record.Plan, past []precedent, stepsPerWave float64, requests []int) {
	if duration := plan.Workload.DurationS; duration > 0 {
		p.Seconds, p.Basis = new(duration*stepsPerWave*float64(plan.Waves)), "the soak's duration, without loading"
		return
	}
	soonest := analysis.Looks(plan)[0]
	after := func(waves int) float64 {
		each := float64(lo.Sum(requests[:waves])) / float64(waves)
		known := lo.Compact(lo.Map(past, func(one precedent, _ int) float64 { return one.launchSeconds(plan.Workload, each) }))
		return lo.Mean(known) * stepsPerWave * float64(waves)
	}
	most := after(plan.Waves)
	if !(most > 0) {
		p.Basis = "no earlier run of this model here" + roughGuide(plan, stepsPerWave*float64(lo.Sum(requests[:soonest])))
		return
	}
	p.Seconds, p.Basis = &most, "earlier runs of this model here"
	if plan.AutoWaves {
		p.SoonestS = new(after(soonest))
	}
}

// roughGuide gives the scale of the wait at a round speed, where decoding is nearly all of it.
func roughGuide(plan record.Plan, requests float64) string {
	const tokS = 50
	if analysis.LaneOf(plan.Workload.Lane).Name != analysis.Lanes[0].Name {
		return "; the time left shows once requests are answered"
	}
	until := "its answers take"
	if plan.AutoWaves {
		until = "the answers before the first look take"
	}
	return fmt.Sprintf("; at %d tok/s, %s up to %s", tokS, until, format.Seconds(requests*float64(plan.Workload.MaxTokens)/tokS))
}

// launchSeconds estimates one launch of so many requests; 0 if nothing bears on it.
func (p precedent) launchSeconds(workload record.Workload, requests float64) float64 {
	runs := lo.Filter(slices.Concat(p.same, p.similar), func(run analysis.Summary, _ int) bool { return ranToItsEndHere(run) })
	return lo.MeanBy(runs, func(run analysis.Summary) float64 {
		loading := lo.FromPtr(run.LoadMs) / 1000
		each := (run.ElapsedS - lo.FromPtr(run.Turns).Waited.Seconds() - loading) / float64(run.Answered)
		wait, rate := run.Metrics[analysis.TTFT].Mean, run.Metrics[analysis.Decode].Median
		if workload.MaxTokens < run.Workload.MaxTokens && wait != nil && rate != nil {
			each = min(each, *wait/1000 + float64(workload.MaxTokens) / *rate) // its answers were allowed to be longer
		}
		return loading + each*requests*deeperBy(workload, run.Workload)
	})
}
