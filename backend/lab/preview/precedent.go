package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/lab/internal/prepare"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/format"
)

const precedentRuns = 24

// precedent is what history has on an arm, the newest first.
type precedent struct {
	model   record.Model
	same    []analysis.Summary // planned alike
	similar []analysis.Summary // the same model and lane, if there is none of those
}

func (v Previewer) precedent(plan record.Plan, arm *prepare.Arm) (precedent, error) {
	same, err := v.store.History(store.Query{Setup: prepare.SetupKey(plan, arm.Arm), Limit: precedentRuns})
	if err != nil || slices.ContainsFunc(same.Runs, ranToItsEndHere) {
		return precedent{model: arm.Model, same: same.Runs}, err
	}
	similar, err := v.store.History(store.Query{Model: arm.Model.Name, Lane: string(plan.Workload.Lane), Limit: precedentRuns})
	return precedent{model: arm.Model, same: same.Runs, similar: similar.Runs}, err
}

func ranToItsEndHere(run analysis.Summary) bool {
	return run.Origin == nil && run.Answered > 0 && (run.Status == analysis.Valid || run.Status == analysis.Diagnostic)
}

// sentence says how the same configuration went, or nothing if it is new.
func (p precedent) sentence() string {
	if len(p.same) == 0 {
		return ""
	}
	last := p.same[0]
	text := fmt.Sprintf("Tried before, last on %s (run %s, %s)", last.Started.Local().Format("2 Jan 2006"), last.ID, last.Status)
	measured := lo.Filter(p.same, func(run analysis.Summary, _ int) bool {
		return ranToItsEndHere(run) && run.Value() != nil && run.Curation.Retracted == ""
	})
	if len(measured) > 0 {
		text += ": " + describeRange(measured)
	}
	text += "."
	if closed, ok := lo.Find(p.same, func(run analysis.Summary) bool { return run.Curation.Negative != "" }); ok {
		text += " Closed as negative: " + closed.Curation.Negative
	}
	if retracted, ok := lo.Find(p.same, func(run analysis.Summary) bool { return run.Curation.Retracted != "" }); ok {
		text += fmt.Sprintf(" Run %s was retracted: %s", retracted.ID, retracted.Curation.Retracted)
	}
	return text
}

func describeRange(runs []analysis.Summary) string {
	values := lo.Map(runs, func(run analysis.Summary, _ int) float64 { return *run.Value() })
	codes := lo.Uniq(lo.FlatMap(runs, func(run analysis.Summary, _ int) []string {
		return lo.Map(run.Limits, func(limit analysis.Limit, _ int) string { return limit.Code })
	}))
	_, unit, _ := analysis.Explain(runs[0].Headline)
	figures := fmt.Sprintf("%s %s in one launch", format.Number(&values[0]), unit)
	if len(values) > 1 {
		figures = fmt.Sprintf("%s to %s %s in %d launches", format.Number(new(slices.Min(values))), format.Number(new(slices.Max(values))), unit, len(values))
	}
	return fmt.Sprintf("%s (limits: %s)", figures, strings.Join(codes, ", "))
}

// modelKey is the model as history knows it, without hashing the file again.
func (p precedent) modelKey() string {
	run, _ := lo.Find(slices.Concat(p.same, p.similar), func(run analysis.Summary) bool {
		return p.model.Bytes == 0 || run.Identity.Model.Bytes == p.model.Bytes
	})
	return cmp.Or(run.Identity.Model.SHA256, run.Identity.Model.Name)
}

// staleHeldOut is the limit on held-out prompts that these models have been asked too often, or none.
func (v Previewer) staleHeldOut(plan record.Plan, past []precedent) ([]analysis.Limit, error) {
	hashes := lo.FilterMap(plan.Suite.Prompts, func(prompt record.Prompt, _ int) (string, bool) {
		return recipe.ConsultedKey(plan, prompt), prompt.HeldOut && !plan.SkipHeldOut && len(plan.Arms) > 1 // one arm is no choice
	})
	var limits []analysis.Limit
	for _, model := range lo.Uniq(lo.Map(past, func(p precedent, _ int) string { return p.modelKey() })) {
		uses, err := v.store.HeldOutUses(model, hashes)
		if err != nil {
			return nil, err
		}
		limits = append(limits, analysis.Freshness(uses)...)
	}
	return lo.Uniq(limits), nil
}
