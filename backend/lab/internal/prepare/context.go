package prepare

import (
	"fmt"
	"math"
	"sort"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// contextLimit is the most tokens that an arm's engine will hold for a request, and what sets that. It is 0 if unknown.
func contextLimit(spec record.EngineSpec, loaded record.Model) (tokens int, cause string) {
	if spec.URL != "" {
		return 0, ""
	}
	if !stretchesContext(spec) && loaded.ContextTokens > 0 {
		tokens, cause = loaded.ContextTokens, loaded.Name+" was trained on"
	}
	if own := adapter.OwnContext(spec, 1); own > 0 && (tokens == 0 || own < tokens) {
		tokens, cause = own, "the engine's settings allow"
	}
	return tokens, cause
}

// stretchesContext says that the settings may take a model past the context that it was trained on.
func stretchesContext(spec record.EngineSpec) bool {
	own := adapter.For(spec.Kind).Settings(spec)
	return own.Has("--override-kv", "--rope-scaling", "--rope-scale", "--rope-freq-scale", "--hf-overrides") ||
		own.Env["VLLM_ALLOW_LONG_MAX_MODEL_LEN"] != ""
}

// checkContext refuses depths at which the engine would fail midway.
func checkContext(plan record.Plan, spec record.EngineSpec, loaded record.Model) error {
	limit, cause := contextLimit(spec, loaded)
	needed := recipe.ContextNeeded(plan.Workload)
	if limit == 0 || needed <= limit {
		return checkScoringDepths(plan, spec, loaded)
	}
	deepest := lo.Max(plan.Workload.Depths)
	problem := &fault.Input{
		File: plan.RecipePath, Line: recipe.DepthsLine(plan), Key: "workload",
		Problem: fmt.Sprintf("the longest request needs %d tokens of context, and %s %d", needed, cause, limit),
		Fix:     "ask for fewer tokens to read and to write",
	}
	if most := limit - (needed - deepest); most >= 0 {
		problem.Key, problem.Fix = "workload.depths", fmt.Sprintf("give depths of at most %d", most)
	}
	return problem
}

// FullDepth is the greatest depth at which every arm has the context and the memory for a plan's requests.
func (p Preparer) FullDepth(plan record.Plan) (int, error) {
	at := func(depth int) record.Plan {
		plan.Workload.Depths = []int{depth}
		return plan
	}
	full, peek := math.MaxInt, p.Peeker()
	for _, planned := range plan.Arms {
		arm, err := WithModels(planned, peek)
		if err != nil {
			return 0, err
		}
		limit, _ := contextLimit(arm.Engine, arm.Model)
		if limit == 0 {
			return 0, &fault.Input{
				Key: "workload.depths", Problem: "the full depth is known only for a model file that is on this machine",
				Fix: "give the depth as a number",
			}
		}
		full = min(full, max(limit-recipe.ContextNeeded(at(0).Workload), 0))
		crowded := func(depth int) bool { return p.Fit(at(depth), arm, arm.Engine.Devices).Warns() }
		// Of a model that does not fit at any depth, the estimate says nothing more.
		if crowded(full) && !crowded(0) {
			const step = 256
			full = step * (sort.Search(full/step+1, func(steps int) bool { return crowded(steps * step) }) - 1)
		}
	}
	return full, nil
}
