package frontend

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/home"
)

// inspect gathers all that the editor shows about a text. It runs no program that the user has not approved.
func (p *recipePages) inspect(ctx context.Context, state recipeState) view.RecipeEditor {
	editor := view.RecipeEditor{
		Draft: state.Draft, Experiment: state.Experiment, Desktop: p.desktop != nil,
		Installed: engine.Installed(p.home), Folders: p.remembered(modelFoldersSetting),
	}
	editor.Saved, editor.Unreadable = edit.Read(state.Path, recipe.MaxBytes)
	if editor.Saved.Revision != "" && editor.Saved.Text == editor.Source {
		editor.Base = editor.Saved.Revision
	}
	plan, err := recipe.Parse(state.Source, state.Path)
	if editor.Recipe, _ = edit.Open(state.Source); editor.Recipe != nil { // Parse has reported a syntax error
		p.inspectEngines(&editor)
		p.inspectDevices(&editor)
		p.inspectOrigin(&editor)
	}
	if err == nil {
		preview := p.lab.Outline
		if !editor.Foreign && lo.EveryBy(lo.UniqBy(plan.Arms, func(a record.Arm) string { return recipeProgramKey(a.Engine) }), func(a record.Arm) bool {
			return p.approved(a.Engine, editor.Installed) && a.Engine.ModelSHA256 == ""
		}) {
			preview = p.lab.Preview
		}
		editor.Plan = &plan
		editor.Preview, err = preview(ctx, plan)
	}
	if editor.Problems = fault.Inputs(err); err != nil && len(editor.Problems) == 0 {
		editor.Problems = []*fault.Input{{Problem: err.Error()}}
	}
	if editor.Recipe != nil {
		placeProblems(editor)
	}
	return editor
}

// placeProblems moves a problem from the engine's field to the arm's or the sweep's, where that gave the value.
func placeProblems(editor view.RecipeEditor) {
	tables := append(lo.Times(editor.Recipe.Count("arms"), edit.ArmTable), "sweep")
	for _, problem := range editor.Problems {
		key, ofEngine := strings.CutPrefix(problem.Key, "engine.")
		for _, table := range tables {
			for _, giver := range []string{"kind", key} {
				if ofEngine && problem.Line > 0 && editor.Recipe.Line(table, giver) == problem.Line {
					problem.Key = table + "." + giver
				}
			}
		}
	}
}

func (p *recipePages) inspectEngines(editor *view.RecipeEditor) {
	editor.Help = map[string]view.RecipeFlagHelp{}
	byProgram := map[string]view.RecipeFlagHelp{}
	for _, table := range append(lo.Times(max(1, editor.Recipe.Count("arms")), edit.ArmTable), "engine") {
		spec := editor.Recipe.Program(table, filepath.Dir(editor.Path))
		key := recipeProgramKey(spec)
		if _, known := byProgram[key]; !known {
			byProgram[key] = p.flagHelp(spec, editor.Installed)
		}
		editor.Help[table] = byProgram[key]
	}
}

func (p *recipePages) inspectOrigin(editor *view.RecipeEditor) {
	if editor.Experiment == "" {
		return
	}
	if past, err := p.experimentOf(editor.Experiment); err == nil {
		editor.Foreign = past.Origin != nil
		editor.LostSuite = lostSuite(past.Plan, editor.Recipe.Text("workload", "suite"))
	}
}

func (p *recipePages) inspectDevices(editor *view.RecipeEditor) {
	ref := home.Expand(editor.Recipe.Text("engine", "model"))
	if !model.IsFile(ref) && ref != "" {
		ref = filepath.Join(filepath.Dir(editor.Path), ref)
	}
	if found, ok := p.models.Peek(ref); ok {
		editor.Model = &found
	}
	machine := p.lab.Machine()
	for _, device := range slices.Concat(machine.Devices, machine.Nodes()) {
		shown := view.RecipeDevice{Device: device}
		if editor.Model != nil {
			shown.Fit = new(model.Fit(*editor.Model, recipeContextTokens(editor.Recipe), hardware.Capacity([]record.Device{device})))
		}
		editor.Devices = append(editor.Devices, shown)
	}
}

// recipeContextTokens is the context size that the engine's flags set, or 0.
func recipeContextTokens(r *edit.Recipe) int {
	for _, name := range []string{"--ctx-size", "--max-model-len"} {
		if flag, ok := flags.For(r.Kind("engine")).Find(r.List("engine", "args"), name); ok {
			tokens, _ := strconv.Atoi(lo.FirstOrEmpty(flag.Values)) // what is no number sets none
			return tokens
		}
	}
	return 0
}

// approvePrograms lets the editor ask this recipe's programs for their flags and devices from now on.
func (p *recipePages) approvePrograms(state *recipeState) error {
	opened, err := edit.Open(state.Source)
	if err != nil {
		return err
	}
	keys := lo.Map(append(lo.Times(opened.Count("arms"), edit.ArmTable), "engine"), func(table string, _ int) string {
		return recipeProgramKey(opened.Program(table, filepath.Dir(state.Path)))
	})
	for _, key := range lo.Uniq(keys) {
		err = errors.Join(err, p.remember(approvedProgramsSetting, key))
	}
	return err
}
