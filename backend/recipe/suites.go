package recipe

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/suggest"
)

func (r *reader) suite(t table, lane analysis.LaneSpec) record.Suite {
	name := cmp.Or(t.text("suite"), lane.Suite, suite.Everyday)
	if builtIn, ok := suite.BuiltIn(name); ok {
		return builtIn
	}
	prompts, err := suite.Load(r.path(name))
	for _, problem := range fault.Inputs(err) {
		if !problem.NotFound || problem.File != r.path(name) {
			problem.Key = t.get("suite").Path()
			r.report(problem)
			continue
		}
		fix := fmt.Sprintf("name a built-in suite (%s), or a file or folder from the recipe's folder", strings.Join(suite.BuiltInNames(), ", "))
		if meant := suggest.Closest(name, suite.BuiltInNames()); meant != "" {
			fix = fmt.Sprintf("did you mean %q?", meant)
		}
		t.fail("suite", fmt.Sprintf("there is no suite %q: nothing is at %s", name, r.path(name)), fix)
	}
	return prompts
}

func holdOut(t table, prompts record.Suite) record.Suite {
	percent, seed := t.number("hold_out_pct", 0, 0, 99), t.whole("hold_out_seed", 0, 0, math.MaxInt32)
	if !t.has("hold_out_pct") && t.has("hold_out_seed") {
		t.fail("hold_out_seed", "hold_out_seed has no meaning without a share to hold out", "add hold_out_pct = 20")
	}
	if percent == 0 || prompts.Prompts == nil {
		return prompts
	}
	split, err := suite.HoldOut(prompts, percent, seed)
	if err != nil {
		t.fail("hold_out_pct", err.Error(), "remove hold_out_pct")
	}
	return split
}

func (r *reader) checkToolChoice(t table, prompts record.Suite) {
	i := slices.IndexFunc(prompts.Prompts, func(p record.Prompt) bool { return p.ToolChoice != "" })
	for _, arm := range r.planned {
		if engine := adapter.For(arm.Engine.Kind); i >= 0 && engine.NoToolChoice {
			t.fail("suite", fmt.Sprintf("prompt %s has a tool_choice, which %s does not take", prompts.Prompts[i].ID, engine.Label),
				"remove it from the suite, or use another engine")
		}
	}
}

// SuiteNotes says where a plan does not send its suite as it stands, or can conclude less from it than one would think.
func SuiteNotes(plan record.Plan) []string {
	prompts := plan.Suite.Prompts
	notes := slices.Concat(plan.Suite.Notes, unsentTurns(plan.Workload, prompts))
	if len(prompts) > 0 && lo.EveryBy(prompts, func(p record.Prompt) bool { return p.HeldOut }) {
		notes = append(notes, "Every prompt of the suite is held out, so the runs will have no headline figure, verdict or record. "+
			"Mark a workload as development work.")
	}
	return notes
}
