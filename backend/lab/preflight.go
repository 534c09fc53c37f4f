package lab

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

// preflight finds what this machine lacks for a plan, before anything is launched or downloaded.
func (l *Lab) preflight(ctx context.Context, plan record.Plan) error {
	if err := l.checkPresence(plan); err != nil {
		return err
	}
	for _, arm := range plan.Arms {
		if key, err := l.checkLocalPins(ctx, arm.Engine); err != nil {
			return located(plan, arm.Name, key, err)
		}
	}
	return nil
}

// checkPresence looks for every arm's engine, models and devices.
func (l *Lab) checkPresence(plan record.Plan) error {
	var problems []error
	for _, arm := range plan.Arms {
		spec := arm.Engine
		at := func(key string, err error) { problems = append(problems, located(plan, arm.Name, key, err)) }
		if _, err := engine.Find(spec, l.home); err != nil {
			at(strings.TrimPrefix(lo.FromPtr(lo.FirstOrEmpty(fault.Inputs(err))).Key, "engine."), err)
		}
		if loadsFile(spec, spec.Model) {
			at("model", l.models.Check(spec.Model))
		}
		if loadsFile(spec, spec.DraftModel) {
			at("draft_model", l.models.Check(spec.DraftModel))
		}
		at("devices", l.checkDevices(spec, spec.Devices))
		at("slots", l.checkDevices(spec, slices.Concat(plan.Slots...)))
	}
	problems = append(problems, l.checkReference(plan))
	return errors.Join(lo.UniqBy(lo.Compact(problems), error.Error)...)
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

func (l *Lab) checkDevices(spec record.EngineSpec, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if engine.IsRemote(spec) {
		return &fault.Input{
			Problem: "the server is on another host, so it cannot use this machine's devices",
			Fix:     "leave the devices out, or run Assay on that host",
		}
	}
	_, err := l.Machine().Select(ids)
	return err
}

// checkLocalPins holds a model that is already here against the recipe's pins.
func (l *Lab) checkLocalPins(ctx context.Context, spec record.EngineSpec) (key string, err error) {
	if !loadsFile(spec, spec.Model) || spec.ModelSHA256+spec.Quantization == "" {
		return "", nil
	}
	found, here := l.models.Peek(spec.Model)
	if !here {
		return "", nil
	}
	if spec.ModelSHA256 != "" {
		if found, err = l.models.Get(ctx, spec.Model, nil); err != nil {
			return "model", err
		}
	}
	return checkModelPins(spec, found)
}

func checkModelPins(spec record.EngineSpec, found record.Model) (key string, err error) {
	pinned, stored := model.StoredQuantization(spec.Quantization), model.StoredQuantization(found.Quantization)
	if err := checkPin("the model's quantization", pinned, stored); err != nil {
		return "quantization", err
	}
	return "model_sha256", checkPin("the model's SHA-256", spec.ModelSHA256, found.SHA256)
}

func checkPin(what, pinned, found string) error {
	if pinned == "" || strings.EqualFold(pinned, found) {
		return nil
	}
	return &fault.Input{
		Problem: fmt.Sprintf("%s is %s, but the recipe pins %s", what, lo.CoalesceOrEmpty(found, "unknown"), pinned),
		Fix:     "use the pinned file, or change the pin",
	}
}
