package measuring

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service/history"
	"assay/internal/fault"
)

// Settle starts a fresh experiment of two arms of an old one. Adding waves to
// the old one until it looks good would make false wins.
func (m *Measurer) Settle(id, control, candidate string, waves int) (experimentID string, err error) {
	old, err := m.ws.Store.Experiment(id)
	switch {
	case err != nil:
		return "", err
	case old.Origin != nil:
		return "", history.ForeignError(old)
	}
	plan := old.Plan
	plan.Arms, plan.SkipHeldOut, plan.Tuning = nil, false, nil
	plan.Waves, plan.AutoWaves = waves, false
	for _, name := range []string{control, candidate} {
		arm, found := lo.Find(old.Plan.Arms, func(arm record.Arm) bool { return arm.Name == name })
		if !found || control == candidate {
			problem := fmt.Sprintf("%q and %q are not two arms of %s", control, candidate, id)
			return "", &fault.Input{Problem: problem, Fix: "reload the page"}
		}
		arm.Swept = nil
		plan.Arms = append(plan.Arms, arm)
	}
	if asked := plan.Fidelity; asked != nil && asked.Model == "" && asked.Reference != control && asked.Reference != candidate {
		plan.Fidelity = asked.Against(control) // its reference is not among the two
	}
	if waves < 1 || waves > history.MostSettleWaves {
		fix := fmt.Sprintf("give a whole number from 1 to %d", history.MostSettleWaves)
		return "", &fault.Input{Problem: "that is not a number of waves", Fix: fix}
	}
	if plan.Recipe, err = recipe.Source(plan); err != nil {
		return "", err
	}
	return m.Submit(plan)
}
