package authoring

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// RecipeGallery is the user's recipes, and the templates by whether this machine has what they need.
type RecipeGallery struct {
	Folder          string
	Recipes         []edit.Entry
	Fitting, Others []recipe.Template
}

// Recipes lists what a user can open or start from.
func (a *Author) Recipes() RecipeGallery {
	gallery := RecipeGallery{Folder: a.ws.Home.Recipes(), Recipes: a.ws.Files.List(a.ws.Remembered(store.RecentRecipes))}
	var forThisMachine, forAny []recipe.Template
	for _, template := range recipe.Templates() {
		switch _, fits := template.Needs.Match(a.ws.Lab.Machine().Devices); {
		case !fits:
			gallery.Others = append(gallery.Others, template)
		case template.Needs.Count > 0:
			forThisMachine = append(forThisMachine, template)
		default:
			forAny = append(forAny, template)
		}
	}
	starter := recipe.StarterTemplate()
	gallery.Fitting = slices.Concat(forThisMachine, []recipe.Template{starter}, forAny)
	return gallery
}

// newDraft places a recipe that has no file yet. Nothing is stored until it is changed.
func (a *Author) newDraft(folder, source string) edit.Draft {
	name := ""
	if opened, err := edit.Open(source); err == nil {
		name = opened.Text("", "name")
	}
	return edit.Draft{Path: a.ws.Files.FreePath(folder, name, ".toml"), Source: source}
}

// NewRecipe starts from a template, on this machine's devices; without one, from a blank.
func (a *Author) NewRecipe(templateID string) (Editing, error) {
	source := edit.Blank()
	switch template, found := lo.Find(recipe.Templates(), func(t recipe.Template) bool { return t.ID == templateID }); {
	case found:
		source = template.Source
		if devices, fits := template.Needs.Match(a.ws.Lab.Machine().Devices); fits {
			source = edit.WithDevices(source, devices)
		}
	case templateID == recipe.StarterTemplate().ID:
		source = recipe.Starter(model.StarterRef)
	case templateID != "":
		problem := fmt.Sprintf("there is no template %q", templateID)
		return Editing{}, &fault.Input{Problem: problem, Fix: "choose one on the Recipes page", NotFound: true}
	}
	return Editing{Draft: a.newDraft(a.ws.Home.Recipes(), source)}, nil
}

// EditRecipe opens a file, with changes to it that were not saved: those kept under a name, or the latest.
func (a *Author) EditRecipe(typedPath, kept string) (Editing, error) {
	path, err := FullPath(typedPath)
	if err != nil {
		return Editing{}, err
	}
	draft, err := a.ws.Files.Open(path, kept)
	return Editing{Draft: draft}, err
}

// AddRecipe puts a file from anywhere on the list of recipes.
func (a *Author) AddRecipe(path string) error {
	if _, err := a.ws.Files.Open(path, ""); err != nil {
		return err
	}
	return a.ws.Store.Remember(store.RecentRecipes, path)
}

// PasteRecipe makes a draft of an engine's command line.
func (a *Author) PasteRecipe(command string) (path string, err error) {
	source, err := edit.FromCommand(command)
	if err != nil {
		return "", err
	}
	draft := a.newDraft(a.ws.Home.Recipes(), source)
	return draft.Path, a.ws.Files.Keep(&draft)
}

func (a *Author) experimentWithRecipe(id string) (record.Experiment, error) {
	experiment, err := a.history.ExperimentOf(id)
	if err == nil && (len(experiment.Plan.Arms) == 0 || experiment.Plan.Recipe == "") {
		err = &fault.Input{
			Problem: "this run was measured by another tool, so it has no recipe",
			Fix:     "paste its engine's command line on the Recipes page",
		}
	}
	return experiment, err
}

// RecipeOf opens a past run as a recipe: in its own text where that still means the same, and written anew otherwise.
func (a *Author) RecipeOf(id string) (Editing, error) {
	experiment, err := a.experimentWithRecipe(id)
	if err != nil {
		return Editing{}, err
	}
	plan, folder := experiment.Plan, a.ws.Home.Recipes()
	if _, err := os.Stat(plan.RecipePath); err == nil && experiment.Origin == nil {
		folder = filepath.Dir(plan.RecipePath)
	}
	e := Editing{Draft: a.newDraft(folder, plan.Recipe), Experiment: experiment.ID}
	if again, bad := recipe.Parse(e.Source, e.Path); bad != nil || !edit.SameWork(plan, again) {
		e.Source, err = recipe.Source(plan)
	}
	return e, err
}

// RemoveRecipe deletes only a file in Assay's own folder. Any other just leaves the list.
func (a *Author) RemoveRecipe(typedPath string) error {
	path, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	for _, draft := range a.ws.Files.Drafts(path) {
		err = errors.Join(err, a.ws.Files.Discard(&draft.Draft))
	}
	return errors.Join(err, a.removeOwnFile(path), a.ws.Store.Forget(store.RecentRecipes, path))
}

func (a *Author) removeOwnFile(path string) error {
	if folder := filepath.Dir(path); folder != a.ws.Home.Recipes() && folder != a.SuiteFolder() {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
