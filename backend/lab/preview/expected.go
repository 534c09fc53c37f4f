package preview

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// workOf returns the timed requests of one launch in each of a plan's waves.
func workOf(plan record.Plan) []int {
	requests := make([]int, plan.Waves)
	for wave := range requests {
		if wave == 0 || (plan.Quick && wave == findings.FirstLook) {
			requests[wave] = recipe.PlannedRequests(recipe.ForWave(plan, wave+1))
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
	soonest := findings.Looks(plan)[0]
	after := func(waves int) float64 {
		each := float64(lo.Sum(requests[:waves])) / float64(waves)
		known := lo.Compact(lo.Map(past, func(one precedent, _ int) float64 {
			return one.launchSeconds(plan.Workload, each)
		}))
		return lo.Mean(known) * stepsPerWave * float64(waves)
	}
	most := after(plan.Waves)
	if !(most > 0) {
		p.Basis = "no earlier run of this model here" + roughGuide(plan, stepsPerWave*float64(lo.Sum(requests[:soonest])))
		return
	}
	most += checkSeconds(plan, past, most)
	p.Seconds, p.Basis = &most, "earlier runs of this model here"
	if plan.AutoWaves {
		p.SoonestS = new(after(soonest))
	}
}

// checkSeconds is the longest that the check of text takes: a launch, and its tokens for each arm that has a check.
func checkSeconds(plan record.Plan, past []precedent, launches float64) float64 {
	runs := lo.FlatMap(past, func(p precedent, _ int) []analysis.Summary { return slices.Concat(p.same, p.similar) })
	runs = lo.Filter(runs, func(run analysis.Summary, _ int) bool { return run.Metrics[analysis.Decode].Value != nil })
	arms := len(plan.Arms) - 1
	if slices.ContainsFunc(past[0].same, analysis.Summary.TextAtRisk) {
		arms++
	}
	tokens := arms * lo.FromPtr(plan.Parity).Tokens
	if tokens == 0 || len(runs) == 0 {
		return 0
	}
	rate := lo.MeanBy(runs, func(run analysis.Summary) float64 { return *run.Metrics[analysis.Decode].Value })
	loading := lo.MeanBy(runs, func(run analysis.Summary) float64 { return lo.FromPtr(run.LoadMs) / 1000 })
	return loading + min(float64(tokens)/rate, recipe.CheckSeconds(launches))
}

// roughGuide gives the scale of the wait at a round speed, where the requests' lengths are known.
func roughGuide(plan record.Plan, requests float64) string {
	const tokS = 50
	lane := analysis.LaneOf(plan.Workload.Lane)
	if lane.Axis == analysis.ByDepth && len(plan.Workload.Depths) > 0 {
		return fmt.Sprintf("; reading at %d tok/s and writing at %d, %s about %s", readSpeedup*tokS, tokS,
			lo.Ternary(plan.AutoWaves, "the first look would come after", "it would take"),
			format.Seconds(requests*meanEffort(plan.Workload)/tokS))
	}
	if lane.Name != analysis.Lanes[0].Name {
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
	runs := lo.Filter(slices.Concat(p.same, p.similar), func(run analysis.Summary, _ int) bool {
		return ranToItsEndHere(run)
	})
	return lo.MeanBy(runs, func(run analysis.Summary) float64 {
		loading := lo.FromPtr(run.LoadMs) / 1000
		each := (run.ElapsedS - lo.FromPtr(run.Turns).Waited.Seconds() - loading) / float64(run.Answered)
		wait, rate := run.Metrics[analysis.TTFT].Mean, run.Metrics[analysis.Decode].Median
		held := analysis.LaneOf(workload.Lane).HoldsLength // its lengths are weighed below
		if !held && workload.MaxTokens < run.Workload.MaxTokens && wait != nil && rate != nil {
			each = min(each, *wait/1000 + float64(workload.MaxTokens) / *rate) // its answers were allowed to be longer
		}
		return loading + each*requests*longerBy(workload, run.Workload)
	})
}
