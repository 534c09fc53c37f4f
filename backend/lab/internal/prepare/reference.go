package prepare

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/lab/internal/scoring"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// ReferenceArm is the arm that a plan's others are scored against. A model file is launched as the control is.
func ReferenceArm(plan record.Plan) record.Arm {
	asked := plan.Fidelity
	if asked.Model == "" {
		return lo.FindOrElse(plan.Arms, plan.Arms[0], func(arm record.Arm) bool { return arm.Name == asked.Reference })
	}
	arm := record.Arm{Name: asked.Reference, Engine: plan.Arms[0].Engine}
	arm.Engine.Model, arm.Engine.ModelSHA256, arm.Engine.Quantization = asked.Model, "", ""
	return arm
}

// withReference is a plan's arms, and its reference if that is none of them.
func withReference(plan record.Plan) []record.Arm {
	if plan.Fidelity == nil || plan.Fidelity.Model == "" {
		return plan.Arms
	}
	return append(slices.Clone(plan.Arms), ReferenceArm(plan))
}

// checkScoringDepths refuses a depth that [fidelity] asks for and the engine cannot hold.
func checkScoringDepths(plan record.Plan, spec record.EngineSpec, loaded record.Model) error {
	limit, cause := contextLimit(spec, loaded)
	deepest := lo.Max(lo.FromPtr(plan.Fidelity).Depths)
	if limit == 0 || deepest == 0 || deepest+scoring.Room <= limit {
		return nil
	}
	return &fault.Input{
		File: plan.RecipePath, Line: recipe.FidelityLine(plan, "depths"), Key: "fidelity.depths",
		Problem: fmt.Sprintf("scoring at depth %d needs %d tokens of context, and %s %d",
			deepest, deepest+scoring.Room, cause, limit),
		Fix: fmt.Sprintf("give depths of at most %d", max(limit-scoring.Room, 0)),
	}
}

// checkReference finds a missing reference file before any launch.
func (p Preparer) checkReference(plan record.Plan) error {
	if plan.Fidelity == nil || !loadsFile(ReferenceArm(plan).Engine, plan.Fidelity.Model) {
		return nil
	}
	err := located(plan, "", "model", p.Models.Check(plan.Fidelity.Model))
	for _, problem := range fault.Inputs(err) {
		problem.Key, problem.Line = "fidelity.reference", recipe.FidelityLine(plan, "reference")
	}
	return err
}
