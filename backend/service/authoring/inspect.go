package authoring

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/lab/preview"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/store"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
)

// RecipeEditor is all that the editor shows about one text.
type RecipeEditor struct {
	edit.Draft
	Saved      edit.Saved
	Unreadable error // why the file cannot be read
	// Others is the unsaved work that other pages did on the same recipe.
	Others []edit.KeptDraft

	Recipe   *edit.Recipe // nil while the text is not TOML
	Plan     *record.Plan // nil while it is not a recipe
	Preview  preview.Preview
	Problems []*fault.Input

	Installed []engine.Program
	Help      map[string]RecipeFlagHelp // by table
	Model     *record.Model
	Folders   []string
	Devices   []RecipeDevice

	// Experiment is the past one that the recipe was opened from.
	Experiment         string
	Foreign, LostSuite bool
}

// RecipeDevice is a device, with how the recipe's model would fit it.
type RecipeDevice struct {
	record.Device
	Fit *model.Estimate
}

// InspectRecipe checks a text against this machine. It runs no program that the user has not approved.
func (a *Author) InspectRecipe(ctx context.Context, e Editing) RecipeEditor {
	editor := RecipeEditor{
		Draft: e.Draft, Experiment: e.Experiment, Installed: a.Programs(), Folders: a.ws.Remembered(store.ModelFolders),
	}
	editor.Others = lo.Reject(a.ws.Files.Drafts(e.Path), func(other edit.KeptDraft, _ int) bool {
		return other.Kept == e.Kept
	})
	editor.Saved, editor.Unreadable = edit.Read(e.Path, recipe.MaxBytes)
	if editor.Saved.Revision != "" && editor.Saved.Text == editor.Source {
		editor.Base = editor.Saved.Revision
	}
	plan, err := recipe.Parse(e.Source, e.Path)
	if editor.Recipe, _ = edit.Open(e.Source); editor.Recipe != nil { // Parse has reported a syntax error
		a.inspectEngines(&editor)
		a.inspectDevices(&editor)
		a.inspectOrigin(&editor)
	}
	if err == nil {
		preview := a.ws.Lab.Preview
		programs := lo.UniqBy(plan.Arms, func(arm record.Arm) string { return programKey(arm.Engine) })
		if editor.Foreign || slices.ContainsFunc(programs, func(arm record.Arm) bool {
			return !a.approved(arm.Engine, editor.Installed) || arm.Engine.ModelSHA256 != ""
		}) {
			preview = a.ws.Lab.Outline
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
func placeProblems(editor RecipeEditor) {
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

func (a *Author) inspectEngines(editor *RecipeEditor) {
	editor.Help = map[string]RecipeFlagHelp{}
	byProgram := map[string]RecipeFlagHelp{}
	for _, table := range append(lo.Times(max(1, editor.Recipe.Count("arms")), edit.ArmTable), "engine") {
		spec := editor.Recipe.Program(table, filepath.Dir(editor.Path))
		key := programKey(spec)
		if _, known := byProgram[key]; !known {
			byProgram[key] = a.flagHelp(spec, editor.Installed)
		}
		editor.Help[table] = byProgram[key]
	}
}

// inspectOrigin takes an experiment that cannot be read for a foreign one, whose programs are not run.
func (a *Author) inspectOrigin(editor *RecipeEditor) {
	if editor.Experiment == "" {
		return
	}
	past, err := a.experimentWithRecipe(editor.Experiment)
	editor.Foreign = err != nil || past.Origin != nil
	editor.LostSuite = lostSuite(past.Plan.Suite, editor.Recipe.Text("workload", "suite"))
}

// lostSuite reports whether the prompts that a past experiment ran are no longer where its recipe looks.
func lostSuite(past record.Suite, named string) bool {
	if past.Path == "" || filepath.Base(named) != filepath.Base(past.Path) {
		return false
	}
	path := home.Expand(named)
	if !filepath.IsAbs(path) {
		path = past.Path
	}
	now, err := suite.Load(path)
	return err != nil || now.SHA256 != past.SHA256
}

func (a *Author) inspectDevices(editor *RecipeEditor) {
	peek := func(key string) *record.Model {
		ref := home.Expand(editor.Recipe.Text("engine", key))
		if !model.IsFile(ref) && ref != "" {
			ref = filepath.Join(filepath.Dir(editor.Path), ref)
		}
		found, ok := a.ws.Models.Peek(ref)
		return lo.Ternary(ok, &found, nil)
	}
	editor.Model = peek("model")
	draft := peek("draft_model")
	machine := a.ws.Lab.Machine()
	for _, device := range slices.Concat(machine.Devices, machine.Nodes()) {
		shown := RecipeDevice{Device: device}
		if editor.Model != nil {
			capacity := hardware.Capacity([]record.Device{device})
			shown.Fit = new(model.Inspect(*editor.Model).WithDraft(draft).Fit(memorySettings(editor.Recipe), capacity))
		}
		editor.Devices = append(editor.Devices, shown)
	}
}
