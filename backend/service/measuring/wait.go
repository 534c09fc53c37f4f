package measuring

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service/history"
	"assay/internal/fault"
)

// ProofPlan pairs an experiment's control with the fix of its largest loss, on the same conversations.
func (m *Measurer) ProofPlan(id string) (record.Plan, error) {
	old, err := m.history.ExperimentOf(id)
	if err != nil {
		return record.Plan{}, err
	}
	if old.Origin != nil {
		return record.Plan{}, history.ForeignError(old)
	}
	results, err := m.history.Results(old.ID)
	if err != nil {
		return record.Plan{}, err
	}
	plan := old.Plan
	waiting := lo.FirstOrEmpty(analysis.Waits(results.Runs))
	control, _ := lo.Find(plan.Arms, func(arm record.Arm) bool { return arm.Name == waiting.Arm })
	loss, fixable := waiting.Fixable(control.Engine.URL != "")
	if !fixable {
		problem := &fault.Input{Problem: old.ID + " has no avoidable wait", Fix: "replay a conversation with 'assay bench MODEL --suite FILE'"}
		if len(waiting.Losses) > 0 {
			problem.Problem = "Assay can apply no fix for the wait of " + old.ID + " by itself"
			problem.Fix = waiting.Losses[0].Advice()
		}
		return record.Plan{}, problem
	}
	if len(plan.Suite.Prompts) == 0 {
		plan.Parity = recipe.UsualParity() // the recording itself could not check its text
	}
	control.Swept = nil
	fixed := control
	fixed.Name, fixed.HoldStill = loss.Fix.Name(), control.HoldStill || loss.Fix.HoldStill
	fixed.Engine.Args = adapter.For(control.Engine.Kind).Flags.Merge(slices.Clone(control.Engine.Args), loss.Fix.Args)
	proof, err := recipe.Paired(plan, control, fixed)
	proof.RecipePath = plan.RecipePath // it has the secrets that history masked
	return proof, err
}

// Prove queues the ProofPlan of an experiment.
func (m *Measurer) Prove(id string) (experimentID string, err error) {
	plan, err := m.ProofPlan(id)
	if err != nil {
		return "", err
	}
	return m.Submit(plan)
}
