// Package preview says what running a plan here would do, and how long it would take.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/internal/prepare"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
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

	// Turns is how the arms will take turns, unless the recipe asks for turns by launch.
	Turns record.TurnUnit `json:"turns,omitempty"`

	Arms     []Arm            `json:"arms"`
	Limits   []analysis.Limit `json:"limits"`
	Warnings []string         `json:"warnings"`
}

// Arm is how one arm would start. Secrets are masked.
type Arm struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"` // when it attaches
	Fit     string            `json:"fit,omitempty"`
	Tried   string            `json:"tried,omitempty"` // how the same configuration went before
}

// Previewer previews plans for one machine and its history.
type Previewer struct {
	preparer prepare.Preparer
	store    *store.Store
}

// New returns a Previewer.
func New(preparer prepare.Preparer, history *store.Store) Previewer {
	return Previewer{preparer, history}
}

// Preview describes a plan without starting a server or downloading anything,
// though it may ask an engine's program for its devices. The error says what
// this machine lacks for the plan; the Preview is filled in even then.
func (v Previewer) Preview(ctx context.Context, plan record.Plan) (Preview, error) {
	preview, err := v.outline(plan, func(arm *prepare.Arm) { v.preparer.Consult(ctx, plan, arm) })
	return preview, cmp.Or(v.preparer.Preflight(ctx, plan), err)
}

// Outline is Preview for a recipe that is still being typed, or not yet
// trusted: it runs no program and hashes no file.
func (v Previewer) Outline(plan record.Plan) (Preview, error) {
	preview, err := v.outline(plan, func(*prepare.Arm) {})
	return preview, cmp.Or(v.preparer.CheckPresence(plan), err)
}

func (v Previewer) outline(plan record.Plan, consult func(*prepare.Arm)) (Preview, error) {
	steps := v.preparer.Schedule(plan)
	launches, requests := recipe.CountLaunches(steps), workOf(plan)
	preview := Preview{
		Launches: launches,
		Requests: launches / max(plan.Waves, 1) * lo.Sum(requests),
		Limits:   analysis.ExpectedLimits(plan),
		Warnings: append(repeatedPrompts(plan), recipe.SuiteNotes(plan)...),
	}
	peek := v.preparer.Peeker()
	past, arms := make([]precedent, len(plan.Arms)), map[string]*prepare.Arm{}
	for i, arm := range plan.Arms {
		ready, err := prepare.WithModels(arm, peek)
		if err != nil {
			return preview, err
		}
		consult(ready)
		arms[arm.Name] = ready
		if past[i], err = v.precedent(plan, ready); err != nil {
			return preview, err
		}
		shown, warnings := v.previewArm(plan, ready)
		shown.Tried = past[i].sentence()
		preview.Arms, preview.Warnings = append(preview.Arms, shown), append(preview.Warnings, warnings...)
	}
	if recipe.AsksForTurns(plan) {
		preview.Turns = record.ByPrompt
		if obstacle := v.preparer.TurnObstacle(plan, arms); obstacle != "" {
			preview.Turns = record.ByLaunch
			if plan.Turns == record.ByPrompt {
				preview.Warnings = append(preview.Warnings, "The arms will take turns by launch, not by prompt: "+obstacle+".")
			}
		}
	}
	preview.Warnings = lo.Uniq(preview.Warnings)
	preview.expectTime(plan, past, float64(len(steps))/float64(plan.Waves), requests)
	stale, err := v.staleHeldOut(plan, past)
	preview.Warnings = append(preview.Warnings, lo.Map(stale, func(limit analysis.Limit, _ int) string { return limit.Text })...)
	return preview, err
}

// repeatedPrompts warns of a suite that asks the same twice, which fails the cold gate.
func repeatedPrompts(plan record.Plan) []string {
	warnings, first := []string{}, map[string]string{}
	for _, prompt := range plan.Suite.Prompts {
		hash := recipe.HashPrompt(recipe.AsSent(plan.Workload, prompt))
		if earlier, repeats := first[hash]; !repeats {
			first[hash] = prompt.ID
		} else if len(prompt.Messages) > 0 && analysis.LaneOf(plan.Workload.Lane).Cache == analysis.Cold {
			warnings = append(warnings, fmt.Sprintf("Prompt %s asks the same as %s, so every run will fail the cold gate. Reword or remove one.", prompt.ID, earlier))
		}
	}
	return warnings
}

func (v Previewer) previewArm(plan record.Plan, arm *prepare.Arm) (Arm, []string) {
	shown := Arm{Name: arm.Name, URL: secret.MaskText(arm.Engine.URL)}
	if arm.Engine.URL != "" {
		return shown, nil
	}
	devices := lo.FirstOr(plan.Slots, arm.Engine.Devices)
	setup, warnings := v.preparer.EngineLaunch(plan, arm, devices)
	argv, env := engine.CommandLine(setup)
	shown.Command, shown.Env = secret.MaskArgs(argv), secret.MaskEnv(env)
	shown.Fit = v.preparer.Fit(plan, arm, devices).String()
	return shown, slices.Concat(warnings, v.preparer.Warnings(plan, arm, devices))
}
