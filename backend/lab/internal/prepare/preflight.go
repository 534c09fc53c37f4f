package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// Preflight finds what this machine lacks for a plan, before anything is launched or downloaded.
func (p Preparer) Preflight(ctx context.Context, plan record.Plan) error {
	if err := p.CheckPresence(plan); err != nil {
		return err
	}
	for _, arm := range plan.Arms {
		if key, err := p.checkLocalPins(ctx, arm.Engine); err != nil {
			return located(plan, arm.Name, key, err)
		}
	}
	return nil
}

// CheckPresence looks for every arm's engine, models and devices.
func (p Preparer) CheckPresence(plan record.Plan) error {
	var problems []error
	peek := p.Peeker()
	for _, arm := range plan.Arms {
		spec := arm.Engine
		at := func(key string, err error) { problems = append(problems, located(plan, arm.Name, key, err)) }
		if _, err := engine.Find(spec, p.Home); err != nil {
			at(strings.TrimPrefix(lo.FromPtr(lo.FirstOrEmpty(fault.Inputs(err))).Key, "engine."), err)
		}
		if loadsFile(spec, spec.Model) {
			at("model", p.Models.Check(spec.Model))
		}
		found, _ := peek(spec, spec.Model)
		at("model", checkLoadable(found))
		problems = append(problems, checkContext(plan, spec, found))
		if loadsFile(spec, spec.DraftModel) {
			at("draft_model", p.Models.Check(spec.DraftModel))
		}
		at("devices", p.checkDevices(spec, spec.Devices))
		at("slots", p.checkDevices(spec, slices.Concat(plan.Slots...)))
	}
	problems = append(problems, p.checkReference(plan))
	return errors.Join(lo.UniqBy(lo.Compact(problems), error.Error)...)
}

func checkLoadable(found record.Model) error {
	if !model.IsProjector(found) {
		return nil
	}
	return &fault.Input{
		Problem: found.Name + " is a projector, which lets a model see or hear and is no model itself",
		Fix:     "name the model that it came with; the engine's --mmproj takes this file",
	}
}

// located gives a problem the recipe's line that causes it.
func located(plan record.Plan, arm, key string, err error) error {
	if err == nil {
		return nil
	}
	problem := fault.Input{Problem: err.Error()}
	if inputs := fault.Inputs(err); len(inputs) > 0 {
		problem = *inputs[0]
	}
	if problem.File != "" && !strings.Contains(problem.Problem, problem.File) {
		problem.Problem = problem.File + ": " + problem.Problem
	}
	problem.File, problem.Line, problem.NotFound = plan.RecipePath, recipe.Locate(plan, arm, key), false
	if problem.Key = "engine." + key; key == "slots" {
		problem.Key = "experiment.slots"
	}
	return &problem
}

func (p Preparer) checkDevices(spec record.EngineSpec, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if engine.IsRemote(spec) {
		return &fault.Input{
			Problem: "the server is on another host, so it cannot use this machine's devices",
			Fix:     "leave the devices out, or run Assay on that host",
		}
	}
	_, err := p.Machine().Select(ids)
	return err
}

// checkLocalPins holds a model that is already here against the recipe's pins.
func (p Preparer) checkLocalPins(ctx context.Context, spec record.EngineSpec) (key string, err error) {
	if !loadsFile(spec, spec.Model) || spec.ModelSHA256+spec.Quantization == "" {
		return "", nil
	}
	found, here := p.Models.Peek(spec.Model)
	if !here {
		return "", nil
	}
	if spec.ModelSHA256 != "" {
		if found, err = p.Models.Get(ctx, spec.Model, nil); err != nil {
			return "model", err
		}
	}
	return CheckModelPins(spec, found)
}

// CheckModelPins holds a model against the recipe, and names the key that it breaks.
func CheckModelPins(spec record.EngineSpec, found record.Model) (key string, err error) {
	pinned, stored := model.StoredQuantization(spec.Quantization), model.StoredQuantization(found.Quantization)
	if err := CheckPin("the model's quantization", pinned, stored); err != nil {
		return "quantization", err
	}
	return "model_sha256", CheckPin("the model's SHA-256", spec.ModelSHA256, found.SHA256)
}

// CheckPin refuses a value other than the pinned one.
func CheckPin(what, pinned, found string) error {
	if pinned == "" || strings.EqualFold(pinned, found) {
		return nil
	}
	return &fault.Input{
		Problem: fmt.Sprintf("%s is %s, but the recipe pins %s", what, lo.CoalesceOrEmpty(found, "unknown"), pinned),
		Fix:     "use the pinned file, or change the pin",
	}
}
