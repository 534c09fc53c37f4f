package lab

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/secret"
)

// Preview is what running a plan here would do.
type Preview struct {
	Launches int `json:"launches"`
	// Requests counts the timed ones; 0 where a duration ends each launch.
	Requests int      `json:"requests"`
	Seconds  *float64 `json:"expected_s"`
	Basis    string   `json:"expected_basis"` // where Seconds comes from, or why it is unknown
	// SoonestS is the time to the first look of a plan that may stop there. The figures above are then the most.
	SoonestS *float64 `json:"soonest_s,omitempty"`

	// Turns is how the arms will take turns, where the recipe asks for turns by prompt.
	Turns record.TurnUnit `json:"turns,omitempty"`

	Arms     []ArmPreview     `json:"arms"`
	Limits   []analysis.Limit `json:"limits"`
	Warnings []string         `json:"warnings"`
}

// ArmPreview is how one arm would start. Secrets are masked.
type ArmPreview struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"` // when it attaches
	Fit     string            `json:"fit,omitempty"`
	Tried   string            `json:"tried,omitempty"` // how the same configuration went before
}

// Preview describes a plan without starting a server or downloading anything,
// though it may ask an engine's program for its devices. The error says what
// this machine lacks for the plan; the Preview is filled in even then.
func (l *Lab) Preview(ctx context.Context, plan record.Plan) (Preview, error) {
	preview, err := l.outline(plan, func(arm *readyArm) { l.consult(ctx, plan, arm) })
	return preview, cmp.Or(l.preflight(ctx, plan), err)
}

// Outline is Preview for a recipe that is still being typed, or not yet
// trusted: it runs no program and hashes no file.
func (l *Lab) Outline(_ context.Context, plan record.Plan) (Preview, error) {
	preview, err := l.outline(plan, func(*readyArm) {})
	return preview, cmp.Or(l.checkPresence(plan), err)
}

func (l *Lab) outline(plan record.Plan, consult func(*readyArm)) (Preview, error) {
	steps := l.schedule(plan)
	launches, requests := countLaunches(steps), workOf(plan)
	preview := Preview{
		Launches: launches,
		Requests: launches / max(plan.Waves, 1) * lo.Sum(requests),
		Limits:   analysis.ExpectedLimits(plan),
		Warnings: append(repeatedPrompts(plan), recipe.SuiteNotes(plan)...),
	}
	peek := l.peeker()
	past, arms := make([]precedent, len(plan.Arms)), map[string]*readyArm{}
	for i, arm := range plan.Arms {
		ready, err := withModels(arm, peek)
		if err != nil {
			return preview, err
		}
		consult(ready)
		arms[arm.Name] = ready
		if past[i], err = l.precedent(plan, ready); err != nil {
			return preview, err
		}
		shown, warnings := l.previewArm(plan, ready)
		shown.Tried = past[i].sentence()
		preview.Arms, preview.Warnings = append(preview.Arms, shown), append(preview.Warnings, warnings...)
	}
	if asksForTurns(plan) {
		preview.Turns = record.ByPrompt
		if obstacle := l.turnObstacle(plan, arms); obstacle != "" {
			preview.Turns = record.ByLaunch
			preview.Warnings = append(preview.Warnings, "The arms will take turns by launch, not by prompt: "+obstacle+".")
		}
	}
	preview.Warnings = lo.Uniq(preview.Warnings)
	preview.expectTime(plan, past, float64(len(steps))/float64(plan.Waves), requests)
	stale, err := l.staleHeldOut(plan, past)
	preview.Warnings = append(preview.Warnings, lo.Map(stale, func(limit analysis.Limit, _ int) string { return limit.Text })...)
	return preview, err
}

// repeatedPrompts warns of a suite that asks the same twice, which fails the cold gate.
func repeatedPrompts(plan record.Plan) []string {
	warnings, first := []string{}, map[string]string{}
	for _, prompt := range plan.Suite.Prompts {
		if !recipe.Converses(plan.Workload) {
			prompt.Turns = nil
		}
		hash := recipe.HashPrompt(prompt)
		if earlier, repeats := first[hash]; !repeats {
			first[hash] = prompt.ID
		} else if len(prompt.Messages) > 0 && analysis.LaneOf(plan.Workload.Lane).Cache == analysis.Cold {
			warnings = append(warnings, fmt.Sprintf("Prompt %s asks the same as %s, so every run will fail the cold gate. Reword or remove one.", prompt.ID, earlier))
		}
	}
	return warnings
}

// peeker describes models from their headers, each once. One that is not here yet goes by its name.
func (l *Lab) peeker() func(record.EngineSpec, string) (record.Model, error) {
	known := map[string]record.Model{}
	return func(spec record.EngineSpec, ref string) (record.Model, error) {
		if !loadsFile(spec, ref) {
			return record.Model{Name: ref}, nil
		}
		if _, ok := known[ref]; !ok {
			found, here := l.models.Peek(ref)
			if !here {
				found = record.Model{Name: ref, Files: []record.File{{Path: ref}}}
			}
			known[ref] = found
		}
		return known[ref], nil
	}
}

func (l *Lab) previewArm(plan record.Plan, arm *readyArm) (ArmPreview, []string) {
	shown := ArmPreview{Name: arm.Name, URL: secret.MaskText(arm.Engine.URL)}
	if arm.Engine.URL != "" {
		return shown, nil
	}
	devices := lo.FirstOr(plan.Slots, arm.Engine.Devices)
	setup, warnings := l.engineLaunch(plan, arm, devices)
	argv, env := engine.CommandLine(setup)
	shown.Command, shown.Env = secret.MaskArgs(argv), secret.MaskEnv(env)
	shown.Fit = l.fit(plan, arm, devices).String()
	return shown, slices.Concat(warnings, l.warnings(plan, arm, devices))
}

// warnings is what may spoil a launch on these devices, as far as can be seen before it.
func (l *Lab) warnings(plan record.Plan, arm *readyArm, named []string) []string {
	if arm.Engine.URL != "" {
		return nil
	}
	var warnings []string
	if fit := l.fit(plan, arm, named); fit.Warns() {
		warnings = append(warnings, fmt.Sprintf("%s: %s", arm.model.Name, fit))
	}
	if deepest := lo.Max(plan.Workload.Depths); arm.model.ContextTokens > 0 && deepest >= arm.model.ContextTokens {
		warnings = append(warnings, fmt.Sprintf("%s was trained on %d tokens of context, too few for a depth of %d.", arm.model.Name, arm.model.ContextTokens, deepest))
	}
	for _, flag := range lo.Intersect(arm.Engine.Args, []string{"--temp", "--temperature"}) {
		warnings = append(warnings, flag+" has no effect: each request sets its own sampling. Set temperature under [workload] instead.")
	}
	used := deviceIDs(arm.expected(l.Machine(), named))
	for _, advice := range l.Machine().Advice {
		if slices.Contains(used, advice.Device) {
			warnings = append(warnings, advice.Problem+" "+advice.Fix)
		}
	}
	return warnings
}
